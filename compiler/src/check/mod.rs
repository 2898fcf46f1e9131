//! Check mode: the run-time side of [`heddle_opt::check`].
//!
//! One thread runs a checked launch: group after group, and between two barriers one work-item
//! after the other. So the [`State`] needs no lock, and a run finds the same faults every time.
#![allow(unsafe_code)]

mod access;
mod definedness;
mod describe;
mod group;
mod history;
mod hooks;
mod objects;
mod report;
mod shadow;

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use definedness::Definedness;
use heddle_ir::abi::NdRange;
use heddle_ir::{Annotation, Module, Op, SubGroupUse};
use heddle_opt::check::layout::Window;
use heddle_opt::check::{self, Instrumented, Object, Site};

use crate::{Argument, Backend, Kernel, LaunchError, Settings};

static KEEPS_ANNOTATIONS: AtomicBool = AtomicBool::new(false);

/// Programs that this process builds from now on keep their annotations, and so can only be
/// launched in check mode.
pub fn keep_annotations() {
    KEEPS_ANNOTATIONS.store(true, Ordering::Relaxed);
}

pub(crate) fn keeps_annotations() -> bool {
    KEEPS_ANNOTATIONS.load(Ordering::Relaxed)
}

/// Scope annotations come from the library, so a program that states nothing has them too. It must
/// still run in a context that does not check.
pub(crate) fn without_scopes(module: &Arc<Module>) -> Arc<Module> {
    const SCOPE: Op = Op::Annotation(Annotation::Scope);
    if !module.functions.values().any(|func| func.values.values().any(|inst| inst.op == SCOPE)) {
        return module.clone();
    }
    let mut plain = Module::clone(module);
    for func in plain.functions.values_mut() {
        for block in func.blocks.values_mut() {
            block.insts.retain(|&value| func.values[value].op != SCOPE);
        }
    }
    Arc::new(plain)
}

/// What check mode knows about a buffer beyond its place.
#[derive(Clone, Default)]
pub struct Tracking {
    pub read_only: bool,
    /// `None` if all its bytes count as defined.
    pub definedness: Option<Arc<Definedness>>,
}

/// An instrumented kernel.
pub(crate) struct Checked {
    kernel: Kernel,
    objects: Vec<Object>,
    sites: Vec<Site>,
}

impl Checked {
    fn new(kernel: &Kernel) -> Result<Arc<Self>, LaunchError> {
        let instrument =
            || check::instrument(&kernel.executable.annotated, kernel.info(), &hooks::table());
        let Instrumented { module, objects, sites } = stacker::grow(8 << 20, instrument)
            .map_err(|error| LaunchError::Resources(error.to_string()))?;
        Ok(Arc::new(Self { kernel: kernel.derive(module)?, objects, sites }))
    }
}

/// What the hooks work on.
#[repr(C)]
struct State {
    /// The undefined bits of the last read. Generated code knows its place.
    undefined: u64,
    /// Stands in for the memory of a bad access.
    scratch: u64,
    checked: Arc<Checked>,
    objects: objects::Objects,
    windows: Box<[Window]>,
    group: group::Group,
    /// Whether the open annotation needs something that this run cannot tell.
    unknowable: bool,
    reporter: report::Reporter,
}

/// The checks of one launch.
pub(crate) struct Session {
    state: Box<UnsafeCell<State>>,
    arguments: Vec<Argument>,
    tracking: Vec<Tracking>,
}

// SAFETY: one thread at a time uses the state, as the callers of its functions promise.
unsafe impl Sync for Session {}
// SAFETY: the state's pointers lead to memory that the session owns or keeps alive.
unsafe impl Send for Session {}

impl Session {
    /// `tracking` has one element for each argument.
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        tracking: Vec<Tracking>,
        settings: &Settings,
    ) -> Result<Self, LaunchError> {
        let checked = kernel.state().checked.get_or_init(|| Checked::new(kernel)).clone()?;
        let windows = vec![Window::default(); checked.objects.len()].into();
        let mut state = Box::new(UnsafeCell::new(State {
            undefined: 0,
            scratch: 0,
            checked,
            objects: objects::Objects::default(),
            windows,
            group: group::Group::new(range),
            unknowable: false,
            reporter: report::Reporter::new(settings),
        }));
        let buffer = |address: usize, size: usize| Argument::Buffer {
            address: address as u64,
            size: size as u64,
        };
        let windows = &mut *state.get_mut().windows;
        let windows = buffer(windows.as_mut_ptr().expose_provenance(), size_of_val(windows));
        let whole = buffer(state.get().expose_provenance(), size_of::<State>());
        let own = [whole, windows, Argument::Local { size: 1 }];
        Ok(Self { state, arguments: [arguments, &own].concat(), tracking })
    }

    /// The instrumented kernel, its arguments, and the settings to compile it with.
    pub fn plan(&mut self, settings: &Settings) -> (Kernel, &[Argument], Settings) {
        let kernel = self.state.get_mut().checked.kernel.clone();
        let (module, function) = (kernel.module(), kernel.info().function);
        // Only the interpreter can stop one work-item for the rest of its sub-group.
        let backend = match module.sub_group_use(&module.functions[function]) {
            SubGroupUse::None => {
                settings.backend.filter(|&backend| backend != Backend::Interpreter)
            }
            _ => Some(Backend::Interpreter),
        };
        let settings = Settings { backend, lanes: Some(1), tune: false, ..settings.clone() };
        (kernel, &self.arguments, settings)
    }

    /// Takes the shadow memory.
    ///
    /// # Safety
    /// No other thread uses the session.
    pub unsafe fn start(&self) -> Result<(), LaunchError> {
        // SAFETY: the caller's promise.
        let state = unsafe { &mut *self.state.get() };
        let objects = objects::Objects::new(&state.checked, &self.arguments, &self.tracking);
        let no_memory = || LaunchError::Resources("there is not enough memory to check it".into());
        state.objects = objects.ok_or_else(no_memory)?;
        for (index, object) in state.checked.objects.iter().enumerate() {
            state.windows[index] = state.objects.window(index, object).unwrap_or_default();
        }
        Ok(())
    }

    /// Frees the shadow memory, and reports how often each finding came.
    ///
    /// # Safety
    /// As for [`Self::start`].
    pub unsafe fn finish(&self) {
        // SAFETY: the caller's promise.
        let state = unsafe { &mut *self.state.get() };
        state.objects = objects::Objects::default();
        state.reporter.finish();
    }
}
