//! Runs code under Microsoft's calling convention, on any system.

use std::arch::asm;

use heddle_ir::{Op, Type};
use heddle_os::CodePages;
use heddle_target::Convention;

use super::{code_for, function, targets};

/// Uses the 32 bytes above its return address, as such a function may.
#[unsafe(naked)]
extern "win64" fn host(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
    std::arch::naked_asm!(
        "mov [rsp + 8], rcx",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], r8",
        "mov [rsp + 32], r9",
        // The six are the digits of the result, after one that tells how the stack is aligned.
        "mov eax, esp",
        "and eax, 15",
        ".irp offset, 8, 16, 24, 32, 40, 48",
        "imul rax, rax, 10",
        r"add rax, [rsp + \offset]",
        ".endr",
        "ret",
    );
}

#[test]
fn arguments_arrive_and_the_callers_registers_stay() {
    const VECTORS: usize = 24;
    for target in targets() {
        let vector = Type::I32.with_lanes(target.register_lanes());
        let func = function::<6>(|b, pointers| {
            // So many live values take every register.
            let places: Vec<_> =
                (1..=VECTORS).map(|row| b.ptr_offset(pointers[0], 64 * row as i64)).collect();
            let rows: Vec<_> = places.iter().map(|&place| b.load(vector, place)).collect();
            let mut args = vec![b.int(Type::I64, host as *const () as i64)];
            args.extend(pointers.map(|pointer| b.load(Type::I64, pointer)));
            let digits = b.inst(Op::CallHost, Type::I64, &args);
            b.store(pointers[0], digits);
            places.iter().zip(rows.iter().rev()).for_each(|(&place, &row)| b.store(place, row));
        });
        let module =
            heddle_ir::Module { functions: [func].into_iter().collect(), ..Default::default() };
        let code = code_for(target, Convention::Windows, module);
        let pages = CodePages::new(&code.image).unwrap();
        let mut memory: Vec<u64> = (1..=8 * (VECTORS as u64 + 1)).collect();
        let (mut integers, mut floats) = ([6_u64, 7, 12], [6.0_f64, 10.0, 15.0]);
        // SAFETY: a call under that convention, of a function that stays within `memory`.
        unsafe {
            asm!(
                "sub rsp, 48",
                "lea rdx, [rcx + 32]",
                "mov [rsp + 32], rdx",
                "lea rdx, [rcx + 40]",
                "mov [rsp + 40], rdx",
                "lea rdx, [rcx + 8]",
                "lea r8, [rcx + 16]",
                "lea r9, [rcx + 24]",
                "call rax",
                "add rsp, 48",
                in("rax") pages.as_ptr().add(code.entry), in("rcx") memory.as_mut_ptr(),
                inout("rsi") integers[0], inout("rdi") integers[1], inout("r12") integers[2],
                inout("xmm6") floats[0], inout("xmm10") floats[1], inout("xmm15") floats[2],
                clobber_abi("win64"),
            );
        }
        assert_eq!((integers, floats), ([6, 7, 12], [6.0, 10.0, 15.0]));
        assert_eq!([memory[0], memory[8]], [8_123_456, 8 * VECTORS as u64 + 1]);
    }
}
