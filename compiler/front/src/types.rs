//! The types of OpenCL C, with their layout. An enumeration is the integer type that holds it.

use std::ops::{Index, RangeInclusive};

use cranelift_entity::{PrimaryMap, entity_impl};
use heddle_ir::{self as ir, AccessQualifier, ImageKind, Space};
use rustc_hash::FxHashMap;

use crate::token::{Names, Symbol};

/// An arithmetic scalar, in order of rank.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Num { Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double }

pub const VECTOR_WIDTHS: [u8; 5] = [2, 3, 4, 8, 16];

impl Num {
    /// Those that vectors are made of.
    #[rustfmt::skip]
    pub const ELEMENTS: [Self; 11] = [
        Self::Char, Self::UChar, Self::Short, Self::UShort, Self::Int, Self::UInt, Self::Long,
        Self::ULong, Self::Half, Self::Float, Self::Double,
    ];

    #[rustfmt::skip]
    pub fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half",
         "float", "double"][self as usize]
    }

    pub fn is_integer(self) -> bool {
        self < Self::Half
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    pub fn ir(self) -> ir::Type {
        match self {
            Self::Bool | Self::Char | Self::UChar => ir::Type::I8,
            Self::Short | Self::UShort | Self::Half => ir::Type::I16,
            Self::Int | Self::UInt => ir::Type::I32,
            Self::Long | Self::ULong => ir::Type::I64,
            Self::Float => ir::Type::F32,
            Self::Double => ir::Type::F64,
        }
    }

    pub fn size(self) -> u64 {
        self.ir().bytes().into()
    }

    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The signed integer of the same size.
    pub fn signed(self) -> Self {
        [Self::Char, Self::Short, Self::Int, Self::Long][self.size().ilog2() as usize]
    }

    /// The values of an integer type.
    pub fn range(self) -> RangeInclusive<i128> {
        let count: i128 = if self == Self::Bool { 2 } else { 1 << (8 * self.size()) };
        if self.is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    pub fn holds(self, value: i128) -> bool {
        self.range().contains(&value)
    }

    /// The value of an integer with these bits.
    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed() { self.ir().signed(bits).into() } else { bits.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointee(u32);
entity_impl!(Pointee);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayId(u32);
entity_impl!(ArrayId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Num(Num),
    Vector(Num, u8),
    Pointer(Pointee),
    Array(ArrayId),
    /// A struct or a union.
    Record(RecordId),
    Atomic(Num),
    Image(ImageKind, AccessQualifier),
    Sampler,
    Event,
}

impl Type {
    pub const BOOL: Self = Self::Num(Num::Bool);
    pub const INT: Self = Self::Num(Num::Int);
    pub const UINT: Self = Self::Num(Num::UInt);
    pub const LONG: Self = Self::Num(Num::Long);
    pub const SIZE: Self = Self::Num(Num::ULong);

    /// Reads a name such as `float4` or `size_t`.
    pub fn from_name(name: &str) -> Option<Self> {
        let element = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes =
            ["", "2", "3", "4", "8", "16"].iter().position(|&n| n == &name[element.len()..])?;
        let num = match name {
            "size_t" | "uintptr_t" => Num::ULong,
            "ptrdiff_t" | "intptr_t" => Num::Long,
            _ => Num::ELEMENTS.into_iter().find(|num| num.name() == element)?,
        };
        Some(Self::of(num, [1, 2, 3, 4, 8, 16][lanes]))
    }

    /// A vector, or with one lane a scalar.
    pub fn of(num: Num, lanes: u8) -> Self {
        if lanes == 1 { Self::Num(num) } else { Self::Vector(num, lanes) }
    }

    /// The element type of an arithmetic scalar or vector.
    pub fn element(self) -> Option<Num> {
        match self {
            Self::Num(num) | Self::Vector(num, _) => Some(num),
            _ => None,
        }
    }

    pub fn lanes(self) -> u8 {
        if let Self::Vector(_, lanes) = self { lanes } else { 1 }
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Num(num) if num.is_integer())
    }

    /// Whether it can be a condition.
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Num(_) | Self::Pointer(_))
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Record(_))
    }

    pub fn is_opaque(self) -> bool {
        matches!(self, Self::Image(..) | Self::Sampler | Self::Event)
    }
}

/// The qualifiers of an array stand on the array, not on its element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Qualified {
    pub ty: Type,
    pub constant: bool,
    pub volatile: bool,
    pub restrict: bool,
    /// Always known for a pointee and for a place.
    pub space: Option<Space>,
    /// The logarithm of an alignment other than the type's own.
    pub align: Option<u8>,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Self {
        Self { ty, constant: false, volatile: false, restrict: false, space: None, align: None }
    }
}

impl Qualified {
    pub fn in_space(self, space: Space) -> Self {
        Self { space: Some(space), ..self }
    }

    pub fn aligned(self, bytes: u32) -> Self {
        Self { align: Some(bytes.ilog2() as u8), ..self }
    }

    pub fn is_read_only(self) -> bool {
        self.constant || self.space == Some(Space::Constant)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub element: Type,
    pub length: Option<u64>,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
    /// How many scalars it takes to copy one.
    pub leaves: u64,
    /// The scalar in which a loop best copies one.
    pub unit: ir::Type,
}

impl Layout {
    fn scalars(unit: ir::Type, count: u8) -> Self {
        let align = unit.bytes() * u32::from(count.next_power_of_two());
        Self { size: align.into(), align, leaves: count.into(), unit }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Qualified,
    pub offset: u64,
}

#[derive(Debug, Default)]
pub struct Record {
    /// Its tag, or else its first typedef.
    pub name: Option<Symbol>,
    pub tagged: bool,
    pub is_union: bool,
    /// Whether it is a union or has one among its parts.
    pub holds_union: bool,
    pub fields: Vec<Field>,
    /// For each name, the field that has it or holds it.
    pub members: FxHashMap<Symbol, usize>,
    /// `None` until the definition is complete.
    pub layout: Option<Layout>,
    /// For a union, a field without padding that is as large as the whole.
    pub covering: Option<usize>,
}

#[derive(Default)]
pub struct Types {
    pointees: PrimaryMap<Pointee, Qualified>,
    pointee_ids: FxHashMap<Qualified, Pointee>,
    arrays: PrimaryMap<ArrayId, Array>,
    array_ids: FxHashMap<Array, ArrayId>,
    pub records: PrimaryMap<RecordId, Record>,
}

impl Index<Pointee> for Types {
    type Output = Qualified;

    fn index(&self, id: Pointee) -> &Qualified {
        &self.pointees[id]
    }
}

impl Index<ArrayId> for Types {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id]
    }
}

impl Types {
    pub fn pointer(&mut self, to: Qualified) -> Type {
        debug_assert!(to.space.is_some());
        Type::Pointer(*self.pointee_ids.entry(to).or_insert_with(|| self.pointees.push(to)))
    }

    /// The element must be complete. A size that overflows saturates.
    pub fn array(&mut self, element: Type, length: Option<u64>) -> Type {
        let (one, count) = (self.layout(element), length.unwrap_or(0));
        let (size, leaves) = (one.size.saturating_mul(count), one.leaves.saturating_mul(count));
        let array = Array { element, length, layout: Layout { size, leaves, ..one } };
        Type::Array(*self.array_ids.entry(array).or_insert_with(|| self.arrays.push(array)))
    }

    pub fn pointee(&self, ty: Type) -> Option<Qualified> {
        if let Type::Pointer(id) = ty { Some(self[id]) } else { None }
    }

    pub fn is_complete(&self, ty: Type) -> bool {
        match ty {
            Type::Void => false,
            Type::Array(id) => self[id].length.is_some(),
            Type::Record(id) => self.records[id].layout.is_some(),
            _ => true,
        }
    }

    /// `void` and incomplete records count as one byte.
    pub fn layout(&self, ty: Type) -> Layout {
        let byte = Layout::scalars(ir::Type::I8, 1);
        match ty {
            Type::Void => byte,
            Type::Array(id) => self[id].layout,
            Type::Record(id) => self.records[id].layout.unwrap_or(byte),
            _ => Layout::scalars(self.ir(ty), ty.lanes()),
        }
    }

    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).size
    }

    pub fn align(&self, ty: Qualified) -> u32 {
        ty.align.map_or_else(|| self.layout(ty.ty).align, |log| 1 << log)
    }

    /// The type of each IR value that stands for a value of this type. An aggregate's is its address.
    pub fn ir(&self, ty: Type) -> ir::Type {
        match ty {
            Type::Void => ir::Type::VOID,
            Type::Num(num) | Type::Vector(num, _) | Type::Atomic(num) => num.ir(),
            Type::Pointer(id) => ir::Type::ptr(self[id].space.unwrap_or(Space::Private)),
            Type::Array(_) | Type::Record(_) => ir::Type::ptr(Space::Private),
            Type::Image(..) => ir::Type::ptr(Space::Constant),
            Type::Sampler => ir::Type::I32,
            Type::Event => ir::Type::I64,
        }
    }

    /// The offset and the type of every scalar that a copy must move, in order.
    pub fn leaves(&self, ty: Type) -> Vec<(u64, ir::Type)> {
        let (mut leaves, mut stack) = (Vec::new(), vec![(0, ty)]);
        while let Some((offset, ty)) = stack.pop() {
            let Layout { leaves: count, unit, .. } = self.layout(ty);
            match ty {
                _ if count == 0 => {}
                Type::Array(id) => {
                    let Array { element, length, .. } = self[id];
                    let at = |index| (offset + index * self.size(element), element);
                    stack.extend((0..length.unwrap_or(0)).rev().map(at));
                }
                Type::Record(id) if !self.records[id].is_union => {
                    let fields = self.records[id].fields.iter().rev();
                    stack.extend(fields.map(|field| (offset + field.offset, field.ty.ty)));
                }
                Type::Record(id) if let Some(field) = self.records[id].covering => {
                    stack.push((offset, self.records[id].fields[field].ty.ty));
                }
                _ => {
                    leaves.extend((0..count).map(|i| (offset + i * u64::from(unit.bytes()), unit)))
                }
            }
        }
        leaves
    }

    /// Whether it is a union or has one among its parts.
    pub fn holds_union(&self, mut ty: Type) -> bool {
        while let Type::Array(id) = ty {
            ty = self[id].element;
        }
        matches!(ty, Type::Record(id) if self.records[id].holds_union)
    }

    /// Whether two declarations may give one thing these two types.
    pub fn compatible(&self, mut a: Type, mut b: Type) -> bool {
        while a != b {
            (a, b) = match (a, b) {
                (Type::Pointer(a), Type::Pointer(b)) => {
                    let qualifiers = |q: Qualified| (q.is_read_only(), q.volatile, q.space);
                    if qualifiers(self[a]) != qualifiers(self[b]) {
                        return false;
                    }
                    (self[a].ty, self[b].ty)
                }
                (Type::Array(a), Type::Array(b)) => {
                    if self[a].length.zip(self[b].length).is_some_and(|(a, b)| a != b) {
                        return false;
                    }
                    (self[a].element, self[b].element)
                }
                _ => return false,
            };
        }
        true
    }

    /// The type as the source would spell it. Private pointers go unmarked.
    pub fn show(&self, ty: Type, names: &Names) -> String {
        let (mut current, mut declarator) = (Qualified::from(ty), String::new());
        loop {
            let space = current.space.filter(|&space| space != Space::Private).map(Space::name);
            let words = [
                space,
                current.constant.then_some("const"),
                current.volatile.then_some("volatile"),
            ];
            let words: String = words.into_iter().flatten().flat_map(|word| [word, " "]).collect();
            let base = match current.ty {
                _ if declarator.len() > 200 => "...".into(),
                Type::Pointer(id) => {
                    (current, declarator) = (self[id], format!("*{words}{declarator}"));
                    continue;
                }
                Type::Array(id) => {
                    if declarator.starts_with('*') {
                        declarator = format!("({declarator})");
                    }
                    declarator +=
                        &self[id].length.map_or("[]".into(), |length| format!("[{length}]"));
                    current.ty = self[id].element;
                    continue;
                }
                Type::Void => "void".into(),
                Type::Num(num) => num.name().into(),
                Type::Vector(num, lanes) => format!("{}{lanes}", num.name()),
                Type::Record(id) => self.records[id].show(names),
                Type::Atomic(num) => format!("atomic_{}", num.name()),
                Type::Image(kind, access) => format!("{} {}", access.name(), kind.name()),
                Type::Sampler => "sampler_t".into(),
                Type::Event => "event_t".into(),
            };
            return format!("{words}{base} {declarator}").trim_end().into();
        }
    }
}

impl Record {
    fn show(&self, names: &Names) -> String {
        let keyword = if self.is_union { "union" } else { "struct" };
        match self.name {
            Some(name) if self.tagged => format!("{keyword} {}", &names[name]),
            Some(name) => names[name].into(),
            None => format!("{keyword} (unnamed)"),
        }
    }
}
