//! `__attribute__((...))`, wherever it stands.

use heddle_ir::Inlining;

use super::Parser;
use crate::context::Result;
use crate::limits;
use crate::source::Pos;
use crate::token::{Keyword, Kind};
use crate::types::{Num, Qualified, Type, VECTOR_WIDTHS};
use crate::warning::Warning;

#[derive(Clone, Copy)]
pub(super) enum VectorSize {
    Lanes(i128),
    Bytes(i128),
}

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub aligned: Option<u32>,
    pub packed: bool,
    pub overloadable: bool,
    pub inlining: Inlining,
    pub unroll: Option<u32>,
    pub vector: Option<(VectorSize, Pos)>,
    pub required_local_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<i128>,
    /// Those that only a kernel takes, as `CL_KERNEL_ATTRIBUTES` spells them.
    pub of_kernel: Vec<String>,
}

const UNDERSTOOD: &str = "aligned packed overloadable always_inline noinline opencl_unroll_hint \
    ext_vector_type vector_size reqd_work_group_size work_group_size_hint vec_type_hint \
    intel_reqd_sub_group_size";

/// Hints that change nothing here.
const IGNORED: &str = "align_value annotate artificial cold const convergent deprecated endian \
    fallthrough flatten format gnu_inline hot leaf malloc may_alias noalias nodebug noduplicate \
    nonnull noreturn nosvm nothrow optnone pure section unused used visibility warn_unused_result weak";

fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn has_attribute(name: &str) -> bool {
    UNDERSTOOD.split(' ').chain(IGNORED.split(' ')).any(|known| known == bare(name))
}

impl Parser<'_, '_> {
    /// Reads any number of attribute lists.
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Result<()> {
        while self.eat_keyword(Keyword::Attribute) {
            self.expect(Kind::OpenParen)?;
            self.parenthesized(|this| {
                loop {
                    if matches!(this.peek().kind, Kind::Name | Kind::Keyword(_)) {
                        this.attribute(into)?;
                    }
                    if !this.eat(Kind::Comma) {
                        return Ok(());
                    }
                }
            })?;
            self.expect(Kind::CloseParen)?;
        }
        Ok(())
    }

    fn attribute(&mut self, into: &mut Attributes) -> Result<()> {
        self.apply_warning_levels();
        let token = self.take();
        let name = self.check.context.names.shared(token.text);
        if self.is(Kind::OpenParen) && self.ahead(1).kind == Kind::CloseParen {
            self.at += 2;
        }
        let has_arguments = self.is(Kind::OpenParen);
        let number =
            |this: &mut Self| this.parenthesized(|this| this.integer("an attribute's argument"));
        match bare(&name) {
            "aligned" => {
                // Without an argument it is the alignment of the largest type, `long16`.
                let bytes = if has_arguments { number(self)? } else { 128 };
                into.aligned = into.aligned.max(Some(self.alignment(bytes, token.pos)?));
            }
            "packed" => into.packed = true,
            "overloadable" => into.overloadable = true,
            "always_inline" => into.inlining = Inlining::Always,
            "noinline" => into.inlining = Inlining::Never,
            "opencl_unroll_hint" => {
                let count = if has_arguments { number(self)? } else { i128::MAX };
                if count < 0 {
                    return Err(self.check.error(token.pos, "an unroll count cannot be negative"));
                }
                into.unroll = Some(count.clamp(1, u32::MAX.into()) as u32);
            }
            "ext_vector_type" => into.vector = Some((VectorSize::Lanes(number(self)?), token.pos)),
            "vector_size" => into.vector = Some((VectorSize::Bytes(number(self)?), token.pos)),
            name @ ("reqd_work_group_size" | "work_group_size_hint") => {
                let [x, y, z] = self.parenthesized(Self::work_group_size)?;
                into.of_kernel.push(format!("{name}({x},{y},{z})"));
                if name == "reqd_work_group_size" {
                    into.required_local_size = Some([x, y, z]);
                }
            }
            "intel_reqd_sub_group_size" => {
                let size = *into.required_sub_group_size.insert(number(self)?);
                into.of_kernel.push(format!("intel_reqd_sub_group_size({size})"));
            }
            "vec_type_hint" => {
                let ty = self.parenthesized(Self::type_name)?.ty;
                if ty.element().is_none_or(|num| num == Num::Bool) {
                    return Err(self.check.type_error(
                        token.pos,
                        "vec_type_hint cannot take {}",
                        ty,
                    ));
                }
                into.of_kernel.push(format!("vec_type_hint({})", self.check.show(ty)));
            }
            name => {
                if !has_attribute(name) {
                    self.check.context.warning(
                        Warning::UnknownAttributes,
                        token.pos,
                        format!("unknown attribute '{name}' is ignored"),
                    );
                }
                if self.eat(Kind::OpenParen) {
                    self.skip_until(self.at, |kind| kind == Kind::CloseParen)?;
                    self.expect(Kind::CloseParen)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn alignment(&mut self, bytes: i128, pos: Pos) -> Result<u32> {
        match u64::try_from(bytes).ok().filter(|bytes| bytes.is_power_of_two()) {
            Some(bytes @ ..=limits::ALIGNMENT) => Ok(bytes as u32),
            Some(_) => {
                Err(self.check.context.over_limit(pos, "the alignment", limits::ALIGNMENT, "bytes"))
            }
            None => Err(self.check.error(pos, "an alignment must be a power of two")),
        }
    }

    fn work_group_size(&mut self) -> Result<[u64; 3]> {
        let mut sizes = [0; 3];
        for (dimension, size) in sizes.iter_mut().enumerate() {
            if dimension > 0 {
                self.expect(Kind::Comma)?;
            }
            let pos = self.pos();
            *size = match self.integer("a work-group size")? {
                size @ 1.. => size as u64,
                _ => return Err(self.check.error(pos, "a work-group size must be positive")),
            };
        }
        Ok(sizes)
    }

    /// Applies `ext_vector_type` or `vector_size`.
    pub(super) fn vector_of(
        &mut self,
        base: Qualified,
        attributes: &mut Attributes,
    ) -> Result<Qualified> {
        let Some((size, pos)) = attributes.vector.take() else { return Ok(base) };
        let vector = |num: Num| {
            let fits = |&lanes: &u8| match size {
                VectorSize::Lanes(count) => count == lanes.into(),
                VectorSize::Bytes(bytes) => bytes == (num.size() * u64::from(lanes)).into(),
            };
            Some(Type::of(num, VECTOR_WIDTHS.into_iter().chain([1]).find(fits)?))
        };
        match base.ty {
            Type::Num(num)
                if num != Num::Bool
                    && let Some(ty) = vector(num) =>
            {
                Ok(Qualified { ty, ..base })
            }
            _ => Err(self
                .check
                .error(pos, "a vector has 2, 3, 4, 8 or 16 integer or floating-point components")),
        }
    }
}
