//! Makes the functions that remain calls: a scalar copy, or a masked copy in which every parameter
//! is a vector.
//!
//! Nothing is assumed of the arguments, so one copy serves all callers. Assumes: the inliner has left
//! no ids, barriers, atomics or local memory in a callee, and a masked copy is called with a lane set.

use heddle_ir::cfg::Cfg;
use heddle_ir::{FuncId, Function, Op, PrimaryMap, SlotData, Type, edit};
use rustc_hash::FxHashMap;

use crate::analysis::divergence::Divergence;
use crate::analysis::shape::Shape;
use crate::bind::inline::Callees;
use crate::limits::with_stack;
use crate::private;
use crate::scalar::{self, addresses, canonical};
use crate::vectorize::{self, CallTargets, Tile};

pub struct Variants<'m> {
    sources: Callees<'m>,
    register_lanes: u8,
    known: FxHashMap<(FuncId, u8), FuncId>,
    pub functions: PrimaryMap<FuncId, Function>,
}

impl<'m> Variants<'m> {
    pub fn new(sources: Callees<'m>, register_lanes: u8) -> Self {
        Self { sources, register_lanes, known: FxHashMap::default(), functions: PrimaryMap::new() }
    }

    /// Points the calls of a function that stays scalar at their scalar copies.
    pub fn link_scalar(&mut self, func: &mut Function) {
        for value in edit::insts(func, &Cfg::new(func).order).collect::<Vec<heddle_ir::Value>>() {
            if let Op::Call(callee) = func.op(value) {
                func.values[value].op = Op::Call(self.variant(callee, 1));
            }
        }
    }

    fn masked(&mut self, mut func: Function, lanes: u8) -> Function {
        let env = self.sources.env.clone();
        let mut shapes = vec![Shape::DIVERGENT; func.params().len()];
        let lane = func.add_param(func.entry, Type::I64);
        shapes.push(Shape::id(0, 64));
        let allocate = |func: &mut Function, data: SlotData| func.add_slot(data);
        private::lay_out(&mut func, |_| true, lanes.into(), |_| lane, allocate);
        addresses::run(&mut func, &env, &[lane]);
        scalar::clean(&mut func, &env);
        let flow = canonical::run(&mut func);
        let divergence = Divergence::new(&func, &flow, &env, &shapes);
        let wide =
            vectorize::widen(&func, &flow, &divergence, &env, Tile { lanes, rows: 1 }, true, self);
        let (mut types, lane) = (edit::param_types(&wide), shapes.len() - 1);
        types.remove(lane);
        edit::wrap(&wide, &types, |b| {
            let mut args: heddle_ir::Args = b.func.params().into();
            args.insert(lane, b.int(Type::I64, 0));
            args
        })
    }
}

impl CallTargets for Variants<'_> {
    fn variant(&mut self, callee: FuncId, lanes: u8) -> FuncId {
        if let Some(&known) = self.known.get(&(callee, lanes)) {
            return known;
        }
        let mut func = self.sources.functions[&callee].clone();
        let mut func = with_stack(|| {
            if lanes > 1 {
                return self.masked(func, lanes);
            }
            self.link_scalar(&mut func);
            func
        });
        func.name = format!("{}.{}", func.name, self.functions.len());
        let id = self.functions.push(func);
        self.known.insert((callee, lanes), id);
        id
    }

    fn narrowest(&self) -> u8 {
        self.register_lanes
    }

    fn results(&self, callee: FuncId) -> Vec<Type> {
        self.sources.functions[&callee].results.clone()
    }
}
