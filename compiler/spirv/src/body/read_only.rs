//! Finds the private data that a function only reads, which needs no copy for each work-item: a
//! kernel's `ByVal` parameter, or a variable that never leaves its constant initial value.
//!
//! Pointers are followed through casts and access chains. Any other use of one counts as a write, so a
//! write through an escaped address cannot be missed.

use heddle_ir::{GlobalId, Space};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use super::Convention;
use crate::Id;
use crate::binary::Instruction;
use crate::constants::{Contents, Leaf};
use crate::declarations::{Function, Set};
use crate::types::Kind;
use crate::unit::Unit;

#[derive(Default)]
pub struct Findings {
    pub params: FxHashSet<Id>,
    /// Those that nothing writes.
    pub unwritten: FxHashSet<Id>,
    /// Those whose one write is a copy of a whole constant variable.
    pub copies: FxHashMap<Id, GlobalId>,
    /// The numbers of the instructions that make these copies.
    pub needless: FxHashSet<u32>,
}

struct WriteFinder<'u, 'a> {
    unit: &'u Unit<'a>,
    /// The size of each candidate that is a variable.
    sizes: FxHashMap<Id, u64>,
    /// The candidate that a pointer points into.
    roots: FxHashMap<Id, Id>,
    /// What a pointer was before it was cast.
    casts: FxHashMap<Id, Id>,
    written: FxHashSet<Id>,
    copies: FxHashMap<Id, (GlobalId, u32)>,
}

pub fn find(unit: &Unit, function: &Function, convention: Convention) -> Findings {
    let by_value = |id: &Id| convention == Convention::Launch && unit.notes.of(*id).by_value;
    let mut params: FxHashSet<Id> =
        function.params.iter().map(|it| it.0).filter(by_value).collect();
    let mut finder = WriteFinder {
        unit,
        sizes: FxHashMap::default(),
        roots: params.iter().map(|&id| (id, id)).collect(),
        casts: FxHashMap::default(),
        written: FxHashSet::default(),
        copies: FxHashMap::default(),
    };
    function.body.iter().for_each(|inst| finder.follow(inst));
    if !finder.roots.is_empty() {
        function.body.iter().for_each(|inst| finder.classify(inst));
    }
    let WriteFinder { sizes, written, mut copies, .. } = finder;
    params.retain(|id| !written.contains(id));
    copies.retain(|id, _| !written.contains(id));
    let is_unwritten = |id: &Id| !written.contains(id) && !copies.contains_key(id);
    Findings {
        params,
        unwritten: sizes.into_keys().filter(is_unwritten).collect(),
        needless: copies.values().map(|copy| copy.1).collect(),
        copies: copies.into_iter().map(|(id, copy)| (id, copy.0)).collect(),
    }
}

fn derives(op: Op) -> bool {
    matches!(op, Op::Bitcast | Op::AccessChain | Op::InBoundsAccessChain)
        || matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

impl WriteFinder<'_, '_> {
    fn follow(&mut self, inst: &Instruction) {
        let &[ty, id, base, ..] = inst.operands.0 else { return };
        let Some(ty) = self.unit.types.get(&ty) else { return };
        if inst.op == Op::Variable
            && let Some(pointee) = self.unit.pointee(ty).ok().filter(|it| it.is_composite())
        {
            self.sizes.insert(id, pointee.size);
            self.roots.insert(id, id);
        }
        if inst.op == Op::Bitcast {
            self.casts.insert(id, self.uncast(base));
        }
        if derives(inst.op)
            && let (Kind::Pointer(Space::Private, _), Some(&root)) =
                (&ty.kind, self.roots.get(&base))
        {
            self.roots.insert(id, root);
        }
    }

    fn uncast(&self, pointer: Id) -> Id {
        self.casts.get(&pointer).copied().unwrap_or(pointer)
    }

    /// Takes any use that is not known to be a read for a write.
    fn classify(&mut self, inst: &Instruction) {
        let doubtful: &[u32] =
            match (inst.op, inst.operands.0) {
                (op, [_, id, ..]) if derives(op) && self.roots.contains_key(id) => &[],
                (Op::Load | Op::Variable | Op::LifetimeStart | Op::LifetimeStop, _) => &[],
                // Their literals could be taken for ids.
                (Op::Line | Op::LoopMerge | Op::SelectionMerge | Op::Switch, _) => &[],
                (Op::BranchConditional | Op::CompositeExtract | Op::VectorShuffle, _) => &[],
                (Op::Store, all @ [_, _, ..]) => &all[..2],
                (Op::CompositeInsert, all @ [_, _, _, _, ..]) => &all[2..4],
                (Op::ExtInst, [_, _, set, _, args @ ..]) => {
                    if self.unit.set(*set) == Ok(Set::OpenCl) { args } else { &[] }
                }
                (Op::CopyMemory | Op::CopyMemorySized, all @ [_, _, ..]) => {
                    if self.fills(inst).is_some() { &[] } else { &all[..1] }
                }
                (Op::FunctionCall, [_, _, callee, args @ ..]) => {
                    let Some(callee) = self.unit.functions.get(callee) else { return };
                    let shared = args.iter().zip(&*callee.params);
                    let shared = shared.filter(|(_, param)| !self.unit.notes.of(param.0).by_value);
                    return self.written.extend(shared.filter_map(|(arg, _)| self.roots.get(arg)));
                }
                (_, all) => all,
            };
        self.written.extend(doubtful.iter().filter_map(|id| self.roots.get(id)));
    }

    /// Notes a copy that is the first to fill a variable with a constant.
    fn fills(&mut self, inst: &Instruction) -> Option<()> {
        let (Op::CopyMemorySized, &[to, from, size, ..]) = (inst.op, inst.operands.0) else {
            return None;
        };
        let (variable, source) = (self.uncast(to), self.unit.constants.get(&self.uncast(from))?);
        let Contents::All(Leaf::Address { target, offset: 0, .. }) = source.contents else {
            return None;
        };
        let (global, &bytes) = (&self.unit.module.globals[target], self.sizes.get(&variable)?);
        let whole = self.unit.integer(size) == Ok(bytes) && global.size == bytes;
        // A block of zeros comes without the variable's alignment.
        let is_table = global.space == Space::Constant && !global.init.is_empty();
        (whole && is_table && !self.copies.contains_key(&variable))
            .then(|| self.copies.extend([(variable, (target, inst.number))]))
    }
}
