//! Transposes a local array in which neighbouring work-items access elements that lie apart.
//!
//! The array is taken as rows of `period` elements, and stored column by column. An array of
//! `float4` so becomes four arrays, and `tile[lid][k]` becomes `tile[k][lid]`. Lanes then access
//! consecutive elements.
//!
//! Element `row * period + column` moves to `column * pitch + row`. That is one to one, since the
//! ranges show for every access that its column is below the period. Assumes: an access lands in its
//! object. Needs: a reducible graph.

use heddle_ir::edit::{self, Rewrite};
use heddle_ir::loops::Flow;
use heddle_ir::{Function, GlobalId, Op, SecondaryMap, Space, Type, Value};

use super::accesses::{self, Access, Array};
use crate::analysis::divergence::Divergence;
use crate::analysis::linear::Linear;
use crate::analysis::range::Ranges;
use crate::analysis::shape::Shape;
use crate::bind::Bound;
use crate::bind::callees::Callees;
use crate::env::Home;
use crate::scalar::canonical;

/// How many times a block counts for each loop that it is in.
const TRIPS: f64 = 16.0;
/// What an element costs, beside one that is consecutive: in records that are transposed in
/// registers, and lane by lane.
const IN_RECORDS: f64 = 3.0;
const BY_LANE: f64 = 8.0;
/// Accesses that start with the same terms make a record if they are within this many elements.
const RECORD: u64 = 8;
/// The new layout must cost less than this share of the old one.
const WORTHWHILE: f64 = 0.75;

/// Tells whether it transposed any array.
pub fn run(bound: &mut Bound, callees: &Callees) -> bool {
    // The lanes will run along dimension 0, unless it is too short for that.
    if bound.group.most(0) == 1 || bound.env.local_objects(&bound.func).is_empty() {
        return false;
    }
    let mut func = bound.func.clone();
    let flow = canonical::run(&mut func);
    let judge = Judge {
        func: &func,
        flow: &flow,
        ranges: Ranges::new(&func, &flow, &bound.env),
        divergence: Divergence::new(&func, &flow, &bound.env, &[Shape::id(0, 0)]),
    };
    let mut moved: SecondaryMap<Value, Option<(GlobalId, Linear)>> = SecondaryMap::new();
    for array in accesses::arrays(&func, &flow, &bound.env, callees) {
        let Some(layout) = judge.best_layout(&array) else { continue };
        let home = Home::Arena(bound.arena.take(layout.bytes, 1));
        let object = bound.env.add_object(Space::Local, home);
        bound.env.objects[object].size = Some(layout.bytes);
        for (access, offset) in array.accesses.iter().zip(layout.offsets) {
            moved[access.value] = Some((object, offset));
        }
    }
    if moved.values().all(Option::is_none) {
        return false;
    }

    edit::rewrite(&mut func, &flow.dom.order, |b, value| {
        let Some((object, offset)) = &moved[value] else { return Rewrite::Keep };
        let (base, bytes) = (bound.env.address(b.func, *object), offset.emit(b, Type::I64));
        b.func.values[value].args[0] = b.ptr_add(base, bytes);
        Rewrite::Keep
    });
    bound.func = func;
    true
}

struct Layout {
    bytes: u64,
    /// Of each access, in bytes.
    offsets: Vec<Linear>,
    cost: f64,
}

struct Judge<'a> {
    func: &'a Function,
    flow: &'a Flow,
    ranges: Ranges,
    divergence: Divergence,
}

impl Judge<'_> {
    /// `None` if the array is best left as it is.
    fn best_layout(&self, array: &Array) -> Option<Layout> {
        let size = i64::from(array.accesses[0].ty.bytes());
        let subscripts: Vec<Linear> = array
            .accesses
            .iter()
            .map(|it| it.subscript(self.func, &self.ranges, size))
            .collect::<Option<_>>()?;
        let mut periods: Vec<i64> = subscripts.iter().filter_map(|it| self.stride(it)).collect();
        periods.retain(|&period| period > 1 && (period * size) as u64 <= array.bytes);
        periods.sort_unstable();
        periods.dedup();

        let layouts = periods.iter().filter_map(|&it| self.layout(array, &subscripts, it, size));
        let best = layouts.min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        (best.cost < WORTHWHILE * self.cost(&array.accesses, &subscripts)).then_some(best)
    }

    fn layout(
        &self,
        array: &Array,
        subscripts: &[Linear],
        period: i64,
        size: i64,
    ) -> Option<Layout> {
        let rows = array.bytes.div_ceil((period * size) as u64);
        let pitch = crate::private::pitch(rows) as i64;
        let mut moved = Vec::new();
        for subscript in subscripts {
            let (mut row, column) = self.ranges.divide(self.func, subscript, period)?;
            row.add_form(&column, pitch);
            moved.push(row);
        }
        let cost = self.cost(&array.accesses, &moved);
        let offsets = moved.iter().map(|it| it.times(size)).collect();
        Some(Layout { bytes: (pitch * period * size) as u64, offsets, cost })
    }

    /// From lane to lane, in elements.
    fn stride(&self, subscript: &Linear) -> Option<i64> {
        subscript.terms.iter().try_fold(0_i64, |sum, &(term, factor)| {
            sum.checked_add(self.likely_stride(term)?.checked_mul(factor)?)
        })
    }

    /// An extension has none for certain, but indices into a small array do not wrap.
    fn likely_stride(&self, value: Value) -> Option<i64> {
        match self.func.op(value) {
            Op::Cast(_) if self.func.ty(self.func.args(value)[0]).is_int() => {
                self.stride(&Linear::of(self.func, self.func.args(value)[0]))
            }
            _ => self.divergence.shape(self.func, value).lane(),
        }
    }

    fn cost(&self, accesses: &[Access], subscripts: &[Linear]) -> f64 {
        let mut sum = 0.0;
        for (access, subscript) in accesses.iter().zip(subscripts) {
            let is_neighbour = |(other, its): (&Access, &Linear)| {
                let gap = its.constant.abs_diff(subscript.constant);
                other.block == access.block
                    && its.terms == subscript.terms
                    && (1..=2).contains(&gap)
            };
            let each = match self.stride(subscript) {
                Some(0 | 1) => 1.0,
                Some(stride) if stride.unsigned_abs() <= RECORD / 2 => IN_RECORDS,
                _ if accesses.iter().zip(subscripts).any(is_neighbour) => IN_RECORDS,
                _ => BY_LANE,
            };
            sum += each * TRIPS.powi(self.flow.depth(access.block) as i32);
        }
        sum
    }
}
