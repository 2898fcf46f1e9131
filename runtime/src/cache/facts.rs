//! The facts of a launch, and when code for some facts serves others.
//!
//! Every fact that the optimizer may rely on must be compared in [`admit`], and dropped in
//! [`open_everything`]. Assumes: a buffer argument reaches only its own bytes, and a pointer into
//! shared virtual memory only its allocation.

use heddle_compiler::opt::facts::{ArgumentFact, Facts};
use heddle_ir::abi::NdRange;
use heddle_ir::{ParamKind, Space};

use crate::{Argument, Kernel, limits};

/// Sizes fall into a few classes, so that similar launches share code.
const ID_LIMITS: [u64; 3] = [1 << 29, i32::MAX as u64, u64::MAX];
const REACHES: [u64; 4] = [1 << 30, 1 << 32, 1 << 33, u64::MAX];
const GROUP_LIMITS: [u64; 2] = [256, limits::GROUP_SIZE];

fn class(classes: &[u64], size: u64) -> u64 {
    classes[classes.partition_point(|&class| class < size)]
}

/// For the groups of size `local` in a launch.
pub fn of(kernel: &Kernel, range: &NdRange, local: [u64; 3], arguments: &[Argument]) -> Facts {
    let last_id =
        (0..3).map(|dim| range.offset[dim].saturating_add(range.global[dim])).fold(0, u64::max);
    let extents = arguments.iter().filter_map(Argument::extent);
    let bytes = extents.map(|extent| extent.end - extent.start).fold(0, u64::max);
    let mut facts: Vec<ArgumentFact> =
        arguments.iter().enumerate().map(|(index, it)| of_argument(kernel, index, it)).collect();
    join_overlapping(&mut facts, arguments);
    Facts {
        dims: range.dims,
        local: local.map(Some),
        enqueued_local: range.local.map(Some),
        group_limit: range.local.iter().product(),
        even: (0..3)
            .all(|dim| range.local[dim] == 1 || range.global[dim].is_multiple_of(range.local[dim])),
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
            ArgumentFact::Image([descriptor.channel_order, descriptor.channel_type], index as u32)
        }
        Argument::Buffer(_) | Argument::Null | Argument::Shared(_) => {
            ArgumentFact::Buffer(index as u32)
        }
        Argument::Local(bytes) => ArgumentFact::Local(*bytes),
        Argument::Bytes(_) => ArgumentFact::Unknown,
    }
}

/// Gives one number to buffers and images that overlap, directly or through others: the index of
/// one of them.
fn join_overlapping(facts: &mut [ArgumentFact], arguments: &[Argument]) {
    for later in 0..facts.len() {
        let Some(own) = arguments[later].extent() else { continue };
        for earlier in 0..later {
            if arguments[earlier]
                .extent()
                .is_some_and(|it| it.start < own.end && own.start < it.end)
                && let (Some(kept), Some(dropped)) =
                    (facts[earlier].overlap(), facts[later].overlap())
            {
                for fact in facts.iter_mut() {
                    if let ArgumentFact::Buffer(number) | ArgumentFact::Image(_, number) = fact
                        && *number == dropped
                    {
                        *number = kept;
                    }
                }
            }
        }
    }
}

/// Whether code for `assumed` is right for a launch with `own` facts.
pub fn admit(assumed: &Facts, own: &Facts) -> bool {
    // Those that share a number must be taken to overlap. An image that is open may overlap any.
    let joins = |index: usize, number: u32| {
        let taken = assumed.arguments[index].overlap();
        let agrees = |(assumed, own): (&ArgumentFact, &ArgumentFact)| {
            own.overlap() != Some(number) || assumed.overlap().is_none_or(|it| Some(it) == taken)
        };
        number as usize == index || assumed.arguments.iter().zip(&own.arguments).all(agrees)
    };
    let admits_argument =
        |(index, fact): (usize, &ArgumentFact)| match (*fact, own.arguments[index]) {
            (ArgumentFact::Unknown, _) => true,
            (ArgumentFact::Buffer(_), ArgumentFact::Buffer(number)) => joins(index, number),
            (ArgumentFact::Image(format, _), ArgumentFact::Image(own, number)) => {
                format == own && joins(index, number)
            }
            (fact, own) => fact == own,
        };
    assumed.dims == own.dims
        && sizes(assumed).zip(sizes(own)).all(|(assumed, own)| assumed.is_none() || assumed == own)
        && assumed.arguments.iter().enumerate().all(admits_argument)
        && (own.even || !assumed.even)
        && own.group_limit <= assumed.group_limit
        && own.id_limit <= assumed.id_limit
        && own.reach <= assumed.reach
}

fn sizes(facts: &Facts) -> impl Iterator<Item = &Option<u64>> {
    [&facts.global, &facts.offset, &facts.local, &facts.enqueued_local].into_iter().flatten()
}

/// Grows with each further thing that is assumed.
pub fn specificity(facts: &Facts) -> usize {
    let weight = |(index, fact): (usize, &ArgumentFact)| {
        let is_known = !matches!(fact, ArgumentFact::Unknown | ArgumentFact::Buffer(_));
        // This counts the sets of buffers and images that are apart.
        usize::from(is_known) + usize::from(fact.overlap() == Some(index as u32))
    };
    let looser =
        |classes: &[u64], limit: u64| classes.iter().filter(|&&class| class > limit).count();
    facts.arguments.iter().enumerate().map(weight).sum::<usize>()
        + sizes(facts).flatten().count()
        + usize::from(facts.even)
        + looser(&GROUP_LIMITS, facts.group_limit)
        + looser(&ID_LIMITS, facts.id_limit)
        + looser(&REACHES, facts.reach)
}

/// Leaves open the global sizes, offsets and values that none of `others` shares.
pub fn keep_shared_values(facts: &mut Facts, others: &[&Facts]) {
    for dim in 0..3 {
        if others.iter().all(|other| other.global[dim] != facts.global[dim]) {
            facts.global[dim] = None;
        }
        if others.iter().all(|other| other.offset[dim] != facts.offset[dim]) {
            facts.offset[dim] = None;
        }
    }
    for (index, fact) in facts.arguments.iter_mut().enumerate() {
        if matches!(fact, ArgumentFact::Value(_) | ArgumentFact::Local(_))
            && others.iter().all(|it| it.arguments[index] != *fact)
        {
            *fact = ArgumentFact::Unknown;
        }
    }
}

/// In the dimensions that the launch has.
pub fn open_local_size(facts: &mut Facts) {
    facts.local[..facts.dims as usize].fill(None);
    facts.enqueued_local[..facts.dims as usize].fill(None);
    facts.group_limit = class(&GROUP_LIMITS, facts.group_limit);
}

/// For code that does not depend on them.
pub fn forget_groups(facts: &mut Facts) {
    open_local_size(facts);
    (facts.even, facts.group_limit) = (false, limits::GROUP_SIZE);
}

pub fn copy_groups(facts: &mut Facts, from: &Facts) {
    (facts.local, facts.enqueued_local) = (from.local, from.enqueued_local);
    (facts.even, facts.group_limit) = (from.even, from.group_limit);
}

/// Leaves open all sizes and integers. What remains takes few values in any one program.
pub fn open_numbers(facts: &mut Facts, kernel: &Kernel) {
    facts.global[..facts.dims as usize].fill(None);
    facts.offset[..facts.dims as usize].fill(None);
    open_local_size(facts);
    facts.even &= kernel.info().uniform_groups;
    for (fact, param) in facts.arguments.iter_mut().zip(&kernel.info().params) {
        if matches!(param.kind, ParamKind::Scalar { .. } | ParamKind::Pointer(Space::Local)) {
            *fact = ArgumentFact::Unknown;
        }
    }
}

/// Leaves only the number of dimensions.
pub fn open_everything(facts: &mut Facts, kernel: &Kernel) {
    open_numbers(facts, kernel);
    (facts.group_limit, facts.id_limit, facts.reach) = (limits::GROUP_SIZE, u64::MAX, u64::MAX);
    let first_buffer = facts.arguments.iter().position(|it| matches!(it, ArgumentFact::Buffer(_)));
    for fact in &mut facts.arguments {
        *fact = match (*fact, first_buffer) {
            (ArgumentFact::Buffer(_), Some(first)) => ArgumentFact::Buffer(first as u32),
            _ => ArgumentFact::Unknown,
        };
    }
}
