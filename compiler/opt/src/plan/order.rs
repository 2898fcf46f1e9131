//! Which ids the lanes and the rows of a tile run along.
//!
//! The loops over work-items have three *coordinates*. Lanes always run along the first and rows
//! along the second, so an order is a way to compute the ids from the coordinates.

use heddle_ir::{Args, BinaryOp, Builder, Function, edit};

use crate::env::Env;
use crate::interval::Interval;
use crate::regions::ItemLoop;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// Lanes along dimension 0, rows along dimension 1.
    Rows,
    /// Lanes along dimension 1, rows along dimension 0.
    Columns,
    /// Lanes run on from the end of one row into the next. All sizes must be known.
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
            Self::Linear => self.extent(sizes(item_loop)).map(Some),
        }
    }

    /// The loop's body with the coordinates as its first parameters.
    pub fn reorder(self, item_loop: &ItemLoop) -> Function {
        edit::wrap(&item_loop.func, &edit::param_types(&item_loop.func), |b| {
            let mut args: Args = b.func.params().into();
            match self {
                Self::Rows => {}
                Self::Columns => args.swap(0, 1),
                Self::Linear => split_linear_id(b, &mut args, sizes(item_loop)),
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
            Self::Linear => env.ranges[0] = Interval::below(self.extent(sizes(item_loop))[0]),
        }
        env
    }
}

fn sizes(item_loop: &ItemLoop) -> [u64; 3] {
    item_loop.extent.map(|size| size.expect("a known size"))
}

/// Replaces the linear id in the first argument by the three ids.
fn split_linear_id(b: &mut Builder, args: &mut Args, sizes: [u64; 3]) {
    let mut rest = args[0];
    for (dim, size) in sizes.into_iter().enumerate() {
        let higher = b.binary_imm(BinaryOp::UDiv, rest, size as i64);
        let whole = b.binary_imm(BinaryOp::Mul, higher, size as i64);
        // The last dimension that counts needs no remainder.
        let is_last = sizes[dim + 1..].iter().all(|&size| size == 1);
        args[dim] = if is_last { rest } else { b.binary(BinaryOp::Sub, rest, whole) };
        rest = higher;
    }
}
