//! The control-flow graph of a function: block order, predecessors and dominators.
//!
//! Dominators come from the iterative algorithm of Cooper, Harvey and Kennedy, which also handles
//! irreducible graphs. Nothing here recurses.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// The reachable blocks in reverse postorder. A branch's first target comes before its second.
    pub order: Vec<Block>,
    /// One entry for each edge from a reachable block, in `order`.
    pub preds: SecondaryMap<Block, SmallVec<[Block; 4]>>,
    rank: SecondaryMap<Block, u32>,
}

impl Cfg {
    pub fn new(func: &Function) -> Self {
        Self::starting_at(func, func.entry)
    }

    /// The graph as if `start` were the entry.
    pub fn starting_at(func: &Function, start: Block) -> Self {
        let mut rank = SecondaryMap::with_default(UNREACHED);
        rank.resize(func.blocks.len());
        let mut order = Vec::new();
        let mut stack = vec![(start, 0)];
        rank[start] = 0;
        while let Some((block, visited)) = stack.last_mut() {
            let Some(edge) = func.blocks[*block].term.edges().iter().rev().nth(*visited) else {
                order.push(*block);
                stack.pop();
                continue;
            };
            *visited += 1;
            if rank[edge.block] == UNREACHED {
                rank[edge.block] = 0;
                stack.push((edge.block, 0));
            }
        }
        order.reverse();
        let mut preds: SecondaryMap<Block, SmallVec<[Block; 4]>> = SecondaryMap::new();
        preds.resize(func.blocks.len());
        for (index, &block) in (0..).zip(&order) {
            rank[block] = index;
            func.successors(block).for_each(|successor| preds[successor].push(block));
        }
        Self { order, preds, rank }
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }

    /// The block's position in `order`.
    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block] as usize
    }
}

pub struct Dominators {
    /// A preorder of the dominator tree with siblings in reverse postorder. The blocks that one
    /// dominates follow it without a gap, and only back edges lead backward.
    pub order: Vec<Block>,
    parent: SecondaryMap<Block, Option<Block>>,
    /// The positions in `order` of the block and of the last that it dominates.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1_u32; parents.len()];
        for rank in (1..parents.len()).rev() {
            sizes[parents[rank]] += sizes[rank];
        }
        let mut tree = Self {
            order: cfg.order.clone(),
            parent: SecondaryMap::new(),
            span: SecondaryMap::with_default((UNREACHED, 0)),
        };
        let mut next_child = vec![1_u32; parents.len()];
        tree.span[cfg.order[0]] = (0, sizes[0] - 1);
        for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
            let start = next_child[parents[rank]];
            next_child[parents[rank]] += sizes[rank];
            next_child[rank] = start + 1;
            tree.order[start as usize] = block;
            tree.parent[block] = Some(cfg.order[parents[rank]]);
            tree.span[block] = (start, start + sizes[rank] - 1);
        }
        tree
    }

    /// The immediate dominator, which the entry lacks.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Whether every path to `b` passes `a`. A reachable block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (first, last) = self.span[a];
        (first..=last).contains(&self.span[b].0)
    }

    /// The block's position in `order`.
    #[inline]
    pub fn rank(&self, block: Block) -> usize {
        self.span[block].0 as usize
    }

    /// The block and all that it dominates.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let (first, last) = self.span[block];
        &self.order[first as usize..=last as usize]
    }

    /// For each block, its dominance frontier: where the edges out of its subtree lead, and the block
    /// itself if one leads back to it.
    pub fn frontiers(&self, cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 4]>> {
        let mut frontiers: SecondaryMap<Block, SmallVec<[Block; 4]>> = SecondaryMap::new();
        for &block in &cfg.order {
            for &pred in &cfg.preds[block] {
                let mut runner = Some(pred);
                while runner != self.parent(block)
                    && let Some(at) = runner.filter(|&at| frontiers[at].last() != Some(&block))
                {
                    frontiers[at].push(block);
                    runner = self.parent(at);
                }
            }
        }
        frontiers
    }
}

/// By rank in the graph's order (Cooper, Harvey and Kennedy, "A simple, fast dominance algorithm").
fn immediate_dominators(cfg: &Cfg) -> Vec<usize> {
    let mut parents = vec![usize::MAX; cfg.order.len()];
    parents[0] = 0;
    // A block is marked once a search has passed it, so that a join of many paths takes linear time.
    let (mut marks, mut search) = (vec![0_usize; parents.len()], 0);
    let mut changed = true;
    while changed {
        changed = false;
        for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
            let preds = cfg.preds[block].iter().map(|&pred| cfg.rank(pred));
            let mut known = preds.filter(|&pred| parents[pred] != usize::MAX);
            let mut common = known.next().expect("a block follows one of its predecessors");
            search += 1;
            marks[common] = search;
            for mut at in known {
                while marks[at] != search {
                    if at > common {
                        marks[at] = search;
                        at = parents[at];
                    } else {
                        common = parents[common];
                        marks[common] = search;
                    }
                }
            }
            changed |= std::mem::replace(&mut parents[rank], common) != common;
        }
    }
    parents
}
