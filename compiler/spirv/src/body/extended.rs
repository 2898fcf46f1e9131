//! The `OpenCL.std` instructions, most of which are the functions of OpenCL C with the same names.

use heddle_ir::{self as ir, Args, CastOp, CompareOp, Value};
use smallvec::smallvec;
use spirv::{FPRoundingMode, OpenclStd100Op as Std};

use super::convert::suffix;
use super::emit::Argument;
use super::memory::Place;
use super::{Body, Operand, Operation};
use crate::binary::Operands;
use crate::types::Type;
use crate::{Checked, require};

/// The name in OpenCL C, and whether integers are signed.
fn function(which: Std) -> (String, bool) {
    let name = format!("{which:?}");
    let (name, signed) = match which {
        Std::fclamp => ("clamp", true),
        Std::fmax_common => ("max", true),
        Std::fmin_common => ("min", true),
        // The bits are the same, and the low half is unsigned in both.
        Std::s_upsample => ("upsample", false),
        Std::ldexp | Std::pown | Std::rootn => (&*name, true),
        _ => (name.trim_start_matches("s_").trim_start_matches("u_"), name.starts_with("s_")),
    };
    (name.into(), signed)
}

impl Body<'_, '_> {
    pub(super) fn extended(&mut self, it: Operation) -> Checked<Args> {
        let which = it.args.named(1, Std::from_u32)?;
        let result = self.standard(which, it.ty, it.args.from(2));
        self.problem
            .take()
            .map_or(result, Err)
            .map_err(|problem| format!("in {which:?}, {problem}"))
    }

    fn standard(&mut self, which: Std, ty: &Type, args: Operands) -> Checked<Args> {
        match which {
            Std::prefetch => return Ok(Args::new()),
            Std::printf => return self.printf(args),
            Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn => {
                return self.vector_load(which, ty, args);
            }
            _ if (Std::vstoren..=Std::vstorea_halfn_r).contains(&which) => {
                return self.vector_store(which, args).map(|()| Args::new());
            }
            _ => {}
        }
        let (mut operands, (name, signed)) = (self.all_args(args)?, function(which));
        require!((1..=3).contains(&operands.len()), "it has {} operands", operands.len());
        let unit = ty.ir()?;
        match which {
            Std::mad if !ty.is_half() => {
                self.componentwise(ty, &operands, |this, x| Ok(this.emit(ir::Op::Mad, unit, x)))
            }
            Std::select if operands.len() == 3 => self.componentwise(ty, &operands, |this, x| {
                let test = if ty.is_vector() { CompareOp::SLt } else { CompareOp::Ne };
                let second = this.compare_imm(test, x[2], 0);
                Ok(this.select(second, x[1], x[0]))
            }),
            Std::fract | Std::frexp | Std::lgamma_r | Std::modf | Std::remquo | Std::sincos => {
                let pointer = operands.pop().expect("there is an operand");
                self.two_results(&name, ty, &operands, &pointer)
            }
            _ if (Std::cross..=Std::fast_normalize).contains(&which)
                || matches!(which, Std::shuffle | Std::shuffle2) =>
            {
                let names = operands.iter().map(|it| it.ty.c_name(false));
                let names = names.collect::<Checked<Vec<String>>>()?;
                let passed = names.iter().zip(&operands).map(|(name, it)| (&**name, &*it.parts));
                let results = self.leaf_types(ty)?;
                Ok(self.library(&name, &passed.collect::<Vec<Argument>>(), &results))
            }
            _ => {
                let names = element_names(&operands, signed)?;
                let operands: Vec<Operand> = operands.into_iter().map(|it| it.spread(ty)).collect();
                self.componentwise(ty, &operands, |this, x| {
                    Ok(this.library_one(&name, &arguments(&names, x), unit))
                })
            }
        }
    }

    /// The library writes the second result to a private variable, so it sees no generic pointer.
    fn two_results(
        &mut self,
        name: &str,
        ty: &Type,
        operands: &[Operand],
        pointer: &Operand,
    ) -> Checked<Args> {
        let (second, unit) = (self.unit.pointee(&pointer.ty)?, ty.ir()?);
        require!(second.is_int() || second.is_float(), "it needs a pointer to numbers");
        let (element, mut names) = (second.element(), element_names(operands, true)?);
        names.push(format!("private {} *", element.c_name(true)?));
        let cell =
            Place::new(self.slot(String::new(), element.size, element.align)?, element.align);
        let mut seconds = Args::new();
        let firsts = self.componentwise(ty, operands, |this, x| {
            let first =
                this.library_one(name, &arguments(&names, &[x, &[cell.base]].concat()), unit);
            seconds.extend(this.load(cell, element)?);
            Ok(first)
        })?;
        let (place, _) = self.place(pointer, Operands(&[]))?;
        self.check_writable(place.base)?;
        self.store(place, &second, &seconds).map(|()| firsts)
    }

    /// Where a vector of `count` components lies, and their type. `args` are an offset and a pointer.
    fn vector_place(
        &mut self,
        which: Std,
        count: u64,
        args: Operands,
    ) -> Checked<(Place, ir::Type)> {
        let (offset, pointer) = (self.scalar(args, 0)?, self.arg(args, 1)?);
        let element = self.unit.pointee(&pointer.ty)?;
        let of_halves = !matches!(which, Std::vloadn | Std::vstoren);
        let is_number = (element.is_int() || element.is_float()) && !element.is_vector();
        require!(is_number && (element.is_half() || !of_halves), "its pointer has the wrong type");
        let aligned =
            matches!(which, Std::vloada_halfn | Std::vstorea_halfn | Std::vstorea_halfn_r);
        let stride = if aligned { count.next_power_of_two() } else { count };
        let first = self.untagged(pointer.scalar()?);
        let base = self.ptr_index(first, offset, stride * element.size);
        Ok((Place::new(base, element.align), element.ir()?))
    }

    fn vector_load(&mut self, which: Std, ty: &Type, args: Operands) -> Checked<Args> {
        let result = ty.ir()?;
        let (place, unit) = self.vector_place(which, ty.leaves, args)?;
        let component = |lane: u64| {
            let value = self.load_at(place, lane * u64::from(unit.bytes()), unit);
            if which == Std::vloadn { value } else { self.cast(CastOp::FromHalf, result, value) }
        };
        Ok((0..ty.leaves).map(component).collect())
    }

    fn vector_store(&mut self, which: Std, args: Operands) -> Checked {
        let data = self.arg(args, 0)?;
        let param = data.ty.element().c_name(true)?;
        let (place, unit) = self.vector_place(which, data.ty.leaves, args.from(1))?;
        self.check_writable(place.base)?;
        let rounding = match which {
            Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r => {
                suffix(args.named(3, FPRoundingMode::from_u32)?)
            }
            _ => "",
        };
        for (lane, mut value) in (0..).zip(data.parts) {
            if which != Std::vstoren {
                value = self.library_one(
                    &format!("convert_half{rounding}"),
                    &[(&param, &[value])],
                    unit,
                );
            }
            require!(self.func.ty(value) == unit, "its pointer has the wrong type");
            self.store_at(place, lane * u64::from(unit.bytes()), value);
        }
        Ok(())
    }

    fn printf(&mut self, args: Operands) -> Checked<Args> {
        let format = self.scalar(args, 0)?;
        let mut values = Args::new();
        for operand in self.all_args(args.from(1))? {
            operand.ty.ir()?;
            for part in operand.parts {
                let part = self.widen(&operand.ty, part);
                values.push(match self.func.ty(part) {
                    ty if ty.is_ptr() => self.untagged(part),
                    ty if ty.is_float() => self.cast(CastOp::FConvert, ir::Type::F64, part),
                    ty => self.resize(ir::Type::I64, !ty.is_bool(), part),
                });
            }
        }
        let cells = self.slot(String::new(), 8 * values.len().max(1) as u64, 8)?;
        for (index, &value) in (0..).zip(&values) {
            self.store_at(Place::new(cells, 8), 8 * index, value);
        }
        let (format, count) = (self.untagged(format), self.int(values.len() as u32));
        Ok(smallvec![self.emit(ir::Op::Printf, ir::Type::I32, &[format, cells, count])])
    }
}

fn element_names(operands: &[Operand], signed: bool) -> Checked<Vec<String>> {
    operands.iter().map(|it| it.ty.element().c_name(signed)).collect()
}

fn arguments<'v>(names: &'v [String], scalars: &'v [Value]) -> Vec<Argument<'v>> {
    names.iter().map(String::as_str).zip(scalars.chunks(1)).collect()
}
