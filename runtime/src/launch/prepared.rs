//! A kernel bound to its range and arguments, cut into tasks that threads may run in any order.
#![allow(unsafe_code)]

use std::ops::Range;

use heddle_check::CheckedLaunch;
use heddle_ir::abi::NdRange;
use heddle_ir::interp;
use heddle_os::traps::Fault;
use heddle_os::{KernelFloatState, c_library, fork_gate};

use super::compiled::Compiled;
use super::interpreted::Interpreted;
use crate::check::{self, Footprint, Substitute};
use crate::command::{Cost, Size, Timing};
use crate::profile::{self, Event, KernelName, Shape};
use crate::{Argument, Backend, Buffer, Context, Error, Kernel, Settings};

/// The stack for the interpreter, `printf` and the hooks of check mode.
const HOST_CODE_STACK: usize = 64 << 10;

enum Code {
    /// Boxed, since a launch is moved several times on its way to a worker.
    Interpreted(Box<Interpreted>),
    Compiled(Compiled),
}

pub struct Launch {
    kernel: Kernel,
    code: Code,
    /// In check mode.
    checks: Option<Box<CheckedLaunch>>,
    /// Kept unless the code can [repeat](Compiled::repeat) itself.
    original: Option<Box<Original>>,
    note: Option<Box<Note>>,
}

/// What the profile will want to know.
#[derive(Clone)]
struct Note {
    kernel: KernelName,
    shape: Shape,
    has_forced_width: bool,
}

/// What a launch was made from.
struct Original {
    kernel: Kernel,
    range: NdRange,
    arguments: Vec<Argument>,
}

impl Launch {
    /// May compile, which takes milliseconds, so call it outside locks. The range is one that
    /// [`Grid::resolve`](crate::Grid::resolve) gives.
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        Argument::check_all(arguments, kernel)?;
        let _state = KernelFloatState::enter();
        let original =
            || Box::new(Original { kernel: kernel.clone(), range, arguments: arguments.to_vec() });
        let note = profile::is_on().then(|| {
            Box::new(Note {
                kernel: KernelName::of(kernel),
                shape: Shape::new(kernel, &range, arguments),
                has_forced_width: settings.lanes.is_some() || settings.check,
            })
        });
        let is_checked = settings.check
            && (settings.check_kernels.admits(&kernel.info().name) || kernel.has_statements());
        if !is_checked {
            if settings.check {
                // What it writes cannot be followed.
                let buffers = arguments.iter().cloned().filter_map(Argument::into_memory);
                buffers.for_each(|buffer| buffer.assume_defined());
            }
            let code = Code::new(kernel, range, arguments, settings)?;
            let original = matches!(code, Code::Interpreted(_)).then(original);
            return Ok(Self { kernel: kernel.clone(), code, checks: None, original, note });
        }
        let Substitute { kernel, arguments, settings, checks } =
            Substitute::new(kernel, range, arguments, settings)?;
        let code = Code::new(&kernel, range, &arguments, &settings)?;
        Ok(Self { kernel, code, checks: Some(checks), original: Some(original()), note })
    }

    /// A launch like this one that has not started.
    pub(crate) fn repeat(&self, settings: &Settings) -> Result<Self, Error> {
        match (&self.original, &self.code) {
            (Some(original), _) => {
                Self::new(&original.kernel, original.range, &original.arguments, settings)
            }
            (None, Code::Compiled(code)) => {
                let code = Code::Compiled(code.repeat(&self.kernel));
                Ok(Self {
                    kernel: self.kernel.clone(),
                    code,
                    checks: None,
                    original: None,
                    note: self.note.clone(),
                })
            }
            (None, Code::Interpreted(_)) => unreachable!("it has kept its original"),
        }
    }

    pub(crate) fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Whether all the code's tasks make one, so that one thread runs them in order. A debugger then
    /// does not jump from thread to thread.
    fn is_serial(&self) -> bool {
        self.checks.is_some() || self.kernel.is_steppable()
    }

    /// Settles its code and its tasks, before the first of them runs. It may compile.
    pub fn start(&self) -> Size {
        let size = match &self.code {
            Code::Interpreted(code) => Size { tasks: code.tasks(), cost: Cost::Unknown },
            Code::Compiled(code) => {
                let _pass = fork_gate::enter();
                code.start(&self.kernel)
            }
        };
        if self.is_serial() { Size { tasks: 1, cost: Cost::Unknown } } else { size }
    }

    /// The scratch memory that each running thread needs.
    pub(crate) fn scratch_bytes(&self) -> usize {
        match &self.code {
            Code::Interpreted(_) => 0,
            Code::Compiled(code) => code.scratch_bytes(),
        }
    }

    /// The stack that [`Self::run`] needs.
    pub(crate) fn stack_bytes(&self) -> usize {
        let calls_host = self.checks.is_some() || self.kernel.prints();
        match &self.code {
            Code::Interpreted(_) => HOST_CODE_STACK,
            Code::Compiled(code) => {
                code.stack_bytes() + if calls_host { HOST_CODE_STACK } else { 0 }
            }
        }
    }

    pub(crate) fn cost(&self) -> Cost {
        match &self.code {
            Code::Compiled(code) if !self.is_serial() => code.cost(),
            _ => Cost::Unknown,
        }
    }

    /// Whether a fault of the instruction at this address while the launch runs is the kernel's. The
    /// run may then be abandoned without unwinding. A signal handler may ask this.
    pub fn owns_instruction(&self, address: usize) -> bool {
        // The interpreter and `printf` make the kernel's accesses for it.
        interp::access::code_range().contains(&address)
            || matches!(&self.code, Code::Compiled(code) if code.has_instruction(address))
    }

    /// What the user is told of a wild access.
    pub(crate) fn describe(&self, fault: &Fault) -> String {
        let line = match &self.code {
            Code::Compiled(code) => code.line_at(&self.kernel, fault.instruction),
            Code::Interpreted(_) => None,
        };
        let place = line.map(|line| format!(", in {line}")).unwrap_or_default();
        let advice = if self.checks.is_none() { "; `heddle check` tells more" } else { "" };
        format!("{fault}{place}{advice}")
    }

    /// In check mode, takes the shadow memory. To be called by the one thread that then runs it.
    pub(crate) fn start_checks(&self, context: &Context) -> Result<(), String> {
        let (Some(checks), Some(original)) = (&self.checks, &self.original) else { return Ok(()) };
        let buffers: Vec<Buffer> =
            original.arguments.iter().cloned().filter_map(Argument::into_memory).collect();
        let keeps_footprints =
            context.commands.as_ref().is_some_and(|it| it.wants_footprints(&buffers));
        // SAFETY: only one thread gets the one task, and the kernel keeps its variables alive.
        let started = unsafe { checks.start(&self.kernel.globals().addresses, keeps_footprints) };
        started.ok_or_else(|| "there is not enough memory to check it".into())
    }

    /// Runs some of the tasks. The thread must be in the [`KernelFloatState`].
    ///
    /// # Safety
    /// `arena` points to [`Self::scratch_bytes`] that only this thread uses, aligned to 128 or more.
    /// The memory of the arguments is alive, and the kernel's accesses are valid.
    pub(crate) unsafe fn run(&self, arena: *mut u8, mut tasks: Range<u64>) -> Result<(), Error> {
        if self.is_serial() {
            tasks = 0..self.code.tasks();
        }
        // SAFETY: the caller's promise.
        unsafe {
            match &self.code {
                Code::Compiled(code) => code.run(arena, tasks),
                Code::Interpreted(code) => code.run(&self.kernel, tasks)?,
            }
        }
        Ok(())
    }

    fn event(&self, note: &Note) -> Event {
        let code = match &self.code {
            Code::Compiled(code) => code.describe(note.has_forced_width),
            Code::Interpreted(_) => None,
        };
        let interpreted = || profile::Code {
            lanes: 1,
            plan: "interpreted".into(),
            reason: "it was asked for".into(),
        };
        Event::Launch {
            kernel: note.kernel.clone(),
            shape: note.shape.clone(),
            code: code.unwrap_or_else(interpreted),
        }
    }

    /// To be called once no task runs any more. Only check mode gives any footprints.
    pub(crate) fn finished(&self, timing: Timing) -> Vec<Footprint> {
        if let Code::Compiled(code) = &self.code {
            code.finished(&self.kernel, timing);
        }
        if let Some(note) = &self.note {
            profile::add(timing.elapsed, || self.event(note));
        }
        if self.kernel.prints() {
            c_library::flush_stdout();
        }
        let (Some(checks), Some(original)) = (&self.checks, &self.original) else {
            return Vec::new();
        };
        // SAFETY: no task runs any more.
        check::footprints_of(&original.kernel, &original.arguments, unsafe { checks.finish() })
    }
}

impl Code {
    fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        Ok(match settings.backend {
            Some(Backend::Interpreter) => {
                Self::Interpreted(Box::new(Interpreted::new(kernel, range, arguments)?))
            }
            _ => Self::Compiled(Compiled::new(kernel, range, arguments, settings)?),
        })
    }

    fn tasks(&self) -> u64 {
        match self {
            Self::Interpreted(code) => code.tasks(),
            Self::Compiled(code) => code.tasks(),
        }
    }
}
