//! A linked program's module, and the kernels in it.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use heddle_ir::{FuncId, Module, Op, SecondaryMap, Space};
use heddle_opt::facts::{Facts, Input};
use heddle_opt::scalar::reciprocal;
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::Xxh3;

use crate::link::{self, LinkError};
use crate::program::Unit;

pub(crate) struct Executable {
    pub annotated: Arc<Module>,
    /// The same without its hints, which only check mode and [`Steppable`](crate::debug::Steppable) take.
    pub module: Arc<Module>,
    /// One for each of the module's kernels.
    needs: Vec<Needs>,
    /// What it was built from, unless a pass has made it.
    units: Option<Vec<Arc<Unit>>>,
    is_for_debugger: bool,
    digest: OnceLock<u128>,
}

/// What a kernel and its callees use.
#[derive(Default)]
struct Needs {
    local_bytes: u64,
    private_bytes: u64,
    prints: bool,
    has_statements: bool,
    operations: usize,
}

impl Executable {
    pub fn new(mut annotated: Arc<Module>, units: Vec<Arc<Unit>>) -> Result<Arc<Self>, LinkError> {
        settle_rounding(&mut annotated);
        for global in annotated.globals.values() {
            for relocation in &global.relocations {
                link::check_defined(&annotated.globals[relocation.target], &global.name)?;
            }
        }
        let needs = annotated.kernels.iter().map(|kernel| Needs::of(&annotated, kernel));
        let needs = needs.collect::<Result<_, _>>()?;
        let mut insts = annotated.functions.values().flat_map(|func| func.values.values());
        let has_hints = insts.any(|inst| is_hint(inst.op));
        let module =
            if has_hints { Arc::new(without_hints(&annotated)) } else { annotated.clone() };
        let (is_for_debugger, digest) =
            (units.iter().any(|unit| unit.is_for_debugger()), OnceLock::new());
        Ok(Arc::new(Self { module, annotated, needs, units: Some(units), is_for_debugger, digest }))
    }

    pub fn kernels(self: &Arc<Self>) -> impl Iterator<Item = Kernel> {
        (0..self.needs.len()).map(|index| Kernel { executable: self.clone(), index })
    }
}

/// Takes the liberties of fast math once and for all, so that every launch gives the same bits.
fn settle_rounding(module: &mut Arc<Module>) {
    if module.functions.values().any(reciprocal::applies) {
        Arc::make_mut(module).functions.values_mut().for_each(reciprocal::run);
    }
}

fn is_hint(op: Op) -> bool {
    matches!(op, Op::Annotation(kind) if kind.is_hint())
}

/// Hints come from the compiler, so a program that states nothing has them too. It must still run
/// without checks.
pub(crate) fn without_hints(module: &Module) -> Module {
    let mut plain = module.clone();
    for func in plain.functions.values_mut() {
        for block in func.blocks.values_mut() {
            block.insts.retain(|&value| !is_hint(func.values[value].op));
        }
    }
    plain
}

impl Needs {
    fn of(module: &Module, kernel: &heddle_ir::Kernel) -> Result<Self, LinkError> {
        let (mut needs, mut seen) = (Self::default(), FxHashSet::default());
        let mut inlined_sizes: SecondaryMap<FuncId, usize> = SecondaryMap::new();
        for id in link::reached(module, kernel.function)? {
            let function = &module.functions[id];
            inlined_sizes[id] = function.values.len();
            for slot in function.slots.values() {
                needs.private_bytes = needs.private_bytes.saturating_add(slot.size);
            }
            for inst in function.values.values() {
                match inst.op {
                    Op::Printf => needs.prints = true,
                    Op::Annotation(kind) => needs.has_statements |= !kind.is_hint(),
                    Op::Call(callee) => {
                        inlined_sizes[id] = inlined_sizes[id].saturating_add(inlined_sizes[callee]);
                    }
                    Op::Global(id) if seen.insert(id) => {
                        let global = &module.globals[id];
                        link::check_defined(global, &function.name)?;
                        if global.space == Space::Local {
                            needs.local_bytes = needs.local_bytes.saturating_add(global.size);
                        }
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { operations: inlined_sizes[kernel.function], ..needs })
    }
}

/// A kernel of a built program. It keeps the program's module alive.
#[derive(Clone)]
pub struct Kernel {
    executable: Arc<Executable>,
    index: usize,
}

impl Kernel {
    /// The kernel of a module that a pass has made of a program's, and that has no other.
    pub fn only_one_of(module: Module) -> Result<Self, LinkError> {
        let (needs, module) = (vec![Needs::of(&module, &module.kernels[0])?], Arc::new(module));
        let executable = Executable {
            annotated: module.clone(),
            module,
            needs,
            units: None,
            is_for_debugger: false,
            digest: OnceLock::new(),
        };
        Ok(Self { executable: Arc::new(executable), index: 0 })
    }

    pub fn info(&self) -> &heddle_ir::Kernel {
        &self.executable.module.kernels[self.index]
    }

    pub fn module(&self) -> &Module {
        &self.executable.module
    }

    /// With all that the build has kept for check mode.
    pub fn annotated_module(&self) -> &Module {
        &self.executable.annotated
    }

    /// What [`compile`](crate::compile()) takes, for a program whose variables lie at these `offsets`.
    pub fn input<'a>(&'a self, offsets: &'a [u64], facts: &'a Facts) -> Input<'a> {
        Input { module: self.module(), kernel: self.info(), offsets, facts }
    }

    /// The size of its `local` variables, without those that arguments add.
    pub fn local_bytes(&self) -> u64 {
        self.executable.needs[self.index].local_bytes
    }

    /// The size of the private variables that one work-item has in memory before optimization.
    pub fn private_bytes(&self) -> u64 {
        self.executable.needs[self.index].private_bytes
    }

    /// How many it would have before optimization, if all calls were inlined.
    pub fn operations(&self) -> usize {
        self.executable.needs[self.index].operations
    }

    /// A hash of all that its program was built from, for this build of Heddle.
    pub fn program_digest(&self) -> Option<u128> {
        let Executable { units, digest, .. } = &*self.executable;
        let units = units.as_ref()?;
        Some(*digest.get_or_init(|| {
            let mut hasher = Xxh3::new();
            units.iter().for_each(|unit| (&unit.recipe, unit.keeps_annotations).hash(&mut hasher));
            hasher.digest128()
        }))
    }

    /// Whether the build has kept assertions or the like in it, so that only check mode can run it.
    pub fn has_statements(&self) -> bool {
        self.executable.needs[self.index].has_statements
    }

    /// Whether some unit of its program was built with `-g`.
    #[inline]
    pub fn is_for_debugger(&self) -> bool {
        self.executable.is_for_debugger
    }

    /// Whether it was built with `-g -cl-opt-disable`, from OpenCL C.
    #[inline]
    pub fn is_steppable(&self) -> bool {
        self.is_for_debugger() && self.module().functions[self.info().function].debug.is_some()
    }

    /// Whether it may call `printf`.
    pub fn prints(&self) -> bool {
        self.executable.needs[self.index].prints
    }
}
