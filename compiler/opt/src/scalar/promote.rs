//! Keeps a memory location in a register for the length of a loop.
//!
//! ```text
//! do c[i] += a[k]; while (..);    ->    t = c[i]; do t += a[k]; while (..); c[i] = t;
//! ```
//!
//! The address must be invariant, the first trip must access it on every path, and the dependence
//! test must set it apart from every other access in the loop. A location that the loop only reads
//! is the simplest case. Needs: rotated loops, invariant arithmetic hoisted.
//!
//! Assumes: no data race, so no other work-item sees the location between two operations that order
//! memory. A loop with one of those, or with a call that may write, is left alone. The new load and
//! store touch only what the first trip would have, so neither can fault or take another's bytes.

use heddle_ir::edit::ssa;
use heddle_ir::loops::Flow;
use heddle_ir::{Block, Builder, Effect, Function, Op, SecondaryMap, Value, edit};

use super::{canonical, licm};
use crate::analysis::alias::{Aliases, Place, orders_memory};
use crate::analysis::range::Ranges;
use crate::env::Env;

/// Every pair of accesses is tested, so loops with more are left alone.
const MAX_ACCESSES: usize = 256;
/// More locations than this would only be spilled.
const MAX_PROMOTED: usize = 24;

struct LoopAccess {
    value: Value,
    block: Block,
    place: Place,
    writes: bool,
}

/// Tells whether it promoted anything.
pub fn run(func: &mut Function, env: &Env) -> bool {
    let mut changed = false;
    // Each round reaches one level further out of a nest.
    for _ in 0..3 {
        let flow = canonical::with_preheaders(func);
        if flow.loops.is_empty() || !round(func, &flow, env) {
            break;
        }
        ssa::resolve(func);
        licm::run(func, env);
        changed = true;
    }
    changed
}

fn round(func: &mut Function, flow: &Flow, env: &Env) -> bool {
    let aliases = Aliases::new(func, &flow.cfg.order, env);
    let ranges = Ranges::new(func, flow, env);
    let defs = edit::def_blocks(func, &flow.cfg.order);
    let mut touched = vec![false; flow.loops.len()];
    for (id, data) in flow.loops.iter().enumerate() {
        if !touched[id] {
            touched[id] = promote(func, flow, id, env, &aliases, &ranges, &defs);
        }
        if let Some(parent) = data.parent {
            touched[parent] |= touched[id];
        }
    }
    touched.contains(&true)
}

fn accesses(
    func: &Function,
    blocks: &[Block],
    env: &Env,
    aliases: &Aliases,
) -> Option<Vec<LoopAccess>> {
    let mut found = Vec::new();
    for &block in blocks {
        for &value in &func.blocks[block].insts {
            let (op, writes) = (func.op(value), env.writes(func.op(value)));
            match aliases.place(func, env, value) {
                Some(place) if !orders_memory(op) => {
                    found.push(LoopAccess { value, block, place, writes })
                }
                _ if writes => return None,
                _ => {}
            }
        }
    }
    (found.len() <= MAX_ACCESSES).then_some(found)
}

fn promote(
    func: &mut Function,
    flow: &Flow,
    id: usize,
    env: &Env,
    aliases: &Aliases,
    ranges: &Ranges,
    defs: &SecondaryMap<Value, Option<Block>>,
) -> bool {
    let data = &flow.loops[id];
    let (Some(preheader), Some(all)) =
        (flow.preheader(func, id), accesses(func, &data.blocks, env, aliases))
    else {
        return false;
    };
    let mut exits = flow.exits(func, id);
    let ends: Vec<Block> = exits.iter().map(|&(from, _)| from).chain([data.latches[0]]).collect();
    let always =
        |access: &&LoopAccess| ends.iter().all(|&end| flow.dom.dominates(access.block, end));
    let accessed_type = |func: &Function, access: &LoopAccess| match func.op(access.value) {
        Op::Load(how) if !how.volatile => Some(func.ty(access.value)),
        Op::Store(how) if !how.volatile => Some(func.ty(func.args(access.value)[1])),
        _ => None,
    };
    let mut promoted: Vec<Place> = Vec::new();
    let mut landings: Vec<Block> = Vec::new();
    for first in all.iter().filter(always) {
        let place = first.place;
        let invariant = !defs[place.base].is_some_and(|def| flow.contains(id, def));
        if !invariant || promoted.contains(&place) || promoted.len() == MAX_PROMOTED {
            continue;
        }
        let Some(ty) = accessed_type(func, first) else { continue };
        let (same, others): (Vec<&LoopAccess>, Vec<&LoopAccess>) =
            all.iter().partition(|a| a.place == place);
        let stores = same.iter().any(|access| access.writes);
        let conflicts = |other: &&LoopAccess| {
            (stores || other.writes) && place.may_depend(&other.place, func, ranges)
        };
        // A store must not appear on a path that had none: another work-item may own the bytes.
        if same.iter().any(|access| accessed_type(func, access) != Some(ty))
            || stores && !same.iter().any(|access| access.writes && always(access))
            || others.iter().any(conflicts)
        {
            continue;
        }
        promoted.push(place);
        let var = func.vars.push(ty);
        let mut b = Builder { loc: func.values[first.value].loc, ..Builder::at(func, preheader) };
        let address = b.ptr_offset(place.base, place.offset);
        let initial = b.load(ty, address);
        b.set(var, initial);
        if stores {
            landings
                .extend(exits.drain(..).map(|(from, index)| edit::split_edge(b.func, from, index)));
            for &landing in &landings {
                b.block = landing;
                let last = b.get(var);
                b.store(address, last);
            }
        }
        for access in same {
            let inst = &mut func.values[access.value];
            inst.args.remove(0);
            inst.op = if inst.op.effect() == Effect::Writes { Op::Set(var) } else { Op::Get(var) };
        }
    }
    !promoted.is_empty()
}
