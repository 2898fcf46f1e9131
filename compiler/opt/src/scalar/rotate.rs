//! Moves a loop's test from its top to its bottom.
//!
//! ```text
//! while (c) body;    ->    if (c) do body; while (c);
//! ```
//!
//! The header runs as often as before: the original once, and its copy after each trip. One with a
//! barrier is not copied, since work-items must meet at the same one. Needs: a reducible graph.

use heddle_ir::edit::ssa;
use heddle_ir::{Block, Function, SecondaryMap, Terminator, edit};

use super::canonical;

/// The largest header that is worth copying.
const HEADER_SIZE: usize = 64;

/// Tells whether it rotated any loop.
pub fn run(func: &mut Function) -> bool {
    let flow = canonical::with_preheaders(func);
    let mut rotated: SecondaryMap<Block, bool> = SecondaryMap::new();
    let mut chosen = Vec::new();
    for (id, data) in flow.loops.iter().enumerate() {
        let header = &func.blocks[data.header];
        let inside: Vec<Block> =
            func.successors(data.header).filter(|&to| flow.contains(id, to)).collect();
        if let (Terminator::Branch(..), &[body]) = (&header.term, inside.as_slice())
            && func.successors(data.latches[0]).all(|to| flow.contains(id, to))
            && header.insts.len() <= HEADER_SIZE
            && !header.insts.iter().any(|&value| func.op(value) == heddle_ir::Op::Barrier)
        {
            rotated[data.header] = true;
            chosen.push((data.header, data.latches[0], body));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    ssa::demote(func, &flow.cfg.order, |_, def, user| rotated[def] && def != user);
    for (header, latch, body) in chosen {
        func.blocks[body].unroll = func.blocks[header].unroll.take();
        let copy = edit::clone_blocks(func, &[header])[&header];
        edit::retarget(func, latch, header, copy);
    }
    ssa::resolve(func);
    true
}
