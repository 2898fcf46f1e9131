//! Removes the instructions and block parameters that no effect and no branch depends on.
//!
//! An unused load goes too, unless it is volatile: a valid one has no effect. Assumes: a function that
//! `env` marks as pure writes nothing. Keeps: the control-flow graph.

use heddle_ir::cfg::Cfg;
use heddle_ir::{Block, EntityRef, Function, SecondaryMap, Value};

use crate::env::Env;

pub fn run(func: &mut Function, env: &Env) {
    let cfg = Cfg::new(func);
    let mut owner: SecondaryMap<Value, Option<(Block, u32)>> = SecondaryMap::new();
    let mut work: Vec<Value> = func.params().to_vec();
    for &block in &cfg.order {
        let data = &func.blocks[block];
        (0..).zip(&data.params).for_each(|(index, &param)| owner[param] = Some((block, index)));
        work.extend(data.insts.iter().filter(|&&value| env.writes(func.op(value))));
        work.extend(data.term.operands());
    }
    let mut live = vec![false; func.values.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        work.extend(func.args(value).iter().filter(|arg| !live[arg.index()]));
        if let Some((block, index)) = owner[value] {
            let edges = cfg.preds[block].iter().flat_map(|&pred| func.blocks[pred].term.edges());
            work.extend(edges.filter(|edge| edge.block == block).map(|e| e.args[index as usize]));
        }
    }
    for &block in &cfg.order {
        let mut term = std::mem::take(&mut func.blocks[block].term);
        for edge in term.edges_mut() {
            let mut params = func.blocks[edge.block].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        func.blocks[block].term = term;
    }
    for (block, data) in &mut func.blocks {
        if cfg.is_reachable(block) {
            data.params.retain(|param| live[param.index()]);
            data.insts.retain(|value| live[value.index()]);
        } else {
            *data = Default::default();
        }
    }
}
