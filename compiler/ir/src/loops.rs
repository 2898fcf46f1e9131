//! The natural loops of a function, with its graph and dominators.
//!
//! A cycle with several entries is no natural loop, and is not listed. Passes that must see every
//! cycle run after [`reducible`](crate::edit::reducible).

use crate::cfg::{Cfg, Dominators};
use crate::{Block, Function, SecondaryMap, Value};

pub struct Loop {
    pub header: Block,
    /// An index into [`Flow::loops`].
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// In dominator order, with those of inner loops.
    pub blocks: Vec<Block>,
    /// The blocks with an edge back to the header.
    pub latches: Vec<Block>,
    pub is_innermost: bool,
}

pub struct Flow {
    pub cfg: Cfg,
    pub dom: Dominators,
    /// Inner loops come before those around them.
    pub loops: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<usize>>,
}

impl Flow {
    pub fn new(func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let dom = Dominators::new(&cfg);
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost: SecondaryMap<Block, Option<usize>> = SecondaryMap::new();
        for &header in dom.order.iter().rev() {
            let preds = cfg.preds[header].iter().copied();
            let mut latches: Vec<Block> = preds.filter(|&p| dom.dominates(header, p)).collect();
            latches.dedup();
            if latches.is_empty() {
                continue;
            }
            let id = loops.len();
            innermost[header] = Some(id);
            let mut is_innermost = true;
            let mut stack = latches.clone();
            while let Some(block) = stack.pop() {
                let Some(mut inner) = innermost[block] else {
                    innermost[block] = Some(id);
                    stack.extend(&cfg.preds[block]);
                    continue;
                };
                while let Some(parent) = loops.get(inner).and_then(|inner| inner.parent) {
                    inner = parent;
                }
                if inner != id {
                    is_innermost = false;
                    loops[inner].parent = Some(id);
                    stack.extend(&cfg.preds[loops[inner].header]);
                }
            }
            loops.push(Loop {
                header,
                parent: None,
                depth: 1,
                blocks: vec![],
                latches,
                is_innermost,
            });
        }
        for id in (0..loops.len()).rev() {
            loops[id].depth = loops[id].parent.map_or(1, |parent| loops[parent].depth + 1);
        }
        for &block in &dom.order {
            let mut around = innermost[block];
            while let Some(id) = around {
                loops[id].blocks.push(block);
                around = loops[id].parent;
            }
        }
        Self { cfg, dom, loops, innermost }
    }

    /// The innermost loop that holds the block.
    pub fn loop_of(&self, block: Block) -> Option<usize> {
        self.innermost[block]
    }

    /// The loops that hold the block, from the inside out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.innermost[block], |&id| self.loops[id].parent)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn contains(&self, id: usize, block: Block) -> bool {
        self.loops_around(block).any(|around| around == id)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost[block].is_some_and(|id| self.loops[id].header == block)
    }

    /// The blocks outside the loop that have an edge to its header, once for each edge.
    pub fn entries(&self, id: usize) -> impl Iterator<Item = Block> + '_ {
        let header = self.loops[id].header;
        self.cfg.preds[header].iter().copied().filter(move |&p| !self.dom.dominates(header, p))
    }

    /// The loop's only entry, if that block leads nowhere else.
    pub fn preheader(&self, func: &Function, id: usize) -> Option<Block> {
        let mut entries = self.entries(id);
        let first = entries.next()?;
        (entries.next().is_none() && func.successors(first).count() == 1).then_some(first)
    }

    /// The edges that leave the loop, each as a block and an index into its edges.
    pub fn exits(&self, func: &Function, id: usize) -> Vec<(Block, usize)> {
        let edges = |&block: &Block| {
            let leaving =
                func.successors(block).enumerate().filter(|(_, to)| !self.contains(id, *to));
            leaving.map(move |(index, _)| (block, index))
        };
        self.loops[id].blocks.iter().flat_map(edges).collect()
    }

    /// For each block, whether it or one of its dominators is marked cold.
    pub fn cold_blocks(&self, func: &Function) -> SecondaryMap<Block, bool> {
        let mut cold = SecondaryMap::new();
        for &block in &self.dom.order {
            cold[block] =
                func.blocks[block].cold || self.dom.parent(block).is_some_and(|p| cold[p]);
        }
        cold
    }
}

/// The values that the edge from `from` to `to` passes.
pub fn edge_args(func: &Function, from: Block, to: Block) -> &[Value] {
    let mut edges = func.blocks[from].term.edges().iter();
    &edges.find(|edge| edge.block == to).expect("an edge").args
}
