//! Flattens functions to steps. A value of `n` lanes is `n` registers in a row.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Error, Program};
use crate::abi::SUB_GROUP_SIZES;
use crate::cfg::Cfg;
use crate::lock_step::{self, Stretch};
use crate::{
    AtomicOp, BinaryOp, Block, CastOp, CompareOp, Edge, FuncId, Function, GlobalId, Module, Op,
    Query, Space, SubGroupOp, SubGroupUse, Terminator, Type, UnaryOp, Value, Var,
};

pub(super) type Register = u32;

const ZERO: Register = 0;
const ONE: Register = 1;

/// What a register holds from the start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Seed {
    Bits(u64),
    Global(GlobalId),
    /// The address at this offset into the group's memory.
    Local(u64),
    /// The address at this offset into the work-item's memory.
    Private(u64),
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Copy,
    Add32,
    Add64,
    Binary32(BinaryOp),
    Binary64(BinaryOp),
    BinaryFloat(BinaryOp),
    Binary(BinaryOp, Type),
    Unary(UnaryOp, Type),
    Compare(CompareOp, Type),
    Cast(CastOp, Type, Type),
    Fma(Type),
    Mad(Type),
    Select,
    Query(Query, u8),
    /// (address, whether to), of so many bytes.
    Load(u8),
    /// (address, whether to, value).
    Store(u8),
    Atomic(AtomicOp, Type),
    Fence,
    Printf,
    /// (address, unused, index of six operands in [`Program::lists`]).
    CallHost,
    /// For this and `Call`, [`Instruction::to`] is the index of a step.
    JumpUnless,
    Call,
    Return,
    Barrier,
    SubGroup(SubGroupOp),
    TripEnd,
}

pub(super) struct Instruction {
    pub action: Action,
    pub to: Register,
    pub from: [Register; 3],
}

#[derive(Clone)]
struct Signature {
    params: Vec<Register>,
    results: Vec<Register>,
}

pub(super) fn translate(module: &Module, root: &Function) -> Result<Program, Error> {
    let mut linker = Linker {
        module,
        program: Program {
            sub_groups: module.sub_group_use(root),
            sub_group_size: SUB_GROUP_SIZES[0],
            ..Program::default()
        },
        seeds: FxHashMap::default(),
        locals: SecondaryMap::new(),
        signatures: SecondaryMap::new(),
        pending: Vec::new(),
        calls: Vec::new(),
    };
    assert_eq!([0, 1].map(|bits| linker.seed(Seed::Bits(bits))), [ZERO, ONE]);
    let signature = linker.signature(root);
    linker.function(root, &signature)?;
    let mut starts: SecondaryMap<FuncId, u32> = SecondaryMap::new();
    while let Some((id, signature)) = linker.pending.pop() {
        starts[id] = linker.program.steps.len() as u32;
        linker.function(&module.functions[id], &signature)?;
    }
    linker.calls.iter().for_each(|&(step, id)| linker.program.steps[step].to = starts[id]);
    Ok(Program { params: signature.params, results: signature.results, ..linker.program })
}

/// What the functions of a program share.
struct Linker<'a> {
    module: &'a Module,
    program: Program,
    seeds: FxHashMap<Seed, Register>,
    locals: SecondaryMap<GlobalId, Option<u64>>,
    signatures: SecondaryMap<FuncId, Option<Signature>>,
    pending: Vec<(FuncId, Signature)>,
    calls: Vec<(usize, FuncId)>,
}

impl Linker<'_> {
    fn fresh(&mut self, count: u32) -> Register {
        self.program.registers += count;
        self.program.registers - count
    }

    fn seed(&mut self, seed: Seed) -> Register {
        if let Some(&register) = self.seeds.get(&seed) {
            return register;
        }
        let register = self.fresh(1);
        self.program.seeds.push((register, seed));
        self.seeds.insert(seed, register);
        register
    }

    fn global(&mut self, id: GlobalId) -> Seed {
        let global = &self.module.globals[id];
        if global.space != Space::Local {
            return Seed::Global(id);
        }
        let place = || self.program.local.place(global.size, global.align);
        Seed::Local(*self.locals[id].get_or_insert_with(place))
    }

    fn signature(&mut self, func: &Function) -> Signature {
        let params = func.params().iter().flat_map(|&param| 0..func.ty(param).lanes);
        let results = func.results.iter().flat_map(|ty| 0..ty.lanes);
        Signature {
            params: params.map(|_| self.fresh(1)).collect(),
            results: results.map(|_| self.fresh(1)).collect(),
        }
    }

    fn callee(&mut self, id: FuncId) -> Signature {
        if let Some(signature) = &self.signatures[id] {
            return signature.clone();
        }
        let signature = self.signature(&self.module.functions[id]);
        self.signatures[id] = Some(signature.clone());
        self.pending.push((id, signature.clone()));
        signature
    }

    fn function(&mut self, func: &Function, signature: &Signature) -> Result<(), Error> {
        if !func.defined {
            return Err(Error::Undefined(func.name.clone()));
        }
        let mut translator = Translator {
            linker: self,
            func,
            homes: SecondaryMap::new(),
            vars: SecondaryMap::new(),
            jumps: Vec::new(),
        };
        translator.body(signature);
        Ok(())
    }
}

struct Translator<'a, 'm> {
    linker: &'a mut Linker<'m>,
    func: &'a Function,
    /// The first register of each value. A `Call` or `Gather` has those of all its results.
    homes: SecondaryMap<Value, Option<Register>>,
    vars: SecondaryMap<Var, Option<Register>>,
    jumps: Vec<(usize, Block)>,
}

impl Translator<'_, '_> {
    fn body(&mut self, signature: &Signature) {
        let func = self.func;
        let mut lane = 0;
        for &param in func.params() {
            self.homes[param] = Some(signature.params[lane]);
            lane += self.lanes(param) as usize;
        }
        let cfg = Cfg::new(func);
        let order = match self.linker.program.sub_groups {
            SubGroupUse::None => cfg.order.iter().copied().map(Stretch::Block).collect(),
            _ => lock_step::with_trip_ends(func, &cfg),
        };
        let mut starts: SecondaryMap<Block, u32> = SecondaryMap::new();
        let mut trip_ends: SecondaryMap<Block, Option<u32>> = SecondaryMap::new();
        for (index, &stretch) in order.iter().enumerate() {
            match stretch {
                Stretch::Block(block) => {
                    starts[block] = self.here() as u32;
                    func.blocks[block].insts.iter().for_each(|&value| self.inst(value));
                    let following = match order.get(index + 1) {
                        Some(&Stretch::Block(following)) => Some(following),
                        _ => None,
                    };
                    self.terminator(&func.blocks[block].term, following, signature);
                }
                Stretch::TripEnd(header) => {
                    trip_ends[header] = Some(self.here() as u32);
                    self.emit(Action::TripEnd, 0, &[]);
                    self.emit(Action::JumpUnless, starts[header], &[ZERO]);
                }
            }
        }
        for &(step, block) in &self.jumps {
            let trip_end = trip_ends[block].filter(|_| step as u32 >= starts[block]);
            self.linker.program.steps[step].to = trip_end.unwrap_or(starts[block]);
        }
    }

    fn here(&self) -> usize {
        self.linker.program.steps.len()
    }

    fn lanes(&self, value: Value) -> u32 {
        self.func.ty(value).lanes.into()
    }

    fn emit(&mut self, action: Action, to: Register, operands: &[Register]) {
        let from = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(ZERO));
        self.linker.program.steps.push(Instruction { action, to, from });
    }

    /// Computes into a register of its own.
    fn temporary(&mut self, action: Action, operands: &[Register]) -> Register {
        let to = self.linker.fresh(1);
        self.emit(action, to, operands);
        to
    }

    fn bits(&mut self, bits: impl Into<u64>) -> Register {
        self.linker.seed(Seed::Bits(bits.into()))
    }

    /// The register of one lane. A value with one lane serves for every lane.
    fn lane(&mut self, value: Value, lane: u32) -> Register {
        let lanes = self.lanes(value);
        let lane = lane.min(lanes - 1);
        if let Some(home) = self.homes[value] {
            return home + lane;
        }
        let home = match self.func.op(value) {
            Op::Const(bits) => return self.bits(bits),
            Op::ConstLanes(list) => return self.bits(self.func.lanes[list][lane as usize]),
            Op::Undef => return ZERO,
            Op::Global(id) => {
                let seed = self.linker.global(id);
                self.linker.seed(seed)
            }
            Op::Slot(slot) => {
                let data = &self.func.slots[slot];
                let offset = self.linker.program.private.place(data.size, data.align);
                self.linker.seed(Seed::Private(offset))
            }
            _ => self.linker.fresh(lanes),
        };
        self.homes[value] = Some(home);
        home + lane
    }

    fn all_lanes(&mut self, values: &[Value]) -> Vec<Register> {
        let func = self.func;
        let lanes = |&value: &Value| (0..func.ty(value).lanes).map(move |lane| (value, lane));
        values.iter().flat_map(lanes).map(|(value, lane)| self.lane(value, lane.into())).collect()
    }

    /// Copies as if all at once.
    fn copy(&mut self, to: &[Register], mut from: Vec<Register>) {
        for index in 0..from.len() {
            if to[..index].contains(&from[index]) {
                from[index] = self.temporary(Action::Copy, &[from[index]]);
            }
        }
        for (&to, from) in to.iter().zip(from).filter(|(to, from)| *to != from) {
            self.emit(Action::Copy, to, &[from]);
        }
    }

    fn edge(&mut self, edge: &Edge, following: Option<Block>) {
        let params = self.all_lanes(&self.func.blocks[edge.block].params);
        let args = self.all_lanes(&edge.args);
        self.copy(&params, args);
        if following != Some(edge.block) {
            self.jumps.push((self.here(), edge.block));
            self.emit(Action::JumpUnless, 0, &[ZERO]);
        }
    }

    fn terminator(&mut self, term: &Terminator, following: Option<Block>, signature: &Signature) {
        match term {
            Terminator::Jump(edge) => self.edge(edge, following),
            Terminator::Branch(condition, [yes, no]) => {
                let (condition, test) = (self.lane(*condition, 0), self.here());
                self.emit(Action::JumpUnless, 0, &[condition]);
                if no.args.is_empty() {
                    self.jumps.push((test, no.block));
                    return self.edge(yes, following);
                }
                self.edge(yes, None);
                self.linker.program.steps[test].to = self.here() as u32;
                self.edge(no, following);
            }
            Terminator::Return(values) => {
                let values = self.all_lanes(values);
                self.copy(&signature.results, values);
                self.emit(Action::Return, 0, &[]);
            }
        }
    }

    /// The one step that does each lane of an operation, if there is one.
    fn lane_wise(&self, value: Value) -> Option<Action> {
        let ty = self.func.ty(value).lane();
        let from = || self.func.ty(self.func.args(value)[0]).lane();
        Some(match (self.func.op(value), ty) {
            (Op::Binary(BinaryOp::Add), Type::I32) => Action::Add32,
            (Op::Binary(BinaryOp::Add), Type::I64) | (Op::PtrAdd, _) => Action::Add64,
            (Op::Binary(op), Type::I32) => Action::Binary32(op),
            (Op::Binary(op), Type::I64) => Action::Binary64(op),
            (Op::Binary(op), Type::F32) => Action::BinaryFloat(op),
            (Op::Binary(op), _) => Action::Binary(op, ty),
            (Op::Unary(op), _) => Action::Unary(op, ty),
            (Op::Compare(op), _) => Action::Compare(op, from()),
            (Op::Cast(CastOp::ZExt | CastOp::Bitcast) | Op::Splat, _) => Action::Copy,
            (Op::Cast(op), _) => Action::Cast(op, from(), ty),
            (Op::Fma, _) => Action::Fma(ty),
            (Op::Mad, _) => Action::Mad(ty),
            (Op::Select, _) => Action::Select,
            (Op::Atomic(op), _) => Action::Atomic(op, ty),
            (Op::Query(query, dim), _) => Action::Query(query, dim),
            (Op::Fence, _) => Action::Fence,
            (Op::Barrier, _) => Action::Barrier,
            (Op::SubGroup(op), _) => Action::SubGroup(op),
            (Op::Printf, _) => Action::Printf,
            _ => return None,
        })
    }

    fn inst(&mut self, value: Value) {
        let args = self.func.args(value);
        if let Some(action) = self.lane_wise(value) {
            for lane in 0..self.lanes(value) {
                let from = [0, 1, 2].map(|i| args.get(i).map_or(ZERO, |&arg| self.lane(arg, lane)));
                let to = self.lane(value, lane);
                self.emit(action, to, &from);
            }
            return;
        }
        match self.func.op(value) {
            Op::Load(_) | Op::MaskedLoad => self.consecutive(args[0], value, args.get(1), false),
            Op::Store(_) | Op::MaskedStore => self.consecutive(args[0], args[1], args.get(2), true),
            Op::Gather { scale, fields, element } => {
                let lanes = self.lanes(args[1]);
                let home = self.linker.fresh(u32::from(fields) * lanes);
                self.homes[value] = Some(home);
                let fields: Vec<Register> = (home..home + u32::from(fields) * lanes).collect();
                self.indexed(args, scale, Type::of(element), &fields, false);
            }
            Op::Scatter { scale } => {
                let fields = self.all_lanes(&args[3..]);
                self.indexed(args, scale, self.func.ty(args[3]), &fields, true);
            }
            Op::Call(callee) => self.call(value, callee),
            Op::Result(index) => self.result(value, args[0], index),
            Op::Prefetch | Op::Birth => {}
            Op::CallHost => {
                let mut list = self.all_lanes(&args[1..]);
                list.resize(6, ZERO);
                let from = [self.lane(args[0], 0), ZERO, self.linker.program.lists.len() as u32];
                self.linker.program.lists.extend(list);
                let to = self.lane(value, 0);
                self.emit(Action::CallHost, to, &from);
            }
            Op::Set(var) => {
                let (to, from) = (self.var(var), self.all_lanes(args));
                self.copy(&to, from);
            }
            op => {
                let (from, to) = (self.rearranged(op, args), self.all_lanes(&[value]));
                self.copy(&to, from);
            }
        }
    }

    fn var(&mut self, var: Var) -> Vec<Register> {
        let lanes = self.func.vars[var].lanes.into();
        let home = *self.vars[var].get_or_insert_with(|| self.linker.fresh(lanes));
        (home..home + lanes).collect()
    }

    /// The registers that hold the result of an operation that works across lanes.
    fn rearranged(&mut self, op: Op, args: &[Value]) -> Vec<Register> {
        let mut lanes = self.all_lanes(args);
        match op {
            Op::Get(var) => self.var(var),
            Op::Extract(lane) => vec![lanes[usize::from(lane)]],
            Op::Insert(lane) => {
                lanes.swap_remove(lane.into());
                lanes
            }
            Op::Shuffle(pattern) => {
                self.func.lanes[pattern].iter().map(|&pick| lanes[pick as usize]).collect()
            }
            Op::Permute(run) => {
                let (values, indices) = lanes.split_at(lanes.len() / 2);
                let runs: Vec<&[Register]> = values.chunks(run.into()).collect();
                let pick = |(lane, &index)| self.picked(runs[lane / usize::from(run)], index);
                indices.iter().enumerate().map(pick).collect()
            }
            Op::Any | Op::All | Op::MaskBits => {
                let join = if op == Op::All { BinaryOp::And } else { BinaryOp::Or };
                let joined = lanes.into_iter().rev().reduce(|mut high, low| {
                    if op == Op::MaskBits {
                        high = self.temporary(Action::Add64, &[high, high]);
                    }
                    self.temporary(Action::Binary64(join), &[high, low])
                });
                joined.into_iter().collect()
            }
            _ => unreachable!("{op:?} stands in no block"),
        }
    }

    /// One of a power of two of values, by the low bits of an index.
    fn picked(&mut self, values: &[Register], index: Register) -> Register {
        if let [only] = *values {
            return only;
        }
        let (low, high) = values.split_at(values.len() / 2);
        let bit = self.bits(low.len() as u64);
        let is_high = self.temporary(Action::Binary32(BinaryOp::And), &[index, bit]);
        let (high, low) = (self.picked(high, index), self.picked(low, index));
        self.temporary(Action::Select, &[is_high, high, low])
    }

    /// Moves one lane to or from `address + offset`, if `enabled`.
    fn access(
        &mut self,
        [address, enabled, data]: [Register; 3],
        index: u32,
        ty: Type,
        store: bool,
    ) {
        let offset = self.bits(index * ty.bytes());
        let address =
            if index == 0 { address } else { self.temporary(Action::Add64, &[address, offset]) };
        if store {
            self.emit(Action::Store(ty.bytes() as u8), 0, &[address, enabled, data]);
        } else {
            self.emit(Action::Load(ty.bytes() as u8), data, &[address, enabled]);
        }
    }

    fn consecutive(&mut self, address: Value, data: Value, mask: Option<&Value>, store: bool) {
        for lane in 0..self.lanes(data) {
            let enabled = mask.map_or(ONE, |&mask| self.lane(mask, lane));
            let registers = [self.lane(address, 0), enabled, self.lane(data, lane)];
            self.access(registers, lane, self.func.ty(data), store);
        }
    }

    /// `fields` has the lanes of the first field, then those of the second, and so on.
    fn indexed(&mut self, args: &[Value], scale: u32, ty: Type, fields: &[Register], store: bool) {
        let widen = Action::Cast(CastOp::SExt, self.func.ty(args[1]).lane(), Type::I64);
        let (base, scale, lanes) = (self.lane(args[0], 0), self.bits(scale), self.lanes(args[1]));
        for lane in 0..lanes {
            let (index, enabled) = (self.lane(args[1], lane), self.lane(args[2], lane));
            let index = self.temporary(widen, &[index]);
            let offset = self.temporary(Action::Binary64(BinaryOp::Mul), &[index, scale]);
            let address = self.temporary(Action::Add64, &[base, offset]);
            for (field, data) in (0..).zip(fields.chunks(lanes as usize)) {
                self.access([address, enabled, data[lane as usize]], field, ty, store);
            }
        }
    }

    fn call(&mut self, value: Value, callee: FuncId) {
        let signature = self.linker.callee(callee);
        let args = self.all_lanes(self.func.args(value));
        self.copy(&signature.params, args);
        self.linker.calls.push((self.here(), callee));
        self.emit(Action::Call, 0, &[]);
        let count = signature.results.len() as u32;
        let home = self.linker.fresh(count);
        self.homes[value] = Some(home);
        self.copy(&(home..home + count).collect::<Vec<_>>(), signature.results);
    }

    /// A result takes no step: it is a name for some of its producer's registers.
    fn result(&mut self, value: Value, producer: Value, index: u16) {
        let skipped = match self.func.op(producer) {
            Op::Call(callee) => {
                let earlier = &self.linker.module.functions[callee].results[..index.into()];
                earlier.iter().map(|ty| u32::from(ty.lanes)).sum()
            }
            _ => u32::from(index) * self.lanes(value),
        };
        self.homes[value] = self.homes[producer].map(|home| home + skipped);
    }
}
