//! Blocks, their `OpPhi`s, and the instructions that end them.
//!
//! A block is translated only after one of its predecessors, and so after all that dominate it,
//! in whatever order the module has them. Blocks that nothing reaches are left out.

use std::collections::BTreeSet;

use heddle_ir::{self as ir, Args, Block, CompareOp, Edge, Terminator, Value};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};

use super::{Body, Operand};
use crate::binary::{Instruction, Operands};
use crate::types::Kind;
use crate::{Checked, Error, Id, require};

struct Source<'a> {
    label: Id,
    /// Those after its `OpLabel`.
    insts: &'a [Instruction<'a>],
    /// Known once an edge leads to it.
    block: Option<Block>,
    phis: usize,
    /// The `OpLine` in force at its start.
    line: Option<&'a Instruction<'a>>,
}

#[derive(Default)]
struct Graph<'a> {
    sources: Vec<Source<'a>>,
    by_label: FxHashMap<Id, usize>,
    /// For a block and a predecessor's label, the operand of each `OpPhi`.
    incoming: FxHashMap<(usize, Id), Vec<Id>>,
    waiting: BTreeSet<usize>,
    /// The label of the block being translated.
    current: Id,
}

fn is_line(inst: &Instruction) -> bool {
    matches!(inst.op, Op::Line | Op::NoLine)
}

fn ends_block(op: Op) -> bool {
    super::within(op, Op::Branch, Op::Unreachable)
}

impl<'a> Graph<'a> {
    fn new(body: &'a [Instruction<'a>]) -> Result<Self, Error> {
        let (mut graph, mut line) = (Self::default(), None);
        for all in body.chunk_by(|_, next| next.op != Op::Label) {
            let label = all[0].operands.word(0).map_err(|problem| all[0].error(problem))?;
            if graph.by_label.insert(label, graph.sources.len()).is_some() {
                return Err(all[0].error(format!("%{label} is defined twice")));
            }
            let end = all.iter().position(|inst| ends_block(inst.op));
            let end = end.ok_or_else(|| all[0].error("its block has no branch or return"))?;
            if let Some(stray) = all[end + 1..].iter().find(|inst| !is_line(inst)) {
                return Err(stray.error("it stands in no block"));
            }
            graph.sources.push(Source { label, insts: &all[1..=end], block: None, phis: 0, line });
            line = all.iter().rfind(|inst| is_line(inst)).or(line);
        }
        Ok(graph)
    }

    /// Whether the block is only an `OpUnreachable`.
    fn is_dead_end(&self, label: Id) -> bool {
        let source = self.by_label.get(&label).map(|&index| &self.sources[index]);
        source.is_some_and(|it| it.insts[0].op == Op::Unreachable)
    }
}

impl<'a> Body<'_, 'a> {
    pub(super) fn blocks(&mut self, body: &'a [Instruction<'a>]) -> Result<(), Error> {
        let mut graph = Graph::new(body)?;
        if let Some(first) = graph.sources.first_mut() {
            first.block = Some(self.block);
            graph.waiting.insert(0);
        }
        while let Some(index) = graph.waiting.pop_first() {
            let Source { label, insts, block, line, .. } = graph.sources[index];
            let start = block.expect("an edge has led to it");
            (graph.current, self.block, self.line) = (label, start, None);
            for &inst in line.into_iter().chain(insts) {
                self.step(inst, |this| match inst.op {
                    Op::Phi if index == 0 => Err("it stands in the first block".into()),
                    Op::Phi | Op::SelectionMerge => Ok(()),
                    Op::LoopMerge => this.loop_hints(start, inst.operands.from(2)),
                    op if ends_block(op) => this.terminator(&mut graph),
                    _ => this.instruction(),
                })?;
            }
        }
        Ok(())
    }

    fn loop_hints(&mut self, header: Block, operands: Operands) -> Checked {
        let control = LoopControl::from_bits_retain(operands.word(0)?);
        self.func.blocks[header].unroll = if control.contains(LoopControl::PARTIAL_COUNT) {
            // Each hint from `DependencyLength` on has one operand.
            let hints = LoopControl::PARTIAL_COUNT.bits() - LoopControl::DEPENDENCY_LENGTH.bits();
            Some(operands.word(1 + (control.bits() & hints).count_ones() as usize)?.max(1))
        } else if control.contains(LoopControl::DONT_UNROLL) {
            Some(1)
        } else {
            control.contains(LoopControl::UNROLL).then_some(u32::MAX)
        };
        Ok(())
    }

    fn terminator(&mut self, graph: &mut Graph) -> Checked {
        let operands = self.inst.operands;
        let returned = match self.inst.op {
            Op::Branch => return self.edge(graph, operands.word(0)?).map(|edge| self.jump(edge)),
            Op::BranchConditional => return self.conditional(graph, operands),
            Op::Switch => return self.switch(graph, operands),
            Op::Return => Args::new(),
            Op::ReturnValue => self.arg(operands, 0)?.parts,
            Op::Unreachable => {
                let results = self.func.results.clone();
                self.unit.spend(results.len() as u64)?;
                results.into_iter().map(|ty| self.func.constant(ty, 0)).collect()
            }
            _ => return crate::unsupported(),
        };
        let types = returned.iter().map(|&value| self.func.ty(value));
        require!(types.eq(self.func.results.iter().copied()), "the function returns another type");
        self.func.blocks[self.block].term = Terminator::Return(returned);
        Ok(())
    }

    fn conditional(&mut self, graph: &mut Graph, operands: Operands) -> Checked {
        let condition = self.scalar(operands, 0)?;
        require!(self.func.ty(condition) == ir::Type::I1, "its condition is no boolean");
        let (mut yes, mut no) = (operands.word(1)?, operands.word(2)?);
        let known = self.func.as_const(condition);
        if known == Some(0) || known.is_none() && graph.is_dead_end(yes) {
            yes = no;
        } else if known.is_some() || graph.is_dead_end(no) {
            no = yes;
        }
        let (yes, no) = (self.edge(graph, yes)?, self.edge(graph, no)?);
        self.branch(condition, yes, no);
        Ok(())
    }

    fn switch(&mut self, graph: &mut Graph, operands: Operands) -> Checked {
        let selector = self.arg(operands, 0)?;
        let (Kind::Int(width) | Kind::OddInt(width @ ..64)) = selector.ty.kind else {
            return Err("its selector is no integer of up to 64 bits".into());
        };
        let (value, ones) = (selector.parts[0], u64::MAX >> (64 - width));
        let (words, pairs) = (if width > 32 { 2 } else { 1 }, operands.from(2).0);
        require!(pairs.len().is_multiple_of(words + 1), "a case lacks its target");
        let mut cases = Vec::new();
        for pair in pairs.chunks(words + 1) {
            let bits = pair[..words].iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
            cases.push((bits & ones, self.edge(graph, pair[words])?));
        }
        cases.sort_by_key(|case| case.0);
        let default = operands.word(1)?;
        let default = match cases.pop_if(|_| graph.is_dead_end(default)) {
            Some((_, last)) => last,
            None => self.edge(graph, default)?,
        };
        self.dispatch(value, &cases, &default)
    }

    /// A balanced tree of comparisons, whose leaves test a few cases in turn.
    fn dispatch(&mut self, value: Value, cases: &[(u64, Edge)], default: &Edge) -> Checked {
        if cases.len() > 3 {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let blocks = [(); 2].map(|()| self.func.add_block());
            let below = self.compare_imm(CompareOp::ULt, value, upper[0].0);
            self.branch(below, blocks[0], blocks[1]);
            return blocks.into_iter().zip([lower, upper]).try_for_each(|(block, cases)| {
                self.block = block;
                self.dispatch(value, cases, default)
            });
        }
        for (bits, edge) in cases {
            let (matches, next) =
                (self.compare_imm(CompareOp::Eq, value, *bits), self.func.add_block());
            self.branch(matches, edge.clone(), next);
            self.block = next;
        }
        self.jump(default.clone());
        self.unit.spend(default.args.len() as u64)
    }

    fn edge(&mut self, graph: &mut Graph, label: Id) -> Checked<Edge> {
        let &index =
            graph.by_label.get(&label).ok_or_else(|| format!("%{label} is no block here"))?;
        require!(index > 0, "it leads to the first block");
        let block = match graph.sources[index].block {
            Some(block) => block,
            None => self.open(graph, index)?,
        };
        let incoming = graph.incoming.get(&(index, graph.current)).map_or(&[][..], Vec::as_slice);
        require!(incoming.len() == graph.sources[index].phis, "an OpPhi lacks a value for it");
        self.unit.spend(incoming.len() as u64)?;
        let mut args = Args::new();
        for &id in incoming {
            args.extend(self.get(id)?.parts);
        }
        let ty = |&value: &Value| self.func.ty(value);
        let fits = args.iter().map(ty).eq(self.func.blocks[block].params.iter().map(ty));
        require!(fits, "an OpPhi has a value of the wrong type for it");
        Ok(Edge { block, args })
    }

    /// Makes a block, with parameters for its `OpPhi`s.
    fn open(&mut self, graph: &mut Graph, index: usize) -> Checked<Block> {
        let block = self.func.add_block();
        let source = &mut graph.sources[index];
        for phi in source.insts.iter().filter(|inst| inst.op == Op::Phi) {
            self.phi(block, phi.operands).map_err(|problem| phi.error(problem).to_string())?;
            for &[value, parent] in phi.operands.from(2).0.as_chunks().0 {
                let values = graph.incoming.entry((index, parent)).or_default();
                // A parent stands once for each case of its switch that leads here.
                if values.len() == source.phis {
                    values.push(value);
                }
            }
            source.phis += 1;
        }
        source.block = Some(block);
        graph.waiting.insert(index);
        Ok(block)
    }

    fn phi(&mut self, block: Block, operands: Operands) -> Checked {
        let ty = self.unit.ty(operands.word(0)?)?;
        let leaves = self.unit.leaves(&ty)?;
        let parts = leaves.into_iter().map(|(_, ty)| self.func.add_param(block, ty)).collect();
        self.define(operands.word(1)?, Operand::new(ty, parts))
    }
}
