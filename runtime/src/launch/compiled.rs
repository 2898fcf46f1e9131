//! A launch on compiled code: its parts, and their tasks as boxes of tiles or of groups.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

use heddle_compiler::opt::pipeline::Geometry;
use heddle_compiler::opt::vectorize::MARGIN;
use heddle_ir::abi::NdRange;

use super::block::Block;
use crate::cache::{Reservation, Selection, facts};
use crate::command::{Cost, Size, Timing};
use crate::{Argument, Error, Kernel, Settings, profile};

/// The most that a variable can ask for.
const ARENA_ALIGN: usize = 32 << 10;

/// The groups of a launch that have one size.
struct Part {
    groups: [Range<u64>; 3],
    global: [u64; 3],
    block: Block,
    reservation: Reservation,
    /// From the start of the launch on, unless another part's code runs these groups too.
    piece: OnceLock<Piece>,
}

/// The code for a part, and its tasks.
struct Piece {
    selection: Selection,
    /// In the geometry's coordinates: where it starts and ends, and the size of a task.
    start: [u64; 3],
    end: [u64; 3],
    step: [u8; 3],
    /// The tasks along each dimension.
    counts: [u64; 3],
}

pub struct Compiled {
    /// The first is all but the edges.
    parts: Vec<Part>,
}

impl Compiled {
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut parts: Vec<Part> = Vec::with_capacity(1);
        let groups = range.groups();
        let is_even =
            |dim: usize| groups[dim].checked_mul(range.local[dim]) == Some(range.global[dim]);
        let whole: [u64; 3] = std::array::from_fn(|dim| groups[dim] - u64::from(!is_even(dim)));
        // Each bit picks the smaller group at the end of a dimension.
        for edges in 0..if whole == groups { 1 } else { 8 } {
            let spans: [Range<u64>; 3] = std::array::from_fn(|dim| match edges >> dim & 1 {
                0 => 0..whole[dim],
                _ => whole[dim]..groups[dim],
            });
            if spans.iter().any(Range::is_empty) {
                continue;
            }
            let local: [u64; 3] = std::array::from_fn(|dim| {
                range.local[dim].min(range.global[dim] - spans[dim].start * range.local[dim])
            });
            let items =
                (0..3).map(|dim| (spans[dim].end - spans[dim].start) * local[dim]).product();
            let facts = facts::of(kernel, &range, local, arguments);
            let reservation = Reservation::new(kernel, &facts, items, settings)?;
            let block = Block::new(kernel, &range, groups, local, arguments);
            let is_last = reservation.ignores_groups;
            parts.push(Part {
                groups: spans,
                global: range.global,
                block,
                reservation,
                piece: OnceLock::new(),
            });
            if is_last {
                break;
            }
        }
        Ok(Self { parts })
    }

    /// The same launch once more. It needs no facts, and shares the launch blocks.
    pub fn repeat(&self, kernel: &Kernel) -> Self {
        let parts = self.parts.iter().map(|part| Part {
            groups: part.groups.clone(),
            global: part.global,
            block: part.block.clone(),
            reservation: part.reservation.renew(kernel),
            piece: OnceLock::new(),
        });
        Self { parts: parts.collect() }
    }

    pub fn cost(&self) -> Cost {
        total(self.parts.iter().map(|part| part.reservation.cost))
    }

    /// Chooses the code, and may compile.
    pub fn start(&self, kernel: &Kernel) -> Size {
        for (index, part) in self.parts.iter().enumerate() {
            let piece = part
                .piece
                .get_or_init(|| Piece::new(part, part.reservation.select(kernel, index == 0)));
            if piece.is_whole_launch() {
                break;
            }
        }
        Size { tasks: self.tasks(), cost: total(self.pieces().map(|piece| piece.selection.cost)) }
    }

    /// Those that run, with their code.
    fn running(&self) -> impl Iterator<Item = (&Part, &Piece)> {
        let is_whole = |part: &Part| part.piece.get().is_some_and(Piece::is_whole_launch);
        let parts = match self.parts.iter().position(is_whole) {
            Some(index) => &self.parts[index..=index],
            None => &self.parts[..],
        };
        parts.iter().filter_map(|part| Some((part, part.piece.get()?)))
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.running().map(|(_, piece)| piece)
    }

    pub fn tasks(&self) -> u64 {
        self.pieces().map(Piece::tasks).sum()
    }

    /// What lies before the arena.
    fn local_bytes(&self) -> usize {
        (self.parts[0].block.local_bytes + MARGIN) as usize
    }

    /// For the arena and the `local` arguments.
    pub fn scratch_bytes(&self) -> usize {
        let arenas = self.pieces().map(|piece| piece.selection.variant.summary.arena_bytes);
        match (arenas.fold(0, u64::max), self.parts[0].block.local_bytes) {
            (0, 0) => 0,
            (arena, _) => self.local_bytes() + ARENA_ALIGN + (arena + MARGIN) as usize,
        }
    }

    pub fn stack_bytes(&self) -> usize {
        self.pieces().map(|piece| piece.selection.variant.stack_bytes).fold(0, usize::max)
    }

    /// For the profile: the code of its largest part.
    pub fn describe(&self, is_forced: bool) -> Option<profile::Code> {
        self.pieces().next().map(|piece| piece.selection.variant.describe(is_forced))
    }

    /// Whether the instruction at this address is in the code of one of its parts.
    pub fn has_instruction(&self, address: usize) -> bool {
        self.pieces().any(|piece| piece.selection.variant.instructions().contains(&address))
    }

    /// The file and line of the instruction at this address.
    pub fn line_at(&self, kernel: &Kernel, address: usize) -> Option<String> {
        let mut variants = self.pieces().map(|piece| &piece.selection.variant);
        variants.find(|it| it.instructions().contains(&address))?.line_at(kernel, address)
    }

    /// # Safety
    /// As for [`Launch::run`](crate::Launch::run).
    pub unsafe fn run(&self, scratch: *mut u8, mut tasks: Range<u64>) {
        let arena =
            scratch.map_addr(|start| (start + self.local_bytes()).next_multiple_of(ARENA_ALIGN));
        for (part, piece) in self.running() {
            let block = part.block.as_ptr();
            // SAFETY: the entry of compiled code has this signature.
            let entry: unsafe extern "C" fn(*const u8, *mut u8, *const [[u64; 2]; 3]) =
                unsafe { std::mem::transmute(piece.selection.variant.entry()) };
            let (mut next, end) = (tasks.start, tasks.end.min(piece.tasks()));
            while next < end {
                let (corners, count) = piece.largest_box(next, end);
                // SAFETY: the code was compiled for this block's facts. The rest is the caller's.
                unsafe { entry(block, arena, &corners) };
                next += count;
            }
            tasks =
                tasks.start.saturating_sub(piece.tasks())..tasks.end.saturating_sub(piece.tasks());
        }
    }

    /// Each part is taken to have done its share of the work.
    pub fn finished(&self, kernel: &Kernel, timing: Timing) {
        let all: u64 = self.running().map(|(part, _)| part.reservation.items()).sum();
        for (Part { reservation, .. }, piece) in self.running() {
            let work = match reservation.items() {
                items if items == all => timing.work,
                items => timing.work.mul_f64(items as f64 / all as f64),
            };
            reservation.finished(kernel, &piece.selection, Timing { work, ..timing });
        }
    }
}

fn total(costs: impl Iterator<Item = Cost>) -> Cost {
    costs.fold(Cost::Measured(0), |sum, cost| match (sum, cost) {
        (Cost::Measured(a), Cost::Measured(b)) => Cost::Measured(a.saturating_add(b)),
        _ => Cost::Guessed(sum.nanos().saturating_add(cost.nanos())),
    })
}

impl Piece {
    fn new(part: &Part, selection: Selection) -> Self {
        let (start, end, step) = match selection.variant.summary.geometry {
            Geometry::Groups => {
                let groups = part.groups.each_ref();
                (groups.map(|span| span.start), groups.map(|span| span.end), [1; 3])
            }
            Geometry::Items(plan) => {
                ([0; 3], plan.order.extent(part.global), [plan.tile.lanes, plan.tile.rows, 1])
            }
        };
        // Dividing is slow beside a short launch, and most steps are 1.
        let counts = std::array::from_fn(|dim| match step[dim] {
            1 => end[dim] - start[dim],
            step => (end[dim] - start[dim]).div_ceil(step.into()),
        });
        Self { selection, start, end, step, counts }
    }

    fn is_whole_launch(&self) -> bool {
        self.selection.variant.summary.ignores_groups()
    }

    fn tasks(&self) -> u64 {
        self.counts.iter().product()
    }

    /// The largest box that starts with task `first` and ends by task `end`, and its tasks.
    fn largest_box(&self, first: u64, end: u64) -> ([[u64; 2]; 3], u64) {
        if end - first == self.tasks() {
            return (std::array::from_fn(|dim| [self.start[dim], self.end[dim]]), end);
        }
        let mut corners = [[0; 2]; 3];
        // The tasks in one step along the dimension, and whether the box spans all those before.
        let (mut unit, mut count, mut spans_all) = (1, 1, true);
        for (dim, corners) in corners.iter_mut().enumerate() {
            let at = first / unit % self.counts[dim];
            let steps =
                if spans_all { ((end - first) / unit).min(self.counts[dim] - at) } else { 1 };
            let position = |at: u64| {
                self.end[dim].min(at.saturating_mul(self.step[dim].into()) + self.start[dim])
            };
            *corners = [position(at), position(at + steps)];
            count *= steps;
            spans_all &= steps == self.counts[dim];
            unit *= self.counts[dim];
        }
        (corners, count)
    }
}
