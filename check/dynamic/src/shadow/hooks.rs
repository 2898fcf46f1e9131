//! The functions that generated code calls. [`Hooks`] describes them. Each relies on operands that
//! are as described there.

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::{MemoryScope, Space};

use super::State;
use super::access::Sites;
use super::group::Group;
use super::history::{Fences, Kind};
use super::objects::Tag;
use crate::instrument::{Hooks, Role};

macro_rules! address {
    ($hook:expr) => {
        $hook as *const () as u64
    };
}

pub fn table() -> Hooks {
    Hooks {
        start: address!(start),
        arrive: address!(arrive),
        resume: address!(resume),
        turn: address!(turn),
        offer: address!(offer),
        poll: address!(poll),
        idle: address!(idle),
        synchronize: address!(synchronize),
        fence: address!(fence),
        begin_copy: address!(begin_copy),
        end_copy: address!(end_copy),
        await_copy: address!(await_copy),
        pixel: address!(pixel),
        stray_index: address!(stray_index),
        declare: address!(declare),
        load: [address!(load::<1>), address!(load::<2>), address!(load::<4>), address!(load::<8>)],
        store: [
            address!(store::<1>),
            address!(store::<2>),
            address!(store::<4>),
            address!(store::<8>),
        ],
        atomic: [address!(atomic::<4>), address!(atomic::<8>)],
        remember: address!(remember),
        recall: address!(recall),
        reach: address!(reach),
        peek: address!(peek),
        publish: address!(publish),
        partner: address!(partner),
        other: address!(other),
        places: Group::places(),
    }
}

extern "C" fn start(state: &mut State, group: u64, item: u64) {
    if state.group.start(group, item) {
        state.objects.start_group();
        state.ordering.start_group();
        state.copies.start_group();
        state.start_sub_groups();
    }
}

extern "C" fn arrive(state: &mut State, site: usize, fences: u64, iteration: u64) {
    if state.checked.keeps_step {
        state.leave_sub_group(site == 0);
    }
    if state.checked.has_async_copies {
        state.settle_copies(site == 0);
    }
    if let Some(first) = state.group.arrive(site, fences, iteration) {
        state.report_divergence(first, site);
    }
}

extern "C" fn resume(state: &mut State, item: u64) {
    if state.group.resume(item) {
        state.ordering.pass_barrier(&state.group.clock);
        state.continue_copies();
        state.resume_sub_groups();
    }
}

extern "C" fn turn(state: &mut State, item: u64) {
    state.group.turn_to(item);
}

extern "C" fn offer(state: &mut State, site: usize, first: u64, second: u64, origin: u64) {
    state.offer(site, [first, second], origin);
}

extern "C" fn poll(state: &mut State, item: u64) -> u64 {
    state.poll(item).into()
}

extern "C" fn idle(state: &mut State, site: usize, idle_trips: u64) -> u64 {
    state.idle(site, idle_trips).into()
}

extern "C" fn synchronize(state: &mut State, tag: Tag, address: u64, order: u64, wrote: u64) {
    let cell = (address, state.objects.memories[tag.object()].space == Space::Local);
    let Group { clock, item, .. } = &mut state.group;
    state.ordering.atomic(clock, *item, cell, order as u32, wrote != 0);
}

extern "C" fn fence(state: &mut State, flags: u64, order: u64, scope: u64) {
    let Group { clock, item, .. } = &mut state.group;
    state.ordering.fence(
        clock,
        *item,
        Fences::new(flags),
        order as u32,
        MemoryScope::of(scope as u32),
    );
}

extern "C" fn begin_copy(state: &mut State, site: usize, event: u64, hash: u64) -> u64 {
    state.begin_copy(site, event, hash)
}

extern "C" fn end_copy(state: &mut State) {
    state.end_copy();
}

extern "C" fn await_copy(state: &mut State, site: usize, event: u64) {
    state.await_copy(site, event);
}

extern "C" fn pixel(
    state: &mut State,
    site: usize,
    image: &ImageDescriptor,
    about: u64,
    x_and_y: u64,
    z: u64,
) {
    state.check_pixel(site, image, about, [x_and_y as i32, (x_and_y >> 32) as i32, z as i32]);
}

extern "C" fn stray_index(
    state: &mut State,
    site: usize,
    tag: Tag,
    address: u64,
    index: i64,
    length: u64,
) {
    state.stray_index(site, tag, address, index, length);
}

unsafe extern "C" fn declare(state: &mut State, tag: Tag) {
    // SAFETY: the instrumentation made the tag.
    unsafe { state.objects.declare(tag) }
}

unsafe extern "C" fn load<const SIZE: usize>(
    state: &mut State,
    site: usize,
    tag: Tag,
    address: u64,
) -> u64 {
    // SAFETY: the instrumentation made the tag.
    unsafe {
        let plain = state.try_access::<SIZE>(site, tag, address, Kind::Read);
        plain.unwrap_or_else(|| state.load::<SIZE>(site, tag, address))
    }
}

unsafe extern "C" fn store<const SIZE: usize>(
    state: &mut State,
    sites: Sites,
    tag: Tag,
    address: u64,
    value: u64,
    undefined: u64,
) -> u64 {
    // SAFETY: the instrumentation made the tag.
    unsafe {
        if undefined == 0
            && state.try_access::<SIZE>(sites.own(), tag, address, Kind::Write).is_some()
        {
            return address;
        }
        state.store::<SIZE>(sites, tag, address, value, undefined)
    }
}

unsafe extern "C" fn atomic<const SIZE: usize>(
    state: &mut State,
    sites: Sites,
    tag: Tag,
    address: u64,
    undefined: u64,
    operand: u64,
) -> u64 {
    // SAFETY: the instrumentation made the tag.
    unsafe { state.atomic::<SIZE>(sites, tag, address, undefined, operand) }
}

unsafe extern "C" fn peek(state: &mut State, site: usize, tag: Tag, address: u64) -> u64 {
    // SAFETY: the instrumentation made the tag.
    unsafe { state.peek(site, tag, address) }
}

extern "C" fn remember(state: &mut State, address: u64, pointer: u64, tag: Tag) {
    state.objects.remember(address, pointer, tag);
}

extern "C" fn recall(state: &mut State, address: u64, pointer: u64) -> Tag {
    state.objects.recall(address, pointer)
}

extern "C" fn reach(state: &mut State, sites: Sites) {
    match state.checked.sites[sites.own()].role {
        Role::Statement => {
            state.unknowable = false;
            state.group.leave_partner();
        }
        Role::Unknowable => state.unknowable = true,
        Role::Failure(_) if state.unknowable => {}
        Role::Failure(annotation) => state.report_annotation(sites.own(), annotation),
        _ => state.report_undefined(sites.own(), None, sites.origin()),
    }
}

extern "C" fn publish(state: &mut State, index: usize, value: u64) {
    state.group.publish(index, (!state.unknowable).then_some(value));
}

extern "C" fn partner(state: &mut State, restart: u64) -> u64 {
    state.unknowable = !state.group.next_partner(restart != 0);
    (!state.unknowable).into()
}

extern "C" fn other(state: &mut State, index: usize) -> u64 {
    let value = state.group.other(index);
    state.unknowable |= value.is_none();
    value.unwrap_or(0)
}
