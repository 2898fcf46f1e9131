//! Turns a store to a tile into a function of the cell that it writes.
//!
//! The function is a copy of the kernel up to the store, in which the subscript's equation is solved
//! for one of its terms. Whatever else tells work-items or trips apart must then cancel or be dead.
//!
//! Branches that the local ids alone decide are left out of it. [`cells`](super::cells) follows those.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Substitution};
use heddle_ir::{
    Args, BinaryOp, Block, Builder, Function, Op, SecondaryMap, Space, Terminator, Type, Value,
};

use super::cells::{Cells, Path};
use super::{Kernel, simplify};
use crate::analysis::linear::Linear;
use crate::interval::Interval;
use crate::item::{self, IDS};
use crate::local::accesses::Access;

/// Each load repeats the arithmetic that a fill does on what it has read, so there may be little.
const MAX_ARITHMETIC: usize = 2;

pub struct Fill {
    /// Takes the kernel's parameters, and then the row and the column of one of `cells`. Gives
    /// whether the store is made, and what it stores.
    pub func: Function,
    pub cells: Cells,
}

impl Fill {
    /// For an array of so many `elements`, in rows of `pitch`.
    pub fn new(
        kernel: &Kernel,
        store: &Access,
        subscript: &Linear,
        [elements, pitch]: [i64; 2],
    ) -> Option<Self> {
        let path = Path::to(kernel, store.block)?;
        let mut func = kernel.func.clone();
        let cell = [(); 2].map(|()| func.add_param(func.entry, Type::I32));
        end_at(&mut func, kernel, store, &path);

        let mut substitution = Substitution::default();
        let mut foreign: Vec<Value> = func.params()[IDS].to_vec();
        // Each trip has its own values of a loop's parameters, as each work-item has its own ids.
        for header in kernel.flow.loops_around(store.block).map(|id| kernel.flow.loops[id].header) {
            for &param in &kernel.func.blocks[header].params {
                foreign.push(func.add_param(func.entry, func.ty(param)));
                substitution.insert(param, foreign[foreign.len() - 1]);
            }
        }
        substitution.apply(&mut func);
        let in_copy = |form: &Linear| {
            let terms = form.terms.iter().map(|&(term, factor)| (substitution.get(term), factor));
            Linear { terms: terms.collect(), ..form.clone() }
        };
        let equations = match kernel.ranges.divide(kernel.func, subscript, pitch) {
            Some((row, column)) => vec![(in_copy(&row), [1, 0]), (in_copy(&column), [0, 1])],
            None => vec![(in_copy(subscript), [pitch, 1])],
        };
        solve(&mut func, &equations, cell)?;

        let mut env = kernel.env.clone();
        let rows = (elements as u64).div_ceil(pitch as u64);
        env.ranges.extend([rows, pitch as u64].map(Interval::below));
        simplify(&mut func, &env);
        let uses = edit::use_counts(&func, &Cfg::new(&func).order);
        if foreign.iter().any(|&it| uses[it] > 0) || !is_cheap_copy(&func, kernel) {
            return None;
        }
        let (entry, kept) = (func.entry, kernel.func.params().len() + cell.len());
        func.blocks[entry].params.truncate(kept);
        let cells = Cells::written(kernel, &path, subscript, [elements, pitch])?;
        Some(Self { func: edit::compact(&func), cells })
    }

    /// Whether it treats some cells in another way than the rest.
    pub fn has_edges(&self) -> bool {
        use BinaryOp::{SMax, SMin, UMax, UMin};
        edit::insts(&self.func, &Cfg::new(&self.func).order).any(|value| {
            matches!(self.func.op(value), Op::Compare(_) | Op::Binary(SMin | SMax | UMin | UMax))
        })
    }
}

/// Makes the function return at the store, and where it can no longer get there. It stores nothing.
fn end_at(func: &mut Function, kernel: &Kernel, store: &Access, path: &Path) {
    let [no, yes] = [0, 1].map(|truth| func.constant(Type::I1, truth));
    let missed = func.add_block();
    func.blocks[missed].term = Terminator::Return([no, func.undef(store.ty)][..].into());
    func.results = vec![Type::I1, store.ty];

    let leads_to_store = kernel.leading_to(&[store.block]);
    let goes_round = |from: Block, to: Block| {
        kernel.flow.dom.dominates(to, from)
            && kernel.flow.loop_of(to).is_some_and(|id| kernel.flow.contains(id, store.block))
    };
    for &block in &kernel.flow.cfg.order {
        for edge in func.blocks[block].term.edges_mut() {
            if !leads_to_store[edge.block] || goes_round(block, edge.block) {
                *edge = missed.into();
            }
        }
        let is_store = |value: &Value| matches!(kernel.func.op(*value), Op::Store(_));
        func.blocks[block].insts.retain(|value| !is_store(value));
    }
    for guard in path.guards() {
        let taken = func.blocks[guard.branch].term.edges()[usize::from(!guard.holds)].clone();
        func.blocks[guard.branch].term = Terminator::Jump(taken);
    }
    let stored = kernel.func.args(store.value)[1];
    func.blocks[store.block].term = Terminator::Return([yes, stored][..].into());
}

/// Each equation says that a form is these multiples of the row and the column. It is solved for a
/// term whose factor is 1 or -1. The other terms must be parameters, so that they are at hand.
fn solve(func: &mut Function, equations: &[(Linear, [i64; 2])], cell: [Value; 2]) -> Option<()> {
    let mut solutions: Vec<(Value, Linear)> = Vec::new();
    for (form, factors) in equations.iter().filter(|(form, _)| !form.terms.is_empty()) {
        let mut rest = form.clone();
        let unknown = rest.terms.iter().position(|&(_, factor)| factor.abs() == 1)?;
        let (unknown, sign) = rest.terms.remove(unknown);
        if rest.terms.iter().any(|(term, _)| !func.params().contains(term)) {
            return None;
        }
        rest.add_term(cell[0], -factors[0]);
        rest.add_term(cell[1], -factors[1]);
        solutions.push((unknown, rest.times(-sign)));
    }
    let mut substitution = Substitution::default();
    let values: Args = item::prepend(func, |b: &mut Builder| {
        solutions.iter().map(|(it, form)| form.emit(b, b.ty(*it))).collect()
    });
    for (&(unknown, _), value) in solutions.iter().zip(values) {
        substitution.insert(unknown, value);
    }
    substitution.apply(func);
    Some(())
}

/// Whether the function has no loops, reads only what stays as it is, and does little with that.
fn is_cheap_copy(func: &Function, kernel: &Kernel) -> bool {
    let cfg = Cfg::new(func);
    let aliases = crate::analysis::alias::Aliases::new(func, &cfg.order, kernel.env);
    let (mut is_data, mut arithmetic): (SecondaryMap<Value, bool>, usize) = Default::default();
    for &block in &cfg.order {
        for &value in &func.blocks[block].insts {
            is_data[value] = func.args(value).iter().any(|&arg| is_data[arg]);
            match func.op(value) {
                // The kernel's loads before the barrier were found to be of unwritten memory.
                Op::Load(how) if !how.volatile => {
                    let space = aliases.space(func, kernel.env, func.args(value)[0]);
                    if matches!(space, Space::Local | Space::Private) {
                        return false;
                    }
                    is_data[value] = true;
                }
                Op::Select | Op::Cast(_) => {}
                op if op.effect() == heddle_ir::Effect::None => {
                    arithmetic += usize::from(is_data[value])
                }
                _ => return false,
            }
        }
        for edge in func.blocks[block].term.edges() {
            if cfg.rank(edge.block) <= cfg.rank(block) {
                return false;
            }
            for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                is_data[param] |= is_data[arg];
            }
        }
    }
    arithmetic <= MAX_ARITHMETIC
}
