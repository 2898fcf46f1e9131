//! Finds the objects of a flat kernel, and which values need shadows at run time.
//!
//! Each property only grows until nothing changes, so it covers every path. A wrong object would make
//! a good access look out of bounds, and drop it. So a pointer keeps its object only through arithmetic
//! that cannot lead to another: `ptradd`, which promises that, masks of low bits, and the addition of
//! an integer that is not made of two objects' addresses. Any other is looked up by its address.
//! Assumes that an integer from memory or from the host is no such distance between objects.

use heddle_ir::abi::fence;
use heddle_ir::cfg::Cfg;
use heddle_ir::{
    BinaryOp, Block, CastOp, Function, Kernel, Loc, MemoryScope, Module, Op, ParamKind,
    SecondaryMap, Space, SubGroupOp, Type, Value, edit,
};

use super::scopes::Scopes;
use super::{Backing, Object, memory};

/// What a pointer, or an integer made of one, is derived from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Provenance {
    /// Not reached yet.
    #[default]
    Unset,
    None,
    Object(u32),
    /// Its tag tells.
    Varying,
}

impl Provenance {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, known) | (known, Self::Unset) => known,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }
}

pub struct Inventory {
    pub order: Vec<Block>,
    pub objects: Vec<Object>,
    /// The address of each object but the first.
    pub bases: Vec<Value>,
    pub scopes: Scopes,
    provenance: SecondaryMap<Value, Provenance>,
    doubtful: SecondaryMap<Value, bool>,
    /// The integers that may hold the way from one object to another.
    leaps: SecondaryMap<Value, bool>,
}

impl Inventory {
    pub fn new(module: &Module, kernel: &Kernel, func: &Function, scopes: Scopes) -> Self {
        let mut inventory = Self {
            order: Cfg::new(func).order,
            objects: vec![object("", Space::Generic, Backing::Unknown, 0)],
            bases: Vec::new(),
            scopes,
            provenance: SecondaryMap::new(),
            doubtful: SecondaryMap::new(),
            leaps: SecondaryMap::new(),
        };
        inventory.add_objects(module, kernel, func);
        while inventory.propagate(func) {}
        let order = inventory.order.clone();
        for value in edit::insts(func, &order) {
            inventory.note_access(func, value);
            inventory.note_barrier(func, value);
        }
        inventory
    }

    pub fn provenance(&self, value: Value) -> Provenance {
        self.provenance[value]
    }

    /// Whether some of its bits may be undefined.
    pub fn is_doubtful(&self, value: Value) -> bool {
        self.doubtful[value]
    }

    fn add_objects(&mut self, module: &Module, kernel: &Kernel, func: &Function) {
        for (index, (param, &value)) in kernel.params.iter().zip(func.params()).enumerate() {
            let (space, size) = match param.kind {
                ParamKind::Pointer(space) => (space, 0),
                ParamKind::Aggregate { size, .. } => (Space::Constant, size.into()),
                _ => {
                    self.provenance[value] = Provenance::None;
                    continue;
                }
            };
            self.add(value, object(&param.name, space, Backing::Argument(index), size));
        }
        let order = self.order.clone();
        for value in order.iter().flat_map(|&block| edit::uses(func, block)) {
            match func.op(value) {
                _ if self.provenance[value] != Provenance::Unset => {}
                Op::Global(id) => {
                    let global = &module.globals[id];
                    // The front end numbers the names that have no linkage.
                    let name = global.name.split('.').next().unwrap_or_default();
                    let object = object(name, global.space, Backing::Variable(id), global.size);
                    self.add(value, Object { hidden: global.loc == Loc::NONE, ..object });
                }
                Op::Slot(slot) => {
                    let data = &func.slots[slot];
                    self.add(
                        value,
                        object(&data.name, Space::Private, Backing::Private, data.size),
                    );
                }
                op if op.is_floating() => {
                    self.provenance[value] = Provenance::None;
                    self.doubtful[value] = op == Op::Undef;
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, base: Value, object: Object) {
        self.provenance[base] = Provenance::Object(self.objects.len() as u32);
        self.objects.push(object);
        self.bases.push(base);
    }

    /// Tells whether a block parameter changed.
    fn propagate(&mut self, func: &Function) -> bool {
        let mut changed = false;
        for index in 0..self.order.len() {
            let block = &func.blocks[self.order[index]];
            for &value in &block.insts {
                self.provenance[value] = self.provenance[value].join(self.derive(func, value));
                self.leaps[value] |= self.may_leap(func, value);
                self.doubtful[value] |= match func.op(value) {
                    Op::Load(_) | Op::Atomic(_) => self.may_be_undefined(func.args(value)[0]),
                    Op::Uninitialized(_) => true,
                    Op::Annotation(_) | Op::CallHost => false,
                    // An image function may ignore some components of its coordinates.
                    Op::Call(_) if func.args(value).iter().any(|&it| func.ty(it).is_ptr()) => false,
                    _ => func.args(value).iter().any(|&arg| self.doubtful[arg]),
                };
            }
            for edge in block.term.edges() {
                for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                    let old = (self.provenance[param], self.doubtful[param]);
                    let new = (old.0.join(self.provenance[arg]), old.1 || self.doubtful[arg]);
                    (self.provenance[param], self.doubtful[param]) = new;
                    changed |= old != new || self.leaps[arg] && !self.leaps[param];
                    self.leaps[param] |= self.leaps[arg];
                }
            }
        }
        changed
    }

    /// If the instruction is an access, notes it with the objects that it may touch.
    fn note_access(&mut self, func: &Function, value: Value) {
        let Some((role, ty, align)) = memory::classify(func, value) else { return };
        let address = func.args(value)[0];
        let space = func.ty(address).space();
        let scope = self.scopes.known(func, value).unwrap_or(MemoryScope::WorkItem);
        let touched = match self.provenance[address] {
            Provenance::Object(index) => &mut self.objects[index as usize..=index as usize],
            _ => &mut self.objects[..],
        };
        let is_known = touched.len() == 1 || space == Some(Space::Generic);
        for object in touched.iter_mut().filter(|it| is_known || Some(it.space) == space) {
            object.written |= role.writes();
            object.granule = object.granule.min(ty.bytes().min(align.into()) as u8);
            object.scoped |= match object.space {
                Space::Local => scope < MemoryScope::WorkGroup,
                _ => scope < MemoryScope::Device,
            };
        }
    }

    /// If the instruction is a barrier that may order a mere sub-group, notes that with the objects
    /// that it fences.
    fn note_barrier(&mut self, func: &Function, value: Value) {
        let spans_group = |scope: MemoryScope| scope >= MemoryScope::WorkGroup;
        let narrowed = match func.op(value) {
            Op::SubGroup(SubGroupOp::Barrier) => fence::LOCAL | fence::GLOBAL,
            // A local fence ignores the scope.
            Op::Barrier if !self.scopes.known(func, value).is_some_and(spans_group) => {
                fence::GLOBAL
            }
            _ => return,
        };
        let flags = func.as_const(func.args(value)[0]).map_or(u32::MAX, |flags| flags as u32);
        for object in &mut self.objects {
            let flag = if object.space == Space::Local { fence::LOCAL } else { fence::GLOBAL };
            object.scoped |= flags & narrowed & flag != 0;
        }
    }

    fn may_be_undefined(&self, pointer: Value) -> bool {
        let Provenance::Object(index) = self.provenance[pointer] else { return true };
        self.objects[index as usize].has_definedness()
    }

    fn may_leap(&self, func: &Function, value: Value) -> bool {
        let args = func.args(value);
        if let (Op::Binary(BinaryOp::Sub | BinaryOp::Xor), &[a, b]) = (func.op(value), args) {
            match (self.provenance[a], self.provenance[b]) {
                (Provenance::None, _) | (_, Provenance::None) => {}
                (Provenance::Object(a), Provenance::Object(b)) if a == b => {}
                _ => return true,
            }
        }
        !func.ty(value).is_ptr() && args.iter().any(|&arg| self.leaps[arg])
    }

    fn derive(&self, func: &Function, value: Value) -> Provenance {
        let of = |index: usize| self.provenance[func.args(value)[index]];
        match func.op(value) {
            Op::Load(_) if func.ty(value).is_ptr() => Provenance::Varying,
            Op::Select => of(1).join(of(2)),
            _ => self.parent(func, value).map_or(Provenance::None, |arg| self.provenance[arg]),
        }
    }

    /// The operand that points into the same object as the result of some arithmetic.
    pub fn parent(&self, func: &Function, value: Value) -> Option<Value> {
        if !func.ty(value).is_ptr() && func.ty(value) != Type::I64 {
            return None;
        }
        let is_number = |arg: Value| self.provenance[arg] == Provenance::None;
        let is_step = |arg: Value| is_number(arg) && !self.leaps[arg];
        let keeps_address = |mask: Value| func.as_const(mask).is_some_and(|it| it >> 46 & 1 != 0);
        match (func.op(value), func.args(value)) {
            (Op::Cast(CastOp::Bitcast), &[a]) => Some(a),
            (Op::PtrAdd, &[a, _]) if !is_number(a) => Some(a),
            (Op::Binary(BinaryOp::And), &[a, mask]) if keeps_address(mask) => Some(a),
            (Op::Binary(BinaryOp::Or), &[a, bits]) if func.as_const(bits).is_some() => Some(a),
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub), &[a, b]) if is_step(b) => Some(a),
            (Op::Binary(BinaryOp::Add), &[a, b]) if is_step(a) => Some(b),
            _ => None,
        }
    }
}

fn object(name: &str, space: Space, backing: Backing, size: u64) -> Object {
    Object {
        name: name.to_owned(),
        space,
        backing,
        size,
        hidden: false,
        written: false,
        granule: 8,
        scoped: false,
    }
}
