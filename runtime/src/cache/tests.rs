//! The rules of the code cache: which launches share code, and which get their own.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use heddle_compiler::Annotations;
use heddle_compiler::front::Source;
use heddle_compiler::opt::facts::{ArgumentFact, Facts};
use heddle_ir::ImageKind;
use heddle_ir::abi::NdRange;

use super::family::{GENERAL_AFTER, MAX_ENTRIES, RECURRENCES, UNIVERSAL_AFTER};
use super::variant::Variant;
use super::{Reservation, Selection, background, facts, families};
use crate::command::Timing;
use crate::{
    Argument, Buffer, ChannelOrder, ChannelType, Format, Image, ImageShape, Kernel, Program,
    Settings,
};

const COPY: &str = "kernel void k(global int *a, global int *b, int m, int n) {
    a[get_global_id(0)] = b[m] + n;
}";
const BLEND: &str = "kernel void k(global float *a) {
    float x = a[get_global_id(0)];
    for (int i = 0; i < 50; i++) x = x * x + 0.25f;
    a[get_global_id(0)] = x;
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

    fn reserve(&self) -> Reservation {
        let own = facts::of(&self.kernel, &self.range, self.range.local, &self.arguments);
        Reservation::new(&self.kernel, &own, self.range.global.iter().product(), &self.settings)
            .unwrap()
    }

    fn select(&self) -> Selection {
        self.reserve().select(&self.kernel, true)
    }

    /// What its code assumes.
    fn facts(&self) -> Facts {
        let entry = self.select().entry;
        families(&self.kernel).last().unwrap().entries[entry].facts.clone()
    }

    /// Pretends to run, and waits for any code that this earns. Gives the code that ran.
    fn run(&self, time_of: impl Fn(&Variant) -> Duration) -> Arc<Variant> {
        let reservation = self.reserve();
        let selection = reservation.select(&self.kernel, true);
        let work = time_of(&selection.variant);
        reservation.finished(&self.kernel, &selection, Timing { elapsed: work, work });
        let (done, wait) = std::sync::mpsc::channel();
        background::submit(move || done.send(()).unwrap());
        wait.recv().unwrap();
        selection.variant
    }

    fn with_size(&self, global: u64, local: u64) -> Self {
        self.with_range(|range| (range.global[0], range.local[0]) = (global, local))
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
        Arc::ptr_eq(&self.select().variant, &other.select().variant)
    }

    fn entries(&self) -> usize {
        families(&self.kernel)[0].entries.len()
    }
}

fn kernel(source: &str) -> Kernel {
    let source = Source { name: "k.cl", bytes: source.as_bytes() };
    Program::build(source.into(), "", Annotations::Drop).unwrap().kernel("k").unwrap()
}

fn memory(bytes: Range<u64>) -> Buffer {
    // SAFETY: no test here runs its kernel.
    unsafe { Buffer::wrap(bytes.start as *mut u8, (bytes.end - bytes.start) as usize, None, None) }
}

fn shared(address: u64, allocation: Option<Range<u64>>) -> Argument {
    // SAFETY: as above.
    unsafe { Argument::shared(address, allocation.map(memory)) }
}

fn buffer(bytes: Range<u64>) -> Argument {
    Argument::Buffer(memory(bytes))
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
    assert_eq!(launch.facts().arguments[2..], [1, 2].map(ArgumentFact::Value));
    let second = launch.with(3, int(5));
    let assumed = second.facts();
    assert_eq!(assumed.arguments[2..], [ArgumentFact::Value(1), ArgumentFact::Unknown]);
    assert!(second.serves(&launch.with(3, int(-9))));
    assert!(!second.serves(&second.with(2, int(7))));
    // The first values keep the code that knows them.
    assert!(Arc::ptr_eq(&first.variant, &launch.select().variant));
}

#[test]
fn sizes_and_offsets_that_change_are_left_open() {
    let launch = Launcher::copy();
    let longer = launch.with_range(|range| range.global[0] = 128);
    assert!(!launch.serves(&longer));
    assert_eq!(longer.facts().global, [None, Some(1), Some(1)]);
    assert!(longer.serves(&launch.with_range(|range| range.global[0] = 4096)));
    assert!(!longer.serves(&longer.with_range(|range| range.offset[0] = 8)));
}

#[test]
fn code_with_open_sizes_keeps_its_other_facts() {
    let launch = Launcher::copy();
    launch.select();
    let open = launch.with_range(|range| (range.global[0], range.offset[0]) = (128, 8));
    assert!(!open.serves(&open.with_range(|range| range.offset[0] = 1 << 31)));
    assert!(!open.serves(&open.with_range(|range| range.dims = 2)));
    assert!(!open.serves(&open.with(1, shared(1 << 40, Some(1 << 40..(1 << 40) + (2 << 30))))));
}

#[test]
fn the_local_size_matters_only_to_code_that_uses_it() {
    let wider = |launch: &Launcher| launch.with_range(|range| range.local[0] = 16);
    let launch = Launcher::copy();
    assert!(launch.serves(&wider(&launch)));
    assert!(launch.serves(&launch.with_range(|range| range.local[0] = 7)));
    for body in [
        "a[get_global_id(0)] = get_local_id(0);",
        "a[get_global_id(0)] = get_num_groups(0);",
        "barrier(CLK_GLOBAL_MEM_FENCE);",
    ] {
        let source = format!("kernel void k(global int *a) {{ {body} }}");
        let launch = Launcher::new(&source, vec![buffer(0x1000..0x2000)]);
        assert!(!launch.serves(&wider(&launch)), "{body}");
        assert!(wider(&launch).serves(&launch.with_range(|range| range.local[0] = 32)), "{body}");
        assert!(!launch.serves(&launch.with_range(|range| range.global[0] = 65)), "{body}");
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
    let [a, b, c, d] = Launcher::new(source, arguments.into()).facts().arguments[..] else {
        unreachable!()
    };
    assert!(a == b && b == c && c != d);
}

#[test]
fn an_image_that_overlaps_a_buffer_gets_its_own_code() {
    let source = "kernel void k(global float4 *a, write_only image1d_buffer_t out) {}";
    let over = |bytes| {
        let format = Format { order: ChannelOrder::Rgba, channel: ChannelType::Float };
        let shape = ImageShape { kind: ImageKind::Image1dBuffer, format, size: [16, 1, 1] };
        Argument::Image(Image::in_buffer(shape, [256, 256], &memory(bytes)).unwrap())
    };
    let launch = Launcher::new(source, vec![buffer(0x1000..0x2000), over(0x2000..0x2100)]);
    assert!(launch.serves(&launch.with(1, over(0x3000..0x3100))));
    assert!(!launch.serves(&launch.with(1, over(0x1f80..0x2080))));
}

#[test]
fn a_shared_pointer_reaches_its_whole_allocation() {
    let facts = |allocation: Option<Range<u64>>| {
        let launch = Launcher::copy().with(1, shared(0x2000, allocation));
        let facts = launch.facts();
        (facts.arguments[0] == facts.arguments[1], facts.reach)
    };
    assert_eq!(facts(Some(0x2000..0x3000)), (false, 1 << 30));
    assert_eq!(facts(Some(0x1000..0x3000)), (true, 1 << 30));
    assert_eq!(facts(Some(0x2000..5 << 30)), (false, 1 << 33));
    assert_eq!(facts(None), (true, u64::MAX));
}

#[test]
fn each_image_format_gets_its_own_code() {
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

#[test]
fn compiling_stops_whatever_the_launches_are() {
    let source =
        "kernel void k(global int *a, global int *b, global int *c, int m, int n, image2d_t i) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        a[m] = b[n] + c[get_local_size(0)] + get_image_channel_data_type(i);
    }";
    use ChannelType::{Float, Half, Snorm8, Snorm16, Unorm8, Unorm16};
    let formats = [Float, Half, Snorm8, Snorm16, Unorm8, Unorm16];
    let (kernel, mut rng) = (Launcher::new(source, Vec::new()), fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        let mut place = || rng.u64(1..4) << 40;
        let mut arguments: Vec<Argument> =
            [place(), place(), place()].map(|at| buffer(at..at + 64)).into();
        arguments.extend([
            int(rng.i32(..)),
            int(rng.i32(..)),
            image(rng.choice(formats).unwrap(), 1),
        ]);
        let local = rng.u64(1..=4096);
        let global = local << rng.u32(..40);
        Launcher { arguments, ..kernel.with_size(global, local) }.reserve();
    }
    assert_eq!(kernel.entries(), UNIVERSAL_AFTER as usize + 1);
}

#[test]
fn values_that_change_one_by_one_end_in_general_code() {
    let names: Vec<String> = (0..20).map(|number| format!("int n{number}")).collect();
    let source = format!("kernel void k({}) {{}}", names.join(", "));
    let launch = Launcher::new(&source, vec![int(0); 20]);
    (0..20).for_each(|index| _ = launch.with(index, int(1)).reserve());
    assert_eq!(launch.entries(), GENERAL_AFTER as usize + 1);
}

#[test]
fn a_small_group_may_have_more_private_memory_than_a_large_one_could() {
    let source = "kernel void k(global int *a) {
        int p[3 << 20];
        p[a[0]] = a[1];
        barrier(CLK_GLOBAL_MEM_FENCE);
        a[2] = p[a[3]];
    }";
    let launch = Launcher::new(source, vec![buffer(0x1000..0x2000)]);
    assert_eq!(
        [1, 2, 3].map(|size| launch.with_size(size, size).facts().local[0]),
        [1, 2, 3].map(Some)
    );
}

/// A launch is not timed while any test has the background compile.
fn alone() -> MutexGuard<'static, ()> {
    static BACKGROUND: Mutex<()> = Mutex::new(());
    crate::scheduler::unpoisoned(BACKGROUND.lock())
}

fn lanes(variant: &Variant) -> u8 {
    variant.summary.decisions[0].chosen.plan.tile.lanes
}

#[test]
fn a_large_launch_does_not_run_code_that_was_planned_for_tiny_ones() {
    let launch = Launcher::new(BLEND, vec![buffer(0x1000..0x2000)]);
    let tiny = [1, 2].map(|size| launch.with_size(size, 1).select().variant);
    assert!(tiny.iter().all(|variant| lanes(variant) == 1));
    // It is enqueued with that code, and gets better when it starts.
    let large = launch.with_size(1 << 28, 1).reserve();
    assert_eq!(launch.entries(), 2);
    assert!(lanes(&large.select(&launch.kernel, true).variant) > 1);
}

#[test]
fn a_launch_that_was_enqueued_ahead_gets_code_that_came_since() {
    let _alone = alone();
    let launch = Launcher::copy();
    launch.select();
    let recurring = launch.with(3, int(5));
    let early = recurring.reserve();
    (0..=RECURRENCES).for_each(|_| _ = recurring.run(|_| LONG));
    assert_eq!(early.select(&launch.kernel, true).entry, 2);
}

#[test]
fn a_tiny_launch_of_a_large_kernel_gets_quick_code_until_it_runs_for_long() {
    let _alone = alone();
    let steps = "x = x * x + a[x & 7];".repeat(3000);
    let source =
        format!("kernel void k(global int *a, int x) {{ {steps} a[get_global_id(0)] = x; }}");
    let launch = Launcher::new(&source, vec![buffer(0x1000..0x2000), int(3)]);
    let quick = launch.run(|_| Duration::ZERO);
    assert!(launch.serves(&launch.with(1, int(4)).with_size(5, 5)));
    let launch = Launcher::new(&source, launch.arguments);
    // Long enough to earn better code, and too short to wait for it.
    let compile_time = launch.run(|variant| variant.compile_time).compile_time;
    assert_eq!(launch.facts().arguments[1], ArgumentFact::Value(3), "after {compile_time:?}");
    assert_eq!(lanes(&quick), 1);
}

/// Whether a value has code of its own after it has recurred, with launches of this length.
fn earns_code(elapsed: Duration, tune: bool) -> bool {
    let launch =
        Launcher { settings: Settings { tune, ..Settings::default() }, ..Launcher::copy() };
    launch.select();
    let recurring = launch.with(3, int(5));
    // The first may go to replacing hurried code.
    for _ in 0..=RECURRENCES {
        recurring.run(|_| elapsed);
    }
    recurring.facts().arguments[3] == ArgumentFact::Value(5)
}

#[test]
fn values_that_recur_for_long_earn_their_own_code() {
    let _alone = alone();
    assert!(earns_code(LONG, true));
    assert!(!earns_code(Duration::ZERO, true));
    assert!(!earns_code(LONG, false));
}

#[test]
fn code_for_recurring_values_is_dropped_if_it_is_slower() {
    let _alone = alone();
    let launch = Launcher::copy();
    launch.select();
    let recurring = launch.with(3, int(5));
    let is_special = || recurring.facts().arguments[3] == ArgumentFact::Value(5);
    let mut special = Vec::new();
    for _ in 0..20 {
        special.push(is_special());
        let time = if is_special() { 2 * LONG } else { LONG };
        recurring.run(|_| time);
    }
    assert_eq!(special.iter().filter(|&&it| it).count(), 3);
    assert!(!is_special());
}

#[test]
fn only_so_many_values_earn_code() {
    let _alone = alone();
    let launch = Launcher::copy();
    for value in 0..2 * MAX_ENTRIES as i32 {
        (0..=RECURRENCES).for_each(|_| _ = launch.with(3, int(value)).run(|_| LONG));
    }
    assert_eq!(launch.entries(), MAX_ENTRIES);
}

fn large_blend(settings: Settings) -> Launcher {
    let launch = Launcher::new(BLEND, vec![buffer(4 << 20..8 << 20)]);
    Launcher { settings, ..launch.with_size(1 << 20, 64) }
}

#[test]
fn trials_take_a_small_share_of_the_time() {
    let _alone = alone();
    let launch = large_blend(Settings::default());
    let first = launch.select().variant;
    let each = first.compile_time / 4;
    let mut others: Vec<Arc<Variant>> = Vec::new();
    for _ in 0..400 {
        let ran = launch.run(|_| each);
        if !Arc::ptr_eq(&ran, &first) && !others.iter().any(|it| Arc::ptr_eq(it, &ran)) {
            others.push(ran);
        }
    }
    // Each is started on an estimate, so the last may overdraw.
    let (_, paid) = others.split_last().unwrap();
    assert!(paid.iter().map(|it| it.compile_time).sum::<Duration>() <= each * 400 / 20);
}

/// Tunes a kernel whose launches take half as long with AVX-512, or without it. Gives whether
/// each launch used it.
fn tuned_registers(settings: Settings, wide_is_faster: bool) -> Vec<bool> {
    let launch = large_blend(settings);
    let is_wide = |variant: &Variant| variant.summary.target.has_avx512();
    let time = |variant: &Variant| if is_wide(variant) == wide_is_faster { LONG } else { 2 * LONG };
    (0..100).map(|_| is_wide(&launch.run(time))).collect()
}

#[test]
fn the_faster_registers_stay() {
    let _alone = alone();
    let has_both = Settings::has_avx512();
    for wide_is_faster in [false, true] {
        let used = tuned_registers(Settings::default(), wide_is_faster);
        assert_eq!([used.contains(&false), used.contains(&true)], [true, has_both]);
        assert_eq!(used[10..], [wide_is_faster && has_both; 90]);
    }
}

#[test]
fn a_setting_fixes_the_registers() {
    let _alone = alone();
    for wide in [false, true] {
        let used = tuned_registers(Settings { avx512: Some(wide), ..Settings::default() }, !wide);
        assert_eq!(used, [wide && Settings::has_avx512(); 100]);
    }
}

#[test]
fn a_new_program_starts_on_the_plan_that_won() {
    let (_alone, folder) = (alone(), tempfile::tempdir().unwrap());
    let settings = Settings { cache: Some(folder.path().into()), ..Settings::default() };
    let launch = large_blend(settings.clone());
    let first = launch.select().variant.to_string();
    for _ in 0..10 {
        launch.run(|variant| if variant.to_string() == first { 2 * LONG } else { LONG });
    }
    let winner = families(&launch.kernel)[0].entries[0].variant().to_string();
    assert_ne!(winner, first);
    assert_eq!(large_blend(settings.clone()).select().variant.to_string(), winner);

    // Nothing else finds it.
    assert_eq!(large_blend(Settings::default()).select().variant.to_string(), first);
    let edited = Launcher { kernel: kernel(&BLEND.replace("0.25f", "0.75f")), ..launch.clone() };
    let other_size = large_blend(settings).with_size(1 << 21, 64);
    for other in [edited, other_size] {
        assert_ne!(other.select().variant.to_string(), winner);
    }
}
