//! Modules: the functions, variables and kernels of a program, and where they came from.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::function::handle;
use crate::{Function, Kernel, Op, Query, Space};

handle!(FuncId, "fn");
handle!(GlobalId, "global");

/// An index into [`Module::positions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc(pub u32);

impl Loc {
    /// For code that the user did not write. Inlining gives it the place of the call.
    pub const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    /// An index into [`Module::files`].
    pub file: u32,
    /// Counted from 1, as is the column.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    /// Empty where the text is not at hand.
    pub text: Arc<str>,
}

/// An address within an initializer: the 8 bytes at `offset` are added to `target`'s address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub target: GlobalId,
}

/// A variable outside private memory. Each work-group has its own copy of a `Local` one.
#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub space: Space,
    pub size: u64,
    pub align: u32,
    /// The first bytes of its value; the rest are zero. Local variables have no value.
    pub init: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// False for a declaration.
    pub defined: bool,
    /// Other units of a program may refer to it by name.
    pub exported: bool,
    pub loc: Loc,
}

/// How much code knows of sub-groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubGroupUse {
    #[default]
    None,
    /// It tells them apart, so one may wait for another.
    Ids,
    /// It has [`Op::SubGroup`], so the work-items of each keep step.
    LockStep,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// No function calls itself, directly or through others.
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    pub files: Vec<SourceFile>,
    pub positions: Vec<Position>,
}

impl Module {
    pub fn position(&self, loc: Loc) -> Option<Position> {
        self.positions.get(loc.0 as usize).copied()
    }

    /// A function and all that it calls, directly or through others, each once.
    pub fn reached_from<'a>(&'a self, root: &'a Function) -> Vec<&'a Function> {
        let mut seen: SecondaryMap<FuncId, bool> = SecondaryMap::new();
        let (mut work, mut reached) = (vec![root], Vec::new());
        while let Some(func) = work.pop() {
            reached.push(func);
            for inst in func.values.values() {
                if let Op::Call(id) = inst.op
                    && !std::mem::replace(&mut seen[id], true)
                {
                    work.push(&self.functions[id]);
                }
            }
        }
        reached
    }

    /// For a function and all that it calls.
    pub fn sub_group_use(&self, root: &Function) -> SubGroupUse {
        let mut found = SubGroupUse::None;
        for func in self.reached_from(root) {
            for inst in func.values.values() {
                match inst.op {
                    Op::SubGroup(_) => return SubGroupUse::LockStep,
                    Op::Query(Query::SubGroupId, _) | Op::Yield => found = SubGroupUse::Ids,
                    _ => {}
                }
            }
        }
        found
    }
}
