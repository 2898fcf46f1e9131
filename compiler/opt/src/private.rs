//! Gives each of several work-items its own copy of the private variables that stay in memory.
//!
//! The copies of an array are interleaved element by element where all its accesses have one size,
//! so that `a[i]` with a uniform `i` is a consecutive access. Otherwise they follow each other.
//! Interleaving scales every offset, so it needs all uses of the address in sight, and assumes that
//! accesses are as aligned as they say. Keeps: the control-flow graph.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite, Substitution};
use heddle_ir::{
    BinaryOp, Builder, Function, GlobalId, Op, SecondaryMap, Slot, SlotData, Space, Type, Value,
};

use crate::env::{Env, Home};
use crate::item::{self, Arena, GroupSize};
use crate::vectorize::Tile;

/// In elements.
const LARGE_PITCH: u64 = 128;
const LINE_WORDS: u64 = 16;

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

/// How the address of each slot is used.
pub struct SlotUses {
    pub usage: SecondaryMap<Slot, Usage>,
    /// The slot that a pointer is an offset into.
    derived: SecondaryMap<Value, Option<Slot>>,
}

impl SlotUses {
    pub fn new(func: &Function) -> Self {
        let mut slot_uses = Self { usage: SecondaryMap::new(), derived: SecondaryMap::new() };
        let order = if func.slots.is_empty() { Vec::new() } else { Cfg::new(func).order };
        for &block in &order {
            for &value in &func.blocks[block].insts {
                for (index, &arg) in func.args(value).iter().enumerate() {
                    let Some(slot) = slot_uses.slot_of(func, arg) else { continue };
                    let sized = |ty: Type, align: u16| match u32::from(align) >= ty.bytes() {
                        true => Usage::Elements(Some(ty.bytes())),
                        false => Usage::Mixed,
                    };
                    let usage = match (func.op(value), index) {
                        (Op::PtrAdd, 0) => {
                            slot_uses.derived[value] = Some(slot);
                            Usage::Elements(None)
                        }
                        (Op::Load(how), 0) => sized(func.ty(value), how.align),
                        (Op::Store(how), 0) => sized(func.ty(func.args(value)[1]), how.align),
                        _ => Usage::Escapes,
                    };
                    slot_uses.usage[slot] = slot_uses.usage[slot].and(usage);
                }
            }
            for value in func.blocks[block].term.uses() {
                if let Some(slot) = slot_uses.slot_of(func, value) {
                    slot_uses.usage[slot] = Usage::Escapes;
                }
            }
        }
        slot_uses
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

/// The distance in elements between runs of this many. Those that lie a large power of two apart
/// would compete for one cache set, so it becomes an odd number of lines.
pub fn pitch(elements: u64) -> u64 {
    match elements {
        ..LARGE_PITCH => elements,
        _ => elements.next_multiple_of(LINE_WORDS) | LINE_WORDS,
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
    let slot_uses = SlotUses::new(func);
    let moves = |slot: &Slot| slot_uses.usage[*slot] != Usage::Unused && chosen(*slot);
    let slots: Vec<Slot> = func.slots.keys().filter(moves).collect();
    if slots.is_empty() {
        return;
    }
    let pitch = pitch(items);
    let element = |slot: Slot| match slot_uses.usage[slot] {
        Usage::Elements(size) if chosen(slot) => size,
        _ => None,
    };
    let order = Cfg::new(func).order;
    edit::rewrite(func, &order, |b, value| {
        if slot_uses.derived[value].and_then(element).is_some() {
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
    group: GroupSize,
    env: &mut Env,
    arena: &mut Arena,
) {
    let allocate = |func: &mut Function, data: SlotData| {
        let object = env.add_object(Space::Private, Home::Arena(arena.take(data.size, data.align)));
        env.address(func, object)
    };
    lay_out(func, chosen, group.limit, |b| group.linear_id(b), allocate);
}

/// Gives each work-item of a tile its own copy of all slots, and returns the objects that hold them.
pub fn lay_out_for_tile(
    func: &mut Function,
    tile: Tile,
    env: &mut Env,
    arena: &mut Arena,
) -> Vec<GlobalId> {
    let mut objects = Vec::new();
    let place_in_tile = |b: &mut Builder| {
        let above = b.binary_imm(BinaryOp::Mul, b.func.params()[item::ROW], tile.lanes.into());
        b.binary(BinaryOp::Add, above, b.func.params()[item::LANE])
    };
    let allocate = |func: &mut Function, data: SlotData| {
        let object = env.add_object(Space::Private, Home::Arena(arena.take(data.size, data.align)));
        objects.push(object);
        env.address(func, object)
    };
    lay_out(func, |_| true, tile.items(), place_in_tile, allocate);
    objects
}
