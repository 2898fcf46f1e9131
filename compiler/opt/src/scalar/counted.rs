//! Innermost loops that count up to a bound, and a way to run several of their trips at once.
//!
//! ```text
//! do body(i++); while (i < n);    ->    while (n - i >= 8) { eight(i); i += 8; }
//!                                       while (i < n) body(i++);
//! ```
//!
//! Needs: [canonical form](super::canonical), so the latch's test is the only way out. Assumes no
//! guard: the new loop is entered only after a test at run time that the counter is below the bound,
//! far enough for all its trips, and that a step past the bound cannot wrap. Otherwise the old loop
//! runs as it did.

use heddle_ir::edit::{self, Importer};
use heddle_ir::loops::Flow;
use heddle_ir::{
    Args, BinaryOp, Block, Builder, CompareOp, Edge, Function, Op, Terminator, Type, Value,
};

use crate::analysis::guards::oriented;
use crate::analysis::linear::Linear;

/// A larger body gains nothing from running beside itself.
const MAX_SIZE: usize = 400;

pub struct Counted {
    /// An index into the flow's loops.
    pub id: usize,
    /// One trip. It takes the header's parameters and then `invariants`, and gives the parameters
    /// of the next trip.
    pub body: Function,
    pub invariants: Vec<Value>,
    /// What a trip adds to each of the header's parameters, where that is a constant.
    pub steps: Vec<Option<i64>>,
    /// The position of the parameter that is tested.
    counter: usize,
    /// The loop goes on while `next counter` compares so with `bound`.
    test: CompareOp,
    bound: Value,
    back: Edge,
    exit: Edge,
    preheader: Block,
}

impl Counted {
    pub fn all(func: &Function, flow: &Flow) -> Vec<Self> {
        let small = |&id: &usize| {
            flow.loops[id].is_innermost && edit::size(func, &flow.loops[id].blocks) <= MAX_SIZE
        };
        (0..flow.loops.len()).filter(small).filter_map(|id| Self::new(func, flow, id)).collect()
    }

    fn new(func: &Function, flow: &Flow, id: usize) -> Option<Self> {
        let data = &flow.loops[id];
        let Terminator::Branch(condition, edges) = &func.blocks[data.latches[0]].term else {
            return None;
        };
        let (Op::Compare(op), &[a, b]) = (func.op(*condition), func.args(*condition)) else {
            return None;
        };
        let side = usize::from(edges[0].block != data.header);
        let (back, exit) = (edges[side].clone(), edges[1 - side].clone());
        let (test, next, bound) = oriented(op, a, b, side == 0)?;
        let params = &func.blocks[data.header].params;
        let step = |(&param, &next): (&Value, &Value)| {
            let form = Linear::of(func, next);
            (!func.ty(param).is_float() && form.terms[..] == [(param, 1)]).then_some(form.constant)
        };
        let steps: Vec<Option<i64>> = params.iter().zip(&back.args).map(step).collect();
        let counter = back.args.iter().position(|&arg| arg == next)?;
        let defs = edit::def_blocks(func, &data.blocks);
        let counts_up = match test {
            CompareOp::Eq => false,
            CompareOp::Ne => steps[counter] == Some(1),
            _ => steps[counter].is_some_and(|step| (1..=1024).contains(&step)),
        };
        if !counts_up || defs[bound].is_some() || !matches!(func.ty(next), Type::I32 | Type::I64) {
            return None;
        }
        let outside = |value: &Value| {
            defs[*value].is_none()
                && !matches!(func.op(*value), Op::Const(_) | Op::Undef | Op::Global(_))
        };
        let mut invariants: Vec<Value> =
            data.blocks.iter().flat_map(|&b| edit::uses(func, b)).filter(outside).collect();
        invariants.sort_unstable();
        invariants.dedup();
        let body = one_trip(func, &data.blocks, &invariants, &back);
        let preheader = flow.preheader(func, id)?;
        Some(Self { id, body, invariants, steps, counter, test, bound, back, exit, preheader })
    }

    /// Puts a loop that does `trips` trips at a time ahead of this one.
    ///
    /// It carries values of its own: `enter` makes them from the header's parameters, `advance`
    /// does the trips, and `leave` turns them into parameters again. The counter keeps its position.
    pub fn run_ahead(
        &self,
        func: &mut Function,
        trips: u8,
        enter: impl FnOnce(&mut Builder, &[Value]) -> Args,
        advance: impl FnOnce(&mut Builder, &[Value]) -> Args,
        leave: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Args,
    ) {
        let start = func.blocks[self.preheader].term.edges()[0].clone();
        // The exit's values, unless one is something that only the last trip knows.
        let positions: Option<Vec<usize>> = self
            .exit
            .args
            .iter()
            .map(|value| self.back.args.iter().position(|next| next == value))
            .collect();
        let step = self.steps[self.counter].expect("the counter has a step");
        let last = step * (i64::from(trips) - i64::from(positions.is_some()));
        let [before, head, after] = [(); 3].map(|()| func.add_block());
        let mut b = Builder::at(func, self.preheader);
        let enough = self.reaches(&mut b, start.args[self.counter], last);
        b.branch(enough, before, start.clone());

        b.block = before;
        let initial = enter(&mut b, &start.args);
        let carried: Args =
            initial.iter().map(|&value| b.func.add_param(head, b.ty(value))).collect();
        b.jump(Edge { block: head, args: initial });
        b.block = head;
        let next = advance(&mut b, &carried);
        let limit = b.binary_imm(BinaryOp::Sub, self.bound, last);
        let order = if self.test == CompareOp::Ne { CompareOp::SLt } else { self.test };
        let more = b.compare(order, next[self.counter], limit);
        b.branch(more, Edge::new(head, &next), after);

        b.block = after;
        let rest = Edge { block: start.block, args: leave(&mut b, &start.args, &next) };
        let Some(positions) = positions else { return b.jump(rest) };
        let results = positions.iter().map(|&position| rest.args[position]).collect();
        let unfinished = b.compare(self.test, rest.args[self.counter], self.bound);
        b.branch(unfinished, rest, Edge { block: self.exit.block, args: results });
    }

    /// Whether a trip runs with the counter `ahead` further on, and nothing wraps up to the end.
    fn reaches(&self, b: &mut Builder, counter: Value, ahead: i64) -> Value {
        let (ty, step) = (b.ty(counter), self.steps[self.counter].expect("the counter has a step"));
        let signed = !matches!(self.test, CompareOp::ULt | CompareOp::ULe);
        let order = if signed { CompareOp::SLt } else { CompareOp::ULt };
        let top = b.func.constant(ty, (ty.ones() >> u32::from(signed)) - step as u64);
        let (begun, room) =
            (b.compare(order, counter, self.bound), b.compare(order, self.bound, top));
        let (distance, ahead) = (b.binary(BinaryOp::Sub, self.bound, counter), b.int(ty, ahead));
        let far = b.compare(CompareOp::ULt, ahead, distance);
        let both = b.binary(BinaryOp::And, begun, room);
        b.binary(BinaryOp::And, both, far)
    }

    /// Makes `trips` copies of the body in a row.
    pub fn unroll(&self, func: &mut Function, trips: u8) {
        let advance = |b: &mut Builder, carried: &[Value]| {
            (0..trips).fold(Args::from_slice(carried), |mut args, _| {
                args.extend_from_slice(&self.invariants);
                edit::inline(b, &self.body, &args)
            })
        };
        self.run_ahead(func, trips, |_, start| start.into(), advance, |_, _, last| last.into());
    }
}

fn one_trip(func: &Function, blocks: &[Block], invariants: &[Value], back: &Edge) -> Function {
    let inputs: Vec<Value> =
        func.blocks[back.block].params.iter().chain(invariants).copied().collect();
    let types: Vec<Type> = inputs.iter().map(|&input| func.ty(input)).collect();
    let mut body = Function::new(func.name.clone(), &types, &types[..back.args.len()]);
    let mut importer = Importer::new(func, &[]);
    inputs.iter().zip(body.params()).for_each(|(&input, &param)| importer.bind(input, param));
    let mut b = Builder::at_entry(&mut body);
    let (latch, _) = importer.blocks(&mut b, blocks).pop().expect("the latch leaves the body");
    b.block = latch;
    let next = importer.args(b.func, &back.args);
    b.ret(&next);
    body
}
