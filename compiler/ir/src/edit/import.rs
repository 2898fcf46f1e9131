//! Copies instructions and blocks between functions.

use crate::{
    Args, Block, BlockData, Builder, Effect, Function, Inst, Loc, Op, SecondaryMap, Terminator,
    Value,
};

/// Copies values from one function into another.
pub struct Importer<'s> {
    source: &'s Function,
    values: SecondaryMap<Value, Option<Value>>,
}

impl<'s> Importer<'s> {
    pub fn new(source: &'s Function, args: &[Value]) -> Self {
        let mut importer = Self { source, values: SecondaryMap::new() };
        source.params().iter().zip(args).for_each(|(&param, &arg)| importer.bind(param, arg));
        importer
    }

    pub fn bind(&mut self, old: Value, new: Value) {
        self.values[old] = Some(new);
    }

    /// The counterpart of a value that is floating or already copied.
    pub fn value(&mut self, func: &mut Function, old: Value) -> Value {
        if let Some(new) = self.values[old] {
            return new;
        }
        let Inst { op, ty, .. } = self.source.values[old];
        let new = match op {
            Op::Slot(slot) => func.add_slot(self.source.slots[slot].clone()),
            Op::ConstLanes(list) => func.constant_lanes(ty, &self.source.lanes[list]),
            _ if op.is_floating() => func.floating(op, ty),
            _ => panic!("{old} = {op:?} is used before its definition in {}", self.source.name),
        };
        self.bind(old, new);
        new
    }

    pub fn args(&mut self, func: &mut Function, old: &[Value]) -> Args {
        old.iter().map(|&value| self.value(func, value)).collect()
    }

    /// Copies an instruction. One that has no place in the source gets the builder's.
    pub fn inst(&mut self, b: &mut Builder, old: Value) -> Value {
        let inst = &self.source.values[old];
        let op = match inst.op {
            Op::Shuffle(list) => Op::Shuffle(b.func.lane_list(&self.source.lanes[list])),
            op => op,
        };
        let loc = if inst.loc == Loc::NONE { b.loc } else { inst.loc };
        let args = self.args(b.func, &inst.args);
        let new = b.func.append(b.block, Inst { op, loc, args, ..*inst });
        self.bind(old, new);
        new
    }

    /// Copies blocks, each after its dominators, and the first into the builder's block. Gives the
    /// copies that return or would jump out, with the values that they return.
    pub fn blocks(&mut self, b: &mut Builder, order: &[Block]) -> Vec<(Block, Args)> {
        let source = self.source;
        let mut copies: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
        copies[order[0]] = Some(b.block);
        for &old in &order[1..] {
            let BlockData { cold, unroll, ref params, .. } = source.blocks[old];
            let new = b.func.blocks.push(BlockData { cold, unroll, ..BlockData::default() });
            for &param in params {
                let copy = b.func.add_param(new, source.ty(param));
                b.func.values[copy].loc = source.values[param].loc;
                self.bind(param, copy);
            }
            copies[old] = Some(new);
        }
        let mut ends = Vec::new();
        for &old in order {
            b.block = copies[old].expect("just made");
            for &value in &source.blocks[old].insts {
                self.inst(b, value);
            }
            let mut term = source.blocks[old].term.clone();
            term.map_uses(|value| self.value(b.func, value));
            match term {
                Terminator::Return(values) => ends.push((b.block, values)),
                _ if source.successors(old).any(|to| copies[to].is_none()) => {
                    ends.push((b.block, Args::new()))
                }
                _ => {
                    term.edges_mut()
                        .iter_mut()
                        .for_each(|e| e.block = copies[e.block].expect("inside"));
                    b.func.blocks[b.block].term = term;
                }
            }
        }
        ends
    }

    /// Copies a value together with the effect-free instructions that lead to it.
    pub fn expression(&mut self, b: &mut Builder, root: Value) -> Value {
        let mut stack = vec![root];
        while let Some(&value) = stack.last() {
            let missing = |value: &Value| {
                self.values[*value].is_none() && !self.source.op(*value).is_floating()
            };
            if !missing(&value) {
                stack.pop();
            } else if let Some(arg) = self.source.args(value).iter().copied().find(missing) {
                stack.push(arg);
            } else {
                debug_assert_eq!(self.source.op(value).effect(), Effect::None);
                self.inst(b, value);
            }
        }
        self.value(b.func, root)
    }
}
