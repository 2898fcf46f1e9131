//! The floating-point control state that kernels and constant folding rely on.

use std::marker::PhantomData;

/// While this lives, the thread rounds to nearest, keeps denormals and masks every exception.
/// Dropping it restores the state from before, status flags included.
pub struct KernelFloatState {
    saved: register::State,
    same_thread: PhantomData<*const ()>,
}

impl KernelFloatState {
    pub fn enter() -> Self {
        let saved = register::read();
        let wanted = register::for_kernels(saved);
        if wanted != saved {
            register::write(wanted);
        }
        Self { saved, same_thread: PhantomData }
    }
}

impl Drop for KernelFloatState {
    fn drop(&mut self) {
        if register::read() != self.saved {
            register::write(self.saved);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    /// MXCSR.
    pub type State = u32;

    pub fn for_kernels(state: State) -> State {
        const STATUS_FLAGS: u32 = 0x3f;
        const ALL_EXCEPTIONS_MASKED: u32 = 0x1f80;
        state & STATUS_FLAGS | ALL_EXCEPTIONS_MASKED
    }

    pub fn read() -> State {
        let mut state = 0;
        // SAFETY: writes four bytes of a local variable.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut state, options(nostack)) };
        state
    }

    pub fn write(state: State) {
        // SAFETY: the state is either the default one or the one that the thread had before.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const state, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    /// FPCR and FPSR.
    pub type State = (u64, u64);

    pub fn for_kernels((_, status): State) -> State {
        (0, status)
    }

    pub fn read() -> State {
        let (control, status);
        // SAFETY: only reads two registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status) };
        (control, status)
    }

    pub fn write((control, status): State) {
        // SAFETY: the state is either the default one or the one that the thread had before.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status) };
    }
}
