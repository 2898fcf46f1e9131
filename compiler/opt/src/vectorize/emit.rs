//! The state of widening, and the forms that a value takes in the widened function.
//!
//! A value with a stride along the lanes is one scalar, its value at the first lane; any other is a
//! vector. It has one such form for each row, or only one if the others follow from it.
//!
//! Scalar forms are computed whatever the mask, so they are valid at an inactive first lane too.

use heddle_ir::edit::Importer;
use heddle_ir::{Args, BinaryOp, Builder, Edge, Function, Op, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;

use super::interleave::Records;
use super::{CallTargets, Tile};
use crate::analysis::alias::Aliases;
use crate::analysis::divergence::Divergence;
use crate::analysis::shape::Shape;
use crate::env::Env;

/// One value for each row.
pub type Rows = Args;

pub struct Emitter<'a> {
    pub source: &'a Function,
    pub env: &'a Env<'a>,
    pub divergence: &'a Divergence,
    pub aliases: Aliases,
    pub records: Records,
    /// How often the source uses each value.
    pub uses: SecondaryMap<Value, u32>,
    pub tile: Tile,
    pub callees: &'a mut dyn CallTargets,
    pub b: Builder<'a>,
    pub importer: Importer<'a>,
    pub forms: SecondaryMap<Value, Rows>,
    /// For a call, the results in each row.
    pub returned: FxHashMap<Value, Vec<Args>>,
    /// For the first field of dense records and a row, their elements in the order of memory.
    pub packed: FxHashMap<(Value, usize), Args>,
    /// The lanes that run the current block.
    pub masks: Rows,
}

impl Emitter<'_> {
    pub fn shape(&self, value: Value) -> Shape {
        self.divergence.shape(self.source, value)
    }

    pub fn rows(&self) -> usize {
        self.tile.rows.into()
    }

    /// How many forms a value of this shape has.
    pub fn form_count(&self, shape: Shape) -> usize {
        form_count(shape, self.tile)
    }

    pub fn form_type(&self, value: Value) -> Type {
        let ty = self.source.ty(value);
        if self.shape(value).lane().is_some() { ty } else { ty.with_lanes(self.tile.lanes) }
    }

    /// The value at the first lane of a row. It must have a stride along the lanes.
    pub fn scalar(&mut self, value: Value, row: usize) -> Value {
        if self.source.op(value).is_floating() {
            return self.importer.value(self.b.func, value);
        }
        if let Some(&form) = self.forms[value].get(row) {
            return form;
        }
        let stride = self.shape(value).row().expect("a value with one form");
        if stride == 0 {
            return self.forms[value][0];
        }
        let step = self.b.int(offset_type(self.source.ty(value)), stride.wrapping_mul(row as i64));
        self.advance(self.forms[value][0], step)
    }

    pub fn vector(&mut self, value: Value, row: usize) -> Value {
        let Some(stride) = self.shape(value).lane() else {
            return self.forms[value][row.min(self.forms[value].len() - 1)];
        };
        let first = self.scalar(value, row);
        let splat = self.b.splat(first, self.tile.lanes);
        if stride == 0 {
            return splat;
        }
        let steps = self.steps(offset_type(self.source.ty(value)), stride);
        self.advance(splat, steps)
    }

    /// The value as one of `shape` would be held.
    pub fn form(&mut self, value: Value, shape: Shape, row: usize) -> Value {
        if shape.lane().is_some() { self.scalar(value, row) } else { self.vector(value, row) }
    }

    fn advance(&mut self, value: Value, by: Value) -> Value {
        if self.b.ty(value).is_ptr() {
            self.b.ptr_add(value, by)
        } else {
            self.b.binary(BinaryOp::Add, value, by)
        }
    }

    /// `0, stride, 2 * stride, ...`
    pub fn steps(&mut self, ty: Type, stride: i64) -> Value {
        let lanes = 0..i64::from(self.tile.lanes);
        let steps: Vec<u64> = lanes.map(|lane| stride.wrapping_mul(lane) as u64).collect();
        self.b.func.constant_lanes(ty.with_lanes(self.tile.lanes), &steps)
    }

    pub fn is_full(&self, mask: Value) -> bool {
        self.b.func.as_const(mask) == Some(1)
    }

    pub fn and(&mut self, mask: Value, other: Value) -> Value {
        if self.is_full(mask) { other } else { self.b.binary(BinaryOp::And, mask, other) }
    }

    /// The lanes that are set in some row.
    pub fn union(&mut self, masks: &[Value]) -> Value {
        match masks {
            [first, rest @ ..] if rest.iter().all(|mask| mask == first) => *first,
            _ => {
                let (low, high) = masks.split_at(masks.len() / 2);
                let (low, high) = (self.union(low), self.union(high));
                self.b.binary(BinaryOp::Or, low, high)
            }
        }
    }

    pub fn any(&mut self, masks: &[Value]) -> Value {
        let union = self.union(masks);
        self.b.inst(Op::Any, Type::I1, &[union])
    }

    /// The lanes for one of `count` copies of an instruction: a lone copy serves all rows.
    pub fn mask_for(&mut self, row: usize, count: usize) -> Value {
        if count == 1 { self.union(&self.masks.clone()) } else { self.masks[row] }
    }

    /// Emits code that needs an active lane. The block has one, but a single row may not.
    pub fn if_occupied(
        &mut self,
        row: usize,
        count: usize,
        body: impl FnOnce(&mut Self) -> Args,
    ) -> Args {
        if count == 1 || self.masks.iter().all(|&mask| mask == self.masks[0]) {
            return body(self);
        }
        let occupied = self.any(&[self.masks[row]]);
        let (inside, after) = (self.b.func.add_block(), self.b.func.add_block());
        let before = std::mem::replace(&mut self.b.block, inside);
        let results = body(self);
        let types: Vec<Type> = results.iter().map(|&result| self.b.ty(result)).collect();
        self.b.jump(Edge { block: after, args: results });
        let args = types.iter().map(|&ty| self.b.func.undef(ty)).collect();
        self.b.block = before;
        self.b.branch(occupied, inside, Edge { block: after, args });
        self.b.block = after;
        types.iter().map(|&ty| self.b.func.add_param(after, ty)).collect()
    }
}

pub fn form_count(shape: Shape, tile: Tile) -> usize {
    match (shape.lane(), shape.row()) {
        (Some(_), Some(_)) | (None, Some(0)) => 1,
        _ => tile.rows.into(),
    }
}

/// The type of a difference between two values of `ty`.
fn offset_type(ty: Type) -> Type {
    if ty.is_ptr() { Type::I64 } else { ty }
}
