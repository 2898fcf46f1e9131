//! The forms that a loop's body takes under different plans. Each is made once.

use std::cell::OnceCell;
use std::rc::Rc;

use heddle_ir::cfg::Cfg;
use heddle_ir::loops::Flow;
use heddle_ir::{Block, Function, GlobalId, Op, SecondaryMap, SubGroupUse, Value, edit};

use super::choice::Plan;
use super::tile::shapes;
use crate::analysis::alias::Aliases;
use crate::analysis::divergence::Divergence;
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::env::Env;
use crate::item::{Arena, Source, Sources};
use crate::regions::ItemLoop;
use crate::scalar::{self, canonical};
use crate::vectorize::interleave::{self, Records};
use crate::vectorize::speculate;

/// The passes that make a form. The pipeline lists them, with all others.
pub type Lower = for<'m> fn(&ItemLoop, &Env<'m>, Plan) -> Lowered<'m>;

/// An item function with its private memory laid out and its addresses in their final form.
pub struct Lowered<'m> {
    pub func: Function,
    /// Its own copy, so that a form which is not chosen leaves no trace.
    pub env: Env<'m>,
    /// What that copy has gained: the private memory of a tile.
    pub own_objects: Vec<GlobalId>,
    /// Gives whether the guesses hold, at the first lane of a row.
    pub guard: Option<Function>,
    /// Whether any arithmetic on ids was restated for the tile.
    pub restated: bool,
    /// Whether another width would give other shapes.
    pub depends_on_width: bool,
    pub arena: Arena,
}

/// One that is ready to be widened.
pub struct Prepared<'m> {
    pub lowered: Lowered<'m>,
    pub flow: Flow,
    pub divergence: Divergence,
    analyses: OnceCell<Analyses>,
}

/// What the estimates for all tiles of one form share.
pub struct Analyses {
    pub aliases: Aliases,
    pub records: Records,
    pub sources: Sources,
    pub ranges: Ranges,
    pub defs: SecondaryMap<Value, Option<Block>>,
}

impl Analyses {
    pub fn new(func: &Function, flow: &Flow, divergence: &Divergence, env: &Env) -> Self {
        let aliases = Aliases::new(func, &flow.cfg.order, env);
        Self {
            records: interleave::find(func, flow, divergence, env, &aliases),
            aliases,
            sources: Sources::new(func),
            ranges: Ranges::new(func, flow, env),
            defs: edit::def_blocks(func, &flow.cfg.order),
        }
    }
}

impl Prepared<'_> {
    pub fn analyses(&self) -> &Analyses {
        let Lowered { func, env, .. } = &self.lowered;
        self.analyses.get_or_init(|| Analyses::new(func, &self.flow, &self.divergence, env))
    }
}

pub struct Forms<'a, 'm> {
    pub item_loop: &'a ItemLoop,
    pub env: &'a Env<'m>,
    lower: Lower,
    known: Vec<(Plan, Rc<Prepared<'m>>)>,
}

impl<'a, 'm> Forms<'a, 'm> {
    pub fn new(item_loop: &'a ItemLoop, env: &'a Env<'m>, lower: Lower) -> Self {
        Self { item_loop, env, lower, known: Vec::new() }
    }

    pub fn lower(&self, plan: Plan) -> Lowered<'m> {
        (self.lower)(self.item_loop, self.env, plan)
    }

    pub fn prepare(&mut self, plan: Plan) -> Rc<Prepared<'m>> {
        if let Some((_, known)) = self.known.iter().find(|(other, _)| *other == plan) {
            return known.clone();
        }
        let mut lowered = self.lower(plan);
        let flow = canonical::run(&mut lowered.func);
        scalar::check(&lowered.func, "in canonical form");
        let divergence = Divergence::new(&lowered.func, &flow, &lowered.env, &shapes(plan.tile));
        let prepared = Rc::new(Prepared { lowered, flow, divergence, analyses: OnceCell::new() });
        self.known.push((plan, prepared.clone()));
        prepared
    }

    /// Whether the body has operations that join the work-items of a sub-group.
    pub fn joins_lanes(&self) -> bool {
        let func = &self.item_loop.func;
        self.env.sub_groups == SubGroupUse::LockStep
            && edit::insts(func, &Cfg::new(func).order)
                .any(|value| matches!(func.op(value), Op::SubGroup(_)))
    }

    /// Whether the body has arithmetic on ids that a regular tile could restate.
    pub fn may_restate(&self) -> bool {
        let func = &self.item_loop.func;
        let sources = Sources::new(func);
        edit::insts(func, &Cfg::new(func).order).any(|value| {
            let has_ids = |&arg: &Value| {
                Linear::of(func, arg).terms.iter().any(|it| sources.of(func, it.0) == Source::Item)
            };
            speculate::may_restate(func.op(value)) && func.args(value).iter().any(has_ids)
        })
    }
}
