//! Lowering: from checked trees to scalar IR.
//!
//! A vector is one value for each component, and an aggregate is its address. A function takes an
//! aggregate as a pointer to the caller's copy, and returns one through a first, hidden pointer.
//! Operations on constants are folded as they are emitted, and code that nothing reaches is left
//! out. Constant expressions are evaluated by lowering them, so both agree by construction.

mod call;
mod call_graph;
mod condition;
mod constant;
mod convert;
mod debug;
mod emit;
mod expression;
mod generic;
mod memory;
mod module;
mod positions;
mod statement;
mod transfer;

use cranelift_entity::{EntityRef, SecondaryMap};
use heddle_ir::{self as ir, Args, Block, FuncId, GlobalId, Loc, Value};
use rustc_hash::FxHashMap;

pub use self::constant::{evaluate, evaluate_init};
pub use self::module::module;
use crate::ast::{FunctionId, Label, Unit, VarId};
use crate::source::Pos;

/// How a function gets vectors and aggregates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Convention {
    Call,
    /// Each through a `constant` pointer, as a kernel gets them from the host.
    Launch,
}

/// Gives keys the numbers from 0 up, in the order of their first use.
struct Numbering<K> {
    keys: Vec<K>,
    numbers: FxHashMap<K, usize>,
}

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Self { keys: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + std::hash::Hash> Numbering<K> {
    fn number(&mut self, key: K) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

/// What the functions lowered so far refer to, numbered as the module will number it.
#[derive(Default)]
struct References {
    functions: Numbering<(FunctionId, Convention)>,
    globals: Numbering<VarId>,
    positions: Numbering<Pos>,
}

impl References {
    fn function(&mut self, id: FunctionId, convention: Convention) -> FuncId {
        FuncId::new(self.functions.number((id, convention)))
    }

    fn global(&mut self, var: VarId) -> GlobalId {
        GlobalId::new(self.globals.number(var))
    }

    fn loc(&mut self, pos: Pos) -> Loc {
        if pos == Pos::NONE { Loc::NONE } else { Loc(self.positions.number(pos) as u32) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    User,
    /// Its code has no positions, and its variables need no memory for a checker to watch.
    Library {
        jumps: bool,
    },
    /// Only the result matters, and only if it is constant. The function is not yet complete.
    Evaluate,
}

enum Binding {
    Address(Value),
    /// A variable of the library that is never written again.
    Values(Args),
}

struct Lowerer<'a> {
    unit: &'a Unit,
    references: &'a mut References,
    mode: Mode,
    relaxed: bool,
    /// Whether subscripts of rows and members are marked for check mode.
    marks_subscripts: bool,
    /// Whether signed arithmetic is marked for the verifier, as it is within an assumption.
    marks_signed: bool,
    /// Whether stores are marked for check mode as moving bytes that may never have been written.
    copying_padding: bool,
    /// Generic pointers carry the [`generic`] tags.
    tags: bool,
    /// Whether statements are marked for a debugger, and the scope of the last that was.
    has_stops: bool,
    scope: usize,
    func: ir::Function,
    /// `None` where nothing leads.
    block: Option<Block>,
    reached: SecondaryMap<Block, bool>,
    /// Of the instructions being emitted.
    pos: Pos,
    loc: (Pos, Loc),
    vars: FxHashMap<VarId, Binding>,
    labels: FxHashMap<Label, Block>,
    /// For each enclosing update, its place and what that held, once it is read.
    updates: Vec<(memory::Place, Args)>,
    calls: Vec<(FuncId, Pos)>,
    /// The first statement of assembly that the function can reach.
    assembly: Option<Pos>,
    depth: u32,
    too_deep: Option<Pos>,
}

impl<'a> Lowerer<'a> {
    fn new(unit: &'a Unit, references: &'a mut References, mode: Mode, func: ir::Function) -> Self {
        Self {
            unit,
            references,
            mode,
            relaxed: false,
            marks_subscripts: false,
            marks_signed: false,
            copying_padding: false,
            tags: false,
            has_stops: false,
            scope: 0,
            block: Some(func.entry),
            func,
            reached: SecondaryMap::new(),
            pos: Pos::NONE,
            loc: (Pos::NONE, Loc::NONE),
            vars: FxHashMap::default(),
            labels: FxHashMap::default(),
            updates: Vec::new(),
            calls: Vec::new(),
            assembly: None,
            depth: 0,
            too_deep: None,
        }
    }
}
