//! Annotations, under the names that GPUVerify gives them.
//!
//! A statement such as `__assert` is always checked, but is lowered only with
//! [`Options::annotations`](crate::Options::annotations).

use heddle_ir::{Annotation, Op, Query};

use super::Checker;
use crate::ast::{ExprId, ExprKind};
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Kind, Symbol};
use crate::types::{Num, Type};

#[derive(Clone, Copy)]
enum Form {
    /// Takes a condition and this many ids.
    Statement(Annotation, usize),
    Implies,
    Ite,
    Enabled,
    Offset,
    Other(Num),
    /// Compares a value with that of the other work-item.
    Relation(Num, Kind),
    /// Asks about a write, or else about a read.
    Access(Question, bool),
    /// Gives the result, and assumes that it fits the type.
    Exact(Num, Kind),
    /// Whether the sum of unsigned values fits the type of the first.
    SumFits,
}

#[derive(Clone, Copy)]
enum Question {
    Happened,
    Never,
    Implies,
    Offset,
}

fn number(name: &str) -> Option<Num> {
    Some(match name {
        "bool" => Num::Bool,
        "char" => Num::Char,
        "unsigned_char" => Num::UChar,
        "short" => Num::Short,
        "unsigned_short" => Num::UShort,
        "int" => Num::Int,
        "unsigned_int" => Num::UInt,
        _ => return None,
    })
}

fn form(name: &str) -> Option<Form> {
    let name = name.strip_prefix("__")?;
    let statement = |annotation: Annotation| Form::Statement(annotation, 0);
    let access = |question: Question| Form::Access(question, name.contains("write"));
    Some(match name {
        "requires" | "global_requires" => statement(Annotation::Requires),
        "assume" => statement(Annotation::Assume),
        "assert" | "global_assert" => statement(Annotation::Assert),
        "invariant" | "global_invariant" => statement(Annotation::Invariant),
        "function_wide_invariant" => statement(Annotation::FunctionWide),
        "candidate_invariant"
        | "candidate_global_invariant"
        | "function_wide_candidate_invariant" => statement(Annotation::Candidate),
        "implies" => Form::Implies,
        "ite" => Form::Ite,
        "enabled" | "dominator_enabled" => Form::Enabled,
        "ptr_offset_bytes" => Form::Offset,
        "read" | "write" => access(Question::Happened),
        "no_read" | "no_write" => access(Question::Never),
        "read_implies" | "write_implies" => access(Question::Implies),
        "read_offset_bytes" | "write_offset_bytes" => access(Question::Offset),
        "add_noovfl" => Form::SumFits,
        _ => {
            let typed = |prefix: &str| name.strip_prefix(prefix).and_then(number);
            let count =
                |prefix: &str| name.strip_prefix(prefix)?.parse::<u8>().ok().map(usize::from);
            return (typed("other_").map(Form::Other))
                .or(typed("uniform_").map(|num| Form::Relation(num, Kind::EqEq)))
                .or(typed("distinct_").map(|num| Form::Relation(num, Kind::BangEq)))
                .or(typed("add_noovfl_").map(|num| Form::Exact(num, Kind::Plus)))
                .or(typed("mul_noovfl_").map(|num| Form::Exact(num, Kind::Star)))
                .or(count("barrier_invariant_").map(|n| Form::Statement(Annotation::Barrier, n)))
                .or(count("barrier_invariant_binary_")
                    .map(|n| Form::Statement(Annotation::BarrierPair, 2 * n)));
        }
    })
}

impl Checker<'_> {
    pub fn is_annotation(&self, name: Symbol) -> bool {
        form(self.name(name)).is_some()
    }

    /// The nodes of the operands are those from number `first` on.
    pub fn annotation(
        &mut self,
        name: Symbol,
        args: &[ExprId],
        first: usize,
        pos: Pos,
    ) -> Result<ExprId> {
        let form = form(self.name(name)).expect("it is an annotation");
        let args = args.iter().map(|&arg| self.rvalue(arg)).collect::<Result<Vec<_>>>()?;
        match (form, &*args) {
            (Form::Statement(kind, count), [condition, ids @ ..]) if ids.len() == count => {
                if self.assigns(first) {
                    return Err(self.name_error(pos, "the operands of {} must not assign", name));
                }
                self.annotation_statement(kind, *condition, ids, pos)
            }
            (Form::Implies, &[premise, conclusion]) => self.implies(premise, conclusion, pos),
            (Form::Ite, &[condition, yes, no]) => self.conditional(condition, yes, no, pos),
            (Form::Enabled, []) => Ok(self.marker(Annotation::Enabled, &[], Type::INT, pos)),
            (Form::Offset, &[pointer]) if matches!(self.ty(pointer), Type::Pointer(_)) => {
                Ok(self.marker(Annotation::Offset, &[pointer], Type::SIZE, pos))
            }
            (Form::Other(num), &[value]) => Ok(self.both(num, value, pos)?[1]),
            (Form::Relation(num, operator), &[value]) => {
                let [own, other] = self.both(num, value, pos)?;
                self.binary(operator, own, other, pos)
            }
            (Form::Access(question, writes), &[array, ref rest @ ..])
                if matches!(self.ty(array), Type::Pointer(_) | Type::Image(..))
                    && rest.len() == usize::from(matches!(question, Question::Implies)) =>
            {
                let operands = [array, self.constant(Type::INT, writes.into(), pos)];
                let ty = if let Question::Offset = question { Type::SIZE } else { Type::INT };
                let answer = self.marker(Annotation::Accesses, &operands, ty, pos);
                match question {
                    Question::Happened | Question::Offset => Ok(answer),
                    Question::Never => self.unary(Kind::Bang, answer, pos),
                    Question::Implies => self.implies(answer, rest[0], pos),
                }
            }
            (Form::Exact(num, operator), &[a, b]) => self.exact(num, operator, [a, b], pos),
            (Form::SumFits, &[head, ..]) => match self.ty(head) {
                ty @ Type::Num(num) if num.is_integer() && self.unit.types.size(ty) <= 4 => {
                    self.sum_fits(self.unit.types.ir(ty).ones(), &args, pos)
                }
                ty => Err(self.type_error(pos, "'__add_noovfl' cannot add {}", ty)),
            },
            _ => Err(self.bad_call("matches no overload", name, &args, pos)),
        }
    }

    fn implies(&mut self, premise: ExprId, conclusion: ExprId, pos: Pos) -> Result<ExprId> {
        let denied = self.unary(Kind::Bang, premise, pos)?;
        self.binary(Kind::PipePipe, denied, conclusion, pos)
    }

    /// The value of `__same_group`: whether the other work-item is in this one's group.
    pub fn same_group(&mut self, pos: Pos) -> Result<ExprId> {
        let mut all = self.constant(Type::INT, 1, pos);
        for dim in 0..3 {
            let id = ExprKind::Intrinsic(Op::Query(Query::GroupId, dim), [].into());
            let id = self.node(id, Type::SIZE, pos);
            let [own, other] = self.both(Num::ULong, id, pos)?;
            let same = self.binary(Kind::EqEq, own, other, pos)?;
            all = self.binary(Kind::Amp, all, same, pos)?;
        }
        Ok(all)
    }

    /// Whether a node from number `first` on changes anything but a temporary.
    fn assigns(&self, first: usize) -> bool {
        let exprs = &self.unit.exprs;
        exprs.values().as_slice()[first..].iter().any(|expr| match expr.kind {
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => {
                !matches!(exprs[place].kind, ExprKind::Var(var) if self.unit.vars[var].name.is_none())
            }
            _ => false,
        })
    }

    /// The operation, or in a normal compile a constant.
    pub(super) fn marker(
        &mut self,
        kind: Annotation,
        args: &[ExprId],
        ty: Type,
        pos: Pos,
    ) -> ExprId {
        if self.options.annotations {
            return self.node(ExprKind::Intrinsic(Op::Annotation(kind), args.into()), ty, pos);
        }
        let value = self.constant(Type::INT, (kind == Annotation::Enabled).into(), pos);
        self.coerce(value, ty)
    }

    fn annotation_statement(
        &mut self,
        kind: Annotation,
        condition: ExprId,
        ids: &[ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let mut operands = vec![self.condition(condition)?];
        for &id in ids {
            operands.push(self.convert(id, Type::SIZE)?);
        }
        let begin = self.marker(Annotation::Begin, &[], Type::Void, pos);
        let end = self.marker(kind, &operands, Type::Void, pos);
        self.comma(begin, end, pos)
    }

    /// A value in this work-item and in the other one.
    fn both(&mut self, num: Num, value: ExprId, pos: Pos) -> Result<[ExprId; 2]> {
        let ty = Type::Num(num);
        let own = self.convert(value, ty)?;
        let kept = self.options.annotations;
        Ok([own, if kept { self.marker(Annotation::Other, &[own], ty, pos) } else { own }])
    }

    fn exact(&mut self, num: Num, operator: Kind, args: [ExprId; 2], pos: Pos) -> Result<ExprId> {
        let (ty, wide) = (Type::Num(num), if num.is_signed() { Type::LONG } else { Type::SIZE });
        let (a, b) = (self.convert(args[0], ty)?, self.convert(args[1], ty)?);
        let (a, b) = (self.coerce(a, wide), self.coerce(b, wide));
        let value = self.binary(operator, a, b, pos)?;
        let var = self.temporary(wide.into(), pos);
        let [target, whole, cut, result] = [(); 4].map(|()| self.variable(var, pos));
        let saved = self.assign(target, value, pos)?;
        let (cut, result) = (self.cast(cut, ty, pos)?, self.cast(result, ty, pos)?);
        let fits = self.binary(Kind::EqEq, whole, cut, pos)?;
        let assumed = self.annotation_statement(Annotation::Assume, fits, &[], pos)?;
        let before = self.comma(saved, assumed, pos)?;
        self.comma(before, result, pos)
    }

    fn sum_fits(&mut self, most: u64, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let (mut sum, most) =
            (self.constant(Type::SIZE, 0, pos), self.constant(Type::SIZE, most, pos));
        for &arg in args {
            let wide = self.convert(arg, Type::SIZE)?;
            let unsigned = self.binary(Kind::Amp, wide, most, pos)?;
            sum = self.binary(Kind::Plus, sum, unsigned, pos)?;
        }
        self.binary(Kind::LessEq, sum, most, pos)
    }
}
