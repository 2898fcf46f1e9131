//! Decides where each value that lives across a barrier is kept, by its class.
//!
//! A uniform or affine value is recomputed if that is cheap arithmetic on parameters, and else takes one cell for the
//! group. Only a divergent one takes an element for each work-item, in an array that it shares with
//! the values that it flows into, so that a loop updates it in place.
//!
//! Recomputing is right for arithmetic alone, never for a load. Each work-item that reaches the barrier
//! writes the cell and the last one stays, so all must have the value: `Divergence::of_group` calls one
//! divergent that some lack, or that they read in turns. Values share an array only if no barrier has
//! both.

use std::collections::BTreeSet;

use heddle_ir::loops::Flow;
use heddle_ir::{
    BinaryOp, Block, Builder, CastOp, Function, GlobalId, Op, SecondaryMap, Space, Type, Value,
};
use serde::{Deserialize, Serialize};

use crate::analysis::divergence::Divergence;
use crate::analysis::liveness::live_values;
use crate::env::{Env, Home};
use crate::item::{Arena, GroupSize, IDS, Source, Sources};
use crate::scalar::addresses::MAX_BASE_DISTANCE;

/// The most operations for each work-item that recomputing a value may take.
const RECOMPUTE: u32 = 10;

/// How many values are kept in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    pub recomputed: usize,
    /// Cells that hold one value for the group.
    pub group_slots: usize,
    /// Arrays that hold one value for each work-item.
    pub item_slots: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    #[default]
    Recompute,
    /// The cell holds the value less these multiples of the ids.
    Group(usize, [i64; 3]),
    Item(GlobalId),
}

pub struct Keeper {
    /// For each resume block, the values that live into it.
    pub live: Vec<Vec<Value>>,
    pub keep: SecondaryMap<Value, Keep>,
    /// The type of each cell.
    pub cells: Vec<Type>,
    pub state: GlobalId,
    pub arrays: Vec<GlobalId>,
    pub group: GroupSize,
    pub kept: Kept,
}

/// What memory holds for a value.
fn stored_type(ty: Type) -> Type {
    if ty.is_bool() { Type::I32 } else { ty }
}

impl Keeper {
    /// The state starts with the number of the next region. The cells follow.
    pub fn cell_offset(cell: usize) -> i64 {
        8 * (cell as i64 + 1)
    }

    pub fn new(
        func: &Function,
        flow: &Flow,
        resumes: &[Block],
        env: &mut Env,
        group: GroupSize,
    ) -> Self {
        Self {
            live: live_values(func, flow, resumes),
            keep: SecondaryMap::new(),
            cells: Vec::new(),
            state: env.add_object(Space::Private, Home::GroupState),
            arrays: Vec::new(),
            group,
            kept: Kept::default(),
        }
    }

    pub fn add_array(&mut self, env: &mut Env, arena: &mut Arena, ty: Type) -> GlobalId {
        let bytes = self.group.limit * u64::from(stored_type(ty).bytes());
        // One more cache line keeps arrays of a power-of-two size out of each other's sets.
        let array = env.add_object(Space::Private, Home::Arena(arena.take(bytes + 64, 64)));
        self.arrays.push(array);
        array
    }

    pub fn assign(
        &mut self,
        func: &Function,
        flow: &Flow,
        divergence: &Divergence,
        env: &mut Env,
        arena: &mut Arena,
    ) {
        let sources = Sources::new(func);
        let all: BTreeSet<Value> = self.live.iter().flatten().copied().collect();
        let mut divergent = BTreeSet::new();
        for value in all {
            let shape = divergence.shape(func, value);
            if shape.is_affine() && is_cheap(func, &sources, value, &mut { RECOMPUTE }) {
                self.kept.recomputed += 1;
            } else if let [Some(x), Some(y), Some(z)] = shape.strides
                && (!func.ty(value).is_ptr() || self.stays_near([x, y, z]))
            {
                self.keep[value] = Keep::Group(self.cells.len(), [x, y, z]);
                self.cells.push(stored_type(func.ty(value)));
            } else {
                divergent.insert(value);
            }
        }
        let mut webs = Webs::new(&self.live, &divergent);
        for &block in flow.dom.order.iter().rev() {
            for edge in func.blocks[block].term.edges() {
                let pairs = func.blocks[edge.block].params.iter().zip(&edge.args);
                pairs
                    .filter(|(_, arg)| !func.op(**arg).is_floating())
                    .for_each(|(&p, &a)| webs.unite(p, a));
            }
        }
        let mut arrays: SecondaryMap<Value, Option<GlobalId>> = SecondaryMap::new();
        for value in divergent {
            let array = arrays[webs.find(value)]
                .get_or_insert_with(|| self.add_array(env, arena, func.ty(value)));
            self.keep[value] = Keep::Item(*array);
        }
        (self.kept.group_slots, self.kept.item_slots) = (self.cells.len(), self.arrays.len());
    }

    /// A cell holds the pointer that work-item 0 would have. If that one has returned, it may lie
    /// outside the object, and [`addresses`](crate::scalar::addresses) allows only so much of that.
    fn stays_near(&self, strides: [i64; 3]) -> bool {
        let mut bytes = 0_u128;
        for (dim, stride) in strides.into_iter().enumerate() {
            bytes += u128::from(stride.unsigned_abs()) * u128::from(self.group.most(dim) - 1);
        }
        bytes <= MAX_BASE_DISTANCE.into()
    }

    /// The address of this work-item's element.
    fn element(&self, b: &mut Builder, array: GlobalId, ty: Type) -> Value {
        let base = b.func.floating(Op::Global(array), Type::ptr(Space::Private));
        let index = self.group.linear_id(b);
        let bytes = b.binary_imm(BinaryOp::Mul, index, stored_type(ty).bytes().into());
        b.ptr_add(base, bytes)
    }

    pub fn in_state(&self, b: &mut Builder, offset: i64) -> Value {
        let state = b.func.floating(Op::Global(self.state), Type::ptr(Space::Private));
        b.ptr_offset(state, offset)
    }

    pub fn save(&self, b: &mut Builder, keep: Keep, value: Value) {
        let ty = b.ty(value);
        let value = if ty.is_bool() { b.cast(CastOp::SExt, Type::I32, value) } else { value };
        let (address, value) = match keep {
            Keep::Recompute => return,
            Keep::Item(array) => (self.element(b, array, ty), value),
            Keep::Group(cell, strides) => (
                self.in_state(b, Self::cell_offset(cell)),
                add_ids(b, value, strides.map(i64::wrapping_neg)),
            ),
        };
        b.store(address, value);
    }

    /// `cells` are the parameters that hold the group's cells.
    pub fn restore(&self, b: &mut Builder, keep: Keep, ty: Type, cells: &[Value]) -> Option<Value> {
        let stored = match keep {
            Keep::Recompute => return None,
            Keep::Group(cell, strides) => add_ids(b, cells[cell], strides),
            Keep::Item(array) => {
                let address = self.element(b, array, ty);
                b.load(stored_type(ty), address)
            }
        };
        Some(if ty.is_bool() {
            b.compare_imm(heddle_ir::CompareOp::SLt, stored, 0)
        } else {
            stored
        })
    }
}

fn add_ids(b: &mut Builder, mut value: Value, strides: [i64; 3]) -> Value {
    let ty = b.ty(value);
    for dim in IDS.rev().filter(|&dim| strides[dim] != 0) {
        let id = b.resize(Type::int(ty.bits()), true, b.func.params()[dim]);
        let step = b.binary_imm(BinaryOp::Mul, id, strides[dim]);
        value =
            if ty.is_ptr() { b.ptr_add(value, step) } else { b.binary(BinaryOp::Add, value, step) };
    }
    value
}

fn is_cheap(func: &Function, sources: &Sources, value: Value, budget: &mut u32) -> bool {
    let cost =
        u32::from(!matches!(func.op(value), Op::Param | Op::Cast(CastOp::Trunc | CastOp::Index)));
    match sources.of(func, value) {
        Source::Group => true,
        Source::Item if cost <= *budget => {
            *budget -= cost;
            func.args(value).iter().all(|&arg| is_cheap(func, sources, arg, budget))
        }
        _ => false,
    }
}

/// Sets of values, no two of which live across the same barrier.
struct Webs {
    parent: SecondaryMap<Value, Option<Value>>,
    barriers: SecondaryMap<Value, BTreeSet<usize>>,
}

impl Webs {
    fn new(live: &[Vec<Value>], members: &BTreeSet<Value>) -> Self {
        let mut barriers: SecondaryMap<Value, BTreeSet<usize>> = SecondaryMap::new();
        for (barrier, values) in live.iter().enumerate() {
            for &value in values.iter().filter(|value| members.contains(value)) {
                barriers[value].insert(barrier);
            }
        }
        Self { parent: SecondaryMap::new(), barriers }
    }

    fn find(&self, mut value: Value) -> Value {
        while let Some(parent) = self.parent[value] {
            value = parent;
        }
        value
    }

    fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.find(a), self.find(b));
        if a != b && self.barriers[a].is_disjoint(&self.barriers[b]) {
            let moved = std::mem::take(&mut self.barriers[b]);
            self.barriers[a].extend(moved);
            self.parent[b] = Some(a);
        }
    }
}
