//! Sends each load, store and atomic through its hook.

use heddle_ir::{Access, AtomicOp, BinaryOp, Function, Loc, Op, Space, Type, Value};

use super::instrument::Pass;
use super::survey::Provenance;
use super::undefined::{Shadow, bits_type};
use super::{ORIGIN_SHIFT, Role, Site};
use crate::analysis::linear::split_offset;

/// The first access to a vector or struct. Only that one carries the alignment of the whole.
#[derive(Clone, Copy)]
pub struct Whole {
    loc: Loc,
    base: Value,
    offset: i64,
    align: u16,
}

impl Pass<'_> {
    pub fn access(&mut self, value: Value) {
        let inst = self.b.func.values[value].clone();
        let (address, operands) = (inst.args[0], &inst.args[1..]);
        let ty = if inst.ty == Type::VOID { self.b.ty(operands[0]) } else { inst.ty };
        let natural = Access::aligned(ty.bytes());
        let (role, how) = match inst.op {
            Op::Load(how) => (Role::Read, how),
            Op::Store(how) => (if inst.relaxed { Role::Copy } else { Role::Write }, how),
            Op::Atomic(AtomicOp::Load) => (Role::AtomicRead, natural),
            Op::Atomic(AtomicOp::Exchange) => (Role::AtomicWrite, natural),
            _ => (Role::AtomicUpdate, natural),
        };
        self.require_defined(address, Role::Address);
        let site = self.describe(role, address, ty, how.align);
        let (tag, address) = (self.tag(address), self.settled(address));
        let class = ty.bytes().ilog2() as usize;
        let origin = self.origin(operands);
        let word = self.b.binary(BinaryOp::Or, origin, site);
        let undefined = self.joined(bits_type(ty), operands);
        let undefined = self.b.resize(Type::I64, false, undefined);
        let safe = match inst.op {
            Op::Load(_) if self.open_statements > 0 => {
                self.call(self.hooks.peek, &[site, tag, address])
            }
            Op::Load(_) => self.call(self.hooks.load[class], &[site, tag, address]),
            Op::Store(_) => {
                let stored = self.settled(operands[0]);
                let bits = self.b.bitcast(bits_type(ty), stored);
                let bits = self.b.resize(Type::I64, false, bits);
                self.call(self.hooks.store[class], &[word, tag, address, bits, undefined])
            }
            _ => self.call(self.hooks.atomic[class - 2], &[word, tag, address, undefined]),
        };
        if inst.ty != Type::VOID && self.survey.is_doubtful(value) {
            self.shadows[value] = Some(self.read_shadow(ty, site));
        }
        self.b.func.values[value].args[0] = self.b.bitcast(Type::ptr(Space::Generic), safe);
        self.b.func.values[value].relaxed = false;
        self.keep(value);
        if !ty.is_ptr() {
            return;
        }
        if let [stored] = *operands {
            let (tag, stored) = (self.tag(stored), self.settled(stored));
            self.call(self.hooks.remember, &[address, stored, tag]);
        } else {
            self.tags[value] = Some(self.call(self.hooks.recall, &[address, value]));
        }
    }

    fn read_shadow(&mut self, ty: Type, site: Value) -> Shadow {
        let bits = self.b.load(bits_type(ty), self.state);
        let (undefined, none) = (self.any(bits), self.b.int(Type::I64, 0));
        let origin = self.b.binary_imm(BinaryOp::Shl, site, ORIGIN_SHIFT.into());
        Shadow { bits, origin: self.b.select(undefined, origin, none) }
    }

    /// Adds the site of an access, and notes it with the objects that it may touch.
    fn describe(&mut self, role: Role, address: Value, ty: Type, align: u16) -> Value {
        let (size, loc) = (ty.bytes() as u8, self.b.loc);
        let writes = !matches!(role, Role::Read | Role::AtomicRead);
        let (provenance, space) = (self.survey.provenance(address), self.b.ty(address).space());
        let touched = match provenance {
            Provenance::Object(index) => &mut self.survey.objects[index as usize..=index as usize],
            _ => &mut self.survey.objects[..],
        };
        let is_known = touched.len() == 1 || space == Some(Space::Generic);
        for object in touched.iter_mut().filter(|it| is_known || Some(it.space) == space) {
            object.written |= writes;
            object.granule = object.granule.min(align.min(size.into()) as u8);
        }

        let (base, offset) = split_offset(self.b.func, address);
        let holds = |whole: &Whole| {
            let inside = (1..whole.align.into()).contains(&offset.wrapping_sub(whole.offset));
            inside && (whole.loc, whole.base) == (loc, base)
        };
        let last = &mut self.wholes[usize::from(writes)];
        let whole = *last.insert(last.filter(holds).unwrap_or(Whole { loc, base, offset, align }));
        let lead = offset.wrapping_sub(whole.offset) as u16;
        let element = stride(self.b.func, base).unwrap_or(whole.align.max(size.into()).into());
        self.add_site(Site { role, loc, size, lead, align: whole.align, element })
    }
}

/// The size of the elements that an address was indexed by last.
fn stride(func: &Function, address: Value) -> Option<u32> {
    let (Op::PtrAdd, &[_, bytes]) = (func.op(address), func.args(address)) else { return None };
    let (Op::Binary(BinaryOp::Mul), &[_, size]) = (func.op(bytes), func.args(bytes)) else {
        return None;
    };
    u32::try_from(func.as_const(size)?).ok().filter(|&size| size > 0)
}
