//! A linked program's module and variables, and the kernels in it.

use std::sync::{Arc, OnceLock};

use heddle_ir::{Module, Op, Space, interp};
use heddle_opt::kernel::BlockLayout;
use heddle_opt::scalar::reciprocal;
use rustc_hash::FxHashSet;

use crate::check::Checked;
use crate::globals::Globals;
use crate::link::{self, LinkError};
use crate::{BuildError, KernelFloatState, LaunchError, jit, local_size};

pub(crate) struct Executable {
    pub annotated: Arc<Module>,
    /// The same without its scope annotations, which only check mode takes.
    module: Arc<Module>,
    globals: Arc<Globals>,
    /// One for each of the module's kernels.
    kernels: Vec<KernelState>,
}

/// What all [`Kernel`]s of one name in one program share.
pub(crate) struct KernelState {
    local_bytes: u64,
    private_bytes: u64,
    pub prints: bool,
    pub interpreted: OnceLock<Result<Arc<interp::Program>, interp::Error>>,
    pub layout: BlockLayout,
    pub compiled: jit::Cache,
    pub checked: OnceLock<Result<Arc<Checked>, LaunchError>>,
}

impl Executable {
    pub fn new(mut module: Arc<Module>) -> Result<Arc<Self>, BuildError> {
        settle_rounding(&mut module);
        for global in module.globals.values() {
            for relocation in &global.relocations {
                link::check_defined(&module.globals[relocation.target], &global.name)?;
            }
        }
        let kernels = module.kernels.iter().map(|kernel| KernelState::new(&module, kernel));
        let kernels = kernels.collect::<Result<_, _>>()?;
        let globals = Arc::new(Globals::new(&module).ok_or(BuildError::OutOfMemory)?);
        let (module, annotated) = (crate::check::without_scopes(&module), module);
        Ok(Arc::new(Self { annotated, module, globals, kernels }))
    }

    pub fn kernels(self: &Arc<Self>) -> impl Iterator<Item = Kernel> {
        (0..self.kernels.len()).map(|index| Kernel { executable: self.clone(), index })
    }
}

/// Takes the liberties of fast math once and for all, so that every launch gives the same bits.
fn settle_rounding(module: &mut Arc<Module>) {
    if module.functions.values().any(reciprocal::applies) {
        let _state = KernelFloatState::enter();
        Arc::make_mut(module).functions.values_mut().for_each(reciprocal::run);
    }
}

impl KernelState {
    fn new(module: &Module, kernel: &heddle_ir::Kernel) -> Result<Self, LinkError> {
        let mut state = Self {
            local_bytes: 0,
            private_bytes: 0,
            prints: false,
            interpreted: OnceLock::new(),
            layout: BlockLayout::new(kernel),
            compiled: jit::Cache::default(),
            checked: OnceLock::new(),
        };
        let mut seen = FxHashSet::default();
        for id in link::reached(module, kernel.function)? {
            let function = &module.functions[id];
            for slot in function.slots.values() {
                state.private_bytes = state.private_bytes.saturating_add(slot.size);
            }
            for inst in function.values.values() {
                match inst.op {
                    Op::Printf => state.prints = true,
                    Op::Global(id) if seen.insert(id) => {
                        let global = &module.globals[id];
                        link::check_defined(global, &function.name)?;
                        if global.space == Space::Local {
                            state.local_bytes = state.local_bytes.saturating_add(global.size);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(state)
    }
}

/// A kernel of a built program. It keeps the program's code and variables alive.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) executable: Arc<Executable>,
    index: usize,
}

impl Kernel {
    pub fn info(&self) -> &heddle_ir::Kernel {
        &self.executable.module.kernels[self.index]
    }

    pub fn module(&self) -> &Module {
        &self.executable.module
    }

    /// The one kernel of a module that has the same variables, and shares them with this one.
    pub(crate) fn derive(&self, module: Module) -> Result<Self, LaunchError> {
        let state = KernelState::new(&module, &module.kernels[0]);
        let kernels = vec![state.map_err(|error| LaunchError::Resources(error.to_string()))?];
        let (module, globals) = (Arc::new(module), self.executable.globals.clone());
        let executable = Executable { annotated: module.clone(), module, globals, kernels };
        Ok(Self { executable: Arc::new(executable), index: 0 })
    }

    pub(crate) fn state(&self) -> &KernelState {
        &self.executable.kernels[self.index]
    }

    /// Where each variable outside local memory lies, by the index of its `GlobalId`.
    pub(crate) fn global_addresses(&self) -> &[u64] {
        &self.executable.globals.addresses
    }

    /// The size of its `local` variables, without those that arguments add.
    pub fn local_bytes(&self) -> u64 {
        self.state().local_bytes
    }

    /// The size of the private variables that one work-item has in memory before optimization.
    pub fn private_bytes(&self) -> u64 {
        self.state().private_bytes
    }

    /// The local size for a launch that names none, to be run by `threads` threads.
    pub fn choose_local_size(&self, global: [u64; 3], threads: usize) -> [u64; 3] {
        self.info().required_local_size.unwrap_or_else(|| local_size::choose(global, threads))
    }
}
