//! Sends each load, store and atomic through its shortcut, if it has one, and its hook.
//!
//! The access itself stays, and uses the address that the check gives, so a good one does what it did.
//! Assumes that the components of a vector or struct are accessed in one block, from one position of
//! the source, the first one first. Otherwise each is held only to its own alignment.

use heddle_ir::{
    AtomicOp, BinaryOp, Block, CompareOp, Edge, Function, Loc, Op, Space, Type, Value,
};
use heddle_opt::analysis::linear::split_offset;

use super::inventory::Provenance;
use super::pass::Pass;
use super::shortcut::Known;
use super::undefined::{Shadow, bits_type};
use super::{ORIGIN_SHIFT, Role, Site};

/// The first access to a vector or struct. Only that one carries the alignment of the whole.
#[derive(Clone, Copy)]
pub struct Whole {
    loc: Loc,
    base: Value,
    offset: i64,
    align: u16,
}

/// The role, the type and the promised alignment of an access.
pub fn classify(func: &Function, value: Value) -> Option<(Role, Type, u16)> {
    let inst = &func.values[value];
    let (role, how) = match inst.op {
        Op::Load(how) => (Role::Read, Some(how)),
        Op::Store(how) => (if how.padding { Role::Copy } else { Role::Write }, Some(how)),
        Op::Atomic(AtomicOp::Load) => (Role::AtomicRead, None),
        Op::Atomic(AtomicOp::Exchange) => (Role::AtomicWrite, None),
        Op::Atomic(AtomicOp::CompareExchange) => (Role::AtomicSwap, None),
        Op::Atomic(_) => (Role::AtomicUpdate, None),
        _ => return None,
    };
    let ty = if inst.ty == Type::VOID { func.ty(inst.args[1]) } else { inst.ty };
    Some((role, ty, how.map_or(ty.bytes() as u16, |how| how.align)))
}

impl Pass<'_> {
    pub fn access(&mut self, value: Value) {
        let inst = self.b.func.values[value].clone();
        let (address, operands) = (inst.args[0], &inst.args[1..]);
        let (role, ty, align) = classify(self.b.func, value).expect("it is an access");
        let writes = role.writes();
        self.require_defined(address, Role::Address);
        let site = self.describe(role, address, ty, align);
        let site = self.add_scoped_site(value, site);
        let provenance = self.inventory.provenance(address);
        let (tag, address) = (self.tag(address), self.settled(address));
        let undefined = self.joined(bits_type(ty), operands);
        let undefined = self.b.resize(Type::I64, false, undefined);
        let is_chosen = self.shortcuts.contains(&value);
        let passed = match provenance {
            Provenance::Object(object) if self.open_statements == 0 && is_chosen => {
                let (object, site) = (object as usize, self.sites.len() - 1);
                self.shortcut(Known { object, site, address, written: writes.then_some(undefined) })
            }
            _ => None,
        };
        let class = ty.bytes().ilog2() as usize;
        let origin = self.origin(operands);
        let word = self.b.binary(BinaryOp::Or, origin, site);
        let mut safe = match inst.op {
            Op::Load(_) if self.open_statements > 0 => {
                self.call(self.hooks.peek, &[site, tag, address])
            }
            Op::Load(_) => self.call(self.hooks.load[class], &[site, tag, address]),
            Op::Store(_) => {
                let bits = self.first_bits(operands);
                self.call(self.hooks.store[class], &[word, tag, address, bits, undefined])
            }
            _ => {
                let bits = self.first_bits(operands);
                self.call(self.hooks.atomic[class - 2], &[word, tag, address, undefined, bits])
            }
        };
        if inst.ty != Type::VOID && self.inventory.is_doubtful(value) {
            self.shadows[value] = Some(self.read_shadow(ty, site));
        }
        if let Some(passed) = passed {
            safe = self.rejoin(passed, value, [address, safe]);
        }
        let safe = self.b.bitcast(Type::ptr(Space::Generic), safe);
        self.b.func.values[value].args[0] = safe;
        let before =
            (writes && self.trips.counts_changes[self.block]).then(|| self.snapshot(safe, ty));
        self.keep(value);
        if let Some(before) = before {
            let after = self.snapshot(safe, ty);
            self.count_change(before, after);
        }
        if let Op::Atomic(op) = inst.op {
            self.synchronize(value, op, [tag, address]);
        }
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

    /// Those of the first operand, if there is one, as a hook takes them.
    fn first_bits(&mut self, operands: &[Value]) -> Value {
        let Some(&first) = operands.first() else { return self.b.int(Type::I64, 0) };
        let first = self.settled(first);
        let bits = self.b.bitcast(bits_type(self.b.ty(first)), first);
        self.b.resize(Type::I64, false, bits)
    }

    /// For a `Subscript` annotation with these operands.
    pub fn check_subscript(&mut self, address: Value, index: Value, length: Value) {
        if self.open_statements > 0 {
            return;
        }
        let [stray, next] = [(); 2].map(|()| self.b.func.add_block());
        self.b.func.blocks[stray].cold = true;
        let is_inside = self.b.compare(CompareOp::ULt, index, length);
        self.b.branch(is_inside, next, stray);
        self.b.block = stray;
        let (site, tag) =
            (self.add_site(Site::new(Role::Subscript, self.b.loc)), self.tag(address));
        self.call(self.hooks.stray_index, &[site, tag, address, index, length]);
        self.b.jump(next);
        self.b.block = next;
    }

    /// Joins the end of a shortcut to that of the hook's block, and gives the address to use.
    fn rejoin(&mut self, passed: Block, access: Value, [address, safe]: [Value; 2]) -> Value {
        let (join, shadow) = (self.b.func.add_block(), self.shadows[access]);
        let slow: Vec<Value> =
            [safe].into_iter().chain(shadow.iter().flat_map(|it| [it.bits, it.origin])).collect();
        self.b.jump(Edge::new(join, &slow));
        self.b.block = passed;
        let mut fast = vec![self.b.bitcast(Type::I64, address)];
        fast.extend(slow[1..].iter().map(|&value| self.b.int(self.b.ty(value), 0)));
        self.b.jump(Edge::new(join, &fast));
        self.b.block = join;
        let params: Vec<Value> =
            slow.iter().map(|&value| self.b.func.add_param(join, self.b.ty(value))).collect();
        self.shadows[access] = shadow.map(|_| Shadow { bits: params[1], origin: params[2] });
        params[0]
    }

    fn read_shadow(&mut self, ty: Type, site: Value) -> Shadow {
        let bits = self.load_state(bits_type(ty), self.hooks.places.undefined);
        let (undefined, none) = (self.any(bits), self.b.int(Type::I64, 0));
        let origin = self.b.binary_imm(BinaryOp::Shl, site, ORIGIN_SHIFT.into());
        Shadow { bits, origin: self.b.select(undefined, origin, none) }
    }

    fn describe(&mut self, role: Role, address: Value, ty: Type, align: u16) -> Site {
        let (size, loc, writes) = (ty.bytes() as u8, self.b.loc, role.writes());
        let (base, offset) = split_offset(self.b.func, address);
        let holds = |whole: &Whole| {
            let inside = (1..whole.align.into()).contains(&offset.wrapping_sub(whole.offset));
            inside && (whole.loc, whole.base) == (loc, base)
        };
        let last = &mut self.wholes[usize::from(writes)];
        let whole = *last.insert(last.filter(holds).unwrap_or(Whole { loc, base, offset, align }));
        let lead = offset.wrapping_sub(whole.offset) as u16;
        let element = stride(self.b.func, base).unwrap_or(whole.align.max(size.into()).into());
        Site { size, lead, align: whole.align, element, ..Site::new(role, loc) }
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
