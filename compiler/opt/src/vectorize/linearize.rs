//! Partial linearization (Moll and Hack, "Partial control-flow linearization").
//!
//! Decides in which order the widened function runs its blocks, and with which lanes. Blocks run in
//! dominator order. A uniform branch stays a branch. A divergent one goes to its earlier target and
//! *defers* the other: the lanes that took it wait there, and the block must run before any later
//! one.
//!
//! ```text
//!     a               a                 a: a divergent branch
//!    / \              |
//!   b   c     =>      b    defers c     b: the lanes that took it
//!    \ /              |
//!     d               c    defers d     c: the other lanes
//!                     |
//!                     d                 d: those of a, since no block is deferred
//! ```
//!
//! A block that may have no lanes, and would do harm or much work without them, is skipped together
//! with all that it dominates. The result keeps dominance, so only block parameters need repair.
//! Each loop body is linearized on its own.
//!
//! Needs: [canonical form](crate::scalar::canonical), in which a loop's body is acyclic. Each lane
//! then meets its blocks in their order. Only arithmetic may run with no lane active: a block with any
//! other instruction, or a loop, is always behind a test.

use heddle_ir::loops::Flow;
use heddle_ir::{Block, Effect, Function, SecondaryMap};
use smallvec::SmallVec;

use crate::analysis::divergence::{Divergence, is_latch};

/// Up to this many operations cost less than the test that would skip them.
const SKIP_THRESHOLD: usize = 10;

/// Which lanes run a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mask {
    /// Those that entered the function.
    #[default]
    Entry,
    /// Those that ran this dominator.
    SameAs(Block),
    /// Those that are still in the loop that it heads.
    Loop,
    /// Those that ran its predecessor and took the branch to it.
    Taken,
    /// Those of all its predecessors.
    Union,
}

/// How the widened function runs a block.
#[derive(Clone, Debug, Default)]
pub struct Linearized {
    pub mask: Mask,
    /// Where to go instead if no lane is active.
    pub skip: Option<Block>,
    /// Whether some lane is active whenever the block's instructions run.
    pub occupied: bool,
    /// Where each edge leads now. A divergent branch has one.
    pub next: SmallVec<[Block; 2]>,
}

/// Blocks at which lanes may be waiting, in dominator order.
type Deferred = SmallVec<[Block; 4]>;

pub fn run(
    func: &Function,
    flow: &Flow,
    divergence: &Divergence,
) -> SecondaryMap<Block, Linearized> {
    let mut linearizer = Linearizer {
        func,
        flow,
        divergence,
        work: dominated_work(func, flow),
        follows_parent: follows_parent(func, flow),
        deferred_at: SecondaryMap::new(),
        was_deferred: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
    };
    // Every edge but a back edge leads forward in this order, so all that reaches a block is known
    // by its turn.
    for &block in &flow.dom.order {
        linearizer.visit(block);
    }
    linearizer.blocks
}

struct Linearizer<'a> {
    func: &'a Function,
    flow: &'a Flow,
    divergence: &'a Divergence,
    work: SecondaryMap<Block, usize>,
    follows_parent: SecondaryMap<Block, bool>,
    /// For each block, those that still have to run when it is reached.
    deferred_at: SecondaryMap<Block, Deferred>,
    /// Such a block may run although no lane has come to it.
    was_deferred: SecondaryMap<Block, bool>,
    blocks: SecondaryMap<Block, Linearized>,
}

impl Linearizer<'_> {
    fn visit(&mut self, block: Block) {
        // What waits outside a loop stays with its header, for the exit to take up.
        let deferred = match self.flow.is_header(block) {
            true => Deferred::new(),
            false => self.deferred_at[block].clone(),
        };
        let (mask, occupied) = self.mask(block, &deferred);
        // Without lanes here, all of them are at deferred blocks, so the first of those is next.
        let is_skipped = !occupied && self.work[block] > SKIP_THRESHOLD;
        let skip = is_skipped.then(|| self.go_to_first(&[], &deferred));
        let next = self.successors(block, &deferred);
        self.blocks[block] = Linearized { mask, skip, occupied: occupied || is_skipped, next };
    }

    /// The block's lanes, and whether there surely are some.
    fn mask(&self, block: Block, deferred: &[Block]) -> (Mask, bool) {
        let flow = self.flow;
        let Some(parent) = flow.dom.parent(block) else { return (Mask::Entry, true) };
        let own_loop = flow.loop_of(block).map(|id| &flow.loops[id]);
        if let Some(data) = own_loop.filter(|data| data.header == block) {
            let lanes_drop_out = self.divergence.is_divergent_branch(data.latches[0]);
            return (if lanes_drop_out { Mask::Loop } else { Mask::SameAs(parent) }, true);
        }
        // No lane waits elsewhere, so all of this trip are here.
        if deferred.is_empty() {
            return (Mask::SameAs(own_loop.map_or(self.func.entry, |data| data.header)), true);
        }
        // All that entered a loop come out at its one exit.
        if is_latch(flow, parent) {
            let header = flow.loops[flow.loop_of(parent).expect("a latch")].header;
            return (Mask::SameAs(flow.dom.parent(header).expect("a preheader")), true);
        }
        let preds = &flow.cfg.preds[block];
        if preds.len() == 1 && self.divergence.is_divergent_branch(parent) {
            return (Mask::Taken, false);
        }
        // After a jump or a uniform branch, or where all paths from the parent meet again.
        if preds.len() == 1 || self.follows_parent[block] {
            return (Mask::SameAs(parent), self.blocks[parent].occupied);
        }
        let preds_are_occupied = preds.iter().all(|&pred| self.blocks[pred].occupied);
        (Mask::Union, preds_are_occupied && !self.was_deferred[block])
    }

    fn successors(&mut self, block: Block, deferred: &[Block]) -> SmallVec<[Block; 2]> {
        let mut targets: SmallVec<[Block; 2]> = self.func.successors(block).collect();
        if is_latch(self.flow, block) {
            // The back edge stays, and the exit takes up what waited outside the loop.
            let header = self.flow.loops[self.flow.loop_of(block).expect("a latch")].header;
            let outside = self.deferred_at[header].clone();
            for exit in targets.iter_mut().filter(|target| **target != header) {
                *exit = self.go_to_first(&[*exit], &outside);
            }
        } else if self.divergence.is_divergent_branch(block) {
            targets = smallvec::smallvec![self.go_to_first(&targets, deferred)];
        } else {
            // An edge of a uniform branch stays, but may not jump over a deferred block.
            for target in &mut targets {
                *target = self.go_to_first(&[*target], deferred);
            }
        }
        targets
    }

    /// Gives the earliest of all these blocks, and defers the others until after it.
    fn go_to_first(&mut self, targets: &[Block], deferred: &[Block]) -> Block {
        let dom = &self.flow.dom;
        let all = || targets.iter().chain(deferred).copied();
        let first = all().min_by_key(|&block| dom.rank(block)).expect("the lanes are somewhere");
        let later = &mut self.deferred_at[first];
        for block in all().filter(|&block| block != first) {
            self.was_deferred[block] = true;
            later.push(block);
        }
        later.sort_unstable_by_key(|&block| dom.rank(block));
        later.dedup();
        first
    }
}

/// For each block, the operations in all that it dominates. Whatever must not run without lanes
/// counts as enough to be skipped.
fn dominated_work(func: &Function, flow: &Flow) -> SecondaryMap<Block, usize> {
    let mut work: SecondaryMap<Block, usize> = SecondaryMap::new();
    for &block in flow.dom.order.iter().rev() {
        let insts = &func.blocks[block].insts;
        let has_effects = insts.iter().any(|&value| func.op(value).effect() != Effect::None);
        work[block] += insts.len();
        if has_effects || flow.is_header(block) {
            work[block] += SKIP_THRESHOLD + 1;
        }
        if let Some(parent) = flow.dom.parent(block) {
            work[parent] += work[block];
        }
    }
    work
}

/// For each block, whether every path from its immediate dominator passes it.
///
/// A path goes forward in dominator order, so it can miss the block only by an edge that jumps over
/// it: from the dominator, or from the subtree of one of its earlier children.
fn follows_parent(func: &Function, flow: &Flow) -> SecondaryMap<Block, bool> {
    let dom = &flow.dom;
    // The furthest rank that an edge leads to: from a block, and from its whole subtree.
    let mut furthest: SecondaryMap<Block, usize> = SecondaryMap::new();
    let mut from_subtree: SecondaryMap<Block, usize> = SecondaryMap::new();
    for &block in dom.order.iter().rev() {
        furthest[block] = func.successors(block).map(|to| dom.rank(to)).max().unwrap_or(0);
        from_subtree[block] = from_subtree[block].max(furthest[block]);
        if let Some(parent) = dom.parent(block) {
            from_subtree[parent] = from_subtree[parent].max(from_subtree[block]);
        }
    }
    let mut follows = SecondaryMap::new();
    for &block in &dom.order {
        let Some(parent) = dom.parent(block) else { continue };
        follows[block] = furthest[parent] <= dom.rank(block);
        // The later children must also get past the edges out of this one.
        furthest[parent] = furthest[parent].max(from_subtree[block]);
    }
    follows
}
