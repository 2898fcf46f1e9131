//! What a vectorized loop does with the values that pass from one trip to the next.
//!
//! An integer reduction gives the same bits in any order, so each lane keeps a part of it. A sum of
//! floats does not, even where the build options would allow another order: all plans must agree.
//! So its terms are computed in lanes, and then added one by one. A trip that adds nothing adds -0,
//! which changes no number.

use heddle_ir::BinaryOp::{
    Add, And, FAdd, FSub, LShr, Mul, Or, SMax, SMin, Shl, Sub, UMax, UMin, Xor,
};
use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite, Substitution, ssa};
use heddle_ir::{
    Args, BinaryOp, Block, Builder, CastOp, CompareOp, Edge, Function, Loc, Op, SlotData,
    Terminator, Type, Value, eval,
};
use rustc_hash::FxHashSet;

use super::per_lane::identity;

/// Each has a bit in a float.
const MAX_UPDATES: usize = 16;

/// An instruction, and which of its operands is the carried value so far.
type Update = (Value, usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    /// Each trip adds this.
    Counter(i64),
    /// Each trip shifts it by this count, as a set of flags is.
    Shifted(BinaryOp, i64),
    Reduction(BinaryOp),
    /// Of floats.
    Sum,
}

impl Carried {
    /// For a parameter of a loop's body that is no counter. `None` if lanes cannot carry it.
    pub fn of(body: &Function, index: usize) -> Option<Self> {
        let (param, next) = (body.params()[index], results(body)[index]);
        if let (Op::Binary(op @ (Shl | LShr)), &[shifted, count]) = (body.op(next), body.args(next))
            && shifted == param
        {
            return Some(Self::Shifted(
                op,
                body.as_signed(count).filter(|it| (1..8).contains(it))?,
            ));
        }
        let kind = |&(update, position): &Update| match (body.op(update), position) {
            (Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)), _) => {
                Some(Self::Reduction(op))
            }
            (Op::Binary(Sub), 0) => Some(Self::Reduction(Add)),
            (Op::Binary(FAdd), _) | (Op::Binary(FSub), 0) | (Op::Fma | Op::Mad, 2) => {
                Some(Self::Sum)
            }
            _ => None,
        };
        let updates = updates(body, index).filter(|it| it.len() <= MAX_UPDATES)?;
        let first = kind(updates.first()?)?;
        updates.iter().all(|it| kind(it) == Some(first)).then_some(first)
    }

    pub fn allows(self, ty: Type, lanes: u8) -> bool {
        !matches!(self, Self::Shifted(_, count) if count * i64::from(lanes) > ty.bits().into())
    }

    /// What the vector loop starts with.
    pub fn enter(self, b: &mut Builder, start: Value, lanes: u8) -> Value {
        let Self::Reduction(op) = self else { return start };
        b.func.constant(b.ty(start).with_lanes(lanes), identity(op, b.ty(start)))
    }

    /// What the widened body takes.
    pub fn in_lanes(self, b: &mut Builder, value: Value, lanes: u8) -> Value {
        let Self::Shifted(op, count) = self else { return value };
        let counts: Vec<u64> = (0..lanes.into()).map(|lane: u64| lane * count as u64).collect();
        let splat = b.splat(value, lanes);
        let counts = b.func.constant_lanes(b.ty(splat), &counts);
        b.binary(op, splat, counts)
    }

    /// Its value after so many trips, for which the widened body has given `result`. A sum is left
    /// to [`Terms::add_all`].
    pub fn advance(self, b: &mut Builder, old: Value, result: Value, lanes: u8) -> Value {
        match self {
            Self::Counter(step) if b.ty(old).is_ptr() => {
                b.ptr_offset(old, step.wrapping_mul(lanes.into()))
            }
            Self::Counter(step) => b.binary_imm(Add, old, step.wrapping_mul(lanes.into())),
            // Both steps together may be the whole width, which no one shift can be.
            Self::Shifted(op, count) => {
                let nearly = b.binary_imm(op, old, count * i64::from(lanes - 1));
                b.binary_imm(op, nearly, count)
            }
            Self::Reduction(_) => result,
            Self::Sum => old,
        }
    }

    /// What the scalar loop goes on with.
    pub fn leave(self, b: &mut Builder, start: Value, last: Value) -> Value {
        let Self::Reduction(op) = self else { return last };
        (0..b.ty(last).lanes).fold(start, |sum, lane| {
            let part = b.inst(Op::Extract(lane), b.ty(sum), &[last]);
            b.binary(op, sum, part)
        })
    }
}

fn last_block(body: &Function) -> Block {
    let order = Cfg::new(body).order;
    order.into_iter().find(|&block| body.successors(block).count() == 0).expect("the body returns")
}

fn results(body: &Function) -> &[Value] {
    body.blocks[last_block(body)].term.operands()
}

/// The instructions that lead from a parameter to its next value, in order, if only choices come
/// between them and nothing else sees any of their results.
fn updates(body: &Function, index: usize) -> Option<Vec<Update>> {
    let (param, order) = (body.params()[index], Cfg::new(body).order);
    let (mut web, mut updates) = (FxHashSet::from_iter([param]), Vec::new());
    for &block in &order {
        for &value in &body.blocks[block].insts {
            let is_in_web: Vec<bool> =
                body.args(value).iter().map(|arg| web.contains(arg)).collect();
            match (body.op(value), is_in_web.iter().filter(|it| **it).count()) {
                (_, 0) => continue,
                (Op::Select, 2) if !is_in_web[0] => {}
                (_, 1) => updates.push((value, is_in_web.iter().position(|&it| it)?)),
                _ => return None,
            }
            web.insert(value);
        }
        for edge in body.blocks[block].term.edges() {
            let pairs = body.blocks[edge.block].params.iter().zip(&edge.args);
            let joined: Args =
                pairs.filter(|(_, arg)| web.contains(arg)).map(|(&it, _)| it).collect();
            web.extend(joined);
        }
    }
    let is_closed = order.iter().all(|&block| {
        let term = &body.blocks[block].term;
        let is_result = |at: usize| matches!(term, Terminator::Return(_)) && at == index;
        let mut passed =
            term.edges().iter().flat_map(|it| body.blocks[it.block].params.iter().zip(&it.args));
        term.operands().iter().enumerate().all(|(at, it)| web.contains(it) == is_result(at))
            && passed.all(|(param, arg)| web.contains(param) == web.contains(arg))
    });
    is_closed.then_some(updates)
}

/// Where the body gives what one of its instructions adds to a sum.
pub struct Terms {
    /// The position of the sum among the parameters. The result there is a whole number, with this
    /// bit set if the instruction has added to it.
    index: usize,
    bit: i64,
    op: Op,
    /// The positions of the other operands among the results.
    operands: std::ops::Range<usize>,
}

impl Terms {
    /// Makes the body give the operands of a sum's updates, in place of the sum.
    pub fn take_out(body: &mut Function, index: usize) -> Vec<Self> {
        let (param, updates) = (body.params()[index], updates(body, index).expect("it is a sum"));
        let (order, ty, known) = (Cfg::new(body).order, body.ty(param), body.results.len());
        let (mut all, mut vars) = (Vec::new(), Vec::new());
        edit::rewrite(body, &order, |b, value| {
            let Some(&(_, position)) = updates.iter().find(|it| it.0 == value) else {
                return Rewrite::Keep;
            };
            let (mut operands, first) = (b.func.values[value].args.clone(), known + vars.len());
            let so_far = operands.remove(position);
            for operand in operands {
                vars.push(b.func.vars.push(ty));
                b.set(vars[vars.len() - 1], operand);
            }
            let bit = 1 << all.len();
            all.push(Self {
                index,
                bit,
                op: b.func.op(value),
                operands: first..known + vars.len(),
            });
            Rewrite::Replace(b.binary_imm(FAdd, so_far, eval::from_f64(ty, bit as f64) as i64))
        });
        let mut substitution = Substitution::default();
        substitution.insert(param, body.constant(ty, 0));
        substitution.apply(body);

        let (mut returned, last) = (Args::from_slice(results(body)), last_block(body));
        let mut b = Builder::at(body, last);
        returned.extend(vars.iter().map(|&var| b.get(var)));
        b.ret(&returned);
        body.results.resize(returned.len(), ty);
        ssa::resolve(body);
        all
    }

    /// The lanes in which the instruction has added to the sum.
    fn mask(&self, b: &mut Builder, results: &[Value]) -> Value {
        let bits = b.cast(CastOp::FToS, Type::I32, results[self.index]);
        let own = b.binary_imm(And, bits, self.bit);
        b.compare_imm(CompareOp::Eq, own, self.bit)
    }

    /// The scalar operations for each trip.
    pub fn operations(&self) -> usize {
        self.operands.len()
    }

    /// Adds to each sum in `next` the terms of all lanes, which are among the widened body's `results`.
    pub fn add_all(all: &[Self], b: &mut Builder, results: &[Value], next: &mut [Value]) {
        let masks: Args = all.iter().map(|it| it.mask(b, results)).collect();
        let Some(some) = masks.iter().copied().reduce(|x, y| b.binary(Or, x, y)) else { return };
        let (any, [adding, after]) =
            (b.inst(Op::Any, Type::I1, &[some]), [(); 2].map(|()| b.func.add_block()));
        b.branch(any, adding, Edge::new(after, next));

        b.block = adding;
        let arrays: Vec<Args> =
            all.iter().zip(masks).map(|(it, mask)| it.spill(b, results, mask)).collect();
        for lane in 0..b.ty(some).lanes {
            for (terms, arrays) in all.iter().zip(&arrays) {
                next[terms.index] = terms.add(b, arrays, lane, next[terms.index]);
            }
        }
        b.jump(Edge::new(after, next));
        b.block = after;
        next.iter_mut().for_each(|value| *value = b.func.add_param(after, b.ty(*value)));
    }

    /// Stores the operands, with those that change nothing in the other lanes.
    fn spill(&self, b: &mut Builder, results: &[Value], mask: Value) -> Args {
        let mut arrays = Args::new();
        for at in self.operands.clone() {
            let ty = b.ty(results[at]);
            let is_negative = at == self.operands.start && self.op != Op::Binary(FSub);
            let zero = b.func.constant(ty, u64::from(is_negative) << (ty.bits() - 1));
            let operand = b.select(mask, results[at], zero);
            let size = u64::from(ty.bytes()) * u64::from(ty.lanes);
            let array =
                b.func.add_slot(SlotData { name: String::new(), size, align: 32, loc: Loc::NONE });
            b.store(array, operand);
            arrays.push(array);
        }
        arrays
    }

    fn add(&self, b: &mut Builder, arrays: &[Value], lane: u8, sum: Value) -> Value {
        let (ty, mut args) = (b.ty(sum), Args::new());
        for &array in arrays {
            let address = b.ptr_offset(array, i64::from(lane) * i64::from(ty.bytes()));
            args.push(b.load(ty, address));
        }
        args.insert(if args.len() == 1 { 0 } else { args.len() }, sum);
        b.inst(self.op, ty, &args)
    }
}
