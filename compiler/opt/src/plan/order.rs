//! Which ids the lanes and the rows of a tile run along.
//!
//! The loops over work-items have three *coordinates*. Lanes always run along the first and rows
//! along the second, so an order is a way to compute the ids from the coordinates.

use heddle_ir::{Args, BinaryOp, Builder, Function, Type, Value, edit};
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::interval::Interval;
use crate::item::{GroupSize, LOCAL_SIZES};
use crate::regions::ItemLoop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    /// Lanes along dimension 0, rows along dimension 1.
    Rows,
    /// Lanes along dimension 1, rows along dimension 0.
    Columns,
    /// Lanes run on from the end of one row into the next. The sizes must be known, or be those
    /// of a group.
    Linear,
}

impl Order {
    /// The extents of the coordinates, given those of the ids.
    pub fn extent(self, [x, y, z]: [u64; 3]) -> [u64; 3] {
        match self {
            Self::Rows => [x, y, z],
            Self::Columns => [y, x, z],
            Self::Linear => [x * y * z, 1, 1],
        }
    }

    /// The same, as far as the facts tell.
    pub fn known_extent(self, item_loop: &ItemLoop) -> [Option<u64>; 3] {
        let [x, y, z] = item_loop.extent;
        match self {
            Self::Rows => [x, y, z],
            Self::Columns => [y, x, z],
            Self::Linear => [item_loop.extent.into_iter().product(), Some(1), Some(1)],
        }
    }

    /// The same for a group, as values. `args` are those of an item function.
    pub fn extent_of_group(self, b: &mut Builder, group: GroupSize, args: &[Value]) -> [Value; 3] {
        let [x, y, z] = [0, 1, 2].map(|dim| group.value(b, args, dim));
        match self {
            Self::Rows => [x, y, z],
            Self::Columns => [y, x, z],
            Self::Linear => {
                let (plane, one) = (b.binary(BinaryOp::Mul, x, y), b.int(Type::I64, 1));
                [b.binary(BinaryOp::Mul, plane, z), one, one]
            }
        }
    }

    /// The loop's body with the coordinates as its first parameters.
    pub fn reorder(self, item_loop: &ItemLoop) -> Function {
        edit::wrap(&item_loop.func, &edit::param_types(&item_loop.func), |b| {
            let mut args: Args = b.func.params().into();
            match self {
                Self::Rows => {}
                Self::Columns => args.swap(0, 1),
                Self::Linear => split_linear_id(b, &mut args, item_loop.extent),
            }
            args
        })
    }

    /// A copy with the ranges of the coordinates in place of those of the ids.
    pub fn environment<'m>(self, item_loop: &ItemLoop, env: &Env<'m>) -> Env<'m> {
        let mut env = env.clone();
        match self {
            Self::Rows => {}
            Self::Columns => env.ranges.swap(0, 1),
            Self::Linear => {
                let items = self.known_extent(item_loop)[0];
                env.ranges[0] = Interval::below(items.unwrap_or(item_loop.group.limit));
            }
        }
        env
    }
}

/// Replaces the linear id in the first argument by the three ids.
fn split_linear_id(b: &mut Builder, args: &mut Args, extent: [Option<u64>; 3]) {
    let mut rest = args[0];
    for (dim, size) in extent.into_iter().enumerate() {
        let open = args[LOCAL_SIZES.start + dim];
        let size = size.map_or(open, |size| b.func.constant(Type::I64, size));
        let higher = b.binary(BinaryOp::UDiv, rest, size);
        let whole = b.binary(BinaryOp::Mul, higher, size);
        // The last dimension that counts needs no remainder.
        let is_last = extent[dim + 1..].iter().all(|&size| size == Some(1));
        args[dim] = if is_last { rest } else { b.binary(BinaryOp::Sub, rest, whole) };
        rest = higher;
    }
}
