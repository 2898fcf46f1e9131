//! The rules of the code cache: which launches share code, and which get their own.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use heddle_compiler::Annotations;
use heddle_compiler::front::Source;
use heddle_compiler::opt::facts::ArgumentFact;
use heddle_ir::ImageKind;
use heddle_ir::abi::NdRange;

use super::{CodeSettings, MAX_ENTRIES, RECURRENCES, Selection, facts, lock};
use crate::{
    Argument, Buffer, ChannelOrder, ChannelType, Format, Image, ImageShape, Kernel, Program,
    Settings,
};

const COPY: &str = "kernel void k(global int *a, global int *b, int m, int n) {
    a[get_global_id(0)] = b[m] + n;
}";
/// Longer than any compiling takes.
const LONG: Duration = Duration::from_hours(1);

/// A launch that a test changes step by step.
#[derive(Clone)]
struct Launcher {
    kernel: Kernel,
    range: NdRange,
    arguments: Vec<Argument>,
    settings: Settings,
}

impl Launcher {
    fn new(source: &str, arguments: Vec<Argument>) -> Self {
        let kernel = kernel(source);
        let range = NdRange { dims: 1, offset: [0; 3], global: [64, 1, 1], local: [8, 1, 1] };
        Self { kernel, range, arguments, settings: Settings::default() }
    }

    fn copy() -> Self {
        Self::new(COPY, vec![buffer(0x1000..0x2000), buffer(0x2000..0x3000), int(1), int(2)])
    }

    fn select(&self) -> Selection {
        let own = facts::of(&self.kernel, &self.range, self.range.local, &self.arguments);
        let cache = self.kernel.cache();
        cache.select(&self.kernel, own, CodeSettings::new(&self.settings), 64.0).unwrap()
    }

    fn with(&self, index: usize, argument: Argument) -> Self {
        let mut changed = self.clone();
        changed.arguments[index] = argument;
        changed
    }

    fn with_range(&self, change: impl FnOnce(&mut NdRange)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.range);
        changed
    }

    /// Launches this and then the other, and tells whether the code for this one served both.
    fn serves(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.select().entry, &other.select().entry)
    }

    fn entries(&self) -> usize {
        lock(&self.kernel.cache().0).len()
    }
}

pub fn kernel(source: &str) -> Kernel {
    let source = Source { name: "k.cl", bytes: source.as_bytes() };
    Program::build(source.into(), "", Annotations::Drop).unwrap().kernel("k").unwrap()
}

fn shared(address: u64, allocation: Option<Range<u64>>) -> Argument {
    // SAFETY: no test here runs its kernel.
    unsafe { Argument::shared(address, allocation) }
}

pub fn buffer(bytes: Range<u64>) -> Argument {
    // SAFETY: as above.
    let buffer =
        unsafe { Buffer::from_host(bytes.start as *mut u8, (bytes.end - bytes.start) as usize) };
    Argument::Buffer(buffer.unwrap())
}

fn int(value: i32) -> Argument {
    Argument::Bytes(value.to_ne_bytes().into())
}

fn image(channel: ChannelType, rows: usize) -> Argument {
    let format = Format { order: ChannelOrder::Rgba, channel };
    let shape = ImageShape { kind: ImageKind::Image2d, format, size: [16, rows, 1] };
    Argument::Image(Image::new(shape).unwrap())
}

#[test]
fn other_buffers_of_the_same_kind_share_code() {
    let launch = Launcher::copy();
    assert!(launch.serves(&launch.with(0, buffer(0x8000..0x20000))));
    assert_eq!(launch.entries(), 1);
}

#[test]
fn only_the_value_that_changes_is_left_open() {
    let launch = Launcher::copy();
    let first = launch.select();
    assert_eq!(first.entry.facts.arguments[2..], [1, 2].map(ArgumentFact::Value));
    let second = launch.with(3, int(5));
    let assumed = &second.select().entry.facts;
    assert_eq!(assumed.arguments[2..], [ArgumentFact::Value(1), ArgumentFact::Unknown]);
    assert!(second.serves(&launch.with(3, int(-9))));
    assert!(!second.serves(&second.with(2, int(7))));
    // The first values keep the code that knows them.
    assert!(Arc::ptr_eq(&first.entry, &launch.select().entry));
}

#[test]
fn sizes_and_offsets_that_change_are_left_open() {
    let launch = Launcher::copy();
    let longer = launch.with_range(|range| range.global[0] = 128);
    assert!(!launch.serves(&longer));
    assert_eq!(longer.select().entry.facts.global, [None, Some(1), Some(1)]);
    assert!(longer.serves(&launch.with_range(|range| range.global[0] = 4096)));
    assert!(!longer.serves(&longer.with_range(|range| range.offset[0] = 8)));
}

#[test]
fn code_with_open_sizes_keeps_its_other_facts() {
    let launch = Launcher::copy();
    launch.select();
    let open = launch.with_range(|range| (range.global[0], range.offset[0]) = (128, 8));
    assert!(!open.serves(&open.with_range(|range| range.offset[0] = 1 << 31)));
    assert!(!open.serves(&open.with_range(|range| range.global[0] = 129)));
    assert!(!open.serves(&open.with_range(|range| range.dims = 2)));
    assert!(!open.serves(&open.with(1, shared(1 << 40, Some(1 << 40..(1 << 40) + (2 << 30))))));
}

#[test]
fn the_local_size_matters_only_to_code_that_uses_it() {
    let wider = |launch: &Launcher| launch.with_range(|range| range.local[0] = 16);
    let launch = Launcher::copy();
    assert!(launch.serves(&wider(&launch)));
    for body in [
        "a[get_global_id(0)] = get_local_id(0);",
        "a[get_global_id(0)] = get_num_groups(0);",
        "barrier(CLK_GLOBAL_MEM_FENCE);",
    ] {
        let source = format!("kernel void k(global int *a) {{ {body} }}");
        let launch = Launcher::new(&source, vec![buffer(0x1000..0x2000)]);
        assert!(!launch.serves(&wider(&launch)), "{body}");
    }
}

#[test]
fn buffers_that_overlap_get_their_own_code() {
    let launch = Launcher::copy();
    assert!(!launch.serves(&launch.with(1, buffer(0x1fff..0x3000))));
    assert!(!launch.serves(&launch.with(1, buffer(0x1400..0x1800))));
    assert!(launch.serves(&launch.with(1, Argument::Null)));
}

#[test]
fn a_buffer_joins_all_that_it_overlaps() {
    let source = "kernel void k(global int *a, global int *b, global int *c, global int *d) {}";
    let arguments = [0x1000..0x2000, 0x3000..0x4000, 0x1800..0x3800, 0x4000..0x5000].map(buffer);
    let selection = Launcher::new(source, arguments.into()).select();
    let [a, b, c, d] = selection.entry.facts.arguments[..] else { unreachable!() };
    assert!(a == b && b == c && c != d);
}

#[test]
fn a_shared_pointer_reaches_its_whole_allocation() {
    let facts = |allocation: Option<Range<u64>>| {
        let launch = Launcher::copy().with(1, shared(0x2000, allocation));
        let facts = &launch.select().entry.facts;
        (facts.arguments[0] == facts.arguments[1], facts.reach)
    };
    assert_eq!(facts(Some(0x2000..0x3000)), (false, 1 << 30));
    assert_eq!(facts(Some(0x1000..0x3000)), (true, 1 << 30));
    assert_eq!(facts(Some(0x2000..5 << 30)), (false, 1 << 33));
    assert_eq!(facts(None), (true, u64::MAX));
}

#[test]
fn image_formats_are_never_left_open() {
    use ChannelType::{Float, Half, Unorm8};
    let source = "kernel void k(write_only image2d_t out) { write_imagef(out, (int2)0, 1); }";
    let launch = Launcher::new(source, vec![image(Unorm8, 4)]);
    assert!(launch.serves(&launch.with(0, image(Unorm8, 8))));
    assert!(!launch.serves(&launch.with(0, image(Float, 4))));
    assert!(!launch.with(0, image(Float, 4)).serves(&launch.with(0, image(Half, 4))));
}

#[test]
fn other_settings_get_their_own_code() {
    let launch = Launcher::copy();
    let settings = Settings { lanes: Some(1), ..Settings::default() };
    assert!(!launch.serves(&Launcher { settings, ..launch.clone() }));
}

/// Whether a value has code of its own after it has recurred, with launches of this length.
fn earns_code(elapsed: Duration, tune: bool) -> bool {
    let launch =
        Launcher { settings: Settings { tune, ..Settings::default() }, ..Launcher::copy() };
    launch.select();
    let recurring = launch.with(3, int(5));
    for _ in 0..RECURRENCES {
        let selection = recurring.select();
        assert_eq!(selection.entry.facts.arguments[3], ArgumentFact::Unknown);
        selection.finished(elapsed);
    }
    recurring.select().entry.facts.arguments[3] == ArgumentFact::Value(5)
}

#[test]
fn values_that_recur_for_long_earn_their_own_code() {
    assert!(earns_code(LONG, true));
    assert!(!earns_code(Duration::ZERO, true));
    assert!(!earns_code(LONG, false));
}

#[test]
fn the_entry_used_longest_ago_makes_room() {
    let source = "kernel void k(global int *a) { *a = get_local_size(0); }";
    let launch = Launcher::new(source, vec![buffer(0x1000..0x2000)]);
    let sized =
        |size: u64| launch.with_range(|range| (range.global[0], range.local[0]) = (size, size));
    let [kept, dropped] = [1, 2].map(|size| sized(size).select().entry);
    for size in 3..=MAX_ENTRIES as u64 + 1 {
        sized(1).select();
        sized(size).select();
    }
    assert_eq!(launch.entries(), MAX_ENTRIES);
    assert!(Arc::ptr_eq(&kept, &sized(1).select().entry));
    assert!(!Arc::ptr_eq(&dropped, &sized(2).select().entry));
}
