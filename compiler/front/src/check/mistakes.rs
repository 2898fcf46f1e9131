//! Warnings of expressions that are valid, and most likely not what was meant.
//!
//! Each is one that Clang gives by default, so that code which is quiet there is quiet here. Where
//! Clang's rule has exceptions that cannot be told here, the rule is narrower.

use heddle_ir::Space;

use super::Checker;
use crate::ast::{ExprId, ExprKind, FunctionId};
use crate::source::Pos;
use crate::token::Kind;
use crate::types::{Num, Type};
use crate::warning::Warning;

fn is_comparison(operator: Kind) -> bool {
    use Kind::*;
    matches!(operator, EqEq | BangEq | Less | Greater | LessEq | GreaterEq)
}

fn is_bitwise(operator: Kind) -> bool {
    matches!(operator, Kind::Amp | Kind::Pipe | Kind::Caret)
}

fn spelling(operator: Kind) -> &'static str {
    operator.punctuation().unwrap_or_default()
}

impl Checker<'_> {
    pub fn warn(&mut self, warning: Warning, pos: Pos, message: impl Into<String>) {
        if !self.in_library {
            self.context.warning(warning, pos, message);
        }
    }

    /// For what goes wrong only when it runs. Macros and constants make much code that never does.
    fn warn_if_reached(&mut self, warning: Warning, pos: Pos, message: impl Into<String>) {
        if self.is_reached {
            self.warn(warning, pos, message);
        }
    }

    /// Records the outermost operator of the expression's text, or `None` for parentheses.
    pub fn written_with(&mut self, operator: Option<Kind>, expr: ExprId) -> ExprId {
        self.unit.exprs[expr].operator = operator;
        expr
    }

    fn operator(&self, expr: ExprId) -> Option<Kind> {
        self.unit.exprs[expr].operator
    }

    /// Whether its value is surely 0 or 1.
    fn is_truth(&self, expr: ExprId) -> bool {
        let kind = &self.unit.exprs[expr].kind;
        self.ty(expr) == Type::BOOL
            || matches!(kind, ExprKind::Compare { .. } | ExprKind::Logical { .. })
    }

    /// The condition of an `if` or a loop.
    pub fn check_condition(&mut self, condition: ExprId) {
        if self.operator(condition) == Some(Kind::Eq) {
            let message = "this condition assigns; write '==', or a second pair of parentheses";
            self.warn(Warning::Parentheses, self.pos(condition), message);
        }
    }

    /// The operands are as they were written.
    pub fn check_binary(&mut self, operator: Kind, left: ExprId, right: ExprId, pos: Pos) {
        match operator {
            Kind::Slash | Kind::Percent => self.check_divisor(operator, left, right, pos),
            Kind::Shl | Kind::Shr => self.check_shift(operator, left, right),
            Kind::AmpAmp | Kind::PipePipe => self.check_logical(operator, left, right, pos),
            _ if is_bitwise(operator) => self.check_bitwise(operator, left, right, pos),
            _ if is_comparison(operator) => {
                self.check_negated(operator, left, right);
                self.check_range(left, right, pos);
                self.check_range(right, left, pos);
            }
            _ => {}
        }
    }

    /// `a / 0`
    pub(super) fn check_divisor(&mut self, operator: Kind, left: ExprId, right: ExprId, pos: Pos) {
        if matches!(operator, Kind::Slash | Kind::Percent)
            && self.ty(left).is_integer()
            && self.try_integer(right) == Some(0)
        {
            self.warn_if_reached(Warning::DivisionByZero, pos, "this divides an integer by zero");
        }
    }

    /// `1 << n - 1`
    fn check_shift(&mut self, shift: Kind, left: ExprId, right: ExprId) {
        for side in [left, right] {
            if let Some(inner @ (Kind::Plus | Kind::Minus)) = self.operator(side)
                && self.ty(left).is_integer()
            {
                let (inner, shift) = (spelling(inner), spelling(shift));
                let message = format!("'{inner}' is evaluated before '{shift}'; add parentheses");
                self.warn(Warning::ShiftOpParentheses, self.pos(side), message);
            }
        }
    }

    /// `flags && 4`
    fn check_logical(&mut self, operator: Kind, left: ExprId, right: ExprId, pos: Pos) {
        if self.ty(left).is_integer()
            && !self.is_truth(left)
            && !pos.is_from_macro()
            && self.try_integer(right).is_some_and(|value| value != 0 && value != 1)
        {
            let (logical, bitwise) = (spelling(operator), &spelling(operator)[..1]);
            let message = format!("'{logical}' has a constant operand; did you mean '{bitwise}'?");
            self.warn(Warning::ConstantLogicalOperand, pos, message);
        }
    }

    /// `n & 1 == 0`, but not `a < b & c < d`.
    fn check_bitwise(&mut self, bitwise: Kind, left: ExprId, right: ExprId, pos: Pos) {
        let compares = |side: ExprId| self.operator(side).filter(|&it| is_comparison(it));
        let ((Some(comparison), None) | (None, Some(comparison))) =
            (compares(left), compares(right))
        else {
            return;
        };
        if ![left, right].iter().any(|&side| self.operator(side).is_some_and(is_bitwise)) {
            let (comparison, bitwise) = (spelling(comparison), spelling(bitwise));
            let message =
                format!("'{comparison}' is evaluated before '{bitwise}'; add parentheses");
            self.warn(Warning::Parentheses, pos, message);
        }
    }

    /// `!a == b`
    fn check_negated(&mut self, comparison: Kind, left: ExprId, right: ExprId) {
        let is_number = |expr: ExprId| {
            let kind = &self.unit.exprs[expr].kind;
            let is_simple =
                matches!(kind, ExprKind::Const(_) | ExprKind::Var(_) | ExprKind::Load(_));
            is_simple && self.ty(expr).is_integer() && self.ty(expr) != Type::BOOL
        };
        if self.operator(left) == Some(Kind::Bang)
            && let ExprKind::Compare { left: negated, .. } = self.unit.exprs[left].kind
            && is_number(negated)
            && is_number(right)
        {
            let message =
                format!("'!' applies only to the left side of '{}'", spelling(comparison));
            self.warn(Warning::LogicalNotParentheses, self.pos(left), message);
        }
    }

    /// `byte == 300`
    fn check_range(&mut self, narrow: ExprId, constant: ExprId, pos: Pos) {
        if let Type::Num(num) = self.ty(narrow)
            && (Num::Char..Num::Int).contains(&num)
            && self.ty(constant) == Type::INT
            && !self.unit.exprs[narrow].foldable
            && let Some(value) = self.try_integer(constant).filter(|&value| !num.holds(value))
        {
            let message =
                format!("no '{}' is {value}, so this comparison never changes", num.name());
            self.warn_if_reached(Warning::OutOfRangeCompare, pos, message);
        }
    }

    /// `char c = 300` and `int i = 1.5`. A change of sign alone is everyday C.
    pub(super) fn check_conversion(&mut self, value: ExprId, to: Num) {
        let (Type::Num(from), pos) = (self.ty(value), self.pos(value)) else { return };
        if !to.is_integer() || to == Num::Bool || pos.is_from_macro() {
            return;
        }
        let literal = match (from, &self.unit.exprs[value].kind) {
            (Num::Float, &ExprKind::Const(bits)) => f32::from_bits(bits as u32).into(),
            (Num::Double, &ExprKind::Const(bits)) => f64::from_bits(bits),
            _ => 0.0,
        };
        if literal.fract() != 0.0 && literal.is_finite() {
            let message =
                format!("converting this to '{}' makes it {}", to.name(), literal.trunc());
            self.warn(Warning::LiteralConversion, pos, message);
        }
        let bits = 8 * to.size();
        if from.size() > to.size()
            && let Some(number) = self.try_integer(value)
            && !(-1 << (bits - 1)..1 << bits).contains(&number)
        {
            let result = to.value(number as u64 & to.ir().ones());
            let message = format!("converting {number} to '{}' makes it {result}", to.name());
            self.warn_if_reached(Warning::ConstantConversion, pos, message);
        }
    }

    /// `element` is what a subscript gave. If only its address is taken, it may be the array's end.
    pub fn check_bounds(&mut self, element: ExprId, is_addressed: bool) {
        let ExprKind::Index(array, index) = self.unit.exprs[element].kind else { return };
        let Type::Array(id) = self.ty(array) else { return };
        let Some((length, index)) = self.unit.types[id].length.zip(self.try_integer(index)) else {
            return;
        };
        // Old code ends a struct with a tiny array, and allocates more.
        let may_grow = length <= 1 && !matches!(self.unit.exprs[array].kind, ExprKind::Var(_));
        if !may_grow && !(0..i128::from(length) + i128::from(is_addressed)).contains(&index) {
            let message = format!("index {index} lies outside an array of {length}");
            self.warn_if_reached(Warning::ArrayBounds, self.pos(element), message);
        }
    }

    /// `return &local`
    pub fn check_returned(&mut self, mut value: ExprId) {
        while let ExprKind::Convert(inner) = self.unit.exprs[value].kind {
            value = inner;
        }
        if let ExprKind::Address(place) = self.unit.exprs[value].kind
            && let ExprKind::Var(var) = self.unit.exprs[place].kind
            && self.unit.vars[var].space() == Space::Private
            && let Some(name) = self.unit.vars[var].name
        {
            let message = format!("'{}' is gone once its address is returned", self.name(name));
            self.warn(Warning::ReturnStackAddress, self.pos(value), message);
        }
    }

    /// For an expression whose value is thrown away: a statement, or the left side of a comma.
    pub fn check_unused(&mut self, value: ExprId, is_before_comma: bool) {
        let expr = &self.unit.exprs[value];
        let is_idle = match expr.kind {
            ExprKind::Load(place) => !self.unit.exprs[place].ty.volatile,
            ExprKind::Const(_) | ExprKind::Var(_) | ExprKind::Deref(_) => !expr.ty.volatile,
            ExprKind::Call(function, _) => self.only_computes(function),
            _ => expr.operator.and_then(Kind::precedence) > Kind::AmpAmp.precedence(),
        };
        if !is_idle || expr.ty.ty == Type::Void || expr.pos.is_from_macro() {
            return;
        }
        let (warning, message) = match expr.operator {
            Some(Kind::EqEq) => {
                (Warning::UnusedComparison, "this comparison is unused; did you mean '='?")
            }
            _ if is_before_comma => (Warning::UnusedValue, "a comma throws this value away"),
            _ => (Warning::UnusedValue, "this value is unused"),
        };
        self.warn_if_reached(warning, expr.pos, message);
    }

    /// Whether it is a built-in that does nothing but give a value, as `clamp` does.
    fn only_computes(&self, function: FunctionId) -> bool {
        let function = &self.unit.functions[function];
        let name = self.name(function.name);
        function.builtin.is_some()
            && !function.params.is_empty()
            && function.params.iter().all(|param| param.element().is_some())
            && !name.contains("group")
            && !name.starts_with("__")
    }
}
