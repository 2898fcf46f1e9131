//! Accesses both cells of a private array where a subscript can have only two values.
//!
//! ```text
//! a[2 + (c ? 4 : 0)]    ->    c ? a[6] : a[2]
//! ```
//!
//! Sorting networks compute the masks of `shuffle` in this way. With constant subscripts the array
//! can move into registers, and the lanes need no gather.
//!
//! Both cells must lie in the variable, which nobody else sees, so the further access is harmless.
//! Keeps: the control-flow graph.

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{BinaryOp, Builder, CompareOp, Function, Op, Type, Value, eval};
use smallvec::SmallVec;

use crate::analysis::linear::split_offset;
use crate::analysis::range::Ranges;
use crate::env::Env;

/// How many operations deep a subscript is evaluated.
const DEPTH: u32 = 10;

/// Tells whether it changed any access.
pub fn run(func: &mut Function, env: &Env) -> bool {
    if func.slots.is_empty() {
        return false;
    }
    let flow = Flow::new(func);
    if !edit::insts(func, &flow.cfg.order).any(|it| Subscripted::of(func, it).is_some()) {
        return false;
    }
    let ranges = Ranges::new(func, &flow, env);
    edit::rewrite(func, &flow.dom.order, |b, value| {
        let Some(access) = Subscripted::of(b.func, value) else { return Rewrite::Keep };
        let Some(Choice { condition: Some(condition), bits }) =
            choice(b, &ranges, access.offset, DEPTH)
        else {
            return Rewrite::Keep;
        };
        let offsets = bits.map(|offset| (offset as i64).wrapping_add(access.constant));
        if !offsets.iter().all(|offset| (0..=access.last_offset).contains(offset)) {
            return Rewrite::Keep;
        }
        let cells = offsets.map(|offset| b.ptr_offset(access.slot, offset));
        let Some(&stored) = b.func.args(value).get(1) else {
            let [yes, no] = cells.map(|cell| b.inst(b.func.op(value), access.ty, &[cell]));
            return Rewrite::Replace(b.select(condition, yes, no));
        };
        let Op::Store(how) = b.func.op(value) else { unreachable!("it has two operands") };
        // The cells may overlap, so each is read after the other is written.
        for (cell, is_chosen) in cells.into_iter().zip([condition, b.not(condition)]) {
            let old = b.inst(Op::Load(how), access.ty, &[cell]);
            let new = b.select(is_chosen, stored, old);
            b.inst(b.func.op(value), Type::VOID, &[cell, new]);
        }
        Rewrite::Remove
    })
}

/// A load or a store at `slot + offset + constant`.
struct Subscripted {
    slot: Value,
    offset: Value,
    constant: i64,
    ty: Type,
    last_offset: i64,
}

impl Subscripted {
    fn of(func: &Function, access: Value) -> Option<Self> {
        let ty = match func.op(access) {
            Op::Load(_) => func.ty(access),
            Op::Store(_) => func.ty(func.args(access)[1]),
            _ => return None,
        };
        let (pointer, constant) = split_offset(func, func.args(access)[0]);
        let (Op::PtrAdd, &[slot, offset]) = (func.op(pointer), func.args(pointer)) else {
            return None;
        };
        let Op::Slot(id) = func.op(slot) else { return None };
        let last_offset = i64::try_from(func.slots[id].size).ok()? - i64::from(ty.bytes());
        Some(Self { slot, offset, constant, ty, last_offset })
    }
}

/// The first bits if the condition holds, and else the second. A constant has no condition.
#[derive(Clone, Copy)]
struct Choice {
    condition: Option<Value>,
    bits: [u64; 2],
}

/// What it emits for a subscript that is no choice is left for the next clean-up.
fn choice(b: &mut Builder, ranges: &Ranges, value: Value, depth: u32) -> Option<Choice> {
    let ty = b.ty(value);
    if let Some(bits) = b.func.as_const(value) {
        return Some(Choice { condition: None, bits: [bits; 2] });
    }
    if ty.is_bool() {
        return Some(Choice { condition: Some(value), bits: [1, 0] });
    }
    if !ty.is_int() {
        return None;
    }
    from_operands(b, ranges, value, depth).or_else(|| {
        let range = ranges.get(b.func, value);
        (range.hi.abs_diff(range.lo) == 1).then(|| Choice {
            condition: Some(b.compare_imm(CompareOp::Eq, value, range.hi)),
            bits: [range.hi, range.lo].map(|end| end as u64 & ty.ones()),
        })
    })
}

fn from_operands(b: &mut Builder, ranges: &Ranges, value: Value, depth: u32) -> Option<Choice> {
    let (op, args, depth) =
        (b.func.op(value), b.func.values[value].args.clone(), depth.checked_sub(1)?);
    if !matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Cast(_) | Op::Select) {
        return None;
    }
    let operands: SmallVec<[Choice; 3]> =
        args.iter().map(|&arg| choice(b, ranges, arg, depth)).collect::<Option<_>>()?;
    let mut conditions: SmallVec<[Value; 3]> =
        operands.iter().filter_map(|it| it.condition).collect();
    conditions.dedup();
    // The result where the first and the last condition have these outcomes.
    let result = |outcomes: [bool; 2]| {
        let holds =
            |it: &Choice| outcomes[usize::from(it.condition != conditions.first().copied())];
        let bits: SmallVec<[u64; 3]> =
            operands.iter().map(|it| it.bits[usize::from(!holds(it))]).collect();
        eval::lane(op, b.ty(value), b.ty(args[0]), &bits)
    };
    let [both, first, second, neither] =
        [[true, true], [true, false], [false, true], [false, false]].map(result);
    let (condition, bits) = match conditions[..] {
        [] => (None, [both?; 2]),
        [only] => (Some(only), [both?, neither?]),
        [x, y] if both == neither && first == second => {
            (Some(b.binary(BinaryOp::Xor, x, y)), [first?, both?])
        }
        [x, y] if first == neither && second == neither => {
            (Some(b.binary(BinaryOp::And, x, y)), [both?, neither?])
        }
        [x, y] if first == both && second == both => {
            (Some(b.binary(BinaryOp::Or, x, y)), [both?, neither?])
        }
        _ => return None,
    };
    Some(Choice { condition, bits })
}
