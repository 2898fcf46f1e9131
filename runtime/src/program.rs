//! A program as it is loaded: what the compiler has built, with memory for its variables and code for
//! its kernels.

use std::ops::Deref;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use heddle_check::Checked;
use heddle_compiler::debug::Steppable;
use heddle_compiler::opt::facts::BlockLayout;
use heddle_compiler::{self as compiler, Annotations, BinaryError, BuildError, UnitSource};
use heddle_ir::interp;
use heddle_os::KernelFloatState;

use crate::cache::Cache;
use crate::launch::Globals;
use crate::profile::{self, Event, capture};
use crate::{Error, Settings};

/// Clones share the variables and the code. The constructors are those of [`compiler::Program`].
#[derive(Clone)]
pub struct Program {
    built: compiler::Program,
    /// Only an executable has any.
    kernels: Vec<Kernel>,
}

impl Program {
    pub fn build(
        unit: UnitSource,
        options: &str,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        let source =
            if let UnitSource::OpenClC { source, .. } = &unit { Some(source.bytes) } else { None };
        Self::load(profiled(|| compiler::Program::build(unit, options, annotations))?, source)
    }

    pub fn compile(
        unit: UnitSource,
        options: &str,
        annotations: Annotations,
    ) -> Result<Self, BuildError> {
        Self::load(profiled(|| compiler::Program::compile(unit, options, annotations))?, None)
    }

    pub fn from_binary(bytes: &[u8], annotations: Annotations) -> Result<Self, BinaryError> {
        Ok(Self::load(profiled(|| compiler::Program::from_binary(bytes, annotations))?, None)?)
    }

    pub fn link(inputs: &[&Self], options: &str) -> Result<Self, BuildError> {
        let _state = KernelFloatState::enter();
        let inputs: Vec<&compiler::Program> = inputs.iter().map(|input| &input.built).collect();
        Self::load(compiler::Program::link(&inputs, options)?, None)
    }

    /// It has variables of its own.
    pub fn to_executable(&self) -> Result<Self, BuildError> {
        let _state = KernelFloatState::enter();
        Self::load(self.built.to_executable()?, None)
    }

    fn load(built: compiler::Program, source: Option<&[u8]>) -> Result<Self, BuildError> {
        let mut kernels = Vec::new();
        if let Some(module) = built.module() {
            let globals = Arc::new(Globals::new(module).ok_or(BuildError::OutOfMemory)?);
            kernels.extend(built.kernels().map(|kernel| Kernel::new(kernel, globals.clone())));
        }
        if let Some(kernel) = kernels.first().filter(|_| profile::is_on()) {
            let program = profile::program_name(kernel);
            if let Some(root) = &Settings::from_environment().capture {
                capture::save(&root.join(&program), &built, source);
            }
            profile::add(Duration::ZERO, || Event::Executable {
                program,
                options: built.options().join(" "),
            });
        }
        Ok(Self { built, kernels })
    }

    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        self.kernels.iter().cloned()
    }

    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        self.kernels.iter().find(|kernel| kernel.info().name == name).cloned()
    }
}

impl Deref for Program {
    type Target = compiler::Program;

    fn deref(&self) -> &compiler::Program {
        &self.built
    }
}

/// Runs a front end, whatever floating-point state the host has set.
fn profiled<T, E>(front_end: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let (_state, start) = (KernelFloatState::enter(), Instant::now());
    let built = front_end()?;
    profile::add(start.elapsed(), || Event::Build);
    Ok(built)
}

/// A kernel of a loaded program. It keeps the program's variables alive.
#[derive(Clone)]
pub struct Kernel(Arc<Loaded>);

struct Loaded {
    built: compiler::Kernel,
    globals: Arc<Globals>,
    layout: BlockLayout,
    cache: Cache,
    interpreted: OnceLock<Result<Arc<interp::Program>, interp::Error>>,
    checked: OnceLock<Result<(Arc<Checked>, Kernel), Error>>,
    steppable: OnceLock<Option<Box<Steppable>>>,
}

impl Kernel {
    fn new(built: compiler::Kernel, globals: Arc<Globals>) -> Self {
        Self(Arc::new(Loaded {
            layout: BlockLayout::new(built.info()),
            built,
            globals,
            cache: Cache::default(),
            interpreted: OnceLock::new(),
            checked: OnceLock::new(),
            steppable: OnceLock::new(),
        }))
    }

    pub(crate) fn globals(&self) -> &Globals {
        &self.0.globals
    }

    /// A reference that does not keep it alive.
    pub(crate) fn downgrade(&self) -> WeakKernel {
        WeakKernel(Arc::downgrade(&self.0))
    }

    pub(crate) fn layout(&self) -> &BlockLayout {
        &self.0.layout
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn interpreted(&self) -> Result<Arc<interp::Program>, Error> {
        let translate = || interp::Program::kernel(self.module(), self.info()).map(Arc::new);
        Ok(self.0.interpreted.get_or_init(translate).clone()?)
    }

    /// Its form for a debugger, if it was built for stepping. Needs a large stack.
    pub(crate) fn steppable(&self) -> Option<&Steppable> {
        let prepare = || {
            let prepared = Steppable::new(self.annotated_module(), self.info());
            prepared.inspect_err(|error| self.cannot_be_stepped(error)).ok()?.map(Box::new)
        };
        self.0.steppable.get_or_init(prepare).as_deref()
    }

    /// It still runs, as it would with `-g` alone.
    pub(crate) fn cannot_be_stepped(&self, reason: impl std::fmt::Display) {
        log::warn!("a debugger will see no variables of {}: {reason}", self.info().name);
    }

    /// Its instrumented form, and that as a kernel which shares this one's variables.
    pub(crate) fn checked(&self) -> Result<(Arc<Checked>, Self), Error> {
        let instrument = || {
            let checked = heddle_os::stack::on_large_stack(|| Checked::new(self))?;
            let kernel = Self::new(checked.kernel.clone(), self.0.globals.clone());
            Ok((Arc::new(checked), kernel))
        };
        self.0.checked.get_or_init(instrument).clone()
    }
}

pub(crate) struct WeakKernel(Weak<Loaded>);

impl WeakKernel {
    pub fn upgrade(&self) -> Option<Kernel> {
        self.0.upgrade().map(Kernel)
    }
}

impl Deref for Kernel {
    type Target = compiler::Kernel;

    fn deref(&self) -> &compiler::Kernel {
        &self.0.built
    }
}
