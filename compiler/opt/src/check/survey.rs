//! Finds the objects of a flat kernel, and which values need shadows at run time.

use heddle_ir::cfg::Cfg;
use heddle_ir::{
    BinaryOp, Block, CastOp, Function, Kernel, Loc, Module, Op, ParamKind, SecondaryMap, Space,
    Type, Value,
};

use super::{Backing, Object, memory};
use crate::edit;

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

pub struct Survey {
    pub order: Vec<Block>,
    pub objects: Vec<Object>,
    /// The address of each object but the first.
    pub bases: Vec<Value>,
    provenance: SecondaryMap<Value, Provenance>,
    doubtful: SecondaryMap<Value, bool>,
}

impl Survey {
    pub fn new(module: &Module, kernel: &Kernel, func: &Function) -> Self {
        let mut survey = Self {
            order: Cfg::new(func).order,
            objects: vec![object("", Space::Generic, Backing::Unknown, 0)],
            bases: Vec::new(),
            provenance: SecondaryMap::new(),
            doubtful: SecondaryMap::new(),
        };
        survey.add_objects(module, kernel, func);
        while survey.propagate(func) {}
        let order = survey.order.clone();
        edit::insts(func, &order).for_each(|value| survey.note_access(func, value));
        survey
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
                self.doubtful[value] |= match func.op(value) {
                    Op::Load(_) | Op::Atomic(_) => self.may_be_undefined(func.args(value)[0]),
                    Op::Annotation(_) => false,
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
                    changed |= old != new;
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
        let touched = match self.provenance[address] {
            Provenance::Object(index) => &mut self.objects[index as usize..=index as usize],
            _ => &mut self.objects[..],
        };
        let is_known = touched.len() == 1 || space == Some(Space::Generic);
        for object in touched.iter_mut().filter(|it| is_known || Some(it.space) == space) {
            object.written |= role.writes();
            object.granule = object.granule.min(ty.bytes().min(align.into()) as u8);
        }
    }

    fn may_be_undefined(&self, pointer: Value) -> bool {
        let Provenance::Object(index) = self.provenance[pointer] else { return true };
        self.objects[index as usize].has_definedness()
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
        let keeps_address = |mask: Value| func.as_const(mask).is_some_and(|it| it >> 46 & 1 != 0);
        match (func.op(value), func.args(value)) {
            (Op::Cast(CastOp::Bitcast), &[a]) => Some(a),
            (Op::PtrAdd, &[a, _]) if !is_number(a) => Some(a),
            (Op::Binary(BinaryOp::And), &[a, mask]) if keeps_address(mask) => Some(a),
            (Op::Binary(BinaryOp::Or), &[a, bits]) if func.as_const(bits).is_some() => Some(a),
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub), &[a, b]) if is_number(b) => Some(a),
            (Op::Binary(BinaryOp::Add), &[a, b]) if is_number(a) => Some(b),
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
    }
}
