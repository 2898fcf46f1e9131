//! The instructions that touch memory on a kernel's behalf.
//!
//! A kernel may name any address. These few functions are written in assembly and lie together, so
//! that a signal handler can tell a fault of the kernel's from one in the interpreter, or in
//! anything that it calls, by the address of the instruction.

use std::ops::Range;

/// Defines the functions between two labels, each under its name with the prefix `heddle_access_`.
macro_rules! functions {
    ($($name:literal: $($line:literal),*;)*) => {
        std::arch::global_asm!(
            ".p2align 4",
            $(
                concat!(".globl heddle_access_", $name),
                concat!("heddle_access_", $name, ":"),
                $($line,)*
                "ret",
            )*
        );
    };
}

#[cfg(target_arch = "x86_64")]
functions! {
    "start": ;
    "load1": "movzx eax, byte ptr [rdi]";
    "load2": "movzx eax, word ptr [rdi]";
    "load4": "mov eax, [rdi]";
    "load8": "mov rax, [rdi]";
    "store1": "mov [rdi], sil";
    "store2": "mov [rdi], si";
    "store4": "mov [rdi], esi";
    "store8": "mov [rdi], rsi";
    "swap4": "mov eax, esi", "lock cmpxchg [rdi], edx";
    "swap8": "mov rax, rsi", "lock cmpxchg [rdi], rdx";
    "end": ;
}

#[cfg(target_arch = "aarch64")]
functions! {
    "start": ;
    "load1": "ldrb w0, [x0]";
    "load2": "ldrh w0, [x0]";
    "load4": "ldr w0, [x0]";
    "load8": "ldr x0, [x0]";
    "store1": "strb w1, [x0]";
    "store2": "strh w1, [x0]";
    "store4": "str w1, [x0]";
    "store8": "str x1, [x0]";
    "swap4": "2: ldaxr w3, [x0]", "cmp w3, w1", "b.ne 3f", "stlxr w4, w2, [x0]", "cbnz w4, 2b",
        "3: dmb ish", "mov w0, w3";
    "swap8": "2: ldaxr x3, [x0]", "cmp x3, x1", "b.ne 3f", "stlxr w4, x2, [x0]", "cbnz w4, 2b",
        "3: dmb ish", "mov x0, x3";
    "end": ;
}

macro_rules! declare {
    ($convention:literal) => {
        unsafe extern $convention {
            fn heddle_access_start();
            fn heddle_access_load1(address: u64) -> u64;
            fn heddle_access_load2(address: u64) -> u64;
            fn heddle_access_load4(address: u64) -> u64;
            fn heddle_access_load8(address: u64) -> u64;
            fn heddle_access_store1(address: u64, bits: u64);
            fn heddle_access_store2(address: u64, bits: u64);
            fn heddle_access_store4(address: u64, bits: u64);
            fn heddle_access_store8(address: u64, bits: u64);
            fn heddle_access_swap4(address: u64, expected: u64, new: u64) -> u64;
            fn heddle_access_swap8(address: u64, expected: u64, new: u64) -> u64;
            fn heddle_access_end();
        }
    };
}

// The instructions above take their operands as System V says, on every system.
#[cfg(target_arch = "x86_64")]
declare!("sysv64");
#[cfg(target_arch = "aarch64")]
declare!("C");

/// The addresses of the instructions that make these accesses, and of no others.
pub fn code_range() -> Range<usize> {
    heddle_access_start as *const () as usize..heddle_access_end as *const () as usize
}

/// Reads 1, 2, 4 or 8 bytes at any alignment.
///
/// # Safety
/// The bytes must be readable.
#[inline(always)]
pub unsafe fn load(address: u64, bytes: u8) -> u64 {
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => heddle_access_load4(address),
            8 => heddle_access_load8(address),
            2 => heddle_access_load2(address),
            _ => heddle_access_load1(address),
        }
    }
}

/// # Safety
/// The bytes must be writable.
#[inline(always)]
pub(super) unsafe fn store(address: u64, bytes: u8, bits: u64) {
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => heddle_access_store4(address, bits),
            8 => heddle_access_store8(address, bits),
            2 => heddle_access_store2(address, bits),
            _ => heddle_access_store1(address, bits),
        }
    }
}

/// Writes `new` if 4 or 8 bytes hold `expected`, as one sequentially consistent step. Gives what
/// they held.
///
/// # Safety
/// The bytes must be writable, and aligned to their size.
pub(super) unsafe fn compare_and_swap(address: u64, bytes: u8, expected: u64, new: u64) -> u64 {
    // SAFETY: passed on to the caller.
    unsafe {
        match bytes {
            4 => heddle_access_swap4(address, expected, new),
            _ => heddle_access_swap8(address, expected, new),
        }
    }
}
