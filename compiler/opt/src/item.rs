//! Item functions: a kernel, or a piece of one, as one work-item runs it.
//!
//! All of them start with the same `i64` parameters. The uniform values that the kernel reads from
//! the launch block follow, and then those that it keeps across barriers.

use std::ops::Range;

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Importer};
use heddle_ir::{Args, BinaryOp, Builder, Effect, Function, Op, SecondaryMap, Type, Value};

use crate::vectorize::MARGIN;

/// The work-item's coordinates: in its group, or in the range if groups do not matter.
pub const IDS: Range<usize> = 0..3;
/// Its place in its tile.
pub const LANE: usize = 3;
pub const ROW: usize = 4;
/// The parameters that differ between the work-items of a group.
pub const VARYING: Range<usize> = 0..5;
pub const GROUP_IDS: Range<usize> = 5..8;
/// The size of its group. Code uses these only where the facts leave that open.
pub const LOCAL_SIZES: Range<usize> = 8..11;
pub const FIXED_PARAMS: usize = 11;

/// Which values are computed from parameters alone, and so can be computed before the function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// From those that a group shares.
    Group,
    Item,
    #[default]
    Other,
}

pub struct Sources(SecondaryMap<Value, Source>);

impl Sources {
    pub fn new(func: &Function) -> Self {
        let mut sources = Self(SecondaryMap::with_capacity(func.values.len()));
        for (index, &param) in func.params().iter().enumerate() {
            sources.0[param] = if VARYING.contains(&index) { Source::Item } else { Source::Group };
        }
        for value in edit::insts(func, &Cfg::new(func).order) {
            if func.op(value).effect() == Effect::None {
                let args = func.args(value).iter().map(|&arg| sources.of(func, arg));
                sources.0[value] = args.max().unwrap_or(Source::Other);
            }
        }
        sources
    }

    pub fn of(&self, func: &Function, value: Value) -> Source {
        match func.op(value) {
            Op::Slot(_) => Source::Other,
            op if op.is_floating() => Source::Group,
            _ => self.0[value],
        }
    }
}

/// A function with the parameters of `source`, whose body `build` emits. It can import any value
/// of `source` that is computed from parameters alone.
pub fn slice(
    source: &Function,
    build: impl FnOnce(&mut Builder, &mut Importer) -> Args,
) -> Function {
    let mut func = Function::new(source.name.clone(), &edit::param_types(source), &[]);
    let mut importer = Importer::new(source, func.params());
    let mut b = Builder::at_entry(&mut func);
    let results = build(&mut b, &mut importer);
    b.ret(&results);
    func.results = results.iter().map(|&result| func.ty(result)).collect();
    func
}

/// What the facts tell of the size of a group.
#[derive(Clone, Copy, Debug)]
pub struct GroupSize {
    pub known: [Option<u64>; 3],
    /// No group has more work-items. Memory for each work-item is laid out for this many.
    pub limit: u64,
}

impl GroupSize {
    pub fn new(known: [Option<u64>; 3], limit: u64) -> Self {
        let exact: Option<u64> = known.into_iter().product();
        Self { known, limit: exact.unwrap_or(limit) }
    }

    /// No group is larger along the dimension.
    pub fn most(self, dim: usize) -> u64 {
        self.known[dim].unwrap_or(self.limit)
    }

    /// The size along a dimension. `args` are those of an item function.
    pub fn value(self, b: &mut Builder, args: &[Value], dim: usize) -> Value {
        match self.known[dim] {
            Some(size) => b.func.constant(Type::I64, size),
            None => args[LOCAL_SIZES.start + dim],
        }
    }

    /// The work-item's position in its group, for a builder in an item function.
    pub fn linear_id(self, b: &mut Builder) -> Value {
        let params = Args::from_slice(&b.func.params()[..FIXED_PARAMS]);
        let mut sum = b.int(Type::I64, 0);
        for dim in IDS.rev().filter(|&dim| self.most(dim) > 1) {
            let size = self.value(b, &params, dim);
            let scaled = b.binary(BinaryOp::Mul, sum, size);
            sum = b.binary(BinaryOp::Add, scaled, params[dim]);
        }
        sum
    }
}

/// Emits instructions at the very start of a function.
pub fn prepend<T>(func: &mut Function, emit: impl FnOnce(&mut Builder) -> T) -> T {
    let entry = func.entry;
    let rest = std::mem::take(&mut func.blocks[entry].insts);
    let result = emit(&mut Builder::at_entry(func));
    func.blocks[entry].insts.extend(rest);
    result
}

/// Hands out the arena from its start, with a margin before each object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arena {
    pub used: u64,
}

impl Arena {
    pub fn take(&mut self, size: u64, align: u32) -> u64 {
        // Sizes are checked once all are known, so the sum only has to stay clear of overflow.
        let offset = (self.used.min(1 << 60) + MARGIN).next_multiple_of(align.max(64).into());
        self.used = offset + size.min(1 << 60);
        offset
    }
}
