//! Joins the loads that stand under the same condition, one after another.
//!
//! ```text
//! a = c ? p[0] : 0; b = c ? p[1] : 0;    ->    if (c) { a = p[0]; b = p[1]; } else a = b = 0;
//! ```
//!
//! That saves tests, and neighbouring elements can then be loaded as a record.
//!
//! A load moves up only within a chain of such choices that writes nothing, and still runs just when
//! its condition holds. The arithmetic that it needs moves with it, to the start of the chain.
//! Keeps: the control-flow graph. The choices that are left empty go with the next clean-up.

use heddle_ir::cfg::Cfg;
use heddle_ir::{Block, Effect, Function, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashSet;

/// More values than this would only wait in memory for their use.
const MAX_VALUES: usize = 32;

/// Tells whether it moved any load.
pub fn run(func: &mut Function) -> bool {
    let cfg = Cfg::new(func);
    let mut is_seen: SecondaryMap<Block, bool> = SecondaryMap::new();
    let mut changed = false;
    for &start in &cfg.order {
        let mut chain: Vec<Choice> = Vec::new();
        let mut block = start;
        while !std::mem::replace(&mut is_seen[block], true)
            && let Some(choice) = Choice::at(func, &cfg, block)
            && (chain.is_empty() || !writes(func, block))
        {
            block = choice.join;
            chain.push(choice);
        }
        // A block that has ended this chain may start the next.
        is_seen[block] &= block == start;
        changed |= fuse(func, &chain);
    }
    changed
}

fn writes(func: &Function, block: Block) -> bool {
    func.blocks[block].insts.iter().any(|&value| func.op(value).effect() == Effect::Writes)
}

/// A branch around one block that only reads.
#[derive(Clone, Copy)]
struct Choice {
    head: Block,
    condition: Value,
    /// The edge of the head that leads to `guarded`.
    side: usize,
    guarded: Block,
    join: Block,
}

impl Choice {
    fn at(func: &Function, cfg: &Cfg, head: Block) -> Option<Self> {
        let Terminator::Branch(condition, edges) = &func.blocks[head].term else { return None };
        (0..2).find_map(|side| {
            let (guarded, join) = (edges[side].block, edges[1 - side].block);
            let data = &func.blocks[guarded];
            let is_choice = matches!(&data.term, Terminator::Jump(edge) if edge.block == join)
                && (cfg.preds[guarded].len(), cfg.preds[join].len()) == (1, 2)
                && data.params.is_empty()
                && !data.cold
                && !writes(func, guarded);
            is_choice.then_some(Self { head, condition: *condition, side, guarded, join })
        })
    }
}

fn fuse(func: &mut Function, chain: &[Choice]) -> bool {
    let is_like = |a: &Choice, b: &Choice| (a.condition, a.side) == (b.condition, b.side);
    if !(0..chain.len()).any(|at| chain[..at].iter().any(|it| is_like(it, &chain[at]))) {
        return false;
    }
    // What the chain loads, and what is computed from that, stays where it is.
    let mut late: FxHashSet<Value> = FxHashSet::default();
    let mut changed = false;
    for (at, choice) in chain.iter().enumerate().skip(1) {
        late.extend(&func.blocks[choice.head].params);
        for value in std::mem::take(&mut func.blocks[choice.head].insts) {
            let stays = func.op(value).effect() != Effect::None
                || func.args(value).iter().any(|arg| late.contains(arg));
            late.extend(stays.then_some(value));
            func.blocks[if stays { choice.head } else { chain[0].head }].insts.push(value);
        }
        let has_room = |it: &&Choice| func.blocks[it.join].params.len() < MAX_VALUES;
        let earlier = chain[..at].iter().filter(has_room).find(|it| is_like(it, choice));
        let mut needed = heddle_ir::edit::uses(func, choice.guarded)
            .chain(func.blocks[choice.head].term.edges()[1 - choice.side].args.iter().copied());
        let is_ready = !needed.any(|value| late.contains(&value));
        drop(needed);
        if let Some(earlier) = earlier.filter(|_| is_ready) {
            late.extend(&func.blocks[choice.join].params);
            move_up(func, choice, earlier);
            changed = true;
        }
    }
    changed
}

fn move_up(func: &mut Function, from: &Choice, to: &Choice) {
    let insts = std::mem::take(&mut func.blocks[from.guarded].insts);
    func.blocks[to.guarded].insts.extend(insts);
    let edges = [(from.guarded, to.guarded, 0), (from.head, to.head, 1 - from.side)];
    for (old, new, index) in edges {
        let args = std::mem::take(&mut func.blocks[old].term.edges_mut()[index].args);
        func.blocks[new].term.edges_mut()[index].args.extend(args);
    }
    let params = std::mem::take(&mut func.blocks[from.join].params);
    func.blocks[to.join].params.extend(params);
}
