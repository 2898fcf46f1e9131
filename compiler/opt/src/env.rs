//! What passes may assume about the world around a function.

use std::rc::Rc;

use heddle_ir::{
    FuncId, Function, Global, GlobalId, Op, PrimaryMap, Space, SubGroupUse, Type, Value, edit,
};
use rustc_hash::FxHashMap;

use crate::analysis::alias;
use crate::interval::Interval;

/// The largest index that `CastOp::Index` may carry.
pub const INDEX_LIMIT: u64 = 1 << 30;

/// A piece of memory that `Op::Global` names: a variable of the module, a kernel argument, or
/// storage that the compiler added.
#[derive(Clone, Debug)]
pub struct Object<'m> {
    pub space: Space,
    /// In bytes, where it is known. They may be read even where the source would not.
    pub size: Option<u64>,
    /// What a copy of it must be aligned to.
    pub align: u32,
    /// Objects of different classes never overlap.
    pub class: u32,
    pub contents: Contents<'m>,
    pub home: Home,
}

#[derive(Clone, Copy, Debug)]
pub enum Contents<'m> {
    Unknown,
    /// Always this variable's initial value.
    Initial(&'m Global),
    /// An image descriptor that starts with this channel order and type, and points to this object.
    Image([u32; 2], GlobalId),
}

/// Where generated code finds an object. Offsets are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Among the program's variables.
    Variable(u64),
    /// Inside the launch block.
    InBlock(u32),
    /// At the address that this cell of the launch block holds.
    Indirect(u32),
    /// In the worker's arena.
    Arena(u64),
    /// Beside the arena, at the distance that this cell of the launch block holds.
    ArenaIndirect(u32),
    /// The values that a work-group keeps across barriers, which end up in registers.
    GroupState,
}

/// What a function does, with all that it calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effects {
    /// Its results depend on its arguments alone, and it does nothing else.
    pub is_pure: bool,
    /// It has an operation that [orders memory](crate::analysis::alias::orders_memory).
    pub orders_memory: bool,
    /// It has a loop that [may wait](crate::regions::waits) for another work-item.
    pub may_wait: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Env<'m> {
    pub objects: PrimaryMap<GlobalId, Object<'m>>,
    /// Bounds on the function's leading parameters.
    pub ranges: Vec<Interval>,
    /// Whether the facts give the global size, so that the ids take all values within their bounds.
    pub knows_range: bool,
    /// A function that is not listed may write any memory, and does nothing more.
    pub callees: Rc<FxHashMap<FuncId, Effects>>,
    /// The operations of all functions that the kernel still calls, and the most private memory
    /// that a chain of them has.
    pub called_size: u64,
    pub called_private_bytes: u64,
    /// None of `objects` has more bytes than this.
    pub reach: u64,
    /// Whether the kernel has a pointer that [may lead elsewhere](crate::analysis::alias::has_foreign_pointers),
    /// to memory of any size.
    pub has_foreign_pointers: bool,
    pub sub_groups: SubGroupUse,
    /// The kernel came with its `yield`s, as one does from check mode, and gets no others.
    pub has_own_yields: bool,
    pub sub_group_size: u8,
    /// The function is for a tile that holds more than one sub-group.
    pub spans_sub_groups: bool,
}

impl<'m> Env<'m> {
    /// Adds an object that overlaps no other.
    pub fn add_object(&mut self, space: Space, home: Home) -> GlobalId {
        let class = self.objects.len() as u32;
        let contents = Contents::Unknown;
        self.objects.push(Object { space, size: None, align: 1, class, contents, home })
    }

    /// Takes over `objects` from another environment, and makes `func` call them by their new names.
    pub fn adopt(&mut self, other: &Self, objects: &[GlobalId], func: &mut Function) {
        let mut renamed = FxHashMap::default();
        for &id in objects {
            renamed.insert(id, self.add_object(other.objects[id].space, other.objects[id].home));
        }
        func.rename_globals(|id| renamed.get(&id).copied().unwrap_or(id));
    }

    /// Those in local memory that a function names.
    pub fn local_objects(&self, func: &Function) -> Vec<GlobalId> {
        let mut objects = Vec::new();
        for value in edit::used_values(func, |op| matches!(op, Op::Global(_))) {
            if let Op::Global(id) = func.op(value)
                && self.objects[id].space == Space::Local
            {
                objects.push(id);
            }
        }
        objects
    }

    pub fn address(&self, func: &mut Function, object: GlobalId) -> Value {
        func.floating(Op::Global(object), Type::ptr(self.objects[object].space))
    }

    /// Whether an instruction of a scalar function may change the kernel's memory.
    pub fn writes_memory(&self, op: Op) -> bool {
        matches!(op, Op::Store(_) | Op::Atomic(_) | Op::Call(_) | Op::Stop) && self.writes(op)
    }

    /// Whether an instruction may change memory or anything else outside its function.
    pub fn writes(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => !self.effects(callee).is_pure,
            _ => op.effect() == heddle_ir::Effect::Writes,
        }
    }

    /// Whether other work-items' writes may become visible at an instruction, or within it.
    pub fn orders_memory(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.effects(callee).orders_memory,
            _ => alias::orders_memory(op),
        }
    }

    pub fn effects(&self, callee: FuncId) -> Effects {
        self.callees.get(&callee).copied().unwrap_or_default()
    }

    pub fn set_effects(&mut self, callee: FuncId, effects: Effects) {
        Rc::make_mut(&mut self.callees).insert(callee, effects);
    }
}
