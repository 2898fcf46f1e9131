//! A launch on compiled code: its launch block, and its tasks as boxes of tiles or of groups.
#![allow(unsafe_code)]

use std::ops::Range;
use std::time::Duration;

use heddle_compiler::opt::facts::BlockLayout;
use heddle_compiler::opt::pipeline::Geometry;
use heddle_compiler::opt::vectorize::MARGIN;
use heddle_ir::abi::NdRange;

use super::argument::descriptor_bytes;
use super::printf;
use crate::cache::{CodeSettings, Selection, facts};
use crate::limits::ALIGNMENT;
use crate::{Argument, Error, Kernel, Settings};

/// The most that a variable can ask for.
const ARENA_ALIGN: usize = 32 << 10;

/// The part of a launch in which all groups have one size.
struct Part {
    selection: Selection,
    /// In the geometry's coordinates: where it starts and ends, and the size of a task.
    start: [u64; 3],
    end: [u64; 3],
    step: [u64; 3],
    /// The tasks along each dimension.
    counts: [u64; 3],
}

/// The launch block. It is aligned by hand, as an aligned allocation is slow beside a short launch.
struct Block {
    bytes: Vec<u8>,
    start: usize,
}

impl Block {
    fn zeroed(layout: &BlockLayout) -> Self {
        let align = BlockLayout::ALIGN as usize;
        let size = (layout.size as usize).next_multiple_of(align) + align;
        // `vec!` would call `calloc`, which is slow too.
        let bytes: Vec<u8> = std::iter::repeat_n(0, size).collect();
        let address = bytes.as_ptr().addr();
        Self { bytes, start: address.next_multiple_of(align) - address }
    }
}

pub struct Compiled {
    parts: Vec<Part>,
    block: Block,
    arena_bytes: u64,
}

impl Compiled {
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut parts = Vec::with_capacity(1);
        let groups = range.groups();
        let whole: [u64; 3] = std::array::from_fn(|dim| range.global[dim] / range.local[dim]);
        // Each bit picks the smaller group at the end of a dimension.
        for edges in 0..if whole == groups { 1 } else { 8 } {
            let at_edge = |dim: usize| edges >> dim & 1 != 0;
            let start: [u64; 3] =
                std::array::from_fn(|dim| if at_edge(dim) { whole[dim] } else { 0 });
            let end: [u64; 3] =
                std::array::from_fn(|dim| if at_edge(dim) { groups[dim] } else { whole[dim] });
            if (0..3).all(|dim| start[dim] < end[dim]) {
                parts.push(Part::new(kernel, &range, arguments, settings, start, end)?);
            }
        }
        let arena_bytes =
            parts.iter().map(|part| part.selection.variant.summary.arena_bytes).fold(0, u64::max);
        let layout = kernel.layout();
        let mut launch = Self { parts, block: Block::zeroed(layout), arena_bytes };
        launch.fill_block(layout, &range, arguments);
        Ok(launch)
    }

    fn fill_block(&mut self, layout: &BlockLayout, range: &NdRange, arguments: &[Argument]) {
        let block = &mut self.block.bytes[self.block.start..];
        let mut put = |offset: u32, bytes: &[u8]| {
            block[offset as usize..][..bytes.len()].copy_from_slice(bytes)
        };
        let tables = [
            (BlockLayout::GLOBAL_SIZE, range.global),
            (BlockLayout::GLOBAL_OFFSET, range.offset),
            (BlockLayout::NUM_GROUPS, range.groups()),
        ];
        for (offset, sizes) in tables {
            put(offset, sizes.map(u64::to_ne_bytes).as_flattened());
        }
        put(BlockLayout::PRINTF, &(printf::print as *const () as u64).to_ne_bytes());
        for (argument, &offset) in arguments.iter().zip(&layout.arguments) {
            match argument {
                Argument::Bytes(bytes) => put(offset, bytes),
                Argument::Buffer(_) | Argument::Null | Argument::Shared(_) => {
                    put(offset, &argument.bits().to_ne_bytes())
                }
                Argument::Sampler(bits) => put(offset, &bits.to_ne_bytes()),
                Argument::Image(image) => put(offset, &descriptor_bytes(image)),
                Argument::Local(size) => {
                    let start = (self.arena_bytes + MARGIN).next_multiple_of(ALIGNMENT as u64);
                    put(offset, &start.to_ne_bytes());
                    self.arena_bytes = start + size;
                }
            }
        }
    }

    pub fn tasks(&self) -> u64 {
        self.parts.iter().map(Part::tasks).sum()
    }

    pub fn arena_bytes(&self) -> usize {
        if self.arena_bytes == 0 { 0 } else { (self.arena_bytes + MARGIN) as usize + ARENA_ALIGN }
    }

    pub fn stack_bytes(&self) -> usize {
        self.parts.iter().map(|part| part.selection.variant.stack_bytes).fold(0, usize::max)
    }

    /// The width of the widest region.
    pub fn lanes(&self) -> u8 {
        let decisions =
            self.parts.iter().flat_map(|part| &part.selection.variant.summary.decisions);
        decisions.map(|decision| decision.chosen.plan.tile.lanes).fold(1, u8::max)
    }

    pub fn cost_hint(&self) -> u64 {
        self.parts.iter().map(|part| part.selection.cost_hint()).fold(0, u64::saturating_add)
    }

    /// Whether the instruction at this address is in the code of one of its parts.
    pub fn has_instruction(&self, address: usize) -> bool {
        self.parts.iter().any(|part| part.selection.variant.instructions().contains(&address))
    }

    /// # Safety
    /// As for [`Launch::run`](crate::Launch::run).
    pub unsafe fn run(&self, arena: *mut u8, mut tasks: Range<u64>) {
        let arena = arena.map_addr(|address| address.next_multiple_of(ARENA_ALIGN));
        let block = self.block.bytes[self.block.start..].as_ptr();
        for part in &self.parts {
            // SAFETY: the entry of compiled code has this signature.
            let entry: unsafe extern "C" fn(*const u8, *mut u8, *const [[u64; 2]; 3]) =
                unsafe { std::mem::transmute(part.selection.variant.entry()) };
            let (mut next, end) = (tasks.start, tasks.end.min(part.tasks()));
            while next < end {
                let (corners, count) = part.largest_box(next, end);
                // SAFETY: the code was compiled for this block's facts. The rest is the caller's.
                unsafe { entry(block, arena, &corners) };
                next += count;
            }
            tasks =
                tasks.start.saturating_sub(part.tasks())..tasks.end.saturating_sub(part.tasks());
        }
    }

    pub fn finished(&self, elapsed: Duration) {
        // The first part is all but the edges.
        self.parts.first().inspect(|part| part.selection.finished(elapsed));
    }
}

impl Part {
    /// For the groups from `start` up to `end`.
    fn new(
        kernel: &Kernel,
        range: &NdRange,
        arguments: &[Argument],
        settings: &Settings,
        start: [u64; 3],
        end: [u64; 3],
    ) -> Result<Self, Error> {
        let local: [u64; 3] = std::array::from_fn(|dim| {
            range.local[dim].min(range.global[dim] - start[dim] * range.local[dim])
        });
        let items = (0..3).map(|dim| ((end[dim] - start[dim]) * local[dim]) as f64).product();
        let facts = facts::of(kernel, range, local, arguments);
        let selection = kernel.cache().select(kernel, facts, CodeSettings::new(settings), items)?;
        let (end, step) = match selection.variant.summary.geometry {
            Geometry::Groups => (end, [1; 3]),
            Geometry::Items(plan) => (
                plan.order.extent(range.global),
                [plan.tile.lanes.into(), plan.tile.rows.into(), 1],
            ),
        };
        let counts = std::array::from_fn(|dim| (end[dim] - start[dim]).div_ceil(step[dim]));
        Ok(Self { selection, start, end, step, counts })
    }

    fn tasks(&self) -> u64 {
        self.counts.iter().product()
    }

    /// The largest box that starts with task `first` and ends by task `end`, and its tasks.
    fn largest_box(&self, first: u64, end: u64) -> ([[u64; 2]; 3], u64) {
        let mut corners = [[0; 2]; 3];
        // The tasks in one step along the dimension, and whether the box spans all those before.
        let (mut unit, mut count, mut spans_all) = (1, 1, true);
        for (dim, corners) in corners.iter_mut().enumerate() {
            let at = first / unit % self.counts[dim];
            let steps =
                if spans_all { ((end - first) / unit).min(self.counts[dim] - at) } else { 1 };
            let position =
                |at: u64| self.end[dim].min(at.saturating_mul(self.step[dim]) + self.start[dim]);
            *corners = [position(at), position(at + steps)];
            count *= steps;
            spans_all &= steps == self.counts[dim];
            unit *= self.counts[dim];
        }
        (corners, count)
    }
}
