//! Types, with the layout of OpenCL C. A value is the list of its *leaves*, the scalars in it.

use std::rc::Rc;

use heddle_ir::{self as ir, AccessQualifier, ImageKind, Space};
use smallvec::SmallVec;
use spirv::{Dim, Op, StorageClass};

use crate::binary::Operands;
use crate::unit::Unit;
use crate::{Checked, Id, limits, require, unsupported};

#[derive(Debug)]
pub enum Kind {
    /// Also an opaque struct.
    Void,
    Bool,
    Int(u32),
    /// Of any other width up to 128. Its two leaves are the low and the high 64 bits.
    OddInt(u32),
    Float(u32),
    Vector(Rc<Type>, u64),
    Array(Rc<Type>, u64),
    /// Also a sampled image, which is an image and a sampler.
    Struct(Vec<Member>),
    /// The pointee may be declared later.
    Pointer(Space, Id),
    Image(ImageKind, AccessQualifier),
    Sampler,
    Event,
    Function(Rc<Type>, Vec<Rc<Type>>),
}

#[derive(Clone, Debug)]
pub struct Member {
    pub ty: Rc<Type>,
    pub offset: u64,
    pub first_leaf: u64,
}

#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    pub size: u64,
    pub align: u32,
    pub leaves: u64,
    /// How many composites lie within one another.
    pub depth: u32,
    /// Its parts at all levels, itself included: the cost of listing its leaves.
    pub parts: u64,
    /// The leaves of such a type are not its bytes in memory.
    pub has_odd_ints: bool,
}

pub const ODD_INTS_IN_MEMORY: &str = "in memory, only a lone integer may have an odd width";

/// The offset and the type of each leaf.
pub type Leaves = SmallVec<[(u64, ir::Type); 4]>;

impl Type {
    pub fn scalar(kind: Kind) -> Self {
        let (size, leaves) = match kind {
            Kind::Void | Kind::Function(..) => (0, 0),
            Kind::Bool => (1, 1),
            Kind::Int(bits) | Kind::Float(bits) => (bits / 8, 1),
            Kind::OddInt(bits) => (bits.div_ceil(8).next_power_of_two(), 2),
            _ => (8, 1),
        };
        let (align, has_odd_ints) = (size.max(1), matches!(kind, Kind::OddInt(_)));
        Self { kind, size: size.into(), align, leaves, depth: 0, parts: 1, has_odd_ints }
    }

    fn repeated(element: Rc<Self>, count: u64, is_vector: bool) -> Self {
        let room = if is_vector { count.next_power_of_two() } else { count };
        let size = element.size.saturating_mul(room);
        Self {
            size,
            align: if is_vector { size as u32 } else { element.align },
            leaves: element.leaves.saturating_mul(count),
            depth: element.depth + 1,
            parts: element.parts.saturating_mul(count).saturating_add(1),
            has_odd_ints: element.has_odd_ints,
            kind: if is_vector {
                Kind::Vector(element, count)
            } else {
                Kind::Array(element, count)
            },
        }
    }

    fn record(types: Vec<Rc<Self>>, packed: bool) -> Self {
        let (mut this, mut members) = (Self::scalar(Kind::Void), Vec::new());
        for ty in types {
            let align = if packed { 1 } else { ty.align };
            let (offset, first_leaf) = (this.size.next_multiple_of(align.into()), this.leaves);
            (this.size, this.align) = (offset + ty.size, this.align.max(align));
            (this.leaves, this.depth) = (first_leaf + ty.leaves, this.depth.max(ty.depth + 1));
            this.parts = this.parts.saturating_add(ty.parts);
            this.has_odd_ints |= ty.has_odd_ints;
            members.push(Member { ty, offset, first_leaf });
        }
        let size = this.size.next_multiple_of(this.align.into());
        Self { kind: Kind::Struct(members), size, ..this }
    }

    /// The component of a vector, or else the type itself.
    pub fn element(&self) -> &Self {
        if let Kind::Vector(element, _) = &self.kind { element } else { self }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.kind, Kind::Vector(..))
    }

    pub fn is_composite(&self) -> bool {
        matches!(self.kind, Kind::Vector(..) | Kind::Array(..) | Kind::Struct(_))
    }

    /// Whether it is a `half` or a vector of them.
    pub fn is_half(&self) -> bool {
        matches!(self.element().kind, Kind::Float(16))
    }

    /// Whether it is a float or a vector of them.
    pub fn is_float(&self) -> bool {
        matches!(self.element().kind, Kind::Float(_))
    }

    /// Whether it is an integer or a vector of them.
    pub fn is_int(&self) -> bool {
        matches!(self.element().kind, Kind::Int(_))
    }

    /// The type of a scalar's value, or of a vector's components.
    pub fn ir(&self) -> Checked<ir::Type> {
        Ok(match self.element().kind {
            Kind::Bool => ir::Type::I1,
            Kind::Float(32) => ir::Type::F32,
            Kind::Float(64) => ir::Type::F64,
            Kind::Int(bits) | Kind::Float(bits) => ir::Type::int(bits),
            Kind::Pointer(space, _) => ir::Type::ptr(space),
            Kind::Image(..) => ir::Type::ptr(Space::Constant),
            Kind::Sampler => ir::Type::I32,
            Kind::Event => ir::Type::I64,
            _ => return Err("it needs a scalar or a vector".into()),
        })
    }

    /// How many members a composite has.
    pub fn count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(_, count) | Kind::Array(_, count) => *count,
            Kind::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }

    pub fn member(&self, index: u64) -> Checked<Member> {
        require!(index < self.count(), "the index {index} is out of range");
        Ok(match &self.kind {
            Kind::Struct(members) => members[index as usize].clone(),
            Kind::Vector(ty, _) | Kind::Array(ty, _) => {
                Member { ty: ty.clone(), offset: index * ty.size, first_leaf: index * ty.leaves }
            }
            _ => unreachable!("only a composite has members"),
        })
    }

    pub fn list_leaves(&self) -> Checked<Leaves> {
        let limit = limits::VALUE_PARTS;
        require!(self.parts <= limit, "a value has over {limit} parts");
        let mut leaves = Leaves::new();
        self.add_leaves(0, &mut leaves)?;
        Ok(leaves)
    }

    fn add_leaves(&self, offset: u64, leaves: &mut Leaves) -> Checked {
        if let Kind::OddInt(_) = self.kind {
            leaves.extend([(offset, ir::Type::I64); 2]);
        } else if self.leaves == 1 && !self.is_composite() {
            leaves.push((offset, self.ir()?));
        }
        (0..self.count()).try_for_each(|index| {
            let member = self.member(index)?;
            member.ty.add_leaves(offset + member.offset, leaves)
        })
    }

    /// What OpenCL C calls a number, a vector of numbers, an image, a sampler or an event.
    pub fn c_name(&self, signed: bool) -> Checked<String> {
        let sign = if signed { "" } else { "u" };
        Ok(match &self.kind {
            Kind::Int(8) => format!("{sign}char"),
            Kind::Int(16) => format!("{sign}short"),
            Kind::Int(32) => format!("{sign}int"),
            Kind::Int(_) => format!("{sign}long"),
            Kind::Float(16) => "half".into(),
            Kind::Float(32) => "float".into(),
            Kind::Float(_) => "double".into(),
            Kind::Vector(element, count) => format!("{}{count}", element.c_name(signed)?),
            Kind::Image(kind, access) => format!("{} {}", access.name(), kind.name()),
            Kind::Sampler => "sampler_t".into(),
            Kind::Event => "event_t".into(),
            _ => return Err("it needs a number or a vector of numbers".into()),
        })
    }
}

/// A built-in variable is copied to private memory if its address is needed.
pub fn space(class: StorageClass) -> Checked<Space> {
    Ok(match class {
        StorageClass::Function | StorageClass::Input => Space::Private,
        StorageClass::Workgroup => Space::Local,
        StorageClass::CrossWorkgroup
        | StorageClass::DeviceOnlyALTERA
        | StorageClass::HostOnlyALTERA => Space::Global,
        StorageClass::UniformConstant => Space::Constant,
        StorageClass::Generic => Space::Generic,
        _ => return Err(format!("the storage class {class:?} is not supported")),
    })
}

fn image(operands: Operands) -> Checked<Kind> {
    require!(operands.word(3)? != 1, "depth images are not supported");
    require!(operands.word(5)? == 0, "multisampled images are not supported");
    let kind = match (operands.named(2, Dim::from_u32)?, operands.word(4)?) {
        (Dim::Dim1D, 0) => ImageKind::Image1d,
        (Dim::Dim1D, 1) => ImageKind::Image1dArray,
        (Dim::DimBuffer, 0) => ImageKind::Image1dBuffer,
        (Dim::Dim2D, 0) => ImageKind::Image2d,
        (Dim::Dim2D, 1) => ImageKind::Image2dArray,
        (Dim::Dim3D, 0) => ImageKind::Image3d,
        _ => return Err("OpenCL has no image of this shape".into()),
    };
    let access = match operands.named(8, spirv::AccessQualifier::from_u32)? {
        spirv::AccessQualifier::ReadOnly => AccessQualifier::ReadOnly,
        spirv::AccessQualifier::WriteOnly => AccessQualifier::WriteOnly,
        spirv::AccessQualifier::ReadWrite => AccessQualifier::ReadWrite,
    };
    Ok(Kind::Image(kind, access))
}

impl Unit<'_> {
    pub fn ty(&self, id: Id) -> Checked<Rc<Type>> {
        self.types.get(&id).cloned().ok_or_else(|| self.missing(id, "type"))
    }

    pub fn pointee(&self, pointer: &Type) -> Checked<Rc<Type>> {
        match pointer.kind {
            Kind::Pointer(_, pointee) => self.ty(pointee),
            _ => Err("it needs a pointer".into()),
        }
    }

    /// A type that values may have.
    fn data_type(&self, id: Id) -> Checked<Rc<Type>> {
        let ty = self.ty(id)?;
        require!(!matches!(ty.kind, Kind::Void | Kind::Function(..)), "%{id} has no values");
        Ok(ty)
    }

    fn data_types(&self, ids: Operands) -> Checked<Vec<Rc<Type>>> {
        ids.0.iter().map(|&id| self.data_type(id)).collect()
    }

    /// `OpTypeForwardPointer` precedes the `OpTypePointer` that it announces.
    pub fn declare_forward_pointer(&mut self, operands: Operands) -> Checked {
        let (id, space) = (operands.word(0)?, space(operands.named(1, StorageClass::from_u32)?)?);
        let pointee = self.pointees.get(&id).ok_or("no OpTypePointer follows it")?;
        let pointer = Rc::new(Type::scalar(Kind::Pointer(space, *pointee)));
        self.types.entry(id).or_insert(pointer);
        Ok(())
    }

    pub fn declare_type(&mut self, op: Op, operands: Operands) -> Checked {
        let id = self.new_id(operands.word(0)?)?;
        self.note_integer_gaps(op, operands);
        let ty = match op {
            Op::TypeVector => {
                let (element, count) = (self.ty(operands.word(1)?)?, operands.word(2)?);
                let fits = matches!(element.kind, Kind::Bool | Kind::Int(_) | Kind::Float(_));
                require!(fits, "its components must be numbers or booleans");
                require!(matches!(count, 2..=4 | 8 | 16), "no vector has {count} components");
                Type::repeated(element, count.into(), true)
            }
            Op::TypeArray => {
                let count = self.integer(operands.word(2)?)?;
                Type::repeated(self.data_type(operands.word(1)?)?, count, false)
            }
            Op::TypeStruct => {
                Type::record(self.data_types(operands.from(1))?, self.notes.of(id).packed)
            }
            Op::TypeSampledImage => {
                let image = self.ty(operands.word(1)?)?;
                require!(matches!(image.kind, Kind::Image(..)), "it needs an image type");
                Type::record(vec![image, Rc::new(Type::scalar(Kind::Sampler))], false)
            }
            _ => Type::scalar(self.scalar_kind(op, operands)?),
        };
        require!(ty.size <= limits::TYPE_BYTES, "its size is over {}", limits::TYPE_BYTES);
        require!(ty.depth <= limits::NESTING, "it nests over {} types", limits::NESTING);
        self.types.insert(id, Rc::new(ty));
        Ok(())
    }

    /// The capability for integers of odd widths covers more than the reader does.
    fn note_integer_gaps(&mut self, op: Op, operands: Operands) {
        match (op, operands.0) {
            (Op::TypeInt, &[_, bits, ..]) if bits > 128 => {
                self.gaps.add("integers of over 128 bits".into())
            }
            (Op::TypeVector, &[_, element, ..])
                if self.ty(element).is_ok_and(|it| it.has_odd_ints) =>
            {
                self.gaps.add("vectors of integers of odd widths".into());
            }
            _ => {}
        }
    }

    fn scalar_kind(&self, op: Op, operands: Operands) -> Checked<Kind> {
        Ok(match op {
            Op::TypeVoid | Op::TypeOpaque => Kind::Void,
            Op::TypeBool => Kind::Bool,
            Op::TypeInt => match operands.word(1)? {
                bits @ (8 | 16 | 32 | 64) => Kind::Int(bits),
                bits @ 1..=128 => Kind::OddInt(bits),
                bits => return Err(format!("integers of {bits} bits are not supported")),
            },
            Op::TypeFloat => match operands.from(1).0 {
                &[bits @ (16 | 32 | 64)] => Kind::Float(bits),
                _ => return Err("only half, float and double are supported".into()),
            },
            Op::TypePointer => {
                Kind::Pointer(space(operands.named(1, StorageClass::from_u32)?)?, operands.word(2)?)
            }
            Op::TypeImage => image(operands)?,
            Op::TypeSampler => Kind::Sampler,
            Op::TypeEvent => Kind::Event,
            Op::TypeFunction => {
                Kind::Function(self.ty(operands.word(1)?)?, self.data_types(operands.from(2))?)
            }
            _ => return unsupported(),
        })
    }
}
