//! Emits the blocks of the widened function: their masks, their parameters and their branches.
//!
//! Where lanes meet, each predecessor blends its lanes into a variable. A divergent loop runs until
//! every lane has left, at one blend a trip for each value that is used after it.
//!
//! Assumes: canonical form, and shapes for this very tile. Arithmetic runs in inactive lanes too, which
//! is harmless since it cannot trap. A parameter with one source and otherwise `undef` needs no blend:
//! any value will do for the lanes that bring none.

use heddle_ir::edit::{Importer, ssa};
use heddle_ir::loops::Flow;
use heddle_ir::{
    Args, BinaryOp, Block, Builder, Edge, FuncId, Function, Op, SecondaryMap, Terminator, Type,
    Value, Var,
};
use smallvec::SmallVec;

use super::emit::{Emitter, Rows};
use super::linearize::{self, Linearized, Mask};
use super::{Tile, interleave};
use crate::analysis::alias::Aliases;
use crate::analysis::divergence::{Divergence, has_one_source, is_latch};
use crate::env::Env;

/// Supplies the functions that widened code calls.
pub trait CallTargets {
    fn scalar(&mut self, callee: FuncId) -> FuncId;

    /// `callee` with `lanes` lanes in each result, and a mask as its last parameter. It takes each
    /// argument at the first lane where `strides` has one, and else as a vector. It may drop some of
    /// the strides, and so ask for more vectors.
    fn masked(&mut self, callee: FuncId, lanes: u8, strides: &mut [Option<i64>]) -> FuncId;

    fn results(&self, callee: FuncId) -> Vec<Type>;

    /// The width at which to call a function that seldom runs, so that one copy serves all tiles.
    fn narrowest(&self) -> u8;
}

/// The widened function takes each parameter in the form of its shape, for the first row, and if
/// `masked`, a mask with at least one lane set. It returns vectors.
pub fn widen(
    source: &Function,
    flow: &Flow,
    divergence: &Divergence,
    env: &Env,
    tile: Tile,
    masked: bool,
    callees: &mut dyn CallTargets,
) -> Function {
    let results: Vec<Type> = source.results.iter().map(|ty| ty.with_lanes(tile.lanes)).collect();
    let mut func = Function::new(source.name.clone(), &[], &results);
    let mut blocks = SecondaryMap::with_default(func.entry);
    flow.dom.order[1..].iter().for_each(|&block| blocks[block] = func.add_block());
    let aliases = Aliases::new(source, &flow.cfg.order, env);
    let mut out = Emitter {
        source,
        env,
        divergence,
        records: interleave::find(source, flow, divergence, env, &aliases),
        aliases,
        uses: heddle_ir::edit::use_counts(source, &flow.cfg.order),
        tile,
        callees,
        b: Builder::at_entry(&mut func),
        importer: Importer::new(source, &[]),
        forms: SecondaryMap::with_capacity(source.values.len()),
        returned: Default::default(),
        packed: Default::default(),
        masks: Rows::new(),
    };
    for &param in source.params() {
        let ty = out.form_type(param);
        out.forms[param].push(out.b.func.add_param(out.b.block, ty));
    }
    let mask_type = Type::I1.with_lanes(tile.lanes);
    let mask =
        if masked { out.b.func.add_param(out.b.block, mask_type) } else { out.b.int(mask_type, 1) };
    out.masks = std::iter::repeat_n(mask, out.rows()).collect();
    let mut pass = Widener {
        out,
        flow,
        linearized: linearize::run(source, flow, divergence),
        blocks,
        masks: SecondaryMap::new(),
        unions: SecondaryMap::new(),
        merges: SecondaryMap::new(),
        contested: SecondaryMap::new(),
        children: SecondaryMap::new(),
    };
    for &block in &flow.dom.order[1..] {
        pass.children[flow.dom.parent(block).expect("not the entry")].push(block);
    }
    flow.dom.order.iter().for_each(|&block| pass.block(block));
    ssa::resolve(&mut func);
    func
}

type Vars = SmallVec<[Var; 4]>;

struct Widener<'a> {
    out: Emitter<'a>,
    flow: &'a Flow,
    linearized: SecondaryMap<Block, Linearized>,
    /// Where each block of the source begins.
    blocks: SecondaryMap<Block, Block>,
    masks: SecondaryMap<Block, Rows>,
    /// Where the predecessors of a block collect its mask.
    unions: SecondaryMap<Block, Vars>,
    /// Where the predecessors of a block collect one of its parameters.
    merges: SecondaryMap<Value, Vars>,
    /// Whether they give it different values, once that has been asked.
    contested: SecondaryMap<Value, Option<bool>>,
    children: SecondaryMap<Block, SmallVec<[Block; 2]>>,
}

impl Widener<'_> {
    fn block(&mut self, block: Block) {
        let source = self.out.source;
        self.out.b.block = self.blocks[block];
        if block != source.entry {
            self.receive(block);
        }
        self.out.masks = self.mask(block);
        self.masks[block] = self.out.masks.clone();
        if let Some(skip) = self.linearized[block].skip {
            let (any, body) = (self.out.any(&self.masks[block]), self.out.b.func.add_block());
            self.out.b.branch(any, body, self.blocks[skip]);
            self.out.b.block = body;
        }
        self.out.b.func.blocks[self.out.b.block].cold =
            source.blocks[block].cold && self.linearized[block].occupied;
        for &value in &source.blocks[block].insts {
            self.out.b.loc = source.values[value].loc;
            self.out.inst(value, source.blocks[block].cold);
        }
        for child in self.children[block].clone() {
            self.expect(child);
        }
        self.terminate(block);
    }

    /// Gives the parameters of a block their forms.
    fn receive(&mut self, block: Block) {
        for &param in &self.out.source.blocks[block].params {
            let (ty, count) =
                (self.out.form_type(param), self.out.form_count(self.out.shape(param)));
            let b = &mut self.out.b;
            self.out.forms[param] = if self.flow.is_header(block) {
                (0..count).map(|_| b.func.add_param(b.block, ty)).collect()
            } else {
                self.merges[param].iter().map(|&var| b.get(var)).collect()
            };
        }
    }

    fn mask(&mut self, block: Block) -> Rows {
        let out = &mut self.out;
        match self.linearized[block].mask {
            Mask::Entry => out.masks.clone(),
            Mask::SameAs(other) => self.masks[other].clone(),
            Mask::Loop => {
                let ty = Type::I1.with_lanes(out.tile.lanes);
                (0..out.rows()).map(|_| out.b.func.add_param(out.b.block, ty)).collect()
            }
            Mask::Union => self.unions[block].iter().map(|&var| out.b.get(var)).collect(),
            Mask::Taken => {
                let pred = self.flow.cfg.preds[block][0];
                let Terminator::Branch(condition, edges) = &out.source.blocks[pred].term else {
                    unreachable!("only a branch diverges")
                };
                self.taken(pred, *condition, edges[0].block == block)
            }
        }
    }

    /// The lanes of `block` in which the condition has this outcome.
    fn taken(&mut self, block: Block, condition: Value, outcome: bool) -> Rows {
        let row = |row: usize| {
            let holds = self.out.vector(condition, row);
            let chosen = if outcome { holds } else { self.out.b.not(holds) };
            self.out.and(self.masks[block][row], chosen)
        };
        (0..self.masks[block].len()).map(row).collect()
    }

    /// Sets up the variables that the predecessors of a block will fill. A loop's exit is set up
    /// before the loop.
    fn expect(&mut self, block: Block) {
        if self.flow.is_header(block) {
            let latch = self.flow.loops[self.flow.loop_of(block).expect("a header")].latches[0];
            let exit = self.out.source.successors(latch).find(|&to| to != block);
            return self.declare(exit.expect("a latch exits"));
        }
        if !is_latch(self.flow, self.flow.cfg.preds[block][0]) {
            self.declare(block);
        }
    }

    fn declare(&mut self, block: Block) {
        let out = &mut self.out;
        let fresh = |b: &mut Builder, initial: Value| {
            let var = b.func.vars.push(b.ty(initial));
            b.set(var, initial);
            var
        };
        if self.linearized[block].mask == Mask::Union {
            let none = out.b.int(Type::I1.with_lanes(out.tile.lanes), 0);
            self.unions[block] = (0..out.rows()).map(|_| fresh(&mut out.b, none)).collect();
        }
        for &param in &out.source.blocks[block].params {
            let (ty, count) = (out.form_type(param), out.form_count(out.shape(param)));
            let undef = out.b.func.undef(ty);
            self.merges[param] = (0..count).map(|_| fresh(&mut out.b, undef)).collect();
        }
    }

    /// Hands the current block's lanes, and their arguments, to a block that is no header.
    fn arrive(&mut self, from: Block, edge: &Edge) {
        let out = &mut self.out;
        for (&var, &mask) in self.unions[edge.block].iter().zip(&self.masks[from]) {
            let before = out.b.get(var);
            let after = out.b.binary(BinaryOp::Or, before, mask);
            out.b.set(var, after);
        }
        let late = is_latch(self.flow, from) && out.divergence.is_divergent_branch(from);
        let params = &out.source.blocks[edge.block].params;
        for (index, (&param, &arg)) in params.iter().zip(&edge.args).enumerate() {
            if out.source.op(arg) == Op::Undef {
                continue;
            }
            let contested = *self.contested[param]
                .get_or_insert_with(|| !has_one_source(out.source, self.flow, edge.block, index));
            for (row, &var) in self.merges[param].iter().enumerate() {
                let mut value = out.form(arg, out.shape(param), row);
                let chooser = if late || contested && out.divergence.is_join(edge.block) {
                    Some(self.masks[from][row])
                } else {
                    (contested && !self.linearized[from].occupied)
                        .then(|| out.any(&self.masks[from]))
                };
                if let Some(chooser) = chooser {
                    let before = out.b.get(var);
                    value = out.b.select(chooser, value, before);
                }
                out.b.set(var, value);
            }
        }
    }

    fn header_edge(&mut self, edge: &Edge, masks: &[Value]) -> Edge {
        let mut args = Args::new();
        for (&param, &arg) in self.out.source.blocks[edge.block].params.iter().zip(&edge.args) {
            let shape = self.out.shape(param);
            args.extend((0..self.out.form_count(shape)).map(|row| self.out.form(arg, shape, row)));
        }
        if self.linearized[edge.block].mask == Mask::Loop {
            args.extend_from_slice(masks);
        }
        Edge { block: self.blocks[edge.block], args }
    }

    fn terminate(&mut self, block: Block) {
        let next: SmallVec<[Block; 2]> =
            self.linearized[block].next.iter().map(|&to| self.blocks[to]).collect();
        match &self.out.source.blocks[block].term {
            Terminator::Return(values) => {
                let values: Args = values.iter().map(|&value| self.out.vector(value, 0)).collect();
                self.out.b.ret(&values);
            }
            Terminator::Jump(edge) if self.flow.is_header(edge.block) => {
                let edge = self.header_edge(edge, &self.masks[block].clone());
                self.out.b.jump(edge);
            }
            Terminator::Jump(edge) => {
                self.arrive(block, edge);
                self.out.b.jump(next[0]);
            }
            Terminator::Branch(condition, edges) if is_latch(self.flow, block) => {
                let back = usize::from(!self.flow.dom.dominates(edges[0].block, block));
                self.arrive(block, &edges[1 - back]);
                let (again, masks) = self.repeats(block, *condition, back == 0);
                let edge = self.header_edge(&edges[back], &masks);
                self.out.b.branch(again, edge, next[1 - back]);
            }
            Terminator::Branch(..) if next.len() == 1 => self.out.b.jump(next[0]),
            Terminator::Branch(condition, _) => {
                let condition = self.out.scalar(*condition, 0);
                self.out.b.branch(condition, next[0], next[1]);
            }
        }
    }

    /// Whether a loop runs again, and with which lanes. A uniform part of the test stays scalar.
    fn repeats(&mut self, latch: Block, condition: Value, outcome: bool) -> (Value, Rows) {
        let source = self.out.source;
        if self.out.shape(condition).is_uniform() {
            let holds = self.out.scalar(condition, 0);
            return (if outcome { holds } else { self.out.b.not(holds) }, Rows::new());
        }
        let both = if outcome { BinaryOp::And } else { BinaryOp::Or };
        if source.op(condition) == Op::Binary(both)
            && let Some(side) =
                source.args(condition).iter().position(|&a| self.out.shape(a).is_uniform())
        {
            let (all, _) = self.repeats(latch, source.args(condition)[side], outcome);
            let masks = self.taken(latch, source.args(condition)[1 - side], outcome);
            let any = self.out.any(&masks);
            return (self.out.b.binary(BinaryOp::And, all, any), masks);
        }
        let masks = self.taken(latch, condition, outcome);
        (self.out.any(&masks), masks)
    }
}

impl Emitter<'_> {
    fn inst(&mut self, value: Value, cold: bool) {
        let (op, shape) = (self.source.op(value), self.shape(value));
        match op {
            Op::Load(_) => self.load(value),
            Op::Store(_) => self.store(value),
            Op::Atomic(_) | Op::CallHost | Op::Stop => self.per_lane(value),
            Op::Call(callee) => self.call(value, callee, cold),
            Op::SubGroup(op) => self.sub_group(value, op),
            Op::Result(index) => {
                let rows = &self.returned[&self.source.args(value)[0]];
                self.forms[value] =
                    rows.iter().map(|results| results[usize::from(index)]).collect();
            }
            _ => {
                for row in 0..self.form_count(shape) {
                    let mut args = Args::new();
                    for (index, &arg) in self.source.args(value).iter().enumerate() {
                        let shared =
                            op == Op::Select && index == 0 && self.shape(arg).lane().is_some();
                        args.push(if shared {
                            self.scalar(arg, row)
                        } else {
                            self.form(arg, shape, row)
                        });
                    }
                    let ty = self.form_type(value);
                    let form = self.b.inst(op, ty, &args);
                    self.forms[value].push(form);
                }
            }
        }
    }
}
