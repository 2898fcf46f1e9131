//! The facts of a launch, and when code for some facts serves others.
//!
//! Every fact that the optimizer may rely on must be compared in [`admit`]. Only sizes, offsets and
//! integer values can be left open; all else must be equal, but for a local size that the code does
//! not use. Assumes: a buffer argument reaches only its own bytes, and a pointer into shared virtual
//! memory only its allocation.

use heddle_ir::ParamKind;
use heddle_ir::abi::NdRange;
use heddle_opt::kernel::{ArgumentFact, Facts};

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
    let bytes =
        arguments.iter().filter_map(extent).map(|(start, end)| end - start).fold(0, u64::max);
    let function = &kernel.module().functions[kernel.info().function];
    let fact = |(index, argument): (usize, &Argument)| match (
        argument,
        kernel.info().params[index].kind,
    ) {
        (Argument::Bytes(bytes), ParamKind::Scalar { .. })
            if function.ty(function.params()[index]).is_int() =>
        {
            ArgumentFact::Value(
                bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            )
        }
        (&Argument::Sampler(bits), _) => ArgumentFact::Value(bits.into()),
        (Argument::Image(image), _) => {
            ArgumentFact::Image([image.channel_order, image.channel_type])
        }
        (Argument::Buffer { .. } | Argument::Shared { .. }, _) => {
            ArgumentFact::Buffer(index as u32)
        }
        _ => ArgumentFact::Unknown,
    };
    let mut facts: Vec<ArgumentFact> = arguments.iter().enumerate().map(fact).collect();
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

/// The addresses that an argument's memory starts and ends at.
fn extent(argument: &Argument) -> Option<(u64, u64)> {
    match *argument {
        Argument::Buffer { address, size } => Some((address, address.saturating_add(size))),
        Argument::Shared { allocation: Some(ref all), .. } => Some((all.start, all.end)),
        Argument::Shared { allocation: None, .. } => Some((0, u64::MAX)),
        Argument::Image(image) => {
            let slices = image.slice_pitch * u64::from(image.depth.max(image.layers));
            Some((image.data, image.data + slices.max(image.row_pitch * u64::from(image.height))))
        }
        _ => None,
    }
}

/// Gives one number to buffers that overlap, directly or through others. Images need none: their
/// pixels are reached through a loaded pointer, which may alias anything.
fn join_overlapping(facts: &mut [ArgumentFact], arguments: &[Argument]) {
    let buffer = |index: usize| {
        extent(&arguments[index]).filter(|_| !matches!(arguments[index], Argument::Image(_)))
    };
    for (later, (start, end)) in (0..facts.len()).filter_map(|index| Some((index, buffer(index)?)))
    {
        for earlier in
            (0..later).filter(|&index| buffer(index).is_some_and(|(s, e)| s < end && start < e))
        {
            let (kept, dropped) = (facts[earlier], facts[later]);
            facts.iter_mut().filter(|fact| **fact == dropped).for_each(|fact| *fact = kept);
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
