//! Turns `Get` and `Set` into SSA form, and values into `Get` and `Set`.
//!
//! Passes that reshape the graph move the values concerned into variables first, and rebuild SSA
//! form afterwards. Parameters go at the iterated dominance frontier of a variable's stores, where
//! it is live (Cytron et al.).
//!
//! Any graph will do, also an irreducible one. A path without a `Set` gives `undef`.

use smallvec::SmallVec;

use crate::cfg::{Cfg, Dominators};
use crate::edit::{self, Substitution};
use crate::{Block, EntityRef, Function, Inst, Op, SecondaryMap, Type, Value, Var};

type Blocks = SmallVec<[Block; 4]>;

/// Removes every variable. Keeps: the control-flow graph.
pub fn resolve(func: &mut Function) {
    if func.vars.is_empty() {
        return;
    }
    let cfg = Cfg::new(func);
    let dom = Dominators::new(&cfg);
    let joined = place_params(func, &cfg, &dom);
    let mut current: SecondaryMap<Var, Option<Value>> = SecondaryMap::new();
    let mut undo: Vec<(Block, Var, Option<Value>)> = Vec::new();
    let mut substitution = Substitution::default();
    for &block in &dom.order {
        while let Some(&(scope, var, old)) = undo.last()
            && !dom.dominates(scope, block)
        {
            current[var] = old;
            undo.pop();
        }
        for &(var, param) in &joined[block] {
            undo.push((block, var, current[var].replace(param)));
        }
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|&value| {
            substitution.apply_to_inst(func, value);
            match func.op(value) {
                Op::Get(var) => {
                    let known = current[var].unwrap_or_else(|| func.undef(func.vars[var]));
                    substitution.insert(value, known);
                }
                Op::Set(var) => undo.push((block, var, current[var].replace(func.args(value)[0]))),
                _ => return true,
            }
            false
        });
        func.blocks[block].insts = insts;
        let mut term = std::mem::take(&mut func.blocks[block].term);
        term.map_uses(|value| substitution.get(value));
        for edge in term.edges_mut() {
            for &(var, _) in &joined[edge.block] {
                edge.args.push(current[var].unwrap_or_else(|| func.undef(func.vars[var])));
            }
        }
        func.blocks[block].term = term;
    }
    func.vars.clear();
}

/// Adds the block parameters, and gives each with its variable.
fn place_params(
    func: &mut Function,
    cfg: &Cfg,
    dom: &Dominators,
) -> SecondaryMap<Block, Vec<(Var, Value)>> {
    let mut stores: SecondaryMap<Var, Blocks> = SecondaryMap::new();
    let mut exposed: SecondaryMap<Var, Blocks> = SecondaryMap::new();
    for &block in &cfg.order {
        for &value in &func.blocks[block].insts {
            let list = match func.op(value) {
                Op::Set(var) => &mut stores[var],
                Op::Get(var) if stores[var].last() != Some(&block) => &mut exposed[var],
                _ => continue,
            };
            if list.last() != Some(&block) {
                list.push(block);
            }
        }
    }
    let frontier = dom.frontiers(cfg);
    // Each holds the last variable for which the block has that property.
    let [mut stored, mut live, mut reached] = [(); 3].map(|()| vec![None; func.blocks.len()]);
    let mut joined: SecondaryMap<Block, Vec<(Var, Value)>> = SecondaryMap::new();
    let mut work: Vec<Block> = Vec::new();
    for var in func.vars.keys().filter(|&var| !exposed[var].is_empty()) {
        stores[var].iter().for_each(|block| stored[block.index()] = Some(var));
        work.extend(&exposed[var]);
        while let Some(block) = work.pop() {
            if live[block.index()].replace(var) != Some(var) {
                work.extend(cfg.preds[block].iter().filter(|p| stored[p.index()] != Some(var)));
            }
        }
        work.extend(&stores[var]);
        while let Some(block) = work.pop() {
            for &join in frontier[block].iter().filter(|join| live[join.index()] == Some(var)) {
                if reached[join.index()].replace(var) != Some(var) {
                    joined[join].push((var, func.add_param(join, func.vars[var])));
                    work.push(join);
                }
            }
        }
    }
    joined
}

/// Sends a value through a variable wherever `crosses(value, defining block, using block)` holds.
/// Gives each value's variable.
pub fn demote(
    func: &mut Function,
    order: &[Block],
    crosses: impl Fn(Value, Block, Block) -> bool,
) -> SecondaryMap<Value, Option<Var>> {
    let defs = edit::def_blocks(func, order);
    let mut vars: SecondaryMap<Value, Option<Var>> = SecondaryMap::new();
    for &block in order {
        let escapes = |value: Value| defs[value].is_some_and(|def| crosses(value, def, block));
        if !edit::uses(func, block).any(escapes) {
            continue;
        }
        let mut read = |func: &mut Function, value: Value| {
            if !escapes(value) {
                return value;
            }
            let ty = func.ty(value);
            let var = *vars[value].get_or_insert_with(|| func.vars.push(ty));
            func.append(block, Inst::new(Op::Get(var), ty, &[]))
        };
        for value in std::mem::take(&mut func.blocks[block].insts) {
            for index in 0..func.args(value).len() {
                func.values[value].args[index] = read(func, func.args(value)[index]);
            }
            func.blocks[block].insts.push(value);
        }
        let mut term = std::mem::take(&mut func.blocks[block].term);
        term.map_uses(|value| read(func, value));
        func.blocks[block].term = term;
    }
    for &block in order {
        let data = &func.blocks[block];
        if !data.params.iter().chain(&data.insts).any(|&value| vars[value].is_some()) {
            continue;
        }
        let (params, insts) = (data.params.clone(), std::mem::take(&mut func.blocks[block].insts));
        for value in params.into_iter().chain(insts) {
            if func.op(value) != Op::Param {
                func.blocks[block].insts.push(value);
            }
            if let Some(var) = vars[value] {
                func.append(block, Inst::new(Op::Set(var), Type::VOID, &[value]));
            }
        }
    }
    vars
}
