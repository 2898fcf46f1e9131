//! Checks the common accesses in line. One that is not plainly right goes on to its hook, with
//! nothing changed.
//!
//! A shortcut passes an access only where the hook would report nothing and leave the same shadows.
//! It writes them after its last test. It assumes the compact history, with one record for the access.
//! The launch checks that, and gives any other object an empty [`Window`], which no access fits.

use std::cmp::Reverse;
use std::mem::offset_of;

use heddle_ir::loops::Flow;
use heddle_ir::{Access, BinaryOp, Block, CompareOp, Function, Op, Space, Type, Value, edit};
use heddle_opt::analysis::linear::Linear;
use rustc_hash::FxHashSet;

use super::Site;
use super::inventory::{Inventory, Provenance};
use super::pass::Pass;
use crate::layout::{Window, record};

/// Each takes several times as long to compile as the call of a hook.
const MAX_SHORTCUTS: usize = 128;

/// The loads and stores that are worth one: those in the deepest loops.
pub fn choose(func: &Function, inventory: &Inventory) -> FxHashSet<Value> {
    let flow = Flow::new(func);
    let mut blocks = inventory.order.clone();
    blocks.sort_by_key(|&block| Reverse(flow.depth(block)));
    let is_known = |&value: &Value| {
        matches!(func.op(value), Op::Load(_) | Op::Store(_))
            && matches!(inventory.provenance(func.args(value)[0]), Provenance::Object(_))
    };
    edit::insts(func, &blocks).filter(is_known).take(MAX_SHORTCUTS).collect()
}

/// An access to a known object.
pub struct Known {
    pub object: usize,
    pub site: usize,
    pub address: Value,
    /// For a write, the undefined bits of its value.
    pub written: Option<Value>,
}

impl Pass<'_> {
    /// Emits the checks, if this access can have a shortcut, and gives the open block that is
    /// reached when they hold. The builder is left in the cold block for the other case.
    pub fn shortcut(&mut self, access: Known) -> Option<Block> {
        let Site { size, lead, align, .. } = self.sites[access.site];
        let object = self.inventory.objects[access.object].clone();
        let is_natural = align >= size.into() && lead.is_multiple_of(size.into());
        if !is_natural || object.may_race() && object.granule != size {
            return None;
        }
        let slow = self.b.func.add_block();
        self.b.func.blocks[slow].cold = true;

        let address = self.b.bitcast(Type::I64, access.address);
        let (offset, varying) = self.offset(&access, align);
        let start = self.b.binary_imm(BinaryOp::Sub, varying, lead.into());
        let mut faults = self.b.binary_imm(BinaryOp::And, start, i64::from(align) - 1);
        if let Some(undefined) = access.written {
            faults = self.b.binary(BinaryOp::Or, faults, undefined);
        }
        let is_bad = self.any(faults);
        self.leave_if(is_bad, slow);
        let field = match access.written {
            Some(_) => offset_of!(Window, writable),
            None => offset_of!(Window, readable),
        };
        let room = self.window(access.object, field);
        let end = self.b.binary_imm(BinaryOp::And, room, -i64::from(size));
        let is_outside = self.b.compare(CompareOp::ULe, end, offset);
        self.leave_if(is_outside, slow);

        let ty = Type::int(8 * u32::from(size));
        let shadow = object.has_definedness().then(|| match object.space {
            Space::Private => self.b.binary_imm(BinaryOp::Add, address, object.size as i64),
            _ => self.definedness(access.object, offset),
        });
        if let (Some(shadow), None) = (shadow, access.written) {
            let defined = self.read(ty, shadow);
            let is_undefined = self.b.compare_imm(CompareOp::Ne, defined, -1);
            self.leave_if(is_undefined, slow);
        }
        if object.may_race() {
            self.note(&access, offset, slow);
        }
        if let (Some(shadow), Some(_)) = (shadow, access.written) {
            let defined = self.b.int(ty, -1);
            self.write(shadow, defined);
        }
        Some(std::mem::replace(&mut self.b.block, slow))
    }

    /// The access's offset in its object, and a simpler number that is equal to it modulo `align`.
    fn offset(&mut self, access: &Known, align: u16) -> (Value, Value) {
        let mut form = Linear::of(self.b.func, access.address);
        form.add_term(self.inventory.bases[access.object - 1], -1);
        form.wrap(Type::I64);
        for (term, _) in &mut form.terms {
            *term = self.b.bitcast(Type::I64, *term);
        }
        let offset = form.emit(&mut self.b, Type::I64);
        form.terms.retain(|(_, factor)| *factor % i64::from(align) != 0);
        (offset, form.emit(&mut self.b, Type::I64))
    }

    fn definedness(&mut self, object: usize, mut offset: Value) -> Value {
        if self.inventory.objects[object].space != Space::Local {
            let mask = self.window(object, offset_of!(Window, mask));
            offset = self.b.binary(BinaryOp::And, offset, mask);
        }
        let start = self.window(object, offset_of!(Window, definedness));
        self.b.binary(BinaryOp::Add, start, offset)
    }

    /// Updates the granule's record, unless the access might race or needs more than that.
    fn note(&mut self, access: &Known, offset: Value, slow: Block) {
        let object = &self.inventory.objects[access.object];
        let (is_global, size) = (object.space != Space::Local, usize::from(object.granule));
        let first = self.window(access.object, offset_of!(Window, records));
        let distance = (record::stride(size) / size) as i64;
        let distance = self.b.binary_imm(BinaryOp::Mul, offset, distance);
        let cell = self.b.binary(BinaryOp::Add, first, distance);
        let bits = self.read(Type::I64, cell);
        // Of 8 bytes, the last may belong to the next record.
        let mask = if record::stride(size) < 8 { record::MASK as i64 } else { -1 };
        let old = self.b.binary_imm(BinaryOp::And, bits, mask);

        let [replace, done] = [(); 2].map(|()| self.b.func.add_block());
        let times = self.hooks.places.times;
        let horizon = match is_global {
            true => self.b.int(Type::I64, 1),
            false => self.load_state(Type::I64, times.fences[0]),
        };
        let is_forgotten = self.b.compare(CompareOp::ULt, old, horizon);
        self.leave_if(is_forgotten, replace);
        let time = u64::MAX << record::TIME_SHIFT;
        if access.written.is_some() {
            let is_alone = self.is_own(old, time | record::CROWDED, 0);
            self.b.branch(is_alone, replace, slow);
        } else {
            let mut is_shared = self.has_bits(old, record::SHARED, record::SHARED);
            if is_global {
                let fence = self.load_state(Type::I64, times.fences[1]);
                let is_recent = self.b.compare(CompareOp::ULe, fence, old);
                is_shared = self.b.binary(BinaryOp::And, is_shared, is_recent);
            }
            self.leave_if(is_shared, done);
            if is_global {
                let start = self.load_state(Type::I64, times.group_start);
                let is_foreign = self.b.compare(CompareOp::ULt, old, start);
                let is_read = self.has_bits(old, record::KIND, record::READ);
                let is_foreign_read = self.b.binary(BinaryOp::And, is_foreign, is_read);
                self.leave_if(is_foreign_read, done);
            }
            let is_own = self.is_own(old, time | record::READ, record::READ);
            self.b.branch(is_own, done, slow);
        }

        self.b.block = replace;
        let kind = if access.written.is_some() { record::WRITE } else { record::READ };
        let now = self.load_state(Type::I64, times.now);
        let new = self.b.binary_imm(BinaryOp::Or, now, record::stamp(access.site, kind) as i64);
        let rest = self.b.binary_imm(BinaryOp::And, bits, !mask);
        let new = self.b.binary(BinaryOp::Or, new, rest);
        self.write(cell, new);
        self.b.jump(done);
        self.b.block = done;
    }

    /// Whether a record equals the present time with this stamp, in the bits of the mask.
    fn is_own(&mut self, old: Value, mask: u64, stamp: u64) -> Value {
        let now = self.load_state(Type::I64, self.hooks.places.times.now);
        let difference = self.b.binary(BinaryOp::Xor, old, now);
        self.has_bits(difference, mask, stamp)
    }

    fn has_bits(&mut self, value: Value, mask: u64, bits: u64) -> Value {
        let masked = self.b.binary_imm(BinaryOp::And, value, mask as i64);
        self.b.compare_imm(CompareOp::Eq, masked, bits as i64)
    }

    fn window(&mut self, object: usize, field: usize) -> Value {
        let at = self.b.ptr_offset(self.windows, (object * size_of::<Window>() + field) as i64);
        self.b.load(Type::I64, at)
    }

    fn read(&mut self, ty: Type, address: Value) -> Value {
        let at = self.b.bitcast(Type::ptr(Space::Generic), address);
        self.b.inst(Op::Load(Access::VOLATILE), ty, &[at])
    }

    fn write(&mut self, address: Value, value: Value) {
        let at = self.b.bitcast(Type::ptr(Space::Generic), address);
        self.b.inst(Op::Store(Access::VOLATILE), Type::VOID, &[at, value]);
    }
}
