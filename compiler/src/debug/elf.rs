//! Wraps DWARF in an ELF file whose `.text` has no bytes, but the address of the code.

use heddle_target::{InstructionSet, Target};
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

use super::Loaded;

pub fn file(code: Loaded, dwarf: &[(&str, Vec<u8>)]) -> object::write::Result<Vec<u8>> {
    let (functions, mut bytes) = (&code.places.functions, Vec::new());
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);

    // The writer wants everything reserved first, and then written in the same order.
    writer.reserve_file_header();
    writer.reserve_null_section_index();
    let (text_name, text) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    let mut sections = Vec::new();
    for (name, contents) in dwarf {
        writer.reserve_section_index();
        sections
            .push((writer.add_section_name(name.as_bytes()), writer.reserve(contents.len(), 1)));
    }
    writer.reserve_null_symbol_index();
    let mut names = Vec::new();
    for function in functions {
        writer.reserve_symbol_index(Some(text));
        names.push(writer.add_string(function.name.as_bytes()));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let is_arm = Target::host_baseline().instruction_set == InstructionSet::Neon;
    writer.write_file_header(&FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: if is_arm { elf::EM_AARCH64 } else { elf::EM_X86_64 },
        e_entry: 0,
        e_flags: 0,
    })?;
    dwarf.iter().for_each(|(_, contents)| writer.write(contents));
    writer.write_null_symbol();
    for (function, name) in functions.iter().zip(names) {
        writer.write_symbol(&Sym {
            name: Some(name),
            section: Some(text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: 0,
            st_shndx: 0,
            st_value: code.address + function.offsets.start as u64,
            st_size: function.offsets.len() as u64,
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();

    let plain = SectionHeader {
        name: None,
        sh_type: elf::SHT_PROGBITS,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: 0,
        sh_size: 0,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    writer.write_section_header(&SectionHeader {
        name: Some(text_name),
        sh_type: elf::SHT_NOBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: code.address,
        sh_size: functions.last().map_or(0, |last| last.offsets.end as u64),
        ..plain
    });
    for ((name, offset), (_, contents)) in sections.into_iter().zip(dwarf) {
        let (sh_offset, sh_size) = (offset as u64, contents.len() as u64);
        writer.write_section_header(&SectionHeader {
            name: Some(name),
            sh_offset,
            sh_size,
            ..plain
        });
    }
    // Only the null symbol is local.
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
