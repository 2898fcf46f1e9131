//! Accesses to consecutive elements.
//!
//! Assumes no alignment, but for atomics. Right because the parts of an access cover its bytes and
//! no others, and a mask goes either to an instruction that neither touches nor faults on the other
//! lanes, or to `lane_loop`. Volatile loads and atomics count as writes, so they keep their order.

use heddle_ir::{self as ir, AtomicOp, Effect, Type};

use super::Legalizer;
use super::sites::Sites;
use crate::lir::{Address, MemoryOp, Ty, Value, Values};

/// How to load lanes of this type.
pub fn load_access(ty: Type, signed: bool) -> MemoryOp {
    if ty.bits() < 32 {
        MemoryOp::Extend { bytes: ty.bytes() as u8, signed }
    } else {
        MemoryOp::Load
    }
}

/// How to store one scalar of this type.
pub fn store_access(ty: Type) -> MemoryOp {
    if ty.bits() < 32 {
        MemoryOp::StorePiece { bytes: ty.bytes() as u8, at: 0 }
    } else {
        MemoryOp::Store
    }
}

impl Legalizer<'_> {
    /// The address of at least this much memory, whose contents last for one operation.
    pub(super) fn scratch(&mut self, bytes: usize) -> Value {
        match self.scratch {
            Some((address, size)) if size as usize >= bytes => address,
            _ => {
                let size = bytes.next_power_of_two() as u32;
                let align = self.b.register_bytes().into();
                self.scratch.insert((self.b.allocate(size.into(), align), size)).0
            }
        }
    }

    /// Where one part of a vector lies.
    pub(super) fn part_address(&mut self, pointer: Value, ty: Type, part: usize) -> Address {
        let start = self.b.address(pointer);
        self.b.displace(
            start,
            (part * self.lanes_per_part(Ty::of(ty))) as i64 * i64::from(ty.bytes()),
        )
    }

    pub(super) fn load(&mut self, value: ir::Value, volatile: bool) -> Values {
        let (ty, pointer) = (self.source.ty(value), self.scalar(self.source.args(value)[0]));
        let effect = if volatile { Effect::Writes } else { Effect::Reads };
        if ty.bits() >= 32 && self.usage.is_only_splat(value) {
            let address = self.b.address(pointer);
            return [self.b.access(MemoryOp::Broadcast, Ty::of(ty).vector(), address, &[], effect)]
                [..]
                .into();
        }
        self.load_parts(pointer, ty, load_access(ty, self.usage.is_signed(value)), effect)
    }

    pub(super) fn load_parts(
        &mut self,
        pointer: Value,
        ty: Type,
        access: MemoryOp,
        effect: Effect,
    ) -> Values {
        self.each(self.count(ty), |this, part| {
            let address = this.part_address(pointer, ty, part);
            this.b.access(access, Ty::of(ty), address, &[], effect)
        })
    }

    pub(super) fn store(&mut self, pointer: ir::Value, value: ir::Value) -> Values {
        let pointer = self.scalar(pointer);
        if self.packing.may_pack(self.source.ty(value)) {
            self.packed_store(pointer, value);
        } else {
            let parts = self.parts(value);
            self.store_parts(pointer, self.source.ty(value), &parts);
        }
        Values::new()
    }

    pub(super) fn store_parts(&mut self, pointer: Value, ty: Type, parts: &[Value]) {
        self.each(parts.len(), |this, part| {
            let address = this.part_address(pointer, ty, part);
            if ty.is_vector() && ty.bits() < 32 {
                let packed = this.pack(&parts[part..=part], ty.bytes() as usize);
                this.store_piece(address, packed, 0, ty.bytes() as u8 * this.b.register_lanes);
            } else {
                this.b.write(store_access(ty), address, &parts[part..=part]);
            }
            parts[part]
        });
    }

    /// Whether there are masked loads and stores of this type.
    fn can_mask(&self, ty: Type) -> bool {
        self.target.has_avx512() || self.target.has_avx2() && ty.bits() >= 32
    }

    pub(super) fn masked_load(&mut self, value: ir::Value) -> Values {
        let (args, ty) = (self.source.args(value), self.source.ty(value));
        if let Some(bytes) = self.leading_bytes(ty, args[1]) {
            return self.load_leading(ty, args[0], bytes);
        }
        if self.can_mask(ty) && !self.is_full(args[1]) {
            return self.load_some_lanes(ty, args);
        }
        let (pointer, access) =
            (self.scalar(args[0]), load_access(ty, self.usage.is_signed(value)));
        self.if_full(
            args[1],
            |this| this.load_parts(pointer, ty, access, Effect::Reads),
            |this| this.load_some_lanes(ty, args),
        )
    }

    /// The bytes of the first lanes, if a constant mask has just those, and one move reaches them.
    fn leading_bytes(&self, ty: Type, mask: ir::Value) -> Option<u8> {
        let ir::Op::ConstLanes(list) = self.source.op(mask) else { return None };
        let lanes = &self.source.lanes[list];
        let count = lanes.iter().take_while(|&&lane| lane == 1).count();
        let bytes = u8::try_from(count * ty.bytes() as usize).ok()?;
        let is_one_move =
            bytes.is_power_of_two() && (16..=self.b.register_bytes()).contains(&bytes);
        (ty.bits() >= 32 && is_one_move && !lanes[count..].contains(&1)).then_some(bytes)
    }

    fn load_leading(&mut self, ty: Type, pointer: ir::Value, bytes: u8) -> Values {
        let (pointer, legal) = (self.scalar(pointer), Ty::of(ty));
        let is_whole = bytes == self.b.register_bytes();
        let access = if is_whole { MemoryOp::Load } else { MemoryOp::LoadLow(bytes) };
        let (address, mut parts) = (self.b.address(pointer), Values::new());
        parts.push(self.b.read(access, legal, address, &[]));
        parts.resize(self.count(ty), self.b.int(legal, 0));
        parts
    }

    /// Takes the operands of a `MaskedLoad`.
    pub(super) fn load_some_lanes(&mut self, ty: Type, args: &[ir::Value]) -> Values {
        let (pointer, mask) = (self.scalar(args[0]), args[1]);
        if !self.can_mask(ty) {
            return self.gather_in_loop(&Sites::consecutive(pointer, ty, mask));
        }
        let masks = self.mask(mask, ty.bits() == 64);
        self.each(masks.len(), |this, part| {
            let address = this.part_address(pointer, ty, part);
            this.b.read(MemoryOp::MaskedLoad(ty.bytes() as u8), Ty::of(ty), address, &[masks[part]])
        })
    }

    pub(super) fn masked_store(&mut self, args: &[ir::Value]) -> Values {
        let (ty, mask) = (self.source.ty(args[1]), args[2]);
        if let Some(bytes) = self.leading_bytes(ty, mask) {
            let (pointer, parts) = (self.scalar(args[0]), self.parts(args[1]));
            let address = self.b.address(pointer);
            self.store_piece(address, parts[0], 0, bytes);
            return Values::new();
        }
        if self.can_mask(ty) && !self.is_full(mask) && !self.is_packed(args[1]) {
            return self.store_some_lanes(args);
        }
        self.if_full(mask, |this| this.store(args[0], args[1]), |this| this.store_some_lanes(args))
    }

    /// Takes the operands of a `MaskedStore`.
    fn store_some_lanes(&mut self, args: &[ir::Value]) -> Values {
        let (pointer, parts, mask) = (self.scalar(args[0]), self.parts(args[1]), args[2]);
        let ty = self.source.ty(args[1]);
        if !self.can_mask(ty) {
            return self.scatter_in_loop(&Sites::consecutive(pointer, ty, mask), &[parts]);
        }
        let masks = self.mask(mask, ty.bits() == 64);
        self.each(masks.len(), |this, part| {
            let address = this.part_address(pointer, ty, part);
            this.b.write(
                MemoryOp::MaskedStore(ty.bytes() as u8),
                address,
                &[parts[part], masks[part]],
            );
            parts[part]
        });
        Values::new()
    }

    pub(super) fn prefetch(&mut self, pointer: ir::Value) -> Values {
        if self.target.has_avx2() {
            let pointer = self.scalar(pointer);
            let address = self.b.address(pointer);
            self.b.write(MemoryOp::Prefetch, address, &[]);
        }
        Values::new()
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, ty: Ty, args: &[ir::Value]) -> Values {
        let args: Values = args.iter().map(|&arg| self.scalar(arg)).collect();
        let address = self.b.address(args[0]);
        [self.b.access(MemoryOp::Atomic(op), ty, address, &args[1..], Effect::Writes)][..].into()
    }
}
