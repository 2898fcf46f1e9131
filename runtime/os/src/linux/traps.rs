//! One handler takes SIGSEGV and SIGBUS. What is not a kernel's fault goes to the action that the
//! process had before.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

pub use machine::Exit;

use crate::traps::{Entry, Fault, Frame};

const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

struct Chain {
    /// Finds the thread's frame. A `thread_local` of a loaded library may allocate at its first
    /// use, which a signal handler must not do.
    key: libc::pthread_key_t,
    previous: [libc::sigaction; 2],
}

static CHAIN: OnceLock<Chain> = OnceLock::new();

pub fn install_handler() {
    // SAFETY: every pointer is to a live local, and all-zero is a valid `sigaction`. `CHAIN` is set
    // before the handler can run.
    unsafe {
        let mut key = 0;
        if libc::pthread_key_create(&mut key, None) != 0 {
            return;
        }
        let previous = SIGNALS.map(|signal| {
            let mut action = std::mem::zeroed();
            libc::sigaction(signal, null_mut(), &mut action);
            action
        });
        CHAIN.get_or_init(|| Chain { key, previous });
        for (signal, mut action) in SIGNALS.into_iter().zip(previous) {
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags &= libc::SA_NODEFER | libc::SA_RESTART;
            action.sa_flags |= libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, null_mut());
        }
    }
}

/// While this lives, the thread's faults reach the handler. If the host has blocked their signals,
/// as threads often do with all of them, the system would end the process instead.
pub struct Unblocked {
    /// The thread's mask from before, if it has changed.
    before: Option<libc::sigset_t>,
}

impl Unblocked {
    pub fn enter() -> Self {
        // SAFETY: every pointer is to a live local, and all-zero is the empty set.
        unsafe {
            let (mut faults, mut before) = std::mem::zeroed();
            for signal in SIGNALS {
                libc::sigaddset(&mut faults, signal);
            }
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &faults, &mut before);
            let changed = SIGNALS.iter().any(|&signal| libc::sigismember(&before, signal) == 1);
            Self { before: changed.then_some(before) }
        }
    }
}

impl Drop for Unblocked {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            // SAFETY: the pointer is to a live set.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before, null_mut()) };
        }
    }
}

/// Calls `entry`, with the frame known to the handler.
///
/// # Safety
/// As for [`catch`](crate::traps::catch). Only this thread touches the frame.
pub unsafe fn watch(frame: *mut Frame, entry: Entry, data: &mut &mut dyn FnMut()) {
    let Some(chain) = CHAIN.get() else { return entry(data) };
    // SAFETY: the frame outlives its entry under the key.
    unsafe {
        libc::pthread_setspecific(chain.key, frame.cast());
        machine::call(entry, data, &raw mut (*frame).exit);
        libc::pthread_setspecific(chain.key, null_mut());
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(chain) = CHAIN.get() else { return };
    // SAFETY: the system passes valid pointers, and the key leads to null or this thread's frame.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let from_processor = (*info).si_code > 0;
        if let Some(frame) = libc::pthread_getspecific(chain.key).cast::<Frame>().as_mut()
            && from_processor
            && (frame.is_kernels)(machine::program_counter(registers))
        {
            let address = ((*info).si_code != libc::SI_KERNEL).then(|| (*info).si_addr() as usize);
            frame.fault = Some(Fault { address, instruction: machine::program_counter(registers) });
            return machine::leave(registers, &frame.exit);
        }
        pass_on(&chain.previous[usize::from(signal != SIGNALS[0])], signal, info, context);
    }
}

/// Does what `action` would have done.
unsafe fn pass_on(
    action: &libc::sigaction,
    signal: c_int,
    info: *mut libc::siginfo_t,
    context: *mut c_void,
) {
    type Plain = extern "C" fn(c_int);
    type Informed = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the flags tell the type of the earlier handler.
    unsafe {
        let sent = (*info).si_code <= 0;
        match action.sa_sigaction {
            libc::SIG_IGN if sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // An instruction that faulted does so again after the return.
                libc::signal(signal, libc::SIG_DFL);
                if sent {
                    libc::raise(signal);
                }
            }
            handler => {
                if action.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                match action.sa_flags & libc::SA_SIGINFO {
                    0 => std::mem::transmute::<usize, Plain>(handler)(signal),
                    _ => std::mem::transmute::<usize, Informed>(handler)(signal, info, context),
                }
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod machine {
    use libc::{REG_RBP, REG_RBX, REG_RIP, REG_RSP, mcontext_t};

    /// The registers that `call` cannot declare as changed, and where it goes on.
    pub type Exit = [i64; 4];

    pub unsafe fn call(entry: super::Entry, data: &mut &mut dyn FnMut(), exit: *mut Exit) {
        // SAFETY: a C call. Every register that `leave` does not restore is declared as changed.
        unsafe {
            std::arch::asm!(
                "mov [rdx], rsp",
                "mov [rdx + 8], rbx",
                "mov [rdx + 16], rbp",
                "lea rax, [rip + 2f]",
                "mov [rdx + 24], rax",
                "call rsi",
                "2:",
                in("rdi") data, in("rsi") entry, in("rdx") exit,
                out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            );
        }
    }

    pub fn program_counter(registers: &mcontext_t) -> usize {
        registers.gregs[REG_RIP as usize] as usize
    }

    pub fn leave(registers: &mut mcontext_t, exit: &Exit) {
        for (register, &value) in [REG_RSP, REG_RBX, REG_RBP, REG_RIP].into_iter().zip(exit) {
            registers.gregs[register as usize] = value;
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use libc::mcontext_t;

    /// The registers that `call` cannot declare as changed, and where it goes on.
    pub type Exit = [u64; 4];

    pub unsafe fn call(entry: super::Entry, data: &mut &mut dyn FnMut(), exit: *mut Exit) {
        // SAFETY: a C call. Every register that `leave` does not restore is declared as changed.
        unsafe {
            std::arch::asm!(
                "mov x9, sp",
                "adr x10, 2f",
                "stp x9, x19, [x2]",
                "stp x29, x10, [x2, 16]",
                "blr x1",
                "2:",
                in("x0") data, in("x1") entry, in("x2") exit,
                out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _,
                out("x25") _, out("x26") _, out("x27") _, out("x28") _,
                clobber_abi("C"),
            );
        }
    }

    pub fn program_counter(registers: &mcontext_t) -> usize {
        registers.pc as usize
    }

    pub fn leave(registers: &mut mcontext_t, exit: &Exit) {
        [registers.sp, registers.regs[19], registers.regs[29], registers.pc] = *exit;
    }
}
