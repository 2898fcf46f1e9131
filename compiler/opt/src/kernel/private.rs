//! Gives each of several work-items its own copy of the private variables that stay in memory.
//!
//! The copies of an array are interleaved element by element where all its accesses have one size,
//! so that `a[i]` with a uniform `i` is a consecutive access. Otherwise they follow each other.
//! Interleaving scales every offset, so it needs all uses of the address in sight, and assumes that
//! accesses are as aligned as they say. Keeps: the control-flow graph.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{
    Rewrite, Substitution, {self},
};
use heddle_ir::{
    BinaryOp, Builder, Function, Op, SecondaryMap, Slot, SlotData, Space, Type, Value,
};

use super::item::{
    Arena, {self},
};
use crate::env::{Env, Home};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Usage {
    #[default]
    Unused,
    /// Its address goes only to loads and stores of this many bytes, or to none yet.
    Elements(Option<u32>),
    /// Its address goes only to loads and stores.
    Mixed,
    Escapes,
}

pub struct Survey {
    pub usage: SecondaryMap<Slot, Usage>,
    /// The slot that a pointer is an offset into.
    derived: SecondaryMap<Value, Option<Slot>>,
}

impl Survey {
    pub fn new(func: &Function) -> Self {
        let mut survey = Self { usage: SecondaryMap::new(), derived: SecondaryMap::new() };
        let order = if func.slots.is_empty() { Vec::new() } else { Cfg::new(func).order };
        for &block in &order {
            for &value in &func.blocks[block].insts {
                for (index, &arg) in func.args(value).iter().enumerate() {
                    let Some(slot) = survey.slot_of(func, arg) else { continue };
                    let sized = |ty: Type, align: u16| match u32::from(align) >= ty.bytes() {
                        true => Usage::Elements(Some(ty.bytes())),
                        false => Usage::Mixed,
                    };
                    let usage = match (func.op(value), index) {
                        (Op::PtrAdd, 0) => {
                            survey.derived[value] = Some(slot);
                            Usage::Elements(None)
                        }
                        (Op::Load(how), 0) => sized(func.ty(value), how.align),
                        (Op::Store(how), 0) => sized(func.ty(func.args(value)[1]), how.align),
                        _ => Usage::Escapes,
                    };
                    survey.usage[slot] = survey.usage[slot].and(usage);
                }
            }
            for value in func.blocks[block].term.uses() {
                if let Some(slot) = survey.slot_of(func, value) {
                    survey.usage[slot] = Usage::Escapes;
                }
            }
        }
        survey
    }

    pub fn slot_of(&self, func: &Function, pointer: Value) -> Option<Slot> {
        match func.op(pointer) {
            Op::Slot(slot) => Some(slot),
            _ => self.derived[pointer],
        }
    }

    /// The private memory of one work-item.
    pub fn bytes(&self, func: &Function) -> u64 {
        let used = func.slots.iter().filter(|(slot, _)| self.usage[*slot] != Usage::Unused);
        used.fold(0, |sum, (_, data)| sum.saturating_add(data.size))
    }
}

impl Usage {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Escapes, _) | (_, Self::Escapes) => Self::Escapes,
            (Self::Unused | Self::Elements(None), usage) | (usage, Self::Elements(None)) => usage,
            _ if self == other => self,
            _ => Self::Mixed,
        }
    }
}

/// Replaces the chosen slots. `item` numbers the work-item, below `items`, and `allocate` gives the
/// address of memory for them all.
pub fn lay_out(
    func: &mut Function,
    chosen: impl Fn(Slot) -> bool,
    items: u64,
    item: impl FnOnce(&mut Builder) -> Value,
    mut allocate: impl FnMut(&mut Function, SlotData) -> Value,
) {
    let survey = Survey::new(func);
    let moves = |slot: &Slot| survey.usage[*slot] != Usage::Unused && chosen(*slot);
    let slots: Vec<Slot> = func.slots.keys().filter(moves).collect();
    if slots.is_empty() {
        return;
    }
    // Elements that lie a large power of two apart would compete for one cache set.
    let pitch = if items >= 128 { items.next_multiple_of(16) | 16 } else { items };
    let element = |slot: Slot| match survey.usage[slot] {
        Usage::Elements(size) if chosen(slot) => size,
        _ => None,
    };
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| {
        if survey.derived[value].and_then(element).is_some() {
            b.func.values[value].args[1] =
                b.binary_imm(BinaryOp::Mul, b.func.args(value)[1], pitch as i64);
        }
        Rewrite::Keep
    });
    let mut substitution = Substitution::default();
    item::prepend(func, |b| {
        let item = item(b);
        for slot in slots {
            let data = b.func.slots[slot].clone();
            let size = data.size.next_multiple_of(data.align.into());
            let base = allocate(b.func, SlotData { size: size.saturating_mul(pitch), ..data });
            let offset =
                b.binary_imm(BinaryOp::Mul, item, element(slot).map_or(size, u64::from) as i64);
            let own = b.ptr_add(base, offset);
            substitution.insert(b.func.floating(Op::Slot(slot), b.ty(own)), own);
        }
    });
    substitution.apply(func);
}

/// Gives each work-item of a group of this size its own copy of the chosen slots.
pub fn lay_out_for_group(
    func: &mut Function,
    chosen: impl Fn(Slot) -> bool,
    local: [u64; 3],
    env: &mut Env,
    arena: &mut Arena,
) {
    let allocate = |func: &mut Function, data: SlotData| {
        let object = env.add_object(Space::Private, Home::Arena(arena.take(data.size, data.align)));
        env.address(func, object)
    };
    lay_out(func, chosen, local.iter().product(), |b| item::linear_id(b, local), allocate);
}
