//! A FILE on the command line, with the options to build it.

use std::path::{Path, PathBuf};

use heddle_compiler::front::{Log, Source};
use heddle_compiler::ir::{Module, SourceFile};
use heddle_compiler::{Annotations, BinaryError, BuildError, SpirvInput, UnitSource, spirv};
use heddle_runtime::{Kernel, Program};

use crate::Result;
use crate::output::{cannot, takes_colour};

#[derive(clap::Args)]
pub struct Input {
    /// OpenCL C, SPIR-V, IR text (*.ir), a program binary, or a folder from `run --capture`. -cl-*, -w and -Werror work as in clBuildProgram
    pub file: PathBuf,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<String>,
    // `-cl-mad-enable` reads as `-c` with a value, and `-Werror` as `-W` with one.
    #[arg(short = 'c', value_name = "l-OPTION", hide = true)]
    after_c: Vec<String>,
    #[arg(short = 'W', value_name = "error", hide = true)]
    after_w: Vec<String>,
    #[arg(short = 'w', hide = true)]
    no_warnings: bool,
    #[arg(short = 'g', hide = true)]
    debug: bool,
}

impl Input {
    /// As `clBuildProgram` takes them.
    pub fn options(&self) -> String {
        let lists = [
            ("-D", &self.defines),
            ("-U", &self.undefines),
            ("-I", &self.includes),
            ("-c", &self.after_c),
            ("-W", &self.after_w),
        ];
        let quoted = |flag: &str, value: &str| {
            // A backslash at the end would protect the closing quote.
            let (body, backslashes) = value.split_at(value.trim_end_matches('\\').len());
            format!("{flag}\"{}\"{backslashes}\t", body.replace('"', "\\\""))
        };
        let words = lists.iter().flat_map(|(flag, list)| list.iter().map(|it| quoted(flag, it)));
        let switches = [self.no_warnings.then_some("-w "), self.debug.then_some("-g ")];
        words.chain(switches.into_iter().flatten().map(str::to_owned)).collect()
    }

    /// The folder, if FILE is one that `heddle run --capture` should have written.
    pub fn capture(&self) -> Result<Option<&Path>> {
        match (self.file.is_dir(), self.options().is_empty()) {
            (false, _) => Ok(None),
            (true, true) => Ok(Some(&self.file)),
            (true, false) => {
                Err("a capture has its build options; to try others, name its program.cl".into())
            }
        }
    }

    /// Makes an executable, and shows its diagnostics on stderr.
    pub fn load(&self, annotations: Annotations) -> Result<Program> {
        let bytes = std::fs::read(&self.file).map_err(cannot("read", &self.file))?;
        let name = self.file.to_string_lossy();
        let built = match Program::from_binary(&bytes, annotations) {
            Ok(program) => program.to_executable(),
            Err(BinaryError::Foreign) => self.build(&name, &bytes, annotations)?,
            Err(error) => return Err(format!("{name}: {error}").into()),
        };
        match built {
            Ok(program) => {
                show(program.log());
                Ok(program)
            }
            Err(BuildError::Failed(log)) => {
                show(&log);
                Err(format!("cannot build {name}").into())
            }
            Err(error) => Err(error.to_string().trim().trim_start_matches("error: ").into()),
        }
    }

    fn build(
        &self,
        name: &str,
        bytes: &[u8],
        annotations: Annotations,
    ) -> Result<std::result::Result<Program, BuildError>> {
        let build = |unit: UnitSource| Ok(Program::build(unit, &self.options(), annotations));
        if self.is_spirv(bytes) {
            let input = SpirvInput { name: name.into(), bytes: bytes.into(), ..Default::default() };
            return build(UnitSource::Spirv(input));
        }
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(format!("{name} is in UTF-16; save it as UTF-8").into());
        }
        // Text that was dumped from a C string may end in zeros.
        let end = bytes.iter().rposition(|&byte| byte != 0).map_or(bytes.len(), |last| last + 1);
        let bytes = &bytes[..end];
        if bytes.contains(&0) {
            return Err(format!("{name} is a binary file, not OpenCL C, SPIR-V or IR text").into());
        }
        if self.file.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("ir")) {
            return build(Source { name, bytes }.into());
        }
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let text = text.trim_start_matches('\u{feff}');
        heddle_compiler::ir::text::parse(text).map_err(|error| format!("{name}:{error}"))?;
        build(UnitSource::Ir(text))
    }

    /// Whether the file, which holds these bytes, is meant as SPIR-V.
    pub fn is_spirv(&self, bytes: &[u8]) -> bool {
        spirv::is_spirv(bytes)
            || self.file.extension().is_some_and(|it| it.eq_ignore_ascii_case("spv"))
    }

    /// The module of an executable. SPIR-V names its source files, whose text is added.
    pub fn quotable(&self, program: &Program) -> Module {
        let mut module = program.module().expect("an executable").clone();
        if std::fs::read(&self.file).is_ok_and(|bytes| self.is_spirv(&bytes)) {
            let missing =
                |file: &&mut SourceFile| file.text.is_empty() && Path::new(&file.name).is_file();
            for file in module.files.iter_mut().filter(missing) {
                file.text = std::fs::read_to_string(&file.name).unwrap_or_default().into();
            }
        }
        module
    }

    /// The kernel of this name, or else all of them. There is at least one.
    pub fn kernels(&self, program: &Program, name: Option<&str>) -> Result<Vec<Kernel>> {
        let (all, file): (Vec<Kernel>, _) = (program.kernels().collect(), self.file.display());
        if all.is_empty() {
            return Err(format!("{file} has no kernel").into());
        }
        let Some(name) = name else { return Ok(all) };
        let names: Vec<&str> = all.iter().map(|kernel| &*kernel.info().name).collect();
        let unknown = || format!("{file} has no kernel '{name}'; it has {}", names.join(", "));
        Ok(vec![program.kernel(name).ok_or_else(unknown)?])
    }
}

pub fn show(log: &Log) {
    let text = if takes_colour(&std::io::stderr()) { log.coloured() } else { log.to_string() };
    eprint!("{text}");
}
