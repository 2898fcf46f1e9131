//! The facts of a launch, and when code for some facts serves others.
//!
//! Every fact that the optimizer may rely on must be compared in [`admit`]. Only sizes, offsets and
//! integer values can be left open; all else must be equal, but for a local size that the code does
//! not use. Assumes: a buffer argument reaches only its own bytes, and a pointer into shared virtual
//! memory only its allocation.

use heddle_compiler::opt::facts::{ArgumentFact, Facts};
use heddle_ir::ParamKind;
use heddle_ir::abi::NdRange;

use crate::{Argument, Kernel};

/// Sizes fall into a few classes, so that similar launches share code.
const ID_LIMITS: [u64; 3] = [1 << 29, i32::MAX as u64, u64::MAX];
const REACHES: [u64; 4] = [1 << 30, 1 << 32, 1 << 33, u64::MAX];

/// For the groups of size `local` in a launch.
pub fn of(kernel: &Kernel, range: &NdRange, local: [u64; 3], arguments: &[Argument]) -> Facts {
    let class =
        |classes: &[u64], size: u64| classes[classes.partition_point(|&class| class < size)];
    let last_id =
        (0..3).map(|dim| range.offset[dim].saturating_add(range.global[dim])).fold(0, u64::max);
    let extents = arguments.iter().filter_map(Argument::extent);
    let bytes = extents.map(|extent| extent.end - extent.start).fold(0, u64::max);
    let mut facts: Vec<ArgumentFact> =
        arguments.iter().enumerate().map(|(index, it)| of_argument(kernel, index, it)).collect();
    join_overlapping(&mut facts, arguments);
    Facts {
        dims: range.dims,
        local,
        enqueued_local: range.local,
        even: (0..3).all(|dim| range.global[dim].is_multiple_of(range.local[dim])),
        global: range.global.map(Some),
        offset: range.offset.map(Some),
        id_limit: class(&ID_LIMITS, last_id),
        reach: class(&REACHES, bytes),
        arguments: facts,
    }
}

fn of_argument(kernel: &Kernel, index: usize, argument: &Argument) -> ArgumentFact {
    let function = &kernel.module().functions[kernel.info().function];
    let is_integer = matches!(kernel.info().params[index].kind, ParamKind::Scalar { .. })
        && function.ty(function.params()[index]).is_int();
    match argument {
        Argument::Bytes(_) if is_integer => ArgumentFact::Value(argument.bits()),
        Argument::Sampler(_) => ArgumentFact::Value(argument.bits()),
        Argument::Image(image) => {
            let descriptor = image.descriptor();
            ArgumentFact::Image([descriptor.channel_order, descriptor.channel_type])
        }
        Argument::Buffer(_) | Argument::Null | Argument::Shared(_) => {
            ArgumentFact::Buffer(index as u32)
        }
        Argument::Bytes(_) | Argument::Local(_) => ArgumentFact::Unknown,
    }
}

/// Gives one number to buffers that overlap, directly or through others. Images need none: their
/// pixels are reached through a loaded pointer, which may alias anything.
fn join_overlapping(facts: &mut [ArgumentFact], arguments: &[Argument]) {
    let extent_of = |index: usize| match &arguments[index] {
        Argument::Image(_) => None,
        other => other.extent(),
    };
    for later in 0..facts.len() {
        let Some(own) = extent_of(later) else { continue };
        for earlier in 0..later {
            if extent_of(earlier)
                .is_some_and(|other| other.start < own.end && own.start < other.end)
            {
                let (kept, dropped) = (facts[earlier], facts[later]);
                facts.iter_mut().filter(|fact| **fact == dropped).for_each(|fact| *fact = kept);
            }
        }
    }
}

/// Whether code for `assumed` is right for a launch with `own` facts.
pub fn admit(assumed: &Facts, any_local_size: bool, own: &Facts) -> bool {
    let sizes = |a: &[Option<u64>; 3], b: &[Option<u64>; 3]| {
        a.iter().zip(b).all(|(a, b)| a.is_none() || a == b)
    };
    (assumed.dims, assumed.even, assumed.reach, assumed.id_limit)
        == (own.dims, own.even, own.reach, own.id_limit)
        && (any_local_size
            || (assumed.local, assumed.enqueued_local) == (own.local, own.enqueued_local))
        && sizes(&assumed.global, &own.global)
        && sizes(&assumed.offset, &own.offset)
        && assumed
            .arguments
            .iter()
            .zip(&own.arguments)
            .all(|(a, b)| *a == ArgumentFact::Unknown || a == b)
}

/// How many sizes and values are known.
pub fn count(facts: &Facts) -> usize {
    let values = facts.arguments.iter().filter(|fact| matches!(fact, ArgumentFact::Value(_)));
    values.count() + facts.global.iter().chain(&facts.offset).flatten().count()
}

pub fn says_more(own: &Facts, assumed: &Facts) -> bool {
    count(own) > count(assumed)
}

/// Leaves open the sizes and values that `other` does not share.
pub fn keep_common(facts: &mut Facts, other: &Facts) {
    let sizes = facts.global.iter_mut().chain(&mut facts.offset);
    for (size, other) in sizes.zip(other.global.iter().chain(&other.offset)) {
        *size = size.filter(|_| *size == *other);
    }
    for (fact, other) in facts.arguments.iter_mut().zip(&other.arguments) {
        if matches!(fact, ArgumentFact::Value(_)) && fact != other {
            *fact = ArgumentFact::Unknown;
        }
    }
}
