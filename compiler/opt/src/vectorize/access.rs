//! Widens loads and stores.
//!
//! A shared address gives one scalar access, and consecutive ones a vector access. Addresses that
//! are likely to be consecutive are tested once per vector. Anything else is a gather or a scatter,
//! of whole records where there are any.
//!
//! Assumes: a block with an access has an active lane, as [`linearize`](super::linearize) ensures. An
//! inactive lane's address may be anything, and is never touched outside the arena, where this thread
//! owns the memory and each object has a margin. Lanes that store to one address race, so any may win.

use heddle_ir::{Args, BinaryOp, CastOp, CompareOp, Edge, Op, Space, Type, Value};

use super::address::{Address, Lanes, Offsets};
use super::emit::Emitter;
use crate::analysis::alias::Origin;
use crate::analysis::linear::Linear;
use crate::analysis::shape::Shape;
use crate::env::INDEX_LIMIT;
use crate::scalar::addresses::MAX_BASE_DISTANCE;

/// Lane `l` accesses `base + indices[l] * scale`.
#[derive(Clone, Copy)]
struct Spread {
    base: Value,
    indices: Value,
    scale: u32,
    /// Whether the indices are `i32`s that do not wrap in any active lane, even when scaled.
    is_near: bool,
}

/// Whether a pointer steps by one element from row to row, and by more from lane to lane.
pub fn rows_are_fields(pointer: Shape, element: Type, tile: super::Tile) -> bool {
    let size = u64::from(element.bytes());
    let apart =
        pointer.lane().is_none_or(|stride| stride.unsigned_abs() >= size * u64::from(tile.rows));
    tile.rows > 1 && pointer.row() == Some(size as i64) && apart
}

impl Emitter<'_> {
    fn lanes(&self) -> Lanes<'_> {
        Lanes { func: self.source, divergence: self.divergence, count: self.tile.lanes }
    }

    /// How many times an access must be made, given the shapes of its operands.
    fn copies(&self, shapes: impl IntoIterator<Item = Shape>) -> usize {
        if shapes.into_iter().all(|shape| shape.row() == Some(0)) { 1 } else { self.rows() }
    }

    pub(super) fn load(&mut self, value: Value) {
        let (pointer, ty) = (self.source.args(value)[0], self.source.ty(value));
        let count = self.copies([self.shape(value)]);
        if let Some(record) = self.records.of(value) {
            if record.leader == value {
                (0..count).for_each(|row| self.load_record(value, row, count));
            }
            return;
        }
        if let Some(spread) = self.across_rows(pointer, ty) {
            self.forms[value] = self.gather(spread, self.masks[0], ty, self.rows());
            return;
        }
        for row in 0..count {
            let form = if self.shape(pointer).lane() == Some(0) {
                let loaded = self.if_occupied(row, count, |this| {
                    let address = this.scalar(pointer, row);
                    [this.b.inst(this.source.op(value), ty, &[address])][..].into()
                })[0];
                if self.shape(value).lane().is_some() {
                    loaded
                } else {
                    self.b.splat(loaded, self.tile.lanes)
                }
            } else {
                let mask = self.mask_for(row, count);
                self.access(value, row, mask, None).expect("a load has a result")
            };
            self.forms[value].push(form);
        }
    }

    /// The first row's addresses, if the rows of each lane make a record, as in a transposition.
    fn across_rows(&mut self, pointer: Value, element: Type) -> Option<Spread> {
        let same_lanes = self.masks.iter().all(|&mask| mask == self.masks[0]);
        (same_lanes && rows_are_fields(self.shape(pointer), element, self.tile))
            .then(|| self.spread(pointer, 0, self.masks[0], element))
    }

    fn load_record(&mut self, leader: Value, row: usize, count: usize) {
        let record = self.records.of(leader).expect("a leader");
        let (base, offset, element, fields) =
            (record.base, record.offset, record.element, record.fields.clone());
        let mask = self.mask_for(row, count);
        let mut spread = self.spread(base, row, mask, element);
        spread.base = self.b.ptr_offset(spread.base, offset);
        let loaded = self.gather(spread, mask, element, fields.len());
        for (field, form) in fields.iter().zip(loaded) {
            field.inspect(|&field| self.forms[field].push(form));
        }
        self.load_packed(leader, row, spread.base, mask);
    }

    pub(super) fn store(&mut self, value: Value) {
        let &[pointer, stored] = self.source.args(value) else {
            unreachable!("a store has two operands")
        };
        if let Some(record) = self.records.of(value) {
            if record.leader == value {
                let fields: Args =
                    record.fields.iter().flatten().map(|&f| self.source.args(f)[1]).collect();
                let count =
                    self.copies(fields.iter().chain([&pointer]).map(|&arg| self.shape(arg)));
                (0..count).for_each(|row| self.store_record(value, &fields, row, count));
            }
            return;
        }
        if let Some(spread) = self.across_rows(pointer, self.source.ty(stored)) {
            let rows: Args = (0..self.rows()).map(|row| self.vector(stored, row)).collect();
            self.scatter(spread, self.masks[0], &rows);
            return;
        }
        let count = self.copies([self.shape(pointer), self.shape(stored)]);
        for row in 0..count {
            let mask = self.mask_for(row, count);
            if self.shape(pointer).lane() == Some(0) {
                self.if_occupied(row, count, |this| {
                    let args = [this.scalar(pointer, row), this.last_active(stored, row, mask)];
                    this.b.inst(this.source.op(value), Type::VOID, &args);
                    Args::new()
                });
            } else {
                let stored = self.vector(stored, row);
                self.access(value, row, mask, Some(stored));
            }
        }
    }

    fn store_record(&mut self, leader: Value, fields: &[Value], row: usize, count: usize) {
        let record = self.records.of(leader).expect("a leader");
        let (base, offset, element) = (record.base, record.offset, record.element);
        let mask = self.mask_for(row, count);
        let mut spread = self.spread(base, row, mask, element);
        spread.base = self.b.ptr_offset(spread.base, offset);
        if !self.store_packed(leader, fields, row, spread.base, mask) {
            let fields: Args = fields.iter().map(|&field| self.vector(field, row)).collect();
            self.scatter(spread, mask, &fields);
        }
    }

    /// One element for each lane, at addresses that differ: a load, or a store of `stored`.
    fn access(
        &mut self,
        value: Value,
        row: usize,
        mask: Value,
        stored: Option<Value>,
    ) -> Option<Value> {
        let pointer = self.source.args(value)[0];
        let ty = stored.map_or(self.source.ty(value), |stored| self.b.ty(stored)).lane();
        let size = i64::from(ty.bytes());
        let roomy = self.is_roomy(pointer);
        if self.shape(pointer).lane() == Some(size) {
            let address = self.scalar(pointer, row);
            let loaded = self.consecutive(address, mask, roomy, ty, stored);
            // Keep `volatile`, so that the access is not merged with another.
            let made = *self.b.func.blocks[self.b.block].insts.last().expect("the access");
            if self.is_full(mask) {
                self.b.func.values[made].op = self.source.op(value);
            }
            return loaded;
        }
        let spread = self.spread(pointer, row, mask, ty);
        let scattered = |this: &mut Self| match stored {
            Some(stored) => this.scatter(spread, mask, &[stored]),
            None => Some(this.gather(spread, mask, ty, 1)[0]),
        };
        let scale = i64::from(spread.scale);
        let fixed = self.b.func.op(spread.indices).is_floating();
        if fixed || size % scale != 0 || self.lanes().likely_stride(pointer) != Some(size) {
            return scattered(self);
        }
        let [fast, slow, after] = [(); 3].map(|()| self.b.func.add_block());
        let first = self.test_consecutive(spread, mask, size / scale, [fast, slow]);
        self.b.block = fast;
        let first = self.b.resize(Type::I64, true, first);
        let bytes = self.b.binary_imm(BinaryOp::Mul, first, scale);
        let address = self.b.ptr_add(spread.base, bytes);
        let loaded = self.consecutive(address, mask, roomy, ty, stored);
        self.b.jump(Edge::new(after, loaded.as_slice()));
        self.b.block = slow;
        let loaded = scattered(self);
        self.b.jump(Edge::new(after, loaded.as_slice()));
        self.b.block = after;
        loaded.map(|loaded| self.b.func.add_param(after, self.b.ty(loaded)))
    }

    /// Branches on whether the active lanes' indices go up by `step`, and gives the one that the
    /// first lane would have. A clamp or a guard cuts off the ends, so it starts from the middle.
    fn test_consecutive(
        &mut self,
        spread: Spread,
        mask: Value,
        step: i64,
        to: [heddle_ir::Block; 2],
    ) -> Value {
        let ty = self.b.ty(spread.indices).lane();
        let half = self.tile.lanes / 2;
        let middle = self.b.inst(Op::Extract(half), ty, &[spread.indices]);
        let first = self.b.binary_imm(BinaryOp::Sub, middle, step * i64::from(half));
        // From a first index near the top, the others would wrap.
        let ceiling = (ty.ones() >> 1) as i64 - step * i64::from(self.tile.lanes);
        let first = self.b.binary_imm(BinaryOp::SMin, first, ceiling);
        let (splat, steps) = (self.b.splat(first, self.tile.lanes), self.steps(ty, step));
        let expected = self.b.binary(BinaryOp::Add, splat, steps);
        let stray = self.b.compare(CompareOp::Ne, spread.indices, expected);
        let stray = self.and(mask, stray);
        let any = self.any(&[stray]);
        self.b.branch(any, to[1], to[0]);
        first
    }

    /// Whether a vector access may touch inactive lanes too. Only this thread uses the arena, and
    /// each object there has a margin, in which any vector that has an active lane ends.
    pub(super) fn is_roomy(&self, pointer: Value) -> bool {
        let origin = self.aliases.origin(self.source, self.env, pointer);
        matches!(origin, Origin::Class(_, Space::Local | Space::Private))
            && self.masks.iter().all(|&mask| mask == self.masks[0])
    }

    pub(super) fn consecutive(
        &mut self,
        address: Value,
        mask: Value,
        roomy: bool,
        ty: Type,
        stored: Option<Value>,
    ) -> Option<Value> {
        let ty = ty.with_lanes(self.tile.lanes);
        if roomy && !self.is_full(mask) {
            let old = self.b.load(ty, address);
            let Some(stored) = stored else { return Some(old) };
            let blended = self.b.select(mask, stored, old);
            self.b.store(address, blended);
            return None;
        }
        match (stored, self.is_full(mask)) {
            (None, true) => return Some(self.b.load(ty, address)),
            (None, false) => return Some(self.b.inst(Op::MaskedLoad, ty, &[address, mask])),
            (Some(stored), true) => self.b.store(address, stored),
            (Some(stored), false) => {
                self.b.inst(Op::MaskedStore, Type::VOID, &[address, stored, mask]);
            }
        }
        None
    }

    /// Reads a record of under four bytes as part of a word, which takes one load and has a masked
    /// form. The word's other bytes share an aligned word with the record, and so a page.
    fn gather_in_words(
        &mut self,
        spread: Spread,
        mask: Value,
        element: Type,
        fields: usize,
    ) -> Args {
        let (b, size) = (&mut self.b, i64::from(element.bytes()));
        let offsets = b.binary_imm(BinaryOp::Mul, spread.indices, spread.scale.into());
        let address = b.bitcast(Type::I64, spread.base);
        let address = b.cast(CastOp::Trunc, Type::I32, address);
        let address = b.splat(address, self.tile.lanes);
        let addresses = b.binary(BinaryOp::Add, address, offsets);
        let before = b.binary_imm(BinaryOp::And, addresses, 3);
        let before = b.binary_imm(BinaryOp::UMin, before, 4 - size * fields as i64);
        let indices = b.binary(BinaryOp::Sub, offsets, before);
        let words = self.gather(Spread { indices, scale: 1, ..spread }, mask, Type::I32, 1)[0];

        let b = &mut self.b;
        let bits_before = b.binary_imm(BinaryOp::Shl, before, 3);
        let record = b.binary(BinaryOp::LShr, words, bits_before);
        let field = |field: i64| {
            let lowered = b.binary_imm(BinaryOp::LShr, record, 8 * size * field);
            b.cast(CastOp::Trunc, element, lowered)
        };
        (0..fields as i64).map(field).collect()
    }

    fn gather(&mut self, spread: Spread, mask: Value, element: Type, fields: usize) -> Args {
        let bytes = element.bytes() as usize * fields;
        if spread.is_near && (bytes == 3 || bytes < 3 && !self.is_full(mask)) {
            return self.gather_in_words(spread, mask, element, fields);
        }
        let op = Op::Gather { scale: spread.scale, fields: fields as u8, element: element.scalar };
        let gather = self.b.inst(op, Type::VOID, &[spread.base, spread.indices, mask]);
        let ty = element.with_lanes(self.tile.lanes);
        (0..fields as u16).map(|field| self.b.inst(Op::Result(field), ty, &[gather])).collect()
    }

    fn scatter(&mut self, spread: Spread, mask: Value, fields: &[Value]) -> Option<Value> {
        let args: Args =
            [spread.base, spread.indices, mask].iter().chain(fields).copied().collect();
        self.b.inst(Op::Scatter { scale: spread.scale }, Type::VOID, &args);
        None
    }

    fn spread(&mut self, pointer: Value, row: usize, mask: Value, element: Type) -> Spread {
        let Address { mut shared, subscript, offsets } =
            self.lanes().address(pointer, self.is_full(mask));
        let has_base = shared.terms.first().is_some_and(|&(term, _)| self.source.ty(term).is_ptr());
        let mut base = match has_base {
            true => self.scalar(shared.terms.remove(0).0, row),
            false => self.b.int(self.source.ty(pointer), 0),
        };
        let constant = std::mem::take(&mut shared.constant);
        if let (Offsets::Strided { term, factor, .. }, None) = (&offsets, &subscript) {
            shared.terms.push((*term, *factor));
        }
        for &(term, factor) in &shared.terms {
            let term = self.first_lane(term, row);
            let bytes = self.b.binary_imm(BinaryOp::Mul, term, factor);
            base = self.b.ptr_add(base, bytes);
        }
        if let Some((mut sum, factor)) = subscript {
            sum.terms.iter_mut().for_each(|(term, _)| *term = self.first_lane(*term, row));
            let sum = sum.emit(&mut self.b, Type::I32);
            let index = self.b.cast(CastOp::Index, Type::I64, sum);
            let bytes = self.b.binary_imm(BinaryOp::Mul, index, factor);
            base = self.b.ptr_add(base, bytes);
        }
        let is_near = matches!(offsets, Offsets::Index(..))
            && shared.terms.is_empty()
            && constant.unsigned_abs() <= MAX_BASE_DISTANCE
            && self.env.reach <= INDEX_LIMIT
            && !self.env.has_foreign_pointers;
        let (indices, scale) = self.indices(offsets, row, element);
        Spread { base: self.b.ptr_offset(base, constant), indices, scale, is_near }
    }

    fn first_lane(&mut self, value: Value, row: usize) -> Value {
        if self.shape(value).lane().is_some() {
            return self.scalar(value, row);
        }
        let vector = self.vector(value, row);
        self.b.inst(Op::Extract(0), self.source.ty(value), &[vector])
    }

    fn indices(&mut self, offsets: Offsets, row: usize, element: Type) -> (Value, u32) {
        let lanes = self.tile.lanes;
        match offsets {
            Offsets::Constant(bytes) => {
                let size = i64::from(element.bytes());
                let scale = if bytes.iter().all(|offset| offset % size == 0) { size } else { 1 };
                let narrow = bytes.iter().all(|&offset| i32::try_from(offset).is_ok());
                let indices: Vec<u64> =
                    bytes.iter().map(|offset| (offset / scale) as u64).collect();
                let ty = if narrow { Type::I32 } else { Type::I64 };
                (self.b.func.constant_lanes(ty.with_lanes(lanes), &indices), scale as u32)
            }
            Offsets::Strided { step, stride, factor, .. } => {
                let stride = self.scalar(stride, row);
                let stride = self.b.resize(Type::I64, true, stride);
                let bytes = self.b.binary_imm(BinaryOp::Mul, stride, step.wrapping_mul(factor));
                let (splat, steps) = (self.b.splat(bytes, lanes), self.steps(Type::I64, 1));
                (self.b.binary(BinaryOp::Mul, splat, steps), 1)
            }
            Offsets::Index(index, scale) => (self.vector(index, row), scale),
            Offsets::Bytes(terms, stride) => {
                let scale = crate::analysis::linear::gcd(terms.divisor(), stride.unsigned_abs());
                let scale = u32::try_from(scale).unwrap_or(1);
                let mut sum = Linear::default();
                for &(term, factor) in &terms.terms {
                    let term = self.vector(term, row);
                    sum.terms.push((self.b.bitcast(Type::I64, term), factor / i64::from(scale)));
                }
                sum.terms.push((self.steps(Type::I64, stride / i64::from(scale)), 1));
                (sum.emit(&mut self.b, Type::I64.with_lanes(lanes)), scale)
            }
        }
    }
}
