//! The meaning of each instruction. Integers are bit-vectors, and floats are uninterpreted.
//!
//! Each term must allow at least what the operation can do. So what has no exact term is a function of
//! its operands, or a fresh symbol of the work-item. An object's address is an unknown function of its
//! number, and a pointer that is made of an integer has no object, so its accesses are unsupported.

use heddle_ir::edit::variables;
use heddle_ir::{
    Annotation, BinaryOp, CastOp, CompareOp, EntityRef, FuncId, Inst, Op, Query, SubGroupOp, Type,
    UnaryOp, Value, eval,
};

use super::memory::{NULL, UNKNOWN, scope_of};
use super::{Exec, Val};
use crate::Stop;
use crate::flatten::{Opaque, opaque};
use crate::term::{Binary, Scope, Term};
use crate::trace::Action;

impl Exec<'_> {
    pub(super) fn value(&mut self, value: Value) -> Val {
        let ty = self.subject.func.ty(value);
        match self.subject.func.op(value) {
            Op::Const(bits) if ty.is_ptr() => self.pointer(if bits == 0 { NULL } else { UNKNOWN }),
            Op::Const(bits) => self.terms.constant(ty.bits(), bits).into(),
            Op::Global(id) => self.pointer(self.first_global() + id.index()),
            Op::Slot(slot) => self.pointer(self.first_slot() + slot.index()),
            _ => self.values[value].unwrap_or_else(|| self.anything(ty)),
        }
    }

    pub(super) fn anything(&mut self, ty: Type) -> Val {
        let base = self.pointer(UNKNOWN).base.filter(|_| ty.is_ptr());
        Val { term: self.terms.fresh(Scope::Item, ty.bits()), base }
    }

    /// Result number `index` of an operation about which nothing is known but that it is a function.
    fn uninterpreted(&mut self, op: Op, index: u16, width: u32, args: &[Term]) -> Term {
        let symbol =
            self.functions.entry((op, index)).or_insert_with(|| self.terms.symbol(Scope::Launch));
        self.terms.apply(*symbol, width, args)
    }

    pub(super) fn inst(&mut self, value: Value) -> Result<Option<Val>, Stop> {
        let Inst { op, ty, loc, ref args, .. } = self.subject.func.values[value];
        self.loc = loc;
        if let Op::Result(index) = op {
            return self.result(args[0], index, ty).map(Some);
        }
        if let Some(slot) = variables::birth(&self.subject.func, value) {
            self.reset(self.first_slot() + slot.index(), self.path, Scope::Item);
            return Ok(None);
        }
        if let (Op::Annotation(Annotation::Signed), &[result]) = (op, &args[..]) {
            self.note_signed(result);
        }
        let args: Vec<Val> = args.iter().map(|&arg| self.value(arg)).collect();
        let changes = matches!(op, Op::Store(_) | Op::Atomic(_) | Op::Barrier | Op::SubGroup(_));
        if changes && self.statement.is_some() {
            return Err(self.unsupported("an annotation that writes to memory"));
        }
        match op {
            Op::Load(_) => return Ok(Some(self.load(args[0], ty))),
            Op::Store(_) => self.store(args[0], args[1]),
            Op::Atomic(op) => return Ok(Some(self.atomic(op, ty, &args))),
            Op::Barrier | Op::SubGroup(SubGroupOp::Barrier) => self.barrier(value, args[0].term)?,
            Op::Call(callee) => return self.call(callee, &args),
            Op::Annotation(Annotation::Scope) => _ = self.stated_scope.get_or_insert(args[0].term),
            Op::Annotation(kind) if kind.is_hint() => {}
            Op::Annotation(kind) => return self.annotation(kind, ty, &args),
            Op::Fence => {}
            Op::Printf => return Ok(Some(self.anything(ty))),
            Op::Select => {
                let condition = self.terms.given(self.path, args[0].term);
                return Ok(Some(self.choose(condition, args[1], args[2])));
            }
            Op::PtrAdd => {
                return Ok(Some(Val {
                    term: self.terms.add(args[0].term, args[1].term),
                    ..args[0]
                }));
            }
            Op::Cast(CastOp::Bitcast) => return Ok(Some(self.reinterpret(args[0], ty))),
            Op::SubGroup(_) => return Err(self.unsupported("a sub-group function")),
            Op::Query(query, dim) => return Ok(Some(self.query(query, dim.into()).into())),
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Fma | Op::Mad => {
                return Ok(Some(self.arithmetic(op, ty, &args).into()));
            }
            _ => return Err(self.unsupported("an operation on several work-items")),
        }
        Ok(None)
    }

    /// Gives the one result of a function of the whole group.
    fn call(&mut self, callee: FuncId, args: &[Val]) -> Result<Option<Val>, Stop> {
        let (module, is_in_statement) = (self.subject.module, self.statement.is_some());
        match opaque(module, callee).expect("all others are inlined") {
            Opaque::Pure | Opaque::ReadImage => Ok(None),
            _ if is_in_statement => Err(self.unsupported("an annotation that writes to memory")),
            Opaque::Copy => Ok(Some(self.start_copy(&module.functions[callee], args))),
            Opaque::Wait => self.wait_for_copies(args[0].term, args[1]).map(|()| None),
            Opaque::Collective => Ok(Some(self.collective(&module.functions[callee], args))),
            Opaque::WriteImage => {
                // Distinct pixels may share a number, which can only add reports.
                let count = args.len().saturating_sub(5).max(1);
                let coordinates = args[1..=count].iter().zip([1, 1 << 21, 1 << 42]);
                let parts: Vec<(Term, u64)> = coordinates
                    .map(|(it, scale)| (self.terms.resize(it.term, 64, true), scale))
                    .collect();
                let pixel = Val { term: self.terms.sum(64, 0, &parts), ..args[0] };
                self.access(pixel, 1, Action::Write(None), self.path);
                Ok(None)
            }
        }
    }

    fn result(&mut self, call: Value, index: u16, ty: Type) -> Result<Val, Stop> {
        if let Some(result) = self.values[call] {
            return Ok(result);
        }
        let func = &self.subject.func;
        let args: Vec<Val> = func.args(call).iter().map(|&arg| self.value(arg)).collect();
        let images = args.iter().filter_map(|arg| arg.base);
        if images
            .flat_map(|base| self.objects_of(base))
            .any(|it| self.discovered.written.contains(&it))
        {
            return Err(self.unsupported("an image that is both read and written"));
        }
        let args: Vec<Term> = args.iter().map(|arg| arg.base.unwrap_or(arg.term)).collect();
        Ok(self.uninterpreted(func.op(call), index, ty.bits(), &args).into())
    }

    fn query(&mut self, query: Query, dim: usize) -> Term {
        let launch = self.subject.launch;
        let (size, offset) = (launch.local_size[dim], launch.offset[dim]);
        self.trace.knows_sub_groups |= matches!(query, Query::SubGroupId | Query::SubGroupSize);
        let (local, group) = (self.ids.local[dim], self.ids.group[dim]);
        let known = match query {
            Query::LocalId => return local,
            Query::GroupId => return group,
            Query::GlobalId => return self.terms.sum(64, offset, &[(group, size), (local, 1)]),
            Query::SubGroupId => return self.ids.sub_group,
            Query::SubGroupSize => self.subject.sub_group_size.into(),
            Query::WorkDim => launch.dimensions as u64,
            Query::GlobalSize => launch.global_size[dim],
            Query::LocalSize => return self.ids.group_size[dim],
            Query::EnqueuedLocalSize => size,
            Query::NumGroups => launch.num_groups[dim],
            Query::GlobalOffset => offset,
        };
        self.terms.constant(64, known)
    }

    /// A pointer as an integer, or any other value as it is.
    pub(super) fn bits(&mut self, value: Val) -> Term {
        let Some(base) = value.base else { return value.term };
        let starts = self.targets(value).into_iter().map(|(object, condition)| {
            let symbol = self.addresses[scope_of(self.trace.objects[object].space) as usize];
            (condition, self.terms.apply(symbol, 64, &[base]))
        });
        let starts: Vec<(Term, Term)> = starts.collect();
        let start =
            starts[1..].iter().fold(starts[0].1, |rest, it| self.terms.ite(it.0, it.1, rest));
        let address = self.terms.add(start, value.term);
        let [null, unknown] = [NULL, UNKNOWN].map(|object| self.is_object(base, object));
        let any = self.terms.fresh(Scope::Item, 64);
        let address = self.terms.ite(null, value.term, address);
        self.terms.ite(unknown, any, address)
    }

    pub(super) fn reinterpret(&mut self, value: Val, ty: Type) -> Val {
        match (value.base, ty.is_ptr()) {
            (Some(_), true) => value,
            (_, false) => self.bits(value).into(),
            _ if self.terms.as_const(value.term) == Some(0) => self.pointer(NULL),
            _ => self.anything(ty),
        }
    }

    fn arithmetic(&mut self, op: Op, ty: Type, values: &[Val]) -> Term {
        if let (Op::Compare(op), &[a, b]) = (op, values)
            && a.base == b.base
            && a.base.is_some_and(|base| !self.objects_of(base).contains(&UNKNOWN))
            && let Some(truth) = self.compare(op, a.term, b.term, true)
        {
            return truth;
        }
        // Outside annotations it is safer not to rely on this, and to prove both ways.
        if let (Op::Compare(op @ (CompareOp::Eq | CompareOp::Ne)), &[a, b]) = (op, values)
            && self.statement.is_some()
            && self.start_two_objects([a, b])
        {
            return self.terms.constant(1, (op == CompareOp::Ne).into());
        }
        let args: Vec<Term> = values.iter().map(|&value| self.bits(value)).collect();
        let (a, width) = (args[0], ty.bits());
        let known = match op {
            Op::Binary(op) if !op.is_float() => Some(self.integer(op, a, args[1])),
            Op::Compare(op) => self.compare(op, a, args[1], false),
            Op::Cast(CastOp::Trunc | CastOp::ZExt) => Some(self.terms.resize(a, width, false)),
            Op::Cast(CastOp::SExt) => Some(self.terms.resize(a, width, true)),
            Op::Unary(UnaryOp::Abs) => {
                let zero = self.terms.constant(width, 0);
                let (negative, opposite) =
                    (self.terms.less(a, zero, true), self.terms.sub(zero, a));
                Some(self.terms.ite(negative, opposite, a))
            }
            Op::Unary(op @ (UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount | UnaryOp::Bswap)) => {
                let bits = self.terms.as_const(a).map(|bits| eval::unary(op, ty, bits));
                bits.map(|bits| self.terms.constant(width, bits))
            }
            _ => None,
        };
        known.unwrap_or_else(|| self.uninterpreted(op, 0, width, &args))
    }

    /// Whether these point to the starts of two known objects, of which one may be null.
    fn start_two_objects(&self, pointers: [Val; 2]) -> bool {
        let [a, b] = pointers.map(|pointer| {
            let object = self.terms.as_const(pointer.base?)?;
            let is_start = self.terms.as_const(pointer.term) == Some(0);
            (is_start && object != UNKNOWN as u64).then_some(object)
        });
        a.zip(b).is_some_and(|(a, b)| a != b)
    }

    /// Offsets within one object are signed. Gives `None` for floats.
    fn compare(&mut self, op: CompareOp, a: Term, b: Term, offsets: bool) -> Option<Term> {
        let signed = offsets || matches!(op, CompareOp::SLt | CompareOp::SLe);
        Some(match op {
            CompareOp::Eq => self.terms.equal(a, b),
            CompareOp::Ne => self.terms.differ(a, b),
            CompareOp::SLt | CompareOp::ULt => self.terms.less(a, b, signed),
            CompareOp::SLe | CompareOp::ULe => self.terms.at_most(a, b, signed),
            _ => return None,
        })
    }

    fn integer(&mut self, op: BinaryOp, a: Term, b: Term) -> Term {
        use BinaryOp::*;
        let (width, terms) = (self.terms.width(a), &mut self.terms);
        match op {
            And if width == 1 => terms.and(&[a, b]),
            Or if width == 1 => terms.or(&[a, b]),
            Xor if width == 1 => terms.differ(a, b),
            Add => terms.add(a, b),
            Sub => terms.sub(a, b),
            Mul => terms.binary(Binary::Mul, a, b),
            And => terms.binary(Binary::And, a, b),
            Or => terms.binary(Binary::Or, a, b),
            Xor => terms.binary(Binary::Xor, a, b),
            Shl => self.shift(Binary::Shl, a, b),
            LShr => self.shift(Binary::LShr, a, b),
            AShr => self.shift(Binary::AShr, a, b),
            Rotl => {
                let back = terms.sum(width, 0, &[(b, u64::MAX)]);
                let (high, low) =
                    (self.shift(Binary::Shl, a, b), self.shift(Binary::LShr, a, back));
                self.terms.binary(Binary::Or, high, low)
            }
            SMin | SMax | UMin | UMax => {
                let less = terms.less(a, b, matches!(op, SMin | SMax));
                if matches!(op, SMin | UMin) {
                    terms.ite(less, a, b)
                } else {
                    terms.ite(less, b, a)
                }
            }
            SDiv => self.divide(Binary::SDiv, a, b),
            UDiv => self.divide(Binary::UDiv, a, b),
            SRem => self.divide(Binary::SRem, a, b),
            URem => self.divide(Binary::URem, a, b),
            _ => self.uninterpreted(Op::Binary(op), 0, width, &[a, b]),
        }
    }

    fn shift(&mut self, op: Binary, a: Term, count: Term) -> Term {
        let mask = self.terms.width(a) - 1;
        let count = self.terms.binary_imm(Binary::And, count, mask.into());
        self.terms.binary(op, a, count)
    }

    /// Division by zero gives an unspecified value.
    fn divide(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let width = self.terms.width(a);
        let zero = self.terms.constant(width, 0);
        let (undefined, result) = (self.terms.equal(b, zero), self.terms.binary(op, a, b));
        let any = self.uninterpreted(Op::Undef, op as u16, width, &[a]);
        self.terms.ite(undefined, any, result)
    }
}
