//! The functions that generated code calls. [`Hooks`] describes them. Each relies on operands that
//! are as described there.

use std::mem::offset_of;

use super::State;
use super::access::Sites;
use super::group::Group;
use super::history::Kind;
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
        meet: address!(meet),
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
        places: Group::places(offset_of!(State, group), offset_of!(State, undefined)),
    }
}

extern "C" fn start(state: &mut State, group: u64, item: u64) {
    if state.group.start(group, item) {
        state.objects.start_group();
    }
}

extern "C" fn arrive(state: &mut State, site: usize, fences: u64, iteration: u64) {
    if let Some(first) = state.group.arrive(site, fences, iteration) {
        state.report_divergence(first, site);
    }
}

extern "C" fn resume(state: &mut State, item: u64) {
    state.group.resume(item);
}

extern "C" fn turn(state: &mut State, item: u64, sub_group: usize) {
    state.group.turn_within(item, sub_group);
}

extern "C" fn meet(state: &mut State, site: usize, fences: u64, active: u64) {
    if let Some(absent) = state.group.meet(fences, active) {
        state.report_absence(absent, site);
    }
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
) -> u64 {
    // SAFETY: the instrumentation made the tag.
    unsafe { state.atomic::<SIZE>(sites, tag, address, undefined) }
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
