//! The order of a function's steps in a program that has sub-groups, which the interpreter and check
//! mode share.
//!
//! Of the work-items that have stopped in a sub-group, those at the earliest step go on. So that all
//! keep to the same trip, a loop's blocks are laid out together, and its back edges lead through a
//! stop that follows them.

use cranelift_entity::SecondaryMap;

use crate::cfg::Cfg;
use crate::{Access, Block, Function, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stretch {
    Block(Block),
    /// The end of a trip of the loop with this header.
    TripEnd(Block),
}

pub fn with_trip_ends(func: &Function, cfg: &Cfg) -> Vec<Stretch> {
    // A block sorts by the headers of the loops around it, from the outermost, and then by itself.
    let mut keys: SecondaryMap<Block, Vec<usize>> = SecondaryMap::new();
    let mut stretches: Vec<(Vec<usize>, Stretch)> = Vec::new();
    for (rank, &block) in cfg.order.iter().enumerate() {
        let body = loop_body(cfg, block);
        if body.iter().any(|&member| involves_others(func, member)) {
            body.iter().for_each(|&member| keys[member].push(rank));
            stretches.push(([&keys[block][..], &[usize::MAX]].concat(), Stretch::TripEnd(block)));
        }
        stretches.push(([&keys[block][..], &[rank]].concat(), Stretch::Block(block)));
    }
    stretches.sort_by(|a, b| a.0.cmp(&b.0));
    stretches.into_iter().map(|(_, stretch)| stretch).collect()
}

/// Empty unless the block heads a loop.
fn loop_body(cfg: &Cfg, header: Block) -> Vec<Block> {
    let mut inside: SecondaryMap<Block, bool> = SecondaryMap::new();
    let (mut work, mut body) = (cfg.preds[header].to_vec(), Vec::new());
    while let Some(block) = work.pop() {
        if cfg.rank(block) >= cfg.rank(header) && !std::mem::replace(&mut inside[block], true) {
            body.push(block);
            work.extend(&cfg.preds[block]);
        }
    }
    body
}

/// Whether the block may join other work-items, or wait for one.
fn involves_others(func: &Function, block: Block) -> bool {
    func.blocks[block].insts.iter().any(|&value| {
        matches!(
            func.op(value),
            Op::SubGroup(_) | Op::Call(_) | Op::Atomic(_) | Op::Load(Access { volatile: true, .. })
        )
    })
}
