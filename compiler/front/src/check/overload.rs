//! Overload resolution, by the rules of C++ as Clang applies them to OpenCL C.
//!
//! A candidate wins if no argument fits any other one better, and some argument fits it better.

use smallvec::SmallVec;

use super::Checker;
use super::convert::{drops_qualifiers, encloses};
use crate::ast::ExprId;
use crate::types::{Num, Type};

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    Promotion,
    Conversion,
    Splat,
    /// This and the next are conversions that C allows with a warning. They are a last resort.
    DropsQualifiers,
    Incompatible,
}

/// A rank, and then how much a pointer's qualifiers and address space change.
type Fit = (Rank, u8);

pub(super) enum Resolution {
    Best(usize),
    Ambiguous(usize, usize),
    NoMatch,
}

impl Checker<'_> {
    /// Chooses among parameter lists, for arguments that are values.
    pub(super) fn resolve<'p>(
        &self,
        candidates: impl Iterator<Item = &'p [Type]>,
        args: &[ExprId],
    ) -> Resolution {
        let mut viable: Vec<(usize, SmallVec<[Fit; 8]>)> = Vec::new();
        for (index, params) in
            candidates.enumerate().filter(|(_, params)| params.len() == args.len())
        {
            let fits: Option<SmallVec<_>> =
                args.iter().zip(params).map(|(&arg, &param)| self.fit(arg, param)).collect();
            match fits {
                Some(fits) if fits.iter().all(|&fit| fit == (Rank::Exact, 0)) => {
                    return Resolution::Best(index);
                }
                Some(fits) => viable.push((index, fits)),
                None => {}
            }
        }
        let is_clean = |fits: &[Fit]| fits.iter().all(|fit| fit.0 < Rank::DropsQualifiers);
        if viable.iter().any(|candidate| is_clean(&candidate.1)) {
            viable.retain(|candidate| is_clean(&candidate.1));
        }
        let beats = |a: &[Fit], b: &[Fit]| a != b && a.iter().zip(b).all(|(a, b)| a <= b);
        let Some(best) =
            viable.iter().reduce(|best, next| if beats(&next.1, &best.1) { next } else { best })
        else {
            return Resolution::NoMatch;
        };
        match viable.iter().find(|other| other.0 != best.0 && !beats(&best.1, &other.1)) {
            Some(rival) => Resolution::Ambiguous(best.0, rival.0),
            None => Resolution::Best(best.0),
        }
    }

    fn fit(&self, arg: ExprId, param: Type) -> Option<Fit> {
        let from = self.ty(arg);
        let rank = match (from, param) {
            _ if from == param => Rank::Exact,
            (Type::Num(num), Type::INT) if num < Num::Int => Rank::Promotion,
            (Type::Num(Num::Float), Type::Num(Num::Double))
            | (Type::Num(Num::Half), Type::Num(Num::Float)) => Rank::Promotion,
            (Type::Num(_), Type::Num(_)) | (Type::Pointer(_), Type::BOOL) => Rank::Conversion,
            (Type::Num(_), Type::Vector(..)) => Rank::Splat,
            (_, Type::Sampler) if from.is_integer() => Rank::Conversion,
            (_, Type::Pointer(_) | Type::Event) if self.is_null(arg) => Rank::Conversion,
            (Type::Pointer(a), Type::Pointer(b)) => {
                let (source, target) = (self.unit.types[a], self.unit.types[b]);
                let same = self.unit.types.compatible(source.ty, target.ty);
                let rank = match () {
                    _ if !encloses(target.space, source.space) => return None,
                    _ if !self.points_alike(source.ty, target.ty) => Rank::Incompatible,
                    _ if drops_qualifiers(source, target) => Rank::DropsQualifiers,
                    _ if !same => Rank::Conversion,
                    _ => Rank::Exact,
                };
                let change = u8::from(target.is_read_only() != source.is_read_only())
                    + u8::from(target.volatile != source.volatile)
                    + 3 * u8::from(target.space != source.space);
                return Some((rank, change));
            }
            _ => return None,
        };
        Some((rank, 0))
    }
}
