//! The type checker. The parser calls it for each construct, and gets a typed node or an error.

mod access;
mod annotation;
mod call;
mod convert;
mod format;
mod gnu;
mod intrinsic;
mod library;
mod mistakes;
mod operator;
mod overload;
mod predefined;

use heddle_ir::{BinaryOp, Space};
use rustc_hash::FxHashMap;

pub use self::gnu::is_gnu_builtin;
use crate::ast::{Category, Expr, ExprId, ExprKind, Stmt, StmtId, Unit, Var, VarId};
use crate::context::{Context, Reported, Result};
use crate::source::Pos;
use crate::token::Symbol;
use crate::types::{Num, Qualified, Type};
use crate::{FEATURES, Options, Version, limits, lower};

/// What an ordinary identifier stands for.
#[derive(Clone, Copy, Debug)]
pub enum Entity {
    Var(VarId),
    /// One or more overloads, which the parser keeps.
    Function,
    Typedef(Qualified),
    /// The name of a function's type: its result, and which of the parser's parameter lists it has.
    FunctionTypedef(Qualified, usize),
    Enumerator(Num, u64),
}

pub struct Checker<'a> {
    pub context: &'a mut Context,
    pub options: &'a Options,
    pub unit: Unit,
    /// The text being read is the built-in library's.
    pub in_library: bool,
    /// `FP_CONTRACT` is on.
    pub contracts: bool,
    /// The program asks where a generic pointer points.
    pub asks_space: bool,
    /// The code being read may run, as far as jumps and constant conditions tell.
    pub is_reached: bool,
    /// The bytes of all initial values so far.
    data_bytes: u64,
    library: library::Library,
    /// The library's text is read after all of the user's, from this position on.
    library_start: u64,
    /// What [`Self::predefined`] has answered.
    predefined: FxHashMap<Symbol, Option<Entity>>,
}

impl<'a> Checker<'a> {
    pub fn new(context: &'a mut Context, options: &'a Options) -> Self {
        Self {
            library_start: context.sources.size(),
            context,
            options,
            unit: Unit::default(),
            in_library: false,
            contracts: true,
            asks_space: false,
            is_reached: true,
            data_bytes: 0,
            library: library::Library::default(),
            predefined: FxHashMap::default(),
        }
    }

    /// Whether the text being read may use an optional feature of OpenCL C 3.0.
    pub fn has(&self, feature: &str) -> bool {
        self.in_library || (self.options.version >= Version::V2_0 && FEATURES.contains(&feature))
    }

    pub fn is_in_library(&self, pos: Pos) -> bool {
        u64::from(pos.at) >= self.library_start
    }

    /// A pointer, into the default address space if `to` names none.
    pub fn pointer_to(&mut self, mut to: Qualified) -> Type {
        to.space.get_or_insert_with(|| self.default_space());
        self.unit.types.pointer(to)
    }

    fn default_space(&self) -> Space {
        if self.has("__opencl_c_generic_address_space") { Space::Generic } else { Space::Private }
    }

    pub fn ty(&self, expr: ExprId) -> Type {
        self.unit.ty(expr)
    }

    pub fn pos(&self, expr: ExprId) -> Pos {
        self.unit.exprs[expr].pos
    }

    pub fn show(&self, ty: Type) -> String {
        self.unit.types.show(ty, &self.context.names)
    }

    pub fn name(&self, name: Symbol) -> &str {
        &self.context.names[name]
    }

    pub fn error(&mut self, pos: Pos, message: impl Into<String>) -> Reported {
        self.context.error(pos, message)
    }

    /// An error whose message holds a type in place of `{}`.
    pub fn type_error(&mut self, pos: Pos, message: &str, ty: Type) -> Reported {
        self.error(pos, message.replace("{}", &format!("'{}'", self.show(ty))))
    }

    /// An error whose message holds a name in place of `{}`.
    pub fn name_error(&mut self, pos: Pos, message: &str, name: Symbol) -> Reported {
        self.error(pos, message.replace("{}", &format!("'{}'", self.name(name))))
    }

    pub fn require_complete(&mut self, ty: Type, pos: Pos) -> Result<()> {
        match self.unit.types.is_complete(ty) {
            true => Ok(()),
            false => Err(self.type_error(pos, "type {} is incomplete", ty)),
        }
    }

    /// Counts bytes of initial values against their limit.
    pub fn count_data(&mut self, bytes: u64, pos: Pos) -> Result<()> {
        self.data_bytes = self.data_bytes.saturating_add(bytes);
        if self.data_bytes > limits::DATA_BYTES {
            return Err(self.context.over_limit(
                pos,
                "the size of all initial values",
                limits::DATA_BYTES,
                "bytes",
            ));
        }
        Ok(())
    }

    pub fn stmt(&mut self, stmt: Stmt) -> StmtId {
        self.unit.stmts.push(stmt)
    }

    pub fn node(&mut self, kind: ExprKind, ty: Type, pos: Pos) -> ExprId {
        self.place_node(kind, ty.into(), Category::Value, pos)
    }

    fn place_node(
        &mut self,
        kind: ExprKind,
        ty: Qualified,
        category: Category,
        pos: Pos,
    ) -> ExprId {
        let (cost, foldable) = self.traits(&kind);
        self.unit.exprs.push(Expr { kind, ty, pos, category, cost, foldable, operator: None })
    }

    pub fn constant(&mut self, ty: Type, bits: u64, pos: Pos) -> ExprId {
        self.node(ExprKind::Const(bits & self.unit.types.ir(ty).ones()), ty, pos)
    }

    /// An unnamed private variable.
    pub fn temporary(&mut self, ty: Qualified, pos: Pos) -> VarId {
        self.unit.vars.push(Var::new(None, ty.in_space(Space::Private), pos))
    }

    /// An expression that puts a value in a temporary, and one that reads it from there.
    pub fn save(&mut self, value: ExprId, pos: Pos) -> Result<(ExprId, ExprId)> {
        let var = self.temporary(self.ty(value).into(), pos);
        let (target, again) = (self.variable(var, pos), self.variable(var, pos));
        Ok((self.assign(target, value, pos)?, self.rvalue(again)?))
    }

    /// The value of an integer constant expression.
    pub fn try_integer(&self, expr: ExprId) -> Option<i128> {
        let Type::Num(num) = self.ty(expr) else { return None };
        num.is_integer().then(|| lower::evaluate(&self.unit, expr))?.map(|bits| num.value(bits))
    }

    /// [`Self::try_integer`], or an error that says that `what` must be one.
    pub fn integer(&mut self, expr: ExprId, what: &str) -> Result<i128> {
        let value = self.rvalue(expr)?;
        let error = || format!("{what} must be an integer constant");
        self.try_integer(value).ok_or_else(|| self.error(self.pos(expr), error()))
    }

    /// The `cost` and `foldable` of a new node.
    fn traits(&self, kind: &ExprKind) -> (u8, bool) {
        use ExprKind::*;
        let exprs = &self.unit.exprs;
        let all = |own: u8, parts: &[ExprId]| {
            parts.iter().fold((own, true), |(cost, foldable), &part| {
                (cost.saturating_add(exprs[part].cost), foldable && exprs[part].foldable)
            })
        };
        match *kind {
            Const(_) => (0, true),
            Var(id) | Literal(id) => {
                let var = &self.unit.vars[id];
                let private = var.space() == Space::Private;
                let plain = private
                    && matches!(kind, Var(_))
                    && !var.ty.volatile
                    && !var.ty.ty.is_aggregate();
                (if plain { 0 } else { u8::MAX }, !private || var.data.is_some())
            }
            Deref(a) | Member(a, _) | Address(a) => all(u8::MAX, &[a]),
            Index(a, b) => all(u8::MAX, &[a, b]),
            Load(a) => (
                exprs[a].cost,
                exprs[a].foldable
                    && (exprs[a].ty.is_read_only() || matches!(exprs[a].kind, Literal(_))),
            ),
            Swizzle(a, _) | Splat(a) | Reinterpret(a) => all(0, &[a]),

            Convert(a) => all(u8::from(!matches!(exprs[a].kind, Const(_))), &[a]),
            FloatNegate(a) => all(1, &[a]),
            Vector(ref parts) => all(0, parts),
            Binary(op, a, b) => {
                use BinaryOp::*;
                all(if matches!(op, SDiv | UDiv | SRem | URem | FDiv) { 20 } else { 1 }, &[a, b])
            }
            Mad(mad) => all(1, &[mad.factors[0], mad.factors[1], mad.addend]),
            Compare { left: a, right: b, .. }
            | Offset { pointer: a, index: b, .. }
            | Comma(a, b) => all(1, &[a, b]),
            Logical { left, right, .. } => (all(1, &[left, right]).0, exprs[left].foldable),
            Conditional(condition, a, b) => {
                (all(1, &[condition, a, b]).0, exprs[condition].foldable)
            }
            Intrinsic(op, ref args) => {
                let (cost, foldable) = all(u8::MAX, args);
                (cost, foldable && op.effect() == heddle_ir::Effect::None)
            }
            Assign(..)
            | Update { .. }
            | Old
            | Block(..)
            | Call(..)
            | Printf(_)
            | InSpace(..)
            | Transfer(_) => (u8::MAX, false),
        }
    }
}
