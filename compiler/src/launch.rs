//! A kernel bound to its range and arguments, cut into tasks that threads may run in any order.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use heddle_ir::abi::{ImageDescriptor, NdRange};
use heddle_ir::{ParamKind, Space, interp};

use crate::check::{Session, Tracking};
use crate::profile::{self, Record};
use crate::{Backend, Kernel, Report, Settings, Stage, jit, printf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A scalar, vector, struct or union.
    Bytes(Vec<u8>),
    /// Also a null buffer.
    Buffer {
        address: u64,
        size: u64,
    },
    /// A pointer into shared virtual memory. It reaches all of its allocation, before it as well as
    /// after it. That of a pointer from the host's own allocator is unknown.
    Shared {
        address: u64,
        allocation: Option<Range<u64>>,
    },
    Local {
        size: u64,
    },
    Image(ImageDescriptor),
    Sampler(u32),
}

impl Argument {
    pub fn fits(&self, kind: ParamKind) -> bool {
        match (self, kind) {
            (
                Self::Bytes(bytes),
                ParamKind::Scalar { size } | ParamKind::Aggregate { size, .. },
            ) => bytes.len() == size as usize,
            (Self::Buffer { .. } | Self::Shared { .. }, ParamKind::Pointer(space)) => {
                space != Space::Local
            }
            (Self::Local { .. }, ParamKind::Pointer(Space::Local))
            | (Self::Image(_), ParamKind::Image(..))
            | (Self::Sampler(_), ParamKind::Sampler) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    #[error("the arguments do not match the kernel's parameters")]
    Arguments,
    /// A limit was passed, or memory ran out. The text says which.
    #[error("{0}")]
    Resources(String),
}

impl From<interp::Error> for LaunchError {
    fn from(error: interp::Error) -> Self {
        Self::Resources(error.to_string())
    }
}

pub(crate) fn descriptor_bytes(image: &ImageDescriptor) -> [u8; size_of::<ImageDescriptor>()] {
    // SAFETY: the descriptor is integers without padding.
    unsafe { std::mem::transmute(*image) }
}

/// For the interpreter: the value of each parameter of the kernel's function, and the memory that some point to.
struct Values {
    /// Zero-extended. For a `local` pointer, the size in bytes.
    words: Vec<u64>,
    /// Never resized, since `words` point into it.
    _pointees: Vec<u8>,
}

impl Values {
    fn new(kernel: &Kernel, arguments: &[Argument]) -> Self {
        let params = &kernel.info().params;
        let pairs = || arguments.iter().zip(params.iter().map(|param| param.kind));
        let room = params.iter().map(|param| match param.kind {
            ParamKind::Aggregate { size, align } => size as usize + align as usize,
            ParamKind::Image(..) => size_of::<ImageDescriptor>() + align_of::<ImageDescriptor>(),
            _ => 0,
        });
        let mut pointees: Vec<u8> = Vec::with_capacity(room.sum());
        let mut place = |bytes: &[u8], align: usize| {
            let base = pointees.as_ptr().expose_provenance();
            let address = (base + pointees.len()).next_multiple_of(align.max(1));
            pointees.resize(address - base, 0);
            pointees.extend_from_slice(bytes);
            address as u64
        };
        let words = pairs().map(|pair| match pair {
            (Argument::Bytes(bytes), ParamKind::Aggregate { align, .. }) => {
                place(bytes, align as usize)
            }
            (Argument::Bytes(bytes), _) => {
                bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
            }
            (Argument::Image(image), _) => {
                place(&descriptor_bytes(image), align_of::<ImageDescriptor>())
            }
            (&(Argument::Buffer { address, .. } | Argument::Shared { address, .. }), _) => address,
            (&Argument::Local { size }, _) => size,
            (&Argument::Sampler(bits), _) => u64::from(bits),
        });
        Self { words: words.collect(), _pointees: pointees }
    }
}

enum Code {
    /// Each task is a work-group.
    Interpreted(Arc<interp::Program>, Values),
    Compiled(jit::Compiled),
}

pub struct Launch {
    kernel: Kernel,
    range: NdRange,
    code: Code,
    /// In check mode, where all the code's tasks make one.
    session: Option<Box<Session>>,
}

impl Kernel {
    /// May compile, which takes milliseconds, so call it outside locks. The local size has no zero,
    /// and the number of work-items fits 64 bits.
    pub fn prepare(
        &self,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Launch, LaunchError> {
        self.check(arguments)?;
        let code = if settings.backend == Some(Backend::Interpreter) {
            let translate = || interp::Program::kernel(self.module(), self.info()).map(Arc::new);
            let program = self.state().interpreted.get_or_init(translate).clone()?;
            Code::Interpreted(program, Values::new(self, arguments))
        } else {
            Code::Compiled(jit::Compiled::new(self, range, arguments, settings)?)
        };
        Ok(Launch { kernel: self.clone(), range, code, session: None })
    }

    /// As [`Self::prepare`], for check mode. `tracking` has one element for each argument.
    pub fn prepare_checked(
        &self,
        range: NdRange,
        arguments: &[Argument],
        tracking: Vec<Tracking>,
        settings: &Settings,
    ) -> Result<Launch, LaunchError> {
        self.check(arguments)?;
        let mut session = Box::new(Session::new(self, range, arguments, tracking, settings)?);
        let (kernel, arguments, settings) = session.plan(settings);
        let launch = kernel.prepare(range, arguments, &settings)?;
        Ok(Launch { session: Some(session), ..launch })
    }

    /// Compiles for such a launch up to `stage`, and runs nothing. Only the sizes of buffers count,
    /// and which of them overlap.
    pub fn report(
        &self,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
        stage: Stage,
    ) -> Result<Report, LaunchError> {
        self.report_with_unknowns(range, arguments, &[], settings, stage)
    }

    /// Like [`Self::report`], for any value of the integer arguments with these indices.
    pub fn report_with_unknowns(
        &self,
        range: NdRange,
        arguments: &[Argument],
        unknown: &[usize],
        settings: &Settings,
        stage: Stage,
    ) -> Result<Report, LaunchError> {
        self.check(arguments)?;
        jit::report(self, range, arguments, unknown, settings, stage)
    }

    fn check(&self, arguments: &[Argument]) -> Result<(), LaunchError> {
        let params = &self.info().params;
        let fit = arguments.iter().zip(params).all(|(value, param)| value.fits(param.kind));
        if fit && arguments.len() == params.len() { Ok(()) } else { Err(LaunchError::Arguments) }
    }
}

impl Launch {
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The number of independent pieces.
    pub fn tasks(&self) -> u64 {
        if self.session.is_some() { 1 } else { self.own_tasks() }
    }

    /// Those of the code, which check mode runs as one.
    fn own_tasks(&self) -> u64 {
        match &self.code {
            Code::Interpreted(..) => self.range.groups().iter().product(),
            Code::Compiled(code) => code.tasks(),
        }
    }

    /// The scratch memory that each running thread needs.
    pub fn arena_bytes(&self) -> usize {
        match &self.code {
            Code::Interpreted(..) => 0,
            Code::Compiled(code) => code.arena_bytes(),
        }
    }

    /// The stack that [`Self::run`] needs.
    pub fn stack_bytes(&self) -> usize {
        // For the interpreter, `printf` and the hooks of check mode.
        const HOST_CODE: usize = 64 << 10;
        let calls_host = self.session.is_some() || self.kernel.state().prints;
        match &self.code {
            Code::Interpreted(..) => HOST_CODE,
            Code::Compiled(code) => code.stack_bytes() + if calls_host { HOST_CODE } else { 0 },
        }
    }

    /// The estimated nanoseconds for all tasks together.
    pub fn cost_hint(&self) -> Option<u64> {
        match &self.code {
            Code::Interpreted(..) => None,
            Code::Compiled(_) if self.session.is_some() => None,
            Code::Compiled(code) => Some(code.cost_hint()),
        }
    }

    /// Whether a fault of the instruction at this address during [`Self::run`] is the kernel's. It
    /// may then abandon that call without unwinding. A signal handler may ask this.
    pub fn owns_instruction(&self, address: usize) -> bool {
        // The interpreter and `printf` make the kernel's accesses for it.
        interp::access::code_range().contains(&address)
            || matches!(&self.code, Code::Compiled(code) if code.has_instruction(address))
    }

    /// Runs some of the tasks. The thread must be in the [`KernelFloatState`](crate::KernelFloatState).
    ///
    /// # Safety
    /// `arena` points to [`Self::arena_bytes`] that only this thread uses, aligned to 128 or more.
    /// The memory of the arguments is alive, and the kernel's accesses are valid.
    pub unsafe fn run(&self, arena: *mut u8, tasks: Range<u64>) -> Result<(), LaunchError> {
        let tasks = match &self.session {
            // SAFETY: only one thread gets the one task.
            Some(session) => unsafe { session.start() }.map(|()| 0..self.own_tasks())?,
            None => tasks,
        };
        match &self.code {
            Code::Compiled(code) => {
                // SAFETY: the caller's promise.
                unsafe { code.run(arena, tasks) };
                Ok(())
            }
            Code::Interpreted(program, values) => {
                // SAFETY: passes a slice as its address and length.
                let printf = &|format: u64, cells: &[u64]| unsafe {
                    printf::print(format, cells.as_ptr() as u64, cells.len() as u64) as i32
                };
                let (args, globals) = (&values.words[..], self.kernel.global_addresses());
                let launch = interp::Launch { range: self.range, args, globals, printf };
                // SAFETY: the caller's promise.
                Ok(unsafe { program.run(&launch, tasks) }?)
            }
        }
    }

    /// To be called once no task runs any more, with the wall time since the first began.
    pub fn finished(&self, elapsed: Duration) {
        if let Code::Compiled(code) = &self.code {
            code.finished(elapsed);
        }
        profile::add(|| {
            let lanes = if let Code::Compiled(code) = &self.code { code.lanes() } else { 1 };
            Record::Launch {
                kernel: &self.kernel.info().name,
                nanos: elapsed.as_nanos() as u64,
                lanes,
            }
        });
        if let Some(session) = &self.session {
            // SAFETY: no task runs any more.
            unsafe { session.finish() };
        }
        if self.kernel.state().prints {
            printf::flush();
        }
    }
}
