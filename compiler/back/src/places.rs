//! Where the source's functions and lines went. Offsets count from the start of the image.

use std::ops::Range;

use heddle_ir::Loc;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Places {
    pub functions: Vec<Symbol>,
    /// In order: from each offset on, instructions come from the [`Loc`] of that number.
    lines: Vec<(u32, u32)>,
    /// Only code that a debugger steps through has any, and that is never stored.
    #[serde(skip)]
    pub stops: Stops,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    pub offsets: Range<usize>,
}

/// What became of each `Op::Stop`. All are in the entry.
#[derive(Clone, Debug, Default)]
pub struct Stops {
    /// In order.
    pub offsets: Vec<(usize, Loc)>,
    /// This far from the frame pointer lies the operand of the last one that ran.
    pub cell: i32,
}

impl Places {
    /// To be called in the order of the offsets.
    pub(crate) fn add_line(&mut self, offset: usize, loc: Loc) {
        if self.lines.last().is_some_and(|last| last.0 as usize == offset) {
            self.lines.pop();
        }
        if self.lines.last().map_or(Loc::NONE.0, |last| last.1) != loc.0 {
            self.lines.push((offset as u32, loc.0));
        }
    }

    /// Each offset at which the place changes.
    pub fn lines(&self) -> impl Iterator<Item = (usize, Loc)> + '_ {
        self.lines.iter().map(|&(offset, loc)| (offset as usize, Loc(loc)))
    }

    /// That of the instruction at this offset.
    pub fn loc_at(&self, offset: usize) -> Loc {
        let before = self.lines.partition_point(|line| line.0 as usize <= offset);
        self.lines[..before].last().map_or(Loc::NONE, |line| Loc(line.1))
    }
}
