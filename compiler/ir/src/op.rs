//! The operations. [`crate::eval`] defines what the arithmetic ones compute.

use crate::types::named_enum;
use crate::{Annotation, FuncId, GlobalId, Lanes, Slot, Var};

named_enum! {
    /// Lane-wise, with a result of the operand's type.
    UnaryOp {
        /// The least integer maps to itself.
        Abs = "abs",
        /// Gives the bit width for zero, as does `Ctz`.
        Clz = "clz",
        Ctz = "ctz",
        Popcount = "popcount",
        Bswap = "bswap",
        FNeg = "fneg",
        FAbs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        FTrunc = "ftrunc",
        /// Rounds to the nearest integer, ties to even.
        Rint = "rint",
    }
}

named_enum! {
    /// Lane-wise, on two operands of the result's type. Integers wrap. `i1` takes only `And`,
    /// `Or` and `Xor`.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        SMulHi = "smulhi",
        UMulHi = "umulhi",
        /// The four divisions take a divisor of zero as one, and the least integer over -1 wraps.
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// Shifts and rotations take their count modulo the bit width.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        Rotl = "rotl",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// `a < b ? a : b`, so `b` if either is a NaN.
        FMin = "fmin",
        /// `a > b ? a : b`, so `b` if either is a NaN.
        FMax = "fmax",
    }
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | SMulHi | UMulHi | And | Or | Xor | FAdd | FMul)
            || matches!(self, SMin | SMax | UMin | UMax)
    }

    pub fn is_float(self) -> bool {
        use BinaryOp::*;
        matches!(self, FAdd | FSub | FMul | FDiv | FMin | FMax)
    }
}

named_enum! {
    /// Lane-wise, with an `i1` result. For "greater", swap the operands. The integer forms also
    /// take pointers, but not `i1`.
    CompareOp {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        ULt = "ult",
        ULe = "ule",
        FEq = "feq",
        /// The only float comparison that holds for a NaN.
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
    }
}

named_enum! {
    /// Lane-wise conversion to the instruction's type.
    CastOp {
        /// To a narrower integer other than `i1`.
        Trunc = "trunc",
        /// To a wider integer, also from `i1`.
        ZExt = "zext",
        SExt = "sext",
        /// `SExt` from `i32` to `i64` of an index that lies within 2^30 of zero in every work-item
        /// that accesses memory with it. Only the optimizer creates it.
        Index = "index",
        /// Between `f32` and `f64`, to nearest.
        FConvert = "fconvert",
        /// From `i32` or `i64`, to nearest.
        SToF = "stof",
        UToF = "utof",
        /// To `i32` or `i64`, toward zero. A NaN or a value out of range gives the least integer,
        /// as x86 does.
        FToS = "ftos",
        /// To `i32` or `i64` of N bits, toward zero. A value less than 2^N away from 2^(N-1), the
        /// middle of the range, wraps around: -1.0 gives all ones. Any other, or a NaN, gives
        /// 2^(N-1). Two signed conversions and a maximum compute exactly this.
        FToU = "ftou",
        /// From the 16 bits of a `half` to `f32`.
        FromHalf = "fromhalf",
        /// From `f32` to the 16 bits of a `half`, to nearest.
        ToHalf = "tohalf",
        /// The same bits as another type of that width: integer, float or pointer in any space.
        Bitcast = "bitcast",
    }
}

named_enum! {
    /// Sequentially consistent, on 32 or 64 bits. Operands are the address and a value; the
    /// result is what the memory held before.
    AtomicOp {
        /// Takes no value.
        Load = "load",
        Exchange = "exchange",
        /// Takes the address, the expected value and the new value.
        CompareExchange = "cmpxchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        /// These three take floats.
        FAdd = "fadd",
        /// Unlike [`BinaryOp::FMin`], it gives a NaN only if both are one.
        FMin = "fmin",
        FMax = "fmax",
    }
}

impl AtomicOp {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FMin | Self::FMax)
    }

    /// What it makes of the old value and its operand, unless it only moves bits. `FMin` and
    /// `FMax` keep the old value where the operand is a NaN, which that operation would give.
    pub fn arithmetic(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Load | Self::Exchange | Self::CompareExchange => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::SMin => BinaryOp::SMin,
            Self::SMax => BinaryOp::SMax,
            Self::UMin => BinaryOp::UMin,
            Self::UMax => BinaryOp::UMax,
            Self::FAdd => BinaryOp::FAdd,
            Self::FMin => BinaryOp::FMin,
            Self::FMax => BinaryOp::FMax,
        })
    }
}

named_enum! {
    /// A work-item function of OpenCL C, as an `i64`.
    Query {
        /// Ignores its dimension.
        WorkDim = "work_dim",
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        GlobalOffset = "global_offset",
        /// The linear local id over the size of a sub-group. Ignores its dimension.
        SubGroupId = "sub_group_id",
        /// That of a full sub-group of the kernel. Ignores its dimension.
        SubGroupSize = "sub_group_size",
    }
}

named_enum! {
    /// Joins the *active* work-items of a sub-group: those that reach it on the same trip of every
    /// loop around it.
    SubGroupOp {
        /// (`i1`): an `i32` with a bit for each active work-item whose operand is true.
        Ballot = "ballot",
        /// (`i32` value, `i32` place): the value of the work-item at that place in the sub-group,
        /// modulo its full size. Unspecified if that one is not active.
        Shuffle = "shuffle",
        /// (`i32` fence flags). The whole sub-group must be active.
        Barrier = "barrier",
    }
}

/// What the source promises about a load or store. Code must not fault on a broken promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// In bytes. The first component of a `float4` carries 16.
    pub align: u16,
    pub volatile: bool,
    /// A store that copies bytes which may be padding, so that nothing need have written them.
    pub padding: bool,
}

impl Access {
    pub const VOLATILE: Self = Self { align: 1, volatile: true, padding: false };

    pub const fn aligned(align: u32) -> Self {
        Self { align: align as u16, volatile: false, padding: false }
    }
}

/// An operation. Operands are listed in order, in parentheses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Values that stand in no block and may be used anywhere.
    /// These bits, zero-extended, in every lane.
    Const(u64),
    /// A constant with bits of its own in each lane.
    ConstLanes(Lanes),
    /// Any value. Each use may see another one.
    Undef,
    /// The address of a variable of the module.
    Global(GlobalId),
    /// The address of a private variable of this function, which lives until it returns.
    Slot(Slot),

    /// A parameter of a block. The entry block's are the function's.
    Param,

    // Arithmetic.
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(CompareOp),
    Cast(CastOp),
    /// (a, b, c): `a * b + c`, rounded once.
    Fma,
    /// (a, b, c): `a * b + c`, rounded once on a CPU that has such an instruction, else twice.
    /// [`crate::eval::host_fuses`] decides it alike for folding and for all compiled code.
    Mad,
    /// (condition, if true, if false). The condition has one lane, or as many as the result.
    Select,
    /// (pointer, `i64` bytes): a pointer into the same object.
    PtrAdd,

    // Memory.
    /// (address). Lanes are consecutive elements.
    Load(Access),
    /// (address, value).
    Store(Access),
    /// Always has one lane.
    Atomic(AtomicOp),
    /// Orders this thread's earlier accesses before its later ones.
    Fence,
    /// (arguments). `Result` instructions read what it returns.
    Call(FuncId),
    /// (producer): one result of the `Call` or `Gather` that it follows in the same block.
    Result(u16),

    // Only in scalar functions.
    /// In dimension 0, 1 or 2.
    Query(Query, u8),
    /// (`i32` fence flags).
    Barrier,
    SubGroup(SubGroupOp),
    /// (format, address of cells, `i32` count): an `i32`. Each scalar to print is one 8-byte cell:
    /// an integer extended by its sign, a `double`, or a pointer.
    Printf,
    Annotation(Annotation),
    /// (slot): the variable comes to life here, without a value, as in each trip of a loop that
    /// declares it. Only check mode and the verifier care.
    Birth,

    // Only in group functions.
    /// (scalar): that value in every lane.
    Splat,
    /// (vector): one lane.
    Extract(u8),
    /// (vector, scalar): the vector with one lane replaced.
    Insert(u8),
    /// (a, b): lane `i` is lane `pattern[i]` of `a` followed by `b`. All three have one type,
    /// which is no mask.
    Shuffle(Lanes),
    /// (a, indices): the lanes lie in runs of this many, a size that sub-groups have. Lane `i` is
    /// lane `indices[i]`, modulo that size, of its own run in `a`. All three are `i32`s.
    Permute(u8),
    /// (mask): an `i1` that tells whether some lane is set.
    Any,
    /// (mask): an `i1` that tells whether every lane is set.
    All,
    /// (mask): an `i64` with lane `i` in bit `i`.
    MaskBits,
    /// (address, mask): `Load` that touches only the set lanes. The others are unspecified.
    MaskedLoad,
    /// (address, value, mask): `Store` that touches only the set lanes.
    MaskedStore,
    /// (base, indices, mask): each set lane reads `fields` adjacent elements of type `element` at
    /// `base + index * scale`. Indices are signed, `i32` or `i64`. `Result(f)` is field `f` of
    /// every lane, unspecified in the lanes that are not set.
    Gather {
        scale: u32,
        fields: u8,
        element: crate::Scalar,
    },
    /// (base, indices, mask, fields...): the reverse of `Gather`. Where lanes write one address,
    /// any of them may win.
    Scatter {
        scale: u32,
    },
    /// (address): a hint that it will soon be accessed. It may be any address.
    Prefetch,
    /// (`i64` address, up to six integers or pointers): calls a C function, for an `i64`.
    CallHost,
    /// (address of a work-item's variables): an `i64` of no meaning. A debugger may stop here, and
    /// read or write any memory.
    Stop,

    // Only between passes.
    /// The variable's current value, or `Undef` before any `Set`.
    Get(Var),
    /// (value).
    Set(Var),
    /// Lets the other work-items of the group run. Check mode also puts it in a kernel.
    Yield,
    /// An `i64` that stands for what a variable holds before it is written. The number tells check
    /// mode which variable.
    Uninitialized(u32),
}

/// What an operation does beyond computing a value from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It may be moved, repeated, or run where the source would not have run it.
    None,
    /// It may be dropped if unused, but depends on where it stands.
    Reads,
    Writes,
}

impl Op {
    /// Whether the value stands in no block.
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::ConstLanes(_) | Op::Undef | Op::Global(_) | Op::Slot(_))
    }

    #[inline]
    pub fn effect(self) -> Effect {
        match self {
            Op::Load(Access { volatile: true, .. })
            | Op::Store(_)
            | Op::Atomic(_)
            | Op::Fence
            | Op::Call(_)
            | Op::Barrier
            | Op::SubGroup(_)
            | Op::Yield
            | Op::Printf
            | Op::Annotation(_)
            | Op::MaskedStore
            | Op::Scatter { .. }
            | Op::Prefetch
            | Op::CallHost
            | Op::Stop
            | Op::Set(_) => Effect::Writes,
            Op::Load(_)
            | Op::MaskedLoad
            | Op::Gather { .. }
            | Op::Result(_)
            | Op::Param
            | Op::Birth
            | Op::Get(_) => Effect::Reads,
            _ => Effect::None,
        }
    }
}
