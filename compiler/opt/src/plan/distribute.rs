//! Distributes a loop that carries more values than there are registers: it runs several times, and
//! each run computes some of them.
//!
//! ```text
//! for (k ..) { a += f(k); b += g(k); }    ->    for (k ..) a += f(k);  for (k ..) b += g(k);
//! ```
//!
//! A matrix product that is blocked for a GPU's registers so gets blocks that fit a CPU's.
//!
//! The loop must write nothing, so that every run sees the same memory and makes the same trips.
//! Each copy is whole, and only its results are chosen; the next clean-up drops the rest. So how
//! the values are grouped bears on speed alone.

use heddle_ir::loops::{Flow, edge_args};
use heddle_ir::{Block, Edge, Function, Op, Terminator, Value, edit};
use rustc_hash::FxHashSet;

use crate::analysis::linear::Linear;
use crate::env::Env;
use crate::scalar::canonical;

/// The copies of a loop may not have more operations than this, before they are cleaned.
const MAX_SIZE: usize = 20_000;

/// Each run carries about as many values as fill this many words in one lane.
pub fn run(func: &mut Function, env: &Env, words: u32) {
    let flow = canonical::run(func);
    for (id, groups) in crowded_loops(func, &flow, env, words) {
        distribute(func, &flow, id, &groups);
    }
}

/// The loops that `run` would change, each with the results that each of its runs gives.
/// Needs: canonical form.
pub fn crowded_loops(
    func: &Function,
    flow: &Flow,
    env: &Env,
    words: u32,
) -> Vec<(usize, Vec<Vec<usize>>)> {
    let mut found = Vec::new();
    for (id, data) in flow.loops.iter().enumerate() {
        let carried = func.blocks[data.header].params.iter().map(|&it| words_of(func, it));
        if !data.is_innermost
            || carried.sum::<u32>() <= words
            || edit::insts(func, &data.blocks).any(|value| env.writes(func.op(value)))
        {
            continue;
        }
        let groups = group(strands(func, flow, id), words);
        if groups.len() > 1 && groups.len() * edit::size(func, &data.blocks) <= MAX_SIZE {
            found.push((id, groups.into_iter().map(|group| group.results).collect()));
        }
    }
    found
}

fn words_of(func: &Function, value: Value) -> u32 {
    func.ty(value).bits().div_ceil(32)
}

fn exit(func: &Function, header: Block, latch: Block) -> usize {
    func.successors(latch).position(|to| to != header).expect("the latch exits")
}

/// Some of a loop's results, and all that the loop computes for them.
#[derive(Default)]
struct Strand {
    /// Positions among the arguments of the exit.
    results: Vec<usize>,
    values: FxHashSet<Value>,
    /// The parameters of the header among those, but for counters, each with its words.
    carried: Vec<(Value, u32)>,
}

impl Strand {
    fn words(&self) -> u32 {
        self.carried.iter().map(|&(_, words)| words).sum()
    }

    fn absorb(&mut self, other: Self) {
        let further = other.carried.into_iter().filter(|(it, _)| !self.values.contains(it));
        self.carried.extend(further.collect::<Vec<(Value, u32)>>());
        self.results.extend(other.results);
        self.values.extend(other.values);
    }
}

/// Results that need the same carried value are in one strand.
fn strands(func: &Function, flow: &Flow, id: usize) -> Vec<Strand> {
    let data = &flow.loops[id];
    let (header, latch) = (data.header, data.latches[0]);
    let defs = edit::def_blocks(func, &data.blocks);
    let incoming = edit::incoming(func, &data.blocks);
    let is_carried = |value: Value| {
        let is_counter = || {
            Linear::of(func, incoming[value][0]).terms.contains(&(value, 1))
                && Linear::of(func, incoming[value][0])
                    .terms
                    .iter()
                    .all(|&(it, _)| it == value || defs[it].is_none())
        };
        func.op(value) == Op::Param && defs[value] == Some(header) && !is_counter()
    };

    let mut strands: Vec<Strand> = Vec::new();
    let results = &func.blocks[latch].term.edges()[exit(func, header, latch)].args;
    for (position, &result) in results.iter().enumerate() {
        let mut strand = Strand { results: vec![position], ..Strand::default() };
        let mut work = vec![result];
        while let Some(value) = work.pop() {
            if defs[value].is_some() && strand.values.insert(value) {
                work.extend(func.args(value).iter().chain(&incoming[value]));
                strand.carried.extend(is_carried(value).then(|| (value, words_of(func, value))));
            }
        }
        let is_tied =
            |other: &mut Strand| other.carried.iter().any(|(it, _)| strand.values.contains(it));
        let tied: Vec<Strand> = strands.extract_if(.., is_tied).collect();
        tied.into_iter().for_each(|other| strand.absorb(other));
        strands.push(strand);
    }
    strands
}

/// Fills groups of about one size. Each takes the strand that adds the least work to it, and so
/// becomes a block of rows and columns in a matrix product.
fn group(mut strands: Vec<Strand>, most_words: u32) -> Vec<Strand> {
    let all_words: u32 = strands.iter().map(Strand::words).sum();
    let words = all_words.div_ceil(all_words.div_ceil(most_words).max(1));
    let mut groups = Vec::new();
    while !strands.is_empty() {
        let mut group = strands.remove(0);
        while group.words() < words || strands.iter().any(|it| it.words() == 0) {
            let fits = |&at: &usize| {
                strands[at].words() == 0 || group.words() + strands[at].words() <= most_words
            };
            let added = |&at: &usize| strands[at].values.difference(&group.values).count();
            let Some(next) = (0..strands.len()).filter(fits).min_by_key(added) else { break };
            group.absorb(strands.remove(next));
        }
        groups.push(group);
    }
    groups
}

/// The original runs last, and passes on the results of the copies with its own.
fn distribute(func: &mut Function, flow: &Flow, id: usize, groups: &[Vec<usize>]) {
    let data = &flow.loops[id];
    let (header, latch) = (data.header, data.latches[0]);
    let mut before = flow.preheader(func, id).expect("it is canonical");
    let (start, side) = (edge_args(func, before, header).to_vec(), exit(func, header, latch));
    let mut results = func.blocks[latch].term.edges()[side].args.clone();
    for group in &groups[1..] {
        let (copy, after) = (edit::clone_blocks(func, &data.blocks), func.add_block());
        func.blocks[before].term = Terminator::Jump(Edge::new(copy[&header], &start));
        let leaving = &mut func.blocks[copy[&latch]].term.edges_mut()[side];
        *leaving = Edge { block: after, args: group.iter().map(|&at| leaving.args[at]).collect() };
        for &position in group {
            results[position] = func.add_param(after, func.ty(results[position]));
        }
        before = after;
    }
    func.blocks[before].term = Terminator::Jump(Edge::new(header, &start));
    func.blocks[latch].term.edges_mut()[side].args = results;
}
