//! The checked program: typed trees in which every conversion is explicit.
//!
//! Nodes live in arenas and name each other by index, so dropping a deep tree does not recurse.

use std::collections::BTreeMap;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use heddle_ir::{self as ir, BinaryOp, CompareOp, Inlining, Space};

use crate::source::Pos;
use crate::token::{Kind, Symbol};
use crate::types::{Qualified, Type, Types};

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}

ids!(ExprId StmtId VarId FunctionId Label);

#[derive(Default)]
pub struct Unit {
    pub types: Types,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub vars: PrimaryMap<VarId, Var>,
    pub functions: PrimaryMap<FunctionId, Function>,
}

impl Unit {
    pub fn ty(&self, expr: ExprId) -> Type {
        self.exprs[expr].ty.ty
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Value,
    /// It lies in memory but cannot be assigned, as `f().member` and `v.xx` cannot.
    Temporary,
    Lvalue,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Qualified,
    pub pos: Pos,
    pub category: Category,
    /// About how many operations it takes to evaluate, or `u8::MAX` if it must not be evaluated
    /// where the source would not.
    pub cost: u8,
    /// False if it is surely no constant.
    pub foldable: bool,
    /// The binary operator, assignment or `!` that it was written with, unless parentheses enclose it.
    pub operator: Option<Kind>,
}

#[derive(Debug)]
pub enum ExprKind {
    /// These bits, in every component. In an initializer, also an aggregate of zeros.
    Const(u64),

    // Places.
    Var(VarId),
    /// A compound literal: initializes the variable, and is it.
    Literal(VarId),
    Deref(ExprId),
    /// At this offset in a record, which may be a value.
    Member(ExprId, u64),
    /// An element of an array, or of a vector that may be a value. The index is a `long`.
    Index(ExprId, ExprId),
    /// A place if the vector is one.
    Swizzle(ExprId, Swizzle),

    Load(ExprId),
    Address(ExprId),
    /// Converts each component, or discards the value.
    Convert(ExprId),
    /// The same bytes as another type.
    Reinterpret(ExprId),
    Splat(ExprId),
    /// The components of all parts in turn.
    Vector(Box<[ExprId]>),

    FloatNegate(ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    Mad(Mad),
    /// True is 1 in a scalar and -1 in a vector. `swapped` compares the right with the left.
    Compare {
        op: CompareOp,
        left: ExprId,
        right: ExprId,
        swapped: bool,
    },
    /// `||` if `any`, else `&&`, on scalars.
    Logical {
        any: bool,
        left: ExprId,
        right: ExprId,
    },
    /// The pointer plus a `long` times the scale in bytes.
    Offset {
        pointer: ExprId,
        index: ExprId,
        scale: i64,
    },
    /// Whether a generic pointer points into this space.
    InSpace(ExprId, Space),
    /// A vector condition chooses each component by its top bit.
    Conditional(ExprId, ExprId, ExprId),

    Assign(ExprId, ExprId),
    /// Stores a value that is computed from [`ExprKind::Old`].
    Update {
        place: ExprId,
        value: ExprId,
        yields_old: bool,
    },
    /// What the place of the enclosing update held.
    Old,
    Comma(ExprId, ExprId),
    /// A statement expression and its value.
    Block(StmtId, Option<ExprId>),
    Call(FunctionId, Box<[ExprId]>),
    /// One IR instruction on scalars.
    Intrinsic(ir::Op, Box<[ExprId]>),
    Printf(Box<[ExprId]>),
    Transfer(Transfer),
}

/// Writes `size` bytes, and gives the pointer `to`.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub kind: TransferKind,
    pub to: ExprId,
    /// A pointer, or for a fill the byte.
    pub from: ExprId,
    pub size: ExprId,
    /// The scalar that is written at a time. Its size divides `size`.
    pub unit: ir::Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    Copy,
    /// The two ranges may overlap.
    Move,
    Fill,
}

/// A product and a sum that may be rounded once.
#[derive(Clone, Copy, Debug)]
pub struct Mad {
    pub factors: [ExprId; 2],
    pub addend: ExprId,
    /// The addend is the left operand.
    pub addend_first: bool,
    /// The right operand is subtracted.
    pub subtract: bool,
}

/// Component numbers. `.hi` and `.odd` of a 3-vector name a fourth one that is not there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Swizzle {
    nibbles: u64,
    length: u8,
}

impl Swizzle {
    pub fn components(self) -> impl ExactSizeIterator<Item = u8> {
        (0..self.length).map(move |index| (self.nibbles >> (4 * index) & 15) as u8)
    }
}

impl FromIterator<u8> for Swizzle {
    fn from_iter<I: IntoIterator<Item = u8>>(components: I) -> Self {
        components.into_iter().fold(Self::default(), |Self { nibbles, length }, component| Self {
            nibbles: nibbles | u64::from(component) << (4 * length),
            length: length + 1,
        })
    }
}

/// `break`, `continue` and `case` are jumps to labels too.
#[derive(Debug)]
pub enum Stmt {
    Expr(ExprId),
    Block(Box<[StmtId]>),
    /// Gives a private variable its initial value.
    Init(VarId),
    /// A declaration without an initializer, which is kept only along with annotations.
    Birth(VarId),
    /// The body of the first condition that holds, or else the last statement.
    If(Box<[(ExprId, StmtId)]>, Option<StmtId>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(Label),
    /// A label that a `goto` may lead to, perhaps from further down.
    NamedLabel(Label),
    Goto(Label),
    Return(Option<ExprId>),
    /// Instructions in assembly, which no kernel may reach.
    Assembly(Pos),
    /// A debugger may stop here, in this one of the function's [scopes](Scopes).
    Stop(Pos, usize),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: StmtId,
    /// A `do` loop.
    pub tests_last: bool,
    /// A jump may enter the body from outside.
    pub holds_labels: bool,
    pub next: Label,
    pub done: Label,
    pub unroll: Option<u32>,
    /// That of its condition and its step.
    pub scope: usize,
}

#[derive(Debug)]
pub struct Switch {
    pub value: ExprId,
    /// Sorted and disjoint.
    pub cases: Vec<Case>,
    pub default: Label,
    pub body: StmtId,
    pub done: Label,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub first: i128,
    pub last: i128,
    pub label: Label,
    pub pos: Pos,
}

#[derive(Debug)]
pub struct Var {
    /// `None` for a literal or a temporary.
    pub name: Option<Symbol>,
    /// With its address space.
    pub ty: Qualified,
    pub pos: Pos,
    pub defined: bool,
    pub exported: bool,
    /// Only of a private variable.
    pub init: Option<Init>,
    /// Its initial value, where that is known to be constant.
    pub data: Option<Data>,
    /// Where the elements end that its initializer gives a flexible array member, or else 0.
    pub flexible_end: u64,
    /// How often it is named other than to read it.
    pub other_uses: u32,
}

impl Var {
    pub fn new(name: Option<Symbol>, ty: Qualified, pos: Pos) -> Self {
        Self {
            name,
            ty,
            pos,
            defined: true,
            exported: false,
            init: None,
            data: None,
            flexible_end: 0,
            other_uses: 0,
        }
    }

    pub fn size(&self, types: &Types) -> u64 {
        types.size(self.ty.ty).max(self.flexible_end)
    }

    pub fn space(&self) -> Space {
        self.ty.space.unwrap_or(Space::Private)
    }

    /// Nothing writes it after its initialization, and its address goes nowhere. Known only at
    /// the end of its scope.
    pub fn is_only_read(&self) -> bool {
        self.other_uses == 0 && self.space() == Space::Private && !self.ty.volatile
    }
}

/// Values and their offsets. Later ones win, and what none covers is zero.
#[derive(Debug, Default)]
pub struct Init {
    pub items: Vec<(u64, ExprId)>,
    /// A designator was used, so items may overlap.
    pub designated: bool,
    /// No item starts here or later.
    pub end: u64,
    /// The whole object's type, if a flexible array member of that may be given elements.
    pub flexible: Option<Type>,
}

#[derive(Debug, Default)]
pub struct Data {
    /// The rest are zero.
    pub bytes: Vec<u8>,
    /// The 8 bytes at each of these offsets are added to the variable's address.
    pub addresses: BTreeMap<u64, VarId>,
}

pub struct Function {
    pub name: Symbol,
    pub pos: Pos,
    pub result: Type,
    pub params: Rc<[Type]>,
    pub body: Option<Body>,
    /// Its body is read only if it is lowered.
    pub builtin: Option<Rc<heddle_builtins::Overload>>,
    pub kernel: Option<Box<Kernel>>,
    pub overloadable: bool,
    pub is_static: bool,
    /// Every declaration is `inline` without `extern`, so other units may hold it too.
    pub only_inline: bool,
    pub inlining: Inlining,
}

impl Function {
    pub fn new(name: Symbol, pos: Pos, result: Type, params: Rc<[Type]>) -> Self {
        Self {
            name,
            pos,
            result,
            params,
            body: None,
            builtin: None,
            kernel: None,
            overloadable: false,
            is_static: false,
            only_inline: true,
            inlining: Inlining::Auto,
        }
    }

    pub fn is_exported(&self) -> bool {
        let local_copy = self.only_inline && self.body.is_some() && self.kernel.is_none();
        self.builtin.is_none() && !self.is_static && !local_copy
    }
}

pub struct Body {
    pub params: Vec<VarId>,
    pub stmt: StmtId,
    /// A `goto` or `switch` may jump past a declaration.
    pub jumps: bool,
    /// Only for a debugger.
    pub scopes: Option<Scopes>,
}

/// The scopes of a function, numbered in the order in which they open. The first is its own.
pub struct Scopes {
    /// For each, the one around it.
    pub parents: Vec<Option<usize>>,
    /// The variables that each declares, without the parameters.
    pub variables: Vec<(VarId, usize)>,
    /// The closing brace.
    pub end: Pos,
}

#[derive(Default)]
pub struct Kernel {
    pub params: Vec<ir::Param>,
    pub required_local_size: Option<[u64; 3]>,
    /// It may be one that the device lacks.
    pub required_sub_group_size: Option<i128>,
    pub attributes: Vec<String>,
}
