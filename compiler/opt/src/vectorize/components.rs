//! Makes vectors of the components of explicit vectors, for a work-item that runs alone.
//!
//! After Larsen and Amarasinghe, "Exploiting superword level parallelism". It starts from stores of
//! neighbouring elements and follows their operands, also around loops. A *pack* is a list of
//! scalars that one vector holds in its first lanes; the other lanes are never stored.
//!
//! The scalars all stay, and go with the next clean-up if nothing else needs them. So a vector is
//! only ever a second way to compute them, and needs no more than operands that dominate it. A
//! vector load stands at the last of its scalars, with no write between them, and a vector store at
//! the last of its own, with no access between them that may overlap.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{Args, Block, Builder, Function, Op, SecondaryMap, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::linear::split_offset;
use crate::env::Env;
use crate::limits::with_stack;

/// The lengths of packs, the longest first.
const LENGTHS: [usize; 3] = [16, 8, 4];

type Pack = Vec<Value>;

/// Whether the function has stores to start from.
pub fn has_seeds(func: &Function, env: &Env) -> bool {
    !seeds(func, env, &Cfg::new(func)).is_empty()
}

fn seeds(func: &Function, env: &Env, cfg: &Cfg) -> Vec<Pack> {
    let aliases = Aliases::new(func, &cfg.order, env);
    cfg.order.iter().flat_map(|&block| neighbouring_stores(func, env, &aliases, block)).collect()
}

/// Tells whether it made any vector.
pub fn run(func: &mut Function, env: &Env, register_lanes: u8) -> bool {
    let cfg = Cfg::new(func);
    let seeds = seeds(func, env, &cfg);
    let mut packer = Packer {
        places: places(func, env, &cfg),
        func,
        cfg: &cfg,
        register_lanes,
        made: FxHashMap::default(),
        lanes: FxHashMap::default(),
        after: FxHashMap::default(),
        at_start: SecondaryMap::new(),
    };
    let mut replaced: FxHashSet<Value> = FxHashSet::default();
    for stores in seeds {
        let stored: Pack = stores.iter().map(|&store| packer.func.args(store)[1]).collect();
        if packer.is_regular(&stored) {
            packer.store(&stores, &stored);
            replaced.extend(stores);
        }
    }
    let Packer { after, at_start, .. } = packer;
    edit::rewrite(func, &cfg.order, |b, value| {
        let insts = &mut b.func.blocks[b.block].insts;
        insts.extend((!replaced.contains(&value)).then_some(value));
        insts.extend(after.get(&value).into_iter().flatten());
        Rewrite::Remove
    });
    for &block in &cfg.order {
        func.blocks[block].insts.splice(0..0, at_start[block].iter().copied());
    }
    !replaced.is_empty()
}

/// Runs of stores to neighbouring elements, each in the order of memory.
fn neighbouring_stores(func: &Function, env: &Env, aliases: &Aliases, block: Block) -> Vec<Pack> {
    let mut runs: Vec<Pack> = Vec::new();
    let mut open: Pack = Vec::new();
    let mut close = |open: &mut Pack| {
        while let Some(&length) = LENGTHS.iter().find(|&&length| length <= open.len()) {
            runs.push(open.drain(..length).collect());
        }
        open.clear();
    };
    for &value in &func.blocks[block].insts {
        let place = aliases.place(func, env, value);
        match func.op(value) {
            Op::Store(how) if !how.volatile && is_packable(func.ty(func.args(value)[1])) => {
                let follows = |&last: &Value| {
                    let ty = func.ty(func.args(last)[1]);
                    ty == func.ty(func.args(value)[1]) && is_next(func, last, value, ty)
                };
                if !open.last().is_some_and(follows) {
                    close(&mut open);
                }
                open.push(value);
            }
            op if env.writes(op) => close(&mut open),
            _ => {
                let overlaps = |&it: &Value| {
                    aliases.place(func, env, it).zip(place).is_some_and(|(a, b)| a.may_overlap(&b))
                };
                if open.iter().any(overlaps) {
                    close(&mut open);
                }
            }
        }
    }
    close(&mut open);
    runs
}

fn is_packable(ty: Type) -> bool {
    ty.bits() >= 32 && !ty.is_ptr()
}

/// Whether the second access is to the element after that of the first.
fn is_next(func: &Function, first: Value, second: Value, element: Type) -> bool {
    let [(base, offset), next] = [first, second].map(|it| split_offset(func, func.args(it)[0]));
    next == (base, offset.wrapping_add(element.bytes().into()))
}

#[derive(Clone, Copy)]
struct Place {
    block: Block,
    /// The parameters of a block share the first.
    position: usize,
    /// How many writes come before it in its block.
    writes: usize,
}

fn places(func: &Function, env: &Env, cfg: &Cfg) -> SecondaryMap<Value, Option<Place>> {
    let mut places = SecondaryMap::new();
    for &block in &cfg.order {
        let mut place = Place { block, position: 0, writes: 0 };
        func.blocks[block].params.iter().for_each(|&param| places[param] = Some(place));
        for &value in &func.blocks[block].insts {
            place.position += 1;
            places[value] = Some(place);
            place.writes += usize::from(env.writes(func.op(value)));
        }
    }
    places
}

struct Packer<'a> {
    func: &'a mut Function,
    cfg: &'a Cfg,
    register_lanes: u8,
    places: SecondaryMap<Value, Option<Place>>,
    made: FxHashMap<Pack, Value>,
    /// For a scalar, the first vector that was made of its likes, and its lane there.
    lanes: FxHashMap<Value, (Pack, usize)>,
    /// The new instructions, by where they go. Each follows its operands.
    after: FxHashMap<Value, Vec<Value>>,
    at_start: SecondaryMap<Block, Vec<Value>>,
}

impl Packer<'_> {
    fn vector_type(&self, pack: &[Value]) -> Type {
        self.func.ty(pack[0]).with_lanes(self.register_lanes.max(pack.len() as u8))
    }

    /// The scalar that comes last. All must dominate one use, so they dominate each other.
    fn last(&self, pack: &[Value]) -> Option<(Value, Place)> {
        let placed = pack.iter().filter_map(|&value| Some((value, self.places[value]?)));
        placed.max_by_key(|(_, place)| (self.cfg.rank(place.block), place.position))
    }

    /// Emits code where all of a pack's scalars are known.
    fn emit_after(&mut self, pack: &[Value], emit: impl FnOnce(&mut Builder) -> Value) -> Value {
        let (last, scratch) = (self.last(pack), self.func.add_block());
        let loc = self.func.values[pack[0]].loc;
        let result = emit(&mut Builder { loc, ..Builder::at(self.func, scratch) });
        let insts = std::mem::take(&mut self.func.blocks[scratch].insts);
        match last {
            Some((value, place)) if place.position > 0 => {
                self.after.entry(value).or_default().extend(insts)
            }
            _ => self.at_start[last.map_or(self.func.entry, |it| it.1.block)].extend(insts),
        }
        result
    }

    /// Whether one operation can compute the pack.
    fn is_regular(&self, pack: &[Value]) -> bool {
        let (func, first) = (&*self.func, pack[0]);
        let Some(place) = self.places[first] else { return false };
        let is_alike = |(at, &it): (usize, &Value)| {
            let types = |value: Value| func.args(value).iter().map(|&arg| func.ty(arg));
            let same_op = match (func.op(first), func.op(it)) {
                (Op::Load(a), Op::Load(b)) => !a.volatile && !b.volatile,
                (a, b) => a == b,
            };
            same_op
                && func.ty(it) == func.ty(first)
                && types(it).eq(types(first))
                && self.places[it].is_some_and(|its| its.block == place.block)
                && !pack[..at].contains(&it)
        };
        let are_words = |value: &Value| is_packable(func.ty(*value)) || func.ty(*value).is_bool();
        pack.iter().enumerate().all(is_alike)
            && match func.op(first) {
                Op::Load(_) => pack.windows(2).all(|pair| {
                    is_next(func, pair[0], pair[1], func.ty(first))
                        && self.places[pair[1]].is_some_and(|it| it.writes == place.writes)
                }),
                Op::Param => place.block != func.entry,
                Op::Unary(_)
                | Op::Binary(_)
                | Op::Compare(_)
                | Op::Cast(_)
                | Op::Fma
                | Op::Mad
                | Op::Select => func.args(first).iter().all(are_words),
                _ => false,
            }
    }

    fn vector(&mut self, pack: &[Value]) -> Value {
        if let Some(&known) = self.made.get(pack) {
            return known;
        }
        let vector = if let Some(shuffled) = self.shuffled(pack) {
            shuffled
        } else if self.is_regular(pack) {
            with_stack(|| self.operation(pack))
        } else {
            self.lane_by_lane(pack)
        };
        self.made.insert(pack.into(), vector);
        vector
    }

    fn note(&mut self, pack: &[Value], vector: Value) {
        self.made.insert(pack.into(), vector);
        for (lane, &scalar) in pack.iter().enumerate() {
            self.lanes.entry(scalar).or_insert_with(|| (pack.into(), lane));
        }
    }

    /// The same scalars as a vector that exists, in another order.
    fn shuffled(&mut self, pack: &[Value]) -> Option<Value> {
        let known = self.lanes.get(&pack[0])?.0.clone();
        let picks: Vec<usize> = pack
            .iter()
            .map(|it| known.iter().position(|other| other == it))
            .collect::<Option<_>>()?;
        let ty = self.vector_type(pack);
        if ty.is_bool() || known.len() != pack.len() || !known.iter().all(|it| pack.contains(it)) {
            return None;
        }
        // The other lanes do likewise, so that the shuffle stays within its part of the register.
        let pick = |lane: usize| (lane - lane % picks.len() + picks[lane % picks.len()]) as u64;
        let pattern: Vec<u64> = (0..ty.lanes.into()).map(pick).collect();
        let source = self.made[&known];
        Some(self.emit_after(pack, |b| {
            let pattern = b.func.lane_list(&pattern);
            b.inst(Op::Shuffle(pattern), ty, &[source, source])
        }))
    }

    fn operation(&mut self, pack: &[Value]) -> Value {
        let (op, ty) = (self.func.op(pack[0]), self.vector_type(pack));
        let vector = match op {
            Op::Param => return self.parameter(pack),
            Op::Load(_) => {
                let address = self.func.args(pack[0])[0];
                self.emit_after(pack, |b| {
                    let mask = first_lanes(b, ty, pack.len());
                    b.inst(Op::MaskedLoad, ty, &[address, mask])
                })
            }
            _ => {
                let operands: Args = self.operands(pack).iter().map(|it| self.vector(it)).collect();
                // Following a loop around may have come back to this pack.
                if let Some(&known) = self.made.get(pack) {
                    return known;
                }
                self.emit_after(pack, |b| b.inst(op, ty, &operands))
            }
        };
        self.note(pack, vector);
        vector
    }

    /// Commutative ones are put in the order of the first lane's.
    fn operands(&self, pack: &[Value]) -> Vec<Pack> {
        let (func, model) = (&*self.func, self.func.args(pack[0]));
        let commutes = match func.op(pack[0]) {
            Op::Binary(op) => op.is_commutative(),
            op => matches!(op, Op::Fma | Op::Mad),
        };
        let likeness =
            |a: Value, b: Value| usize::from(a == b) + usize::from(func.op(a) == func.op(b));
        let mut operands = vec![Pack::new(); model.len()];
        for &scalar in pack {
            let mut args = Args::from_slice(func.args(scalar));
            if commutes
                && likeness(args[1], model[0]) + likeness(args[0], model[1])
                    > likeness(args[0], model[0]) + likeness(args[1], model[1])
            {
                args.swap(0, 1);
            }
            operands.iter_mut().zip(args).for_each(|(operand, arg)| operand.push(arg));
        }
        operands
    }

    fn parameter(&mut self, pack: &[Value]) -> Value {
        let block = self.places[pack[0]].expect("it has a block").block;
        let params = &self.func.blocks[block].params;
        let indices: Vec<usize> =
            pack.iter().filter_map(|it| params.iter().position(|p| p == it)).collect();
        let (position, ty) = (params.len(), self.vector_type(pack));
        let (vector, undefined) = (self.func.add_param(block, ty), self.func.undef(ty));
        self.note(pack, vector);

        // All edges get their place for it first, since an argument may add further parameters.
        let mut preds = self.cfg.preds[block].to_vec();
        preds.dedup();
        let mut edges: Vec<(Block, usize)> = Vec::new();
        for pred in preds {
            for (side, edge) in self.func.blocks[pred].term.edges_mut().iter_mut().enumerate() {
                if edge.block == block {
                    edge.args.push(undefined);
                    edges.push((pred, side));
                }
            }
        }
        for (pred, side) in edges {
            let args = &self.func.blocks[pred].term.edges()[side].args;
            let passed = self.vector(&indices.iter().map(|&at| args[at]).collect::<Pack>());
            self.func.blocks[pred].term.edges_mut()[side].args[position] = passed;
        }
        vector
    }

    fn lane_by_lane(&mut self, pack: &[Value]) -> Value {
        let ty = self.vector_type(pack);
        let bits: Option<Vec<u64>> = pack.iter().map(|&it| self.func.as_const(it)).collect();
        if let Some(bits) = bits {
            let lanes: Vec<u64> = bits.into_iter().cycle().take(ty.lanes.into()).collect();
            return self.func.constant_lanes(ty, &lanes);
        }
        self.emit_after(pack, |b| {
            let mut vector = b.splat(pack[0], ty.lanes);
            for (lane, &scalar) in (0..).zip(pack).filter(|(_, it)| **it != pack[0]) {
                vector = b.inst(Op::Insert(lane), ty, &[vector, scalar]);
            }
            vector
        })
    }

    fn store(&mut self, stores: &[Value], stored: &[Value]) {
        let (vector, address) = (self.vector(stored), self.func.args(stores[0])[0]);
        self.emit_after(stores, |b| {
            let mask = first_lanes(b, b.ty(vector), stored.len());
            b.inst(Op::MaskedStore, Type::VOID, &[address, vector, mask])
        });
    }
}

fn first_lanes(b: &mut Builder, ty: Type, count: usize) -> Value {
    let lanes: Vec<u64> = (0..usize::from(ty.lanes)).map(|lane| (lane < count).into()).collect();
    b.func.constant_lanes(Type::I1.with_lanes(ty.lanes), &lanes)
}
