//! Splits a private array of structs into one array for each field.
//!
//! ```text
//! atoms[j].x, atoms[j].y    ->    x[j], y[j]
//! ```
//!
//! A loop over `j` then accesses consecutive elements, and can be vectorized.
//!
//! All uses of the array's address must be in sight, and be accesses of one size whose offsets are a
//! constant plus multiples of the size of a struct. Assumes: an access lands in its variable.
//! Keeps: the control-flow graph.

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{Function, Op, SecondaryMap, Slot, SlotData, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::linear::{Linear, gcd};
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::private::{SlotUses, Usage};

const MAX_FIELDS: u64 = 64;

pub fn run(func: &mut Function, env: &Env) {
    let (slot_uses, flow) = (SlotUses::new(func), Flow::new(func));
    let ranges = Ranges::new(func, &flow, env);
    // The size of a struct divides every factor of every offset.
    let mut struct_sizes: SecondaryMap<Slot, u64> = SecondaryMap::new();
    let mut offsets: SecondaryMap<Value, Option<(Slot, Linear)>> = SecondaryMap::new();
    for access in edit::insts(func, &flow.cfg.order) {
        if let Op::Load(_) | Op::Store(_) = func.op(access)
            && let Some(slot) = slot_uses.slot_of(func, func.args(access)[0])
        {
            let mut offset = ranges.whole_form(func, func.args(access)[0]);
            let is_whole = func.op(offset.terms.remove(0).0) == Op::Slot(slot);
            struct_sizes[slot] =
                gcd(struct_sizes[slot], if is_whole { offset.divisor() } else { 1 });
            offsets[access] = Some((slot, offset));
        }
    }

    let mut arrays: FxHashMap<(Slot, i64), Value> = FxHashMap::default();
    edit::rewrite(func, &flow.dom.order, |b, access| {
        let Some((slot, mut offset)) = offsets[access].take() else { return Rewrite::Keep };
        let (Usage::Elements(Some(size)), whole) = (slot_uses.usage[slot], struct_sizes[slot])
        else {
            return Rewrite::Keep;
        };
        let size = u64::from(size);
        if !whole.is_multiple_of(size) || !(2..=MAX_FIELDS).contains(&(whole / size)) {
            return Rewrite::Keep;
        }
        let field = offset.constant.rem_euclid(whole as i64);
        let array = *arrays.entry((slot, field)).or_insert_with(|| {
            let data = b.func.slots[slot].clone();
            b.func.add_slot(SlotData { size: data.size.div_ceil(whole) * size, ..data })
        });
        offset.constant -= field;
        let bytes = offset.divided_by(whole as i64).times(size as i64).emit(b, Type::I64);
        b.func.values[access].args[0] = b.ptr_add(array, bytes);
        Rewrite::Keep
    });
}
