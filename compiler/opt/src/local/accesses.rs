//! Finds the local arrays whose every access is in sight.

use std::collections::BTreeMap;

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Function, GlobalId, Op, SecondaryMap, Space, Type, Value};

use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::bind::callees::Callees;
use crate::env::Env;

/// A load, a store or an atomic operation.
#[derive(Clone, Copy)]
pub struct Access {
    pub value: Value,
    pub block: Block,
    /// That of the element.
    pub ty: Type,
}

impl Access {
    /// The number of the element that it touches, if elements have this size.
    pub fn subscript(&self, func: &Function, ranges: &Ranges, size: i64) -> Option<Linear> {
        let mut offset = ranges.whole_form(func, func.args(self.value)[0]);
        let (base, _) = offset.terms.remove(0);
        let is_element = matches!(func.op(base), Op::Global(_))
            && i64::from(self.ty.bytes()) == size
            && offset.divisor().is_multiple_of(size as u64)
            && offset.constant % size == 0;
        is_element.then(|| offset.divided_by(size))
    }
}

/// A local object of known size whose address goes only to accesses, through offsets.
pub struct Array {
    pub bytes: u64,
    /// In dominator order.
    pub accesses: Vec<Access>,
}

pub fn arrays(func: &Function, flow: &Flow, env: &Env, callees: &Callees) -> Vec<Array> {
    let mut derived: SecondaryMap<Value, Option<GlobalId>> = SecondaryMap::new();
    let object_of = |derived: &SecondaryMap<Value, _>, pointer: Value| match func.op(pointer) {
        Op::Global(id) => Some(id).filter(|&id| env.objects[id].space == Space::Local),
        _ => derived[pointer],
    };
    let mut found: BTreeMap<GlobalId, Vec<Access>> = BTreeMap::new();
    let mut escaped = callees.local_objects(env);
    for &block in &flow.dom.order {
        for &value in &func.blocks[block].insts {
            for (index, &arg) in func.args(value).iter().enumerate() {
                let Some(object) = object_of(&derived, arg) else { continue };
                let mut add =
                    |ty| found.entry(object).or_default().push(Access { value, block, ty });
                match (func.op(value), index) {
                    (Op::PtrAdd, 0) => derived[value] = Some(object),
                    (Op::Load(_) | Op::Atomic(_), 0) => add(func.ty(value)),
                    (Op::Store(_), 0) => add(func.ty(func.args(value)[1])),
                    _ => escaped.push(object),
                }
            }
        }
        escaped.extend(func.blocks[block].term.uses().filter_map(|it| object_of(&derived, it)));
    }
    found.retain(|object, _| !escaped.contains(object));
    let sized = |(object, accesses)| Some(Array { bytes: env.objects[object].size?, accesses });
    found.into_iter().filter_map(sized).collect()
}
