//! Prepares control flow: gives each loop a preheader, gives a block of its own to each edge of a
//! branch that needs moves, and orders the blocks so that loops have no gaps.
//!
//! Assumes a reducible graph whose entry heads no loop, and checks both. The edges that lead
//! backward in reverse postorder then close loops, and each block still follows its dominators.
//! What only cold blocks lead to becomes cold, so no hot block depends on a value from a cold one.

use heddle_ir::cfg::{Cfg, Dominators};
use heddle_ir::{Args, Block, Edge, Function, SecondaryMap, Terminator};

pub enum Visit {
    /// A loop starts with the next block, which this preheader jumps to.
    Enter(Block),
    Block(Block),
    Leave,
}

pub struct Flow {
    pub visits: Vec<Visit>,
    pub dominators: Dominators,
}

impl Flow {
    pub fn new(func: &mut Function) -> Self {
        split_edges(func);
        let cfg = Cfg::new(func);
        for &block in &cfg.order[1..] {
            let mut entries = entries(&cfg, block);
            func.blocks[block].cold |= entries.all(|pred| func.blocks[pred].cold);
        }
        Self { visits: visits(&cfg), dominators: Dominators::new(&cfg) }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        self.visits.iter().filter_map(|visit| match visit {
            Visit::Block(block) => Some(*block),
            _ => None,
        })
    }
}

/// The predecessors that reach a block by a forward edge.
fn entries(cfg: &Cfg, block: Block) -> impl Iterator<Item = Block> + '_ {
    cfg.preds[block].iter().copied().filter(move |&pred| cfg.rank(pred) < cfg.rank(block))
}

fn split_edges(func: &mut Function) {
    let cfg = Cfg::new(func);
    assert!(cfg.preds[func.entry].is_empty(), "the entry heads a loop");
    func.blocks[func.entry].cold = false;
    for &block in &cfg.order {
        let count = entries(&cfg, block).count();
        if count > 1 && count < cfg.preds[block].len() {
            let preheader = func.add_block();
            let params = func.blocks[block].params.clone();
            let args: Args =
                params.iter().map(|&param| func.add_param(preheader, func.ty(param))).collect();
            func.blocks[preheader].term = Terminator::Jump(Edge { block, args });
            func.blocks[preheader].cold = func.blocks[block].cold;
            for pred in entries(&cfg, block) {
                let edges = func.blocks[pred].term.edges_mut().iter_mut();
                edges.filter(|edge| edge.block == block).for_each(|edge| edge.block = preheader);
            }
        }
    }
    for &block in &cfg.order {
        let Terminator::Branch(_, edges) = &func.blocks[block].term else { continue };
        for (index, edge) in edges.clone().into_iter().enumerate() {
            if !edge.args.is_empty() || cfg.preds[edge.block].len() != 1 {
                let between = func.add_block();
                func.blocks[between].cold = func.blocks[edge.block].cold;
                func.blocks[between].term = Terminator::Jump(edge);
                func.blocks[block].term.edges_mut()[index] = between.into();
            }
        }
    }
}

/// For each loop's header, the blocks and the headers of the loops directly within it, last first.
/// The entry stands for the function.
fn members(cfg: &Cfg) -> SecondaryMap<Block, Vec<Block>> {
    let mut parent: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    // A shortcut to the outermost header found so far.
    let mut outer = parent.clone();
    for &header in cfg.order.iter().rev() {
        let latches = cfg.preds[header].iter().filter(|&&pred| cfg.rank(pred) >= cfg.rank(header));
        let mut work: Vec<Block> = latches.copied().collect();
        while let Some(mut block) = work.pop() {
            while let Some(next) = outer[block] {
                outer[block] = outer[next].or(Some(next));
                block = next;
            }
            if block != header {
                assert!(cfg.rank(block) > cfg.rank(header), "the control flow is irreducible");
                (parent[block], outer[block]) = (Some(header), Some(header));
                work.extend(entries(cfg, block));
            }
        }
    }
    let mut members: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    for &block in cfg.order[1..].iter().rev() {
        members[parent[block].unwrap_or(cfg.order[0])].push(block);
    }
    members
}

fn visits(cfg: &Cfg) -> Vec<Visit> {
    let mut members = members(cfg);
    let mut visits = vec![Visit::Block(cfg.order[0])];
    let mut open = vec![cfg.order[0]];
    while let Some(&header) = open.last() {
        let Some(block) = members[header].pop() else {
            open.pop();
            visits.push(Visit::Leave);
            continue;
        };
        if !members[block].is_empty() || cfg.preds[block].contains(&block) {
            visits.extend(entries(cfg, block).next().map(Visit::Enter));
            open.push(block);
        }
        visits.push(Visit::Block(block));
    }
    visits
}
