//! Finds the loads, or the stores, by which a work-item accesses neighbouring elements.
//!
//! The components of a `float4`, the members of a struct, or `a[2 * i]` and `a[2 * i + 1]` make a
//! *record*, which each lane can access whole before a transposition. Vectorizers also call these
//! interleaved accesses. A record is accessed at the place of its *leader*: the first of its loads,
//! or the last of its stores.
//!
//! A member moves only within its block, never past an access that may overlap it unless both are
//! loads, and never past any other effect. Loads are placed first, and stores take their new places
//! into account. Assumes: different lanes do not race. A gap that is loaded lies between two elements
//! of the same object, and a store has no gaps.

use std::collections::BTreeMap;

use heddle_ir::loops::Flow;
use heddle_ir::{Function, Op, SecondaryMap, Type, Value};

use crate::analysis::alias::{Aliases, Place};
use crate::analysis::divergence::Divergence;
use crate::env::Env;

/// The most fields of a record.
const MAX_FIELDS: i64 = 8;
/// Where the lanes' records lie side by side and have elements of up to 32 bits, as for `float16`.
const MAX_DENSE_FIELDS: i64 = 16;
/// How far, in accesses, a member may move to join its record.
const WINDOW: usize = 96;

pub struct Record {
    /// The record starts at this pointer plus `offset`.
    pub base: Value,
    pub offset: i64,
    pub element: Type,
    /// The access to each field. A record that is loaded may have gaps.
    pub fields: Vec<Option<Value>>,
    pub leader: Value,
}

#[derive(Default)]
pub struct Records {
    all: Vec<Record>,
    index: SecondaryMap<Value, Option<u32>>,
}

/// An instruction that bears on the order of memory.
struct MemoryUse {
    value: Value,
    /// `None` for something that may touch any memory.
    place: Option<Place>,
    writes: bool,
    /// `None` if it cannot join a record.
    field: Option<Field>,
}

/// What the members of a record have in common, beside their base.
#[derive(Clone, Copy)]
struct Field {
    element: Type,
    /// Where lanes lie close together, how many strides into the object it is. A record stays
    /// within one, so that those of neighbouring lanes do not overlap.
    period: i64,
    max_fields: i64,
}

/// The accesses that could join a leader, by their distance from it in elements.
type Members = BTreeMap<i64, Value>;

pub fn find(
    func: &Function,
    flow: &Flow,
    divergence: &Divergence,
    env: &Env,
    aliases: &Aliases,
) -> Records {
    let mut records = Records::default();
    for &block in &flow.cfg.order {
        let insts = func.blocks[block].insts.iter();
        let mut uses: Vec<MemoryUse> =
            insts.filter_map(|&value| describe(func, divergence, env, aliases, value)).collect();
        // Loads move up to their leader.
        records.collect(&uses, false);
        // A store that moves down past a leader also passes the loads that have moved up to it.
        for leader in &mut uses {
            if let (Some(place), Some(record)) = (&mut leader.place, records.of(leader.value))
                && record.leader == leader.value
            {
                place.offset = record.offset;
                place.size = record.fields.len() as u32 * record.element.bytes();
            }
        }
        // Stores move down, which is the same search from the other end.
        uses.reverse();
        records.collect(&uses, true);
    }
    records
}

fn describe(
    func: &Function,
    divergence: &Divergence,
    env: &Env,
    aliases: &Aliases,
    value: Value,
) -> Option<MemoryUse> {
    let op = func.op(value);
    let element = match op {
        Op::Load(how) if !how.volatile => func.ty(value),
        Op::Store(how) if !how.volatile => func.ty(func.args(value)[1]),
        _ if env.writes(op) => {
            return Some(MemoryUse { value, place: None, writes: true, field: None });
        }
        _ => return None,
    };
    let place = aliases.place(func, env, value);
    let stride = divergence.shape(func, func.args(value)[0]).lane();
    let field = place.and_then(|place| Field::new(element, place, stride));
    Some(MemoryUse { value, place, writes: env.writes(op), field })
}

impl Field {
    /// `stride` is in bytes, from lane to lane.
    fn new(element: Type, place: Place, stride: Option<i64>) -> Option<Self> {
        let (size, mut field) =
            (i64::from(element.bytes()), Self { element, period: 0, max_fields: MAX_FIELDS });
        let Some(stride) = stride else { return Some(field) };
        // A uniform or consecutive access is as cheap as can be.
        if stride.unsigned_abs() <= size as u64 {
            return None;
        }
        if stride.unsigned_abs() < (MAX_FIELDS * size) as u64 {
            field.period = place.offset.div_euclid(stride.abs());
        }
        if element.bits() <= 32 && stride == MAX_DENSE_FIELDS * size {
            field.max_fields = MAX_DENSE_FIELDS;
        }
        Some(field)
    }
}

impl Records {
    /// The record that an access belongs to.
    pub fn of(&self, access: Value) -> Option<&Record> {
        self.index[access].map(|index| &self.all[index as usize])
    }

    /// Lets each load, or each store, draw later ones to itself.
    fn collect(&mut self, uses: &[MemoryUse], writes: bool) {
        for (position, leader) in uses.iter().enumerate() {
            let (Some(place), Some(field)) = (leader.place, leader.field) else { continue };
            if leader.writes != writes || self.index[leader.value].is_some() {
                continue;
            }
            let members = self.members(leader, place, field, &uses[position + 1..]);

            // The record is the run of members around the leader, as far as its size allows.
            let first = run_end(&members, -1, field.max_fields - 1, writes);
            let last = run_end(&members, 1, first + field.max_fields - 1, writes);
            if first == last {
                continue;
            }
            for (_, &member) in members.range(first..=last) {
                self.index[member] = Some(self.all.len() as u32);
            }
            self.all.push(Record {
                base: place.base,
                offset: place.offset.wrapping_add(first * i64::from(field.element.bytes())),
                element: field.element,
                fields: (first..=last).map(|at| members.get(&at).copied()).collect(),
                leader: leader.value,
            });
        }
    }

    /// The leader, and those of the `later` accesses that lie near it and can move to it.
    fn members(
        &self,
        leader: &MemoryUse,
        place: Place,
        field: Field,
        later: &[MemoryUse],
    ) -> Members {
        let size = i64::from(field.element.bytes());
        let mut members = Members::from([(0, leader.value)]);
        // What a member from further on must not overlap, since it would change places with it.
        let mut passed: Vec<Place> = Vec::new();
        for access in later.iter().take(WINDOW) {
            let Some(other) = access.place else { break };
            let is_alike = (access.writes, other.base) == (leader.writes, place.base)
                && access
                    .field
                    .is_some_and(|it| (it.element, it.period) == (field.element, field.period));
            let bytes = other.offset.wrapping_sub(place.offset);
            let is_near =
                bytes % size == 0 && (bytes / size).unsigned_abs() < field.max_fields as u64;
            if is_alike
                && is_near
                && self.index[access.value].is_none()
                && !passed.iter().any(|between| between.may_overlap(&other))
            {
                members.entry(bytes / size).or_insert(access.value);
            }
            if leader.writes || access.writes {
                passed.push(other);
            }
        }
        members
    }
}

/// The furthest member that is reached from the leader in a direction, within `reach` elements. Loads
/// may step over a gap of one element.
fn run_end(members: &Members, direction: i64, reach: i64, writes: bool) -> i64 {
    let longest_step = if writes { 1 } else { 2 };
    let mut end = 0;
    for distance in 1..=reach {
        if distance - end > longest_step {
            break;
        }
        if members.contains_key(&(direction * distance)) {
            end = distance;
        }
    }
    direction * end
}
