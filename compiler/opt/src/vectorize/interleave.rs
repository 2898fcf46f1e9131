//! Finds the loads, or the stores, by which a work-item accesses neighbouring elements.
//!
//! The components of a `float4`, the members of a struct, or `a[2 * i]` and `a[2 * i + 1]` make a
//! record, which each lane can access whole before a transposition. Its loads happen at the first
//! of them, and its stores at the last.
//!
//! A member moves only within its block, never past an access that may overlap it unless both are
//! loads, and never past any other effect. Loads are placed first, and stores take their new places
//! into account. Assumes: different lanes do not race. A gap that is loaded lies between two elements
//! of the same object, and a store has no gaps.

use heddle_ir::loops::Flow;
use heddle_ir::{Function, Op, SecondaryMap, Type, Value};

use crate::analysis::alias::{Aliases, Place};
use crate::analysis::divergence::Divergence;
use crate::env::Env;

/// A record has up to this many fields, or twice as many if it is dense and small.
const MAX_FIELDS: i64 = 8;
/// How far, in accesses, a member may move to join its record.
const WINDOW: usize = 96;

pub struct Record {
    /// The record starts at this pointer plus `offset`.
    pub base: Value,
    pub offset: i64,
    pub element: Type,
    /// The access to each field. A record that is loaded may have gaps.
    pub fields: Vec<Option<Value>>,
    /// The member at whose place the record is accessed.
    pub leader: Value,
}

#[derive(Default)]
pub struct Records {
    all: Vec<Record>,
    index: SecondaryMap<Value, Option<u32>>,
}

impl Records {
    /// The record that an access belongs to.
    pub fn of(&self, access: Value) -> Option<&Record> {
        self.index[access].map(|index| &self.all[index as usize])
    }
}

struct Access {
    value: Value,
    /// `None` for something that may touch any memory.
    place: Option<Place>,
    writes: bool,
    /// The type of an access that may join a record.
    element: Option<Type>,
    /// Which record of its lane it falls in, where the records of neighbouring lanes overlap.
    period: i64,
    max_fields: i64,
}

pub fn find(
    func: &Function,
    flow: &Flow,
    divergence: &Divergence,
    env: &Env,
    aliases: &Aliases,
) -> Records {
    let describe = |&value: &Value| {
        let (op, place) = (func.op(value), aliases.place(func, env, value));
        let element = match op {
            Op::Load(how) if !how.volatile => Some(func.ty(value)),
            Op::Store(how) if !how.volatile => Some(func.ty(func.args(value)[1])),
            _ if env.writes(op) => {
                return Some(Access {
                    value,
                    place: None,
                    writes: true,
                    element: None,
                    period: 0,
                    max_fields: 0,
                });
            }
            _ => return None,
        };
        let stride = divergence.shape(func, func.args(value)[0]).lane();
        let element =
            element.filter(|ty| stride.is_none_or(|s| s.unsigned_abs() > ty.bytes().into()));
        let wide = stride.zip(element).is_some_and(|(stride, ty)| {
            ty.bytes() <= 4 && stride == 2 * MAX_FIELDS * i64::from(ty.bytes())
        });
        let max_fields = MAX_FIELDS << u8::from(wide);
        let near = stride.zip(element).filter(|(stride, ty)| {
            stride.unsigned_abs() < MAX_FIELDS as u64 * u64::from(ty.bytes())
        });
        let period =
            near.zip(place).map_or(0, |((stride, _), place)| place.offset.div_euclid(stride.abs()));
        Some(Access { value, place, writes: env.writes(op), element, period, max_fields })
    };
    let mut records = Records::default();
    for &block in &flow.cfg.order {
        let mut accesses: Vec<Access> =
            func.blocks[block].insts.iter().filter_map(describe).collect();
        collect(&mut records, &accesses, false);
        // A store that moves down past a leader also passes the loads that have moved up to it.
        for access in &mut accesses {
            if let (Some(place), Some(record)) = (&mut access.place, records.of(access.value))
                && record.leader == access.value
            {
                place.offset = record.offset;
                place.size = record.fields.len() as u32 * record.element.bytes();
            }
        }
        accesses.reverse();
        collect(&mut records, &accesses, true);
    }
    records
}

/// Lets each access of one kind draw later ones to itself.
fn collect(records: &mut Records, accesses: &[Access], writes: bool) {
    for (start, leader) in accesses.iter().enumerate() {
        let (Some(place), Some(element)) = (leader.place, leader.element) else { continue };
        if leader.writes != writes || records.index[leader.value].is_some() {
            continue;
        }
        let size = i64::from(element.bytes());
        // By field, counted from the leader's.
        let mut members = vec![(0, leader.value)];
        let mut passed: Vec<Place> = Vec::new();
        for access in accesses[start + 1..].iter().take(WINDOW) {
            let Some(other) = access.place else { break };
            let distance = other.offset.wrapping_sub(place.offset);
            let field = distance / size;
            if (access.writes, access.element, other.base) == (writes, Some(element), place.base)
                && access.period == leader.period
                && distance % size == 0
                && (1 - leader.max_fields..leader.max_fields).contains(&field)
                && records.index[access.value].is_none()
                && members.iter().all(|&(taken, _)| taken != field)
                && !passed.iter().any(|between| between.may_overlap(&other))
            {
                members.push((field, access.value));
            }
            if writes || access.writes {
                passed.push(other);
            }
        }
        let has =
            |field: i64| members.iter().find(|member| member.0 == field).map(|member| member.1);
        let linked =
            |field: i64, step: i64| has(field).is_some() || !writes && has(field + step).is_some();
        let lowest = (1 - leader.max_fields..0)
            .rev()
            .take_while(|&field| linked(field, -1))
            .last()
            .unwrap_or(0);
        let lowest = (lowest..=0).find(|&field| has(field).is_some()).expect("the leader");
        let highest = (1..lowest + leader.max_fields)
            .take_while(|&field| linked(field, 1))
            .last()
            .unwrap_or(0);
        let highest = (0..=highest).rev().find(|&field| has(field).is_some()).expect("the leader");
        if lowest < highest {
            let fields: Vec<Option<Value>> = (lowest..=highest).map(has).collect();
            fields
                .iter()
                .flatten()
                .for_each(|&v| records.index[v] = Some(records.all.len() as u32));
            let offset = place.offset.wrapping_add(lowest * size);
            records.all.push(Record {
                base: place.base,
                offset,
                element,
                fields,
                leader: leader.value,
            });
        }
    }
}
