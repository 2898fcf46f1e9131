//! Makes the functions that remain calls: a scalar copy, or a masked copy for a whole vector.
//!
//! An argument that has a stride along the lanes stays a scalar, as in the kernel, so that a callee's
//! accesses can be uniform or consecutive too. Where calls disagree on strides, a second copy
//! serves what they have in common, and a last one takes only vectors.
//!
//! Assumes: the inliner has left no barrier, sub-group function or query in a callee, and a masked
//! copy is called with a lane set.

use heddle_ir::cfg::Cfg;
use heddle_ir::{FuncId, Function, Op, PrimaryMap, SlotData, Type, edit};
use rustc_hash::FxHashMap;

use crate::analysis::divergence::Divergence;
use crate::analysis::shape::Shape;
use crate::bind::callees::Callees;
use crate::env::Env;
use crate::limits::with_stack;
use crate::private;
use crate::scalar::{self, addresses, canonical};
use crate::vectorize::{self, CallTargets, Tile};

/// How many copies of one width may assume strides.
const STRIDED_COPIES: usize = 2;

struct Masked {
    id: FuncId,
    strides: Vec<Option<i64>>,
}

pub struct Variants<'a> {
    sources: &'a Callees,
    env: &'a Env<'a>,
    register_lanes: u8,
    scalar: FxHashMap<FuncId, FuncId>,
    /// By callee and width. Each copy assumes less than the one before.
    masked: FxHashMap<(FuncId, u8), Vec<Masked>>,
    /// Each comes after those that it calls.
    pub functions: PrimaryMap<FuncId, Function>,
}

impl<'a> Variants<'a> {
    pub fn new(sources: &'a Callees, env: &'a Env<'a>, register_lanes: u8) -> Self {
        let (scalar, masked, functions) = Default::default();
        Self { sources, env, register_lanes, scalar, masked, functions }
    }

    /// Points the calls of a function that stays scalar at their scalar copies.
    pub fn link_scalar(&mut self, func: &mut Function) {
        for value in edit::insts(func, &Cfg::new(func).order).collect::<Vec<heddle_ir::Value>>() {
            if let Op::Call(callee) = func.op(value) {
                func.values[value].op = Op::Call(self.scalar(callee));
            }
        }
    }

    fn widen(&mut self, mut func: Function, lanes: u8, strides: &[Option<i64>]) -> Function {
        let env = self.env;
        let shape = |&stride: &Option<i64>| Shape { strides: [stride, Some(0), Some(0)], zeros: 0 };
        let mut shapes: Vec<Shape> = strides.iter().map(shape).collect();
        let lane = func.add_param(func.entry, Type::I64);
        shapes.push(Shape::id(0, 64));
        let allocate = |func: &mut Function, data: SlotData| func.add_slot(data);
        private::lay_out(&mut func, |_| true, lanes.into(), |_| lane, allocate);
        addresses::run(&mut func, env, &[lane]);
        scalar::clean(&mut func, env);
        let flow = canonical::run(&mut func);
        let divergence = Divergence::new(&func, &flow, env, &shapes);
        let wide =
            vectorize::widen(&func, &flow, &divergence, env, Tile { lanes, rows: 1 }, true, self);
        let (mut types, lane) = (edit::param_types(&wide), strides.len());
        types.remove(lane);
        edit::wrap(&wide, &types, |b| {
            let mut args: heddle_ir::Args = b.func.params().into();
            args.insert(lane, b.int(Type::I64, 0));
            args
        })
    }

    fn add(&mut self, mut func: Function) -> FuncId {
        func.name = format!("{}.{}", func.name, self.functions.len());
        self.functions.push(func)
    }
}

impl CallTargets for Variants<'_> {
    fn scalar(&mut self, callee: FuncId) -> FuncId {
        if let Some(&known) = self.scalar.get(&callee) {
            return known;
        }
        let mut func = self.sources.functions[&callee].clone();
        vectorize::atomic::unlock_local_atomics(&mut func, self.env);
        with_stack(|| self.link_scalar(&mut func));
        let id = self.add(func);
        self.scalar.insert(callee, id);
        id
    }

    fn masked(&mut self, callee: FuncId, lanes: u8, strides: &mut [Option<i64>]) -> FuncId {
        let copies = self.masked.entry((callee, lanes)).or_default();
        let serves = |copy: &&Masked| {
            copy.strides
                .iter()
                .zip(&*strides)
                .all(|(assumed, own)| assumed.is_none() || assumed == own)
        };
        if let Some(copy) = copies.iter().find(serves) {
            strides.copy_from_slice(&copy.strides);
            return copy.id;
        }
        if let Some(last) = copies.last() {
            for (own, assumed) in strides.iter_mut().zip(&last.strides) {
                *own = own.filter(|_| own == assumed && copies.len() < STRIDED_COPIES);
            }
        }
        let source = self.sources.functions[&callee].clone();
        let func = with_stack(|| self.widen(source, lanes, strides));
        let id = self.add(func);
        self.masked
            .entry((callee, lanes))
            .or_default()
            .push(Masked { id, strides: strides.into() });
        id
    }

    fn narrowest(&self) -> u8 {
        self.register_lanes
    }

    fn results(&self, callee: FuncId) -> Vec<Type> {
        self.sources.functions[&callee].results.clone()
    }
}
