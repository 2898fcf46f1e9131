//! Image instructions, as calls of the image functions of OpenCL C.

use heddle_ir::{self as ir, Args, BinaryOp, CompareOp, ImageKind, Value};
use smallvec::smallvec;
use spirv::{ImageOperands, Op};

use super::emit::Argument;
use super::{Body, Operand, Operation};
use crate::binary::Operands;
use crate::types::{Kind, Type};
use crate::{Checked, require, unsupported};

/// SPIR-V numbers channel orders and types from 0, and OpenCL from `CL_R` and `CL_SNORM_INT8`.
const FIRST_ORDER: u64 = 0x10b0;
const FIRST_TYPE: u64 = 0x10d0;
/// `CL_UNSIGNED_INT8`. The types of signed integers come before it.
const FIRST_UNSIGNED_TYPE: u64 = 0x10da;

struct Image {
    kind: ImageKind,
    /// Its type in OpenCL C.
    name: String,
    descriptor: [Value; 1],
}

impl Image {
    /// Of an image, or of a sampled one.
    fn of(operand: &Operand) -> Checked<Self> {
        let ty = operand.ty.member(0).map_or(operand.ty.clone(), |member| member.ty);
        let Kind::Image(kind, _) = ty.kind else { return Err("it needs an image".into()) };
        Ok(Self { kind, name: ty.c_name(true)?, descriptor: [operand.parts[0]] })
    }

    fn argument(&self) -> Argument<'_> {
        (&self.name, &self.descriptor)
    }

    /// The functions that give its sizes, one for each coordinate.
    fn sizes(&self) -> &'static [&'static str] {
        match self.kind {
            ImageKind::Image1d | ImageKind::Image1dBuffer => &["width"],
            ImageKind::Image1dArray => &["width", "array_size"],
            ImageKind::Image2d => &["width", "height"],
            ImageKind::Image2dArray => &["width", "height", "array_size"],
            ImageKind::Image3d => &["width", "height", "depth"],
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, Operation { op, ty, args, .. }: Operation) -> Checked<Args> {
        let operand = self.arg(args, 0)?;
        let image = Image::of(&operand)?;
        Ok(match op {
            Op::SampledImage => smallvec![image.descriptor[0], self.scalar(args, 1)?],
            Op::Image => smallvec![image.descriptor[0]],
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => {
                let (name, place) = self.coordinate(&image, args)?;
                let mut passed = vec![image.argument(), (&name, &place)];
                if op == Op::ImageSampleExplicitLod {
                    require!(operand.parts.len() == 2, "it needs a sampled image");
                    passed.insert(1, ("sampler_t", &operand.parts[1..]));
                }
                let results = [ty.ir()?; 4];
                self.by_texel(&image, ty, args.from(2), |this, suffix, _| {
                    this.library(&format!("read_image{suffix}"), &passed, &results)
                })?
            }
            Op::ImageQueryFormat | Op::ImageQueryOrder => {
                let (name, first) = match op {
                    Op::ImageQueryFormat => ("channel_data_type", FIRST_TYPE),
                    _ => ("channel_order", FIRST_ORDER),
                };
                let code = self.query(&image, name);
                let code = self.binary_imm(BinaryOp::Sub, code, first);
                smallvec![self.resize(ty.ir()?, false, code)]
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let unit = ty.ir()?;
                let size = |name: &&str| {
                    let size = self.query(&image, name);
                    self.resize(unit, false, size)
                };
                image.sizes().iter().map(size).collect()
            }
            _ => return unsupported(),
        })
    }

    pub(super) fn write_image(&mut self, args: Operands) -> Checked {
        let (image, texel) = (Image::of(&self.arg(args, 0)?)?, self.arg(args, 2)?);
        let (name, place) = self.coordinate(&image, args)?;
        let write = |this: &mut Self, suffix: &str, color: &str| {
            let passed = [image.argument(), (&name, &place), (color, &texel.parts)];
            this.library(&format!("write_image{suffix}"), &passed, &[])
        };
        self.by_texel(&image, &texel.ty, args.from(3), write).map(drop)
    }

    fn query(&mut self, image: &Image, name: &str) -> Value {
        let ty = if name == "array_size" { ir::Type::I64 } else { ir::Type::I32 };
        self.library_one(&format!("get_image_{name}"), &[image.argument()], ty)
    }

    /// The second of `args`, as OpenCL C takes it, and the name of its type.
    fn coordinate(&mut self, image: &Image, args: Operands) -> Checked<(String, Args)> {
        let (mut place, count) = (self.arg(args, 1)?, image.sizes().len());
        require!(place.parts.len() >= count, "its coordinate has too few components");
        let (element, zero) =
            (place.ty.element().c_name(true)?, self.func.constant(place.ty.ir()?, 0));
        place.parts.truncate(count);
        place.parts.resize(count.next_power_of_two(), zero);
        let name = if count == 1 { element } else { format!("{element}{}", place.parts.len()) };
        Ok((name, place.parts))
    }

    /// Runs `access` with the ending of the function's name and the type for this texel. Unless the
    /// image operands give the sign of an integer, the image's format does, which a launch knows.
    fn by_texel(
        &mut self,
        image: &Image,
        texel: &Type,
        operands: Operands,
        access: impl Fn(&mut Self, &str, &str) -> Args,
    ) -> Checked<Args> {
        let flags = ImageOperands::from_bits_retain(operands.word(0).unwrap_or(0));
        let signs = ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
        let known = signs | ImageOperands::LOD | ImageOperands::NONTEMPORAL;
        require!(
            known.contains(flags),
            "of the image operands, only Lod, Nontemporal and the signs are supported"
        );
        let integer = |this: &mut Self, signed: bool| match signed {
            true => access(this, "i", "int4"),
            false => access(this, "ui", "uint4"),
        };
        Ok(match &*texel.c_name(true)? {
            "float4" => access(self, "f", "float4"),
            "half4" => access(self, "h", "half4"),
            "int4" if flags.intersects(signs) => {
                integer(self, flags.contains(ImageOperands::SIGN_EXTEND))
            }
            "int4" => {
                let format = self.query(image, "channel_data_type");
                let signed = self.compare_imm(CompareOp::ULt, format, FIRST_UNSIGNED_TYPE);
                self.either(signed, integer)
            }
            other => return Err(format!("no texel is a {other}")),
        })
    }
}
