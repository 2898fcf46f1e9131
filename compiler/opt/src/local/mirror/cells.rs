//! Finds the cells of a tile that a store reaches, by running the arithmetic on local ids for each
//! work-item of the group.

use heddle_ir::loops::edge_args;
use heddle_ir::{BinaryOp, Block, Builder, CompareOp, Terminator, Type, Value};

use super::Kernel;
use crate::analysis::evaluate::{Known, evaluate};
use crate::analysis::guards;
use crate::analysis::linear::Linear;
use crate::interval::Interval;
use crate::item::IDS;

/// How many operations deep a value is evaluated.
const DEPTH: u32 = 10;
/// How many trips of loops are followed, over all work-items.
const MAX_TRIPS: usize = 1 << 14;

/// A branch that must go one way.
#[derive(Clone, Copy)]
pub struct Guard {
    pub branch: Block,
    condition: Value,
    pub holds: bool,
}

enum Step {
    Guard(Guard),
    /// A loop, and the test of its latch for another trip.
    Loop {
        header: Block,
        preheader: Block,
        again: Guard,
    },
}

/// What the local ids alone decide on the way to a block, from the outside in.
pub struct Path(Vec<Step>);

impl Path {
    /// `None` if anything else decides how many trips a loop around the block makes.
    pub fn to(kernel: &Kernel, block: Block) -> Option<Self> {
        let Kernel { func, flow, .. } = *kernel;
        let mut chain: Vec<Block> =
            std::iter::successors(Some(block), |&it| flow.dom.parent(it)).collect();
        chain.reverse();
        // Whether a value can be computed does not depend on the bits, so any will do.
        let mut known: Known = func.params()[IDS].iter().map(|&id| (id, 0)).collect();
        let is_known = |known: &Known, value: Value| evaluate(func, known, value, DEPTH).is_some();
        let mut steps = Vec::new();
        for pair in chain.windows(2) {
            if let Some((condition, holds)) = guards::guard(func, flow, pair[1])
                && is_known(&known, condition)
            {
                steps.push(Step::Guard(Guard { branch: pair[0], condition, holds }));
            }
            let header = pair[1];
            let Some(id) = flow.loops_around(block).find(|&id| flow.loops[id].header == header)
            else {
                continue;
            };
            let (latch, preheader) = (flow.loops[id].latches[0], flow.preheader(func, id)?);
            let Terminator::Branch(condition, edges) = &func.blocks[latch].term else {
                return None;
            };
            enter(kernel, &mut known, preheader, header);
            // A parameter is known on all trips only if its next value follows from known ones.
            let mut before = usize::MAX;
            while std::mem::replace(&mut before, known.len()) != known.len() {
                let params = func.blocks[header].params.iter();
                for (param, &next) in params.zip(edge_args(func, latch, header)) {
                    if !is_known(&known, next) {
                        known.remove(param);
                    }
                }
            }
            if flow.exits(func, id).iter().any(|&(from, _)| from != latch)
                || !is_known(&known, *condition)
            {
                return None;
            }
            let again =
                Guard { branch: latch, condition: *condition, holds: edges[0].block == header };
            steps.push(Step::Loop { header, preheader, again });
        }
        Some(Self(steps))
    }

    pub fn guards(&self) -> impl Iterator<Item = Guard> {
        self.0.iter().filter_map(|step| match step {
            Step::Guard(guard) => Some(*guard),
            Step::Loop { .. } => None,
        })
    }
}

/// Passes the known arguments of an edge, and forgets the other parameters.
fn enter(kernel: &Kernel, known: &mut Known, from: Block, header: Block) {
    let args = edge_args(kernel.func, from, header).iter();
    let passed: Vec<Option<u64>> =
        args.map(|&arg| evaluate(kernel.func, known, arg, DEPTH)).collect();
    for (&param, bits) in kernel.func.blocks[header].params.iter().zip(passed) {
        match bits {
            Some(bits) => known.insert(param, bits),
            None => known.remove(&param),
        };
    }
}

pub struct Cells {
    is_written: Vec<bool>,
    pitch: i64,
}

/// How many of the wanted cells are written.
pub enum Overlap {
    Nothing,
    All,
    /// Those in this area. `None` if they have another shape.
    Part(Option<Area>),
}

/// Its rows and its columns.
pub struct Area([Interval; 2]);

impl Cells {
    /// For an array of so many `elements`, in rows of `pitch`.
    pub fn written(
        kernel: &Kernel,
        path: &Path,
        subscript: &Linear,
        [elements, pitch]: [i64; 2],
    ) -> Option<Self> {
        let is_written = vec![false; elements as usize];
        let mut run =
            Run { kernel, subscript, known: Known::default(), is_written, trips_left: MAX_TRIPS };
        let [x, y, z] = kernel.group;
        for item in 0..x * y * z {
            let ids = [item % x, item / x % y, item / x / y];
            run.known.extend(kernel.func.params()[IDS].iter().copied().zip(ids));
            run.follow(&path.0)?;
        }
        Some(Self { is_written: run.is_written, pitch })
    }

    pub fn add(&mut self, other: &Self) {
        self.is_written.iter_mut().zip(&other.is_written).for_each(|(own, other)| *own |= other);
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.is_written.iter().zip(&other.is_written).any(|(own, other)| own & other)
    }

    /// With these rows and columns, as far as they lie in the array.
    pub fn overlap(&self, [rows, columns]: [Interval; 2]) -> Overlap {
        let last_row = (self.is_written.len() as i64 - 1) / self.pitch;
        let (mut wanted, mut written, mut area) = (0, 0, None::<[Interval; 2]>);
        for row in rows.lo.max(0)..=rows.hi.min(last_row) {
            for column in columns.lo..=columns.hi {
                wanted += 1;
                if self.is_written.get((row * self.pitch + column) as usize) == Some(&true) {
                    written += 1;
                    let cell = [row, column].map(|it| Interval::new(it, it));
                    area = Some(area.map_or(cell, |[r, c]| [r.union(cell[0]), c.union(cell[1])]));
                }
            }
        }
        let Some(area) = area else { return Overlap::Nothing };
        if written == wanted {
            return Overlap::All;
        }
        let size: i64 = area.iter().map(|side| side.hi - side.lo + 1).product();
        Overlap::Part((size == written).then_some(Area(area)))
    }
}

impl Area {
    pub fn holds(&self, b: &mut Builder, cell: [Value; 2]) -> Value {
        let mut all = b.int(Type::I1, 1);
        for (side, value) in self.0.into_iter().zip(cell) {
            let [lo, hi] = [side.lo, side.hi].map(|end| b.int(Type::I32, end));
            for (less, more) in [(lo, value), (value, hi)] {
                let holds = b.compare(CompareOp::SLe, less, more);
                all = b.binary(BinaryOp::And, all, holds);
            }
        }
        all
    }
}

struct Run<'a> {
    kernel: &'a Kernel<'a>,
    subscript: &'a Linear,
    known: Known,
    is_written: Vec<bool>,
    trips_left: usize,
}

impl Run<'_> {
    fn value(&self, value: Value) -> Option<u64> {
        evaluate(self.kernel.func, &self.known, value, DEPTH)
    }

    fn passes(&self, guard: &Guard) -> Option<bool> {
        Some((self.value(guard.condition)? != 0) == guard.holds)
    }

    fn follow(&mut self, steps: &[Step]) -> Option<()> {
        match steps {
            [] => self.store(),
            [Step::Guard(guard), rest @ ..] => {
                if self.passes(guard)? {
                    self.follow(rest)
                } else {
                    Some(())
                }
            }
            [Step::Loop { header, preheader, again }, rest @ ..] => {
                enter(self.kernel, &mut self.known, *preheader, *header);
                loop {
                    self.trips_left = self.trips_left.checked_sub(1)?;
                    self.follow(rest)?;
                    if !self.passes(again)? {
                        return Some(());
                    }
                    enter(self.kernel, &mut self.known, again.branch, *header);
                }
            }
        }
    }

    fn store(&mut self) -> Option<()> {
        let mut cell = self.subscript.constant;
        for &(term, factor) in &self.subscript.terms {
            let number = self.kernel.func.ty(term).signed(self.value(term)?);
            cell = cell.wrapping_add(number.wrapping_mul(factor));
        }
        // A branch that the ids do not decide may keep the store inside the array.
        if let Some(is_written) =
            usize::try_from(cell).ok().and_then(|it| self.is_written.get_mut(it))
        {
            *is_written = true;
        }
        Some(())
    }
}
