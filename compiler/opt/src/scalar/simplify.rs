//! Constant folding, global value numbering and branch folding, in one walk of the dominator tree.
//!
//! Loads of constants and of memory that the function never writes are numbered like arithmetic.
//! Other loads reuse an earlier load or store only along a path without joins.
//!
//! Assumes: no data race, so memory changes only by this work-item's writes and at operations that
//! order it. Those, and any write to an unknown place, drop all that is remembered. A value or the
//! outcome of a branch is reused only in blocks that it dominates; folding branches removes edges,
//! which keeps that true.

use std::mem::offset_of;

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::cfg::{Cfg, Dominators};
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{
    Access, BinaryOp, Block, CastOp, Effect, Function, Op, SecondaryMap, Space, Terminator, Type,
    Value,
};

use super::fold::Folder;
use crate::analysis::alias::{Aliases, Place, orders_memory};
use crate::env::{Contents, Env};

/// How many loaded or stored values are remembered.
const MEMORY: usize = 96;

pub fn run(func: &mut Function, env: &Env) {
    let cfg = Cfg::new(func);
    let dom = Dominators::new(&cfg);
    let mut pass = Simplifier {
        aliases: Aliases::new(func, &cfg.order, env),
        defs: edit::def_blocks(func, &cfg.order),
        folder: Folder::new(func, &dom),
        env,
        cfg: &cfg,
        substitution: Substitution::default(),
        dead: SecondaryMap::new(),
        facts: SecondaryMap::new(),
        memory: Vec::new(),
        memory_after: SecondaryMap::new(),
    };
    dom.order.iter().for_each(|&block| pass.visit(block));
}

struct Simplifier<'a> {
    folder: Folder<'a>,
    env: &'a Env<'a>,
    cfg: &'a Cfg,
    aliases: Aliases,
    defs: SecondaryMap<Value, Option<Block>>,
    substitution: Substitution,
    dead: SecondaryMap<Block, bool>,
    /// For a condition, a block in whose subtree it has a known outcome.
    facts: SecondaryMap<Value, Option<(Block, bool)>>,
    /// What memory is known to hold.
    memory: Vec<(Place, Value)>,
    memory_after: SecondaryMap<Block, Vec<(Place, Value)>>,
}

impl Simplifier<'_> {
    fn visit(&mut self, block: Block) {
        self.folder.block = block;
        if block != self.folder.func.entry && !self.enter(block) {
            self.dead[block] = true;
            return;
        }
        for value in std::mem::take(&mut self.folder.func.blocks[block].insts) {
            for index in 0..self.folder.func.args(value).len() {
                let arg = self.resolve(self.folder.func.args(value)[index]);
                self.folder.func.values[value].args[index] = arg;
            }
            let first_new = self.folder.func.blocks[block].insts.len();
            let new = match self.folder.func.op(value).effect() {
                Effect::None => self.folder.place(value),
                _ => self.access(value),
            };
            if new != value {
                self.substitution.insert(value, new);
            }
            let func = &*self.folder.func;
            for &made in &func.blocks[block].insts[first_new..] {
                self.defs[made] = Some(block);
                if func.ty(made).is_ptr() {
                    self.aliases.define(func, self.env, made);
                }
            }
        }
        self.terminate(block);
        self.memory_after[block] = std::mem::take(&mut self.memory);
    }

    fn resolve(&mut self, value: Value) -> Value {
        let value = self.substitution.get(value);
        match self.facts[value] {
            Some((scope, holds)) if self.folder.dom.dominates(scope, self.folder.block) => {
                self.folder.func.constant(Type::I1, holds.into())
            }
            _ => value,
        }
    }

    /// Looks at the edges into a block, and tells whether any can still be taken.
    fn enter(&mut self, block: Block) -> bool {
        let (func, dom) = (&*self.folder.func, self.folder.dom);
        let mut incoming = smallvec::SmallVec::<[(Block, &[Value]); 4]>::new();
        let preds = &self.cfg.preds[block];
        for (index, &pred) in preds.iter().enumerate() {
            if !self.dead[pred] && (index == 0 || preds[index - 1] != pred) {
                let edges = func.blocks[pred].term.edges().iter().filter(|e| e.block == block);
                incoming.extend(edges.map(|edge| (pred, edge.args.as_slice())));
            }
        }
        if incoming.iter().all(|&(pred, _)| dom.dominates(block, pred)) {
            return false;
        }
        // An edge from a later block carries values that are yet to be simplified.
        let settled = |value: Value| {
            self.defs[value].is_none_or(|def| def != block && dom.dominates(def, block))
        };
        let mut undefined = Vec::new();
        for (index, &param) in func.blocks[block].params.iter().enumerate() {
            let args = incoming.iter().map(|(_, args)| self.substitution.get(args[index]));
            let mut sources = args.filter(|&arg| arg != param && func.op(arg) != Op::Undef);
            match sources.next() {
                None => undefined.push(param),
                Some(first) if sources.all(|arg| arg == first) && settled(first) => {
                    self.substitution.insert(param, first);
                }
                Some(_) => {}
            }
        }
        let only = (incoming.len() == 1).then(|| incoming[0].0);
        drop(incoming);
        if let Some(pred) = only.filter(|&pred| dom.parent(block) == Some(pred)) {
            self.memory.clone_from(&self.memory_after[pred]);
            if let Terminator::Branch(condition, edges) = &func.blocks[pred].term {
                let (condition, holds) = (*condition, edges[0].block == block);
                self.assume(condition, holds, 3);
            }
        }
        for param in undefined {
            let undef = self.folder.func.undef(self.folder.func.ty(param));
            self.substitution.insert(param, undef);
        }
        true
    }

    fn assume(&mut self, condition: Value, holds: bool, depth: u32) {
        self.facts[condition] = Some((self.folder.block, holds));
        let both = if holds { BinaryOp::And } else { BinaryOp::Or };
        if depth > 0 && self.folder.func.op(condition) == Op::Binary(both) {
            for part in self.folder.func.values[condition].args.clone() {
                self.assume(part, holds, depth - 1);
            }
        }
    }

    fn terminate(&mut self, block: Block) {
        let mut term = std::mem::take(&mut self.folder.func.blocks[block].term);
        term.map_uses(|value| self.resolve(value));
        if let Terminator::Branch(condition, edges) = &mut term {
            if let Some(inverse) = self.folder.negated(*condition) {
                *condition = inverse;
                edges.swap(0, 1);
            }
            match self.folder.func.op(*condition) {
                Op::Const(0) | Op::Undef => term = Terminator::Jump(edges[1].clone()),
                Op::Const(_) => term = Terminator::Jump(edges[0].clone()),
                _ if edges[0] == edges[1] => term = Terminator::Jump(edges[0].clone()),
                _ => {}
            }
        }
        self.folder.func.blocks[block].term = term;
    }

    /// Appends an instruction that has an effect, or gives the value to use in its place.
    fn access(&mut self, value: Value) -> Value {
        self.plainest_form(value);
        let func = &*self.folder.func;
        let (op, ty) = (func.op(value), func.ty(value));
        match (op, self.aliases.place(func, self.env, value)) {
            (Op::Load(Access { volatile: false, .. }), Some(place)) => {
                if let Some(known) =
                    self.constant_load(&place, ty).or_else(|| self.recall(&place, ty))
                {
                    return known;
                }
                if self.aliases.is_read_only(&place) {
                    let args = self.folder.func.args(value).into();
                    return self.folder.number(Op::Load(Access::aligned(1)), ty, args, Some(value));
                }
                self.remember(place, value);
            }
            (Op::Store(Access { volatile: false, .. }), Some(place)) => {
                let stored = func.args(value)[1];
                if func.op(stored) == Op::Undef || self.memory.contains(&(place, stored)) {
                    return value;
                }
                self.memory.retain(|(known, _)| !known.may_overlap(&place));
                self.remember(place, stored);
            }
            _ if !self.env.writes(op) => {}
            (_, Some(place)) if !orders_memory(op) => {
                self.memory.retain(|(known, _)| !known.may_overlap(&place));
            }
            _ => self.memory.clear(),
        }
        self.folder.func.blocks[self.folder.block].insts.push(value);
        value
    }

    /// Drops a full mask, a change of address space just before the access, and `volatile` where
    /// nobody else sees the memory.
    fn plainest_form(&mut self, value: Value) {
        let func = &*self.folder.func;
        let op = func.op(value);
        if !matches!(
            op,
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::MaskedLoad | Op::MaskedStore
        ) {
            return;
        }
        let inner = self.folder.operand_of(Op::Cast(CastOp::Bitcast), func.args(value)[0]);
        let inner = inner.filter(|&inner| func.ty(inner).is_ptr());
        let full = func.args(value).last().and_then(|&mask| func.as_const(mask)) == Some(1);
        let is_private = self.aliases.space(func, self.env, func.args(value)[0]) == Space::Private;
        let inst = &mut self.folder.func.values[value];
        inst.args[0] = inner.unwrap_or(inst.args[0]);
        if let (Op::Load(how) | Op::Store(how), true) = (&mut inst.op, is_private) {
            how.volatile = false;
        }
        inst.op = match op {
            Op::MaskedLoad if full => Op::Load(Access::aligned(1)),
            Op::MaskedStore if full => Op::Store(Access::aligned(1)),
            _ => return,
        };
        inst.args.pop();
    }

    fn remember(&mut self, place: Place, value: Value) {
        if self.memory.len() == MEMORY {
            self.memory.remove(0);
        }
        self.memory.push((place, value));
    }

    fn recall(&mut self, place: &Place, ty: Type) -> Option<Value> {
        let &(_, value) = self.memory.iter().rev().find(|(known, _)| known == place)?;
        (self.folder.func.ty(value).lanes == ty.lanes)
            .then(|| self.folder.emit(Op::Cast(CastOp::Bitcast), ty, &[value]))
    }

    fn constant_load(&mut self, place: &Place, ty: Type) -> Option<Value> {
        let Op::Global(id) = self.folder.func.op(place.base) else { return None };
        let start = u64::try_from(place.offset).ok().filter(|_| !ty.is_vector())?;
        let end = start + u64::from(place.size);
        let global = match self.env.objects[id].contents {
            Contents::Image(_, pixels)
                if ty == Type::ptr(Space::Global)
                    && start as usize == offset_of!(ImageDescriptor, data) =>
            {
                return Some(self.env.address(self.folder.func, pixels));
            }
            Contents::Image(format, _) if place.size == 4 && start % 4 == 0 => {
                let &field = format.get(start as usize / 4)?;
                return Some(self.folder.func.constant(ty, field.into()));
            }
            Contents::Initial(global) if end <= global.size => global,
            _ => return None,
        };
        let byte = |at: u64| u64::from(global.init.get(at as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        match global.relocations.iter().find(|r| r.offset < end && start < r.offset + 8) {
            None => Some(self.folder.func.constant(ty, bits)),
            Some(relocation) if relocation.offset == start && ty.is_ptr() => {
                let target = self.env.address(self.folder.func, relocation.target);
                let offset = self.folder.func.constant(Type::I64, bits);
                let address =
                    self.folder.emit(Op::PtrAdd, self.folder.func.ty(target), &[target, offset]);
                Some(self.folder.emit(Op::Cast(CastOp::Bitcast), ty, &[address]))
            }
            Some(_) => None,
        }
    }
}
