//! Cuts a kernel into the pieces that each become one loop over the work-items.
//!
//! `split` cuts at barriers, `recompute` and `keep` see to what crosses them, and `unswitch` cuts
//! further at the branches that the whole group takes alike.

pub mod keep;
mod recompute;
pub mod split;
mod unswitch;
pub mod waits;

use heddle_ir::cfg::Cfg;
use heddle_ir::{Function, GlobalId, Op, SubGroupUse, edit};
use serde::{Deserialize, Serialize};
pub use split::{Barriers, DONE, Split, split};
pub use unswitch::{Leaf, Tree};

use crate::bind::Bound;
use crate::item::{Arena, GroupSize};
use crate::private;

/// The trips that a loop with a barrier is taken to make.
const BARRIER_TRIPS: f64 = 16.0;

/// Names a loop over work-items in every compilation of a kernel for the same facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoopKey {
    pub region: usize,
    /// The way through the region's [`Tree`]: a leading one, and then a bit for each side taken.
    pub path: u8,
}

impl LoopKey {
    pub const fn root(region: usize) -> Self {
        Self { region, path: 1 }
    }

    pub fn sides(self) -> [Self; 2] {
        [0, 1].map(|side| Self { path: 2 * self.path + side, ..self })
    }
}

/// A loop over work-items, before it has a plan.
pub struct ItemLoop {
    pub key: LoopKey,
    /// Its body, as an [item function](crate::item).
    pub func: Function,
    /// A guess at how often a work-item runs it.
    pub runs: f64,
    /// How many values each id takes.
    pub extent: [Option<u64>; 3],
    /// Whether that is the extent of a group.
    pub grouped: bool,
    pub group: GroupSize,
    /// What is taken before the private memory of a tile.
    pub arena: Arena,
    /// The arrays of values that cross barriers.
    pub saved_arrays: Vec<GlobalId>,
    /// Whether its sub-groups take turns.
    pub yields: bool,
}

/// How a group gets from one loop to the next.
pub struct GroupFlow {
    pub barriers: Barriers,
    /// One for each region.
    pub trees: Vec<Tree>,
}

/// A kernel without barriers is one loop, and needs no flow.
pub fn item_loops(
    bound: &Bound,
    Split { regions, barriers }: Split,
) -> (Vec<ItemLoop>, Option<GroupFlow>) {
    let mut collector = Collector { bound, barriers: barriers.as_ref(), loops: Vec::new() };
    let mut trees = Vec::new();
    for (number, region) in regions.into_iter().enumerate() {
        let key = LoopKey::root(number);
        match &barriers {
            None => collector.add(key, region, 0),
            Some(barriers) => {
                let mut tree = unswitch::run(region, &barriers.keeper, &bound.env);
                collector.take_leaves(&mut tree, key, barriers.depths[number]);
                trees.push(tree);
            }
        }
    }
    (collector.loops, barriers.map(|barriers| GroupFlow { barriers, trees }))
}

struct Collector<'a> {
    bound: &'a Bound<'a>,
    barriers: Option<&'a Barriers>,
    loops: Vec<ItemLoop>,
}

impl Collector<'_> {
    /// The region starts inside `depth` of the kernel's loops.
    fn take_leaves(&mut self, tree: &mut Tree, key: LoopKey, depth: u32) {
        match tree {
            Tree::Branch(branch) => {
                for (side, key) in branch.1.iter_mut().zip(key.sides()) {
                    self.take_leaves(side, key, depth);
                }
            }
            Tree::Leaf(leaf) => {
                let Some(func) = leaf.item.take() else { return };
                // What ends the kernel runs once, wherever it starts.
                let is_last = leaf.exits.iter().all(|&exit| exit == DONE);
                self.add(key, func, if is_last { 0 } else { depth });
            }
        }
    }

    fn add(&mut self, key: LoopKey, func: Function, depth: u32) {
        let Bound { extent, grouped, group, arena, .. } = *self.bound;
        let saved_arrays = self.barriers.map_or(Vec::new(), |it| it.keeper.arrays.clone());
        let runs = BARRIER_TRIPS.powi(depth as i32);
        self.loops.push(ItemLoop {
            key,
            func,
            runs,
            extent,
            grouped,
            group,
            arena,
            saved_arrays,
            yields: false,
        });
    }
}

/// A sub-group runs in lock-step, so one that waits for another must give way to it. Its private
/// memory then has to outlast its turn.
pub fn add_yields(item_loop: &mut ItemLoop, bound: &mut Bound) {
    let ItemLoop { func, arena, group, yields, .. } = item_loop;
    *yields = if bound.env.has_own_yields {
        edit::insts(func, &Cfg::new(func).order).any(|value| func.op(value) == Op::Yield)
    } else {
        bound.env.sub_groups != SubGroupUse::None && waits::add_yields(func, &bound.env)
    };
    if *yields {
        private::lay_out_for_group(func, |_| true, *group, &mut bound.env, arena);
    }
}
