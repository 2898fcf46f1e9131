//! The ranges that a kernel is launched over.

use heddle_kernels::host::Rng;

use crate::theme::Theme;

/// What a kernel may assume of its launches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// It may use local ids, local memory and barriers.
    Groups,
    /// It knows nothing of groups, so the driver may choose their size.
    Flat,
    /// There is one work-item, which owns all memory.
    Solo,
}

#[derive(Clone)]
pub struct Range {
    pub global: [i64; 3],
    pub local: [i64; 3],
    pub offset: [i64; 3],
    names_local: bool,
    /// How often in a row it is launched.
    repeat: usize,
}

impl Range {
    pub fn groups(&self, dim: usize) -> i64 {
        (self.global[dim] + self.local[dim] - 1) / self.local[dim]
    }
}

pub struct Launches {
    pub style: Style,
    pub dims: usize,
    /// Offsets lie near the limits of 32 bits, so the kernel subtracts them from its ids.
    pub far: bool,
    /// The last groups may be smaller than the others.
    pub ragged: bool,
    /// The kernel is OpenCL C 3.0, with every extension.
    pub modern: bool,
    /// There are thousands of work-items, so each must do little.
    pub large: bool,
    pub ranges: Vec<Range>,
}

impl Launches {
    pub fn random(rng: &mut Rng, portable: bool, themes: &[Theme]) -> Self {
        let has_sub_groups = themes.contains(&Theme::Waits) || themes.contains(&Theme::SubGroups);
        let is_sequence = themes.contains(&Theme::Sequence);
        let styles = [[Style::Groups; 8].as_slice(), &[Style::Flat; 4], &[Style::Solo]].concat();
        let has_tiles = themes.contains(&Theme::Tiles);
        let style = if has_sub_groups || has_tiles { Style::Groups } else { rng.pick(&styles) };
        let dims = if style == Style::Solo { 1 } else { rng.pick(&[1, 1, 1, 2, 2, 3]) };
        let (far, ragged) = (rng.percent(5), rng.percent(8) && !portable && style != Style::Solo);
        let large = rng.percent(20) && style != Style::Solo && !is_sequence;
        let (dims, ragged) = if has_tiles { (dims.min(2), false) } else { (dims, ragged) };
        let large = large || has_tiles && !is_sequence && rng.percent(80);
        let modern = ragged || has_sub_groups || rng.percent(15) && !portable;
        let mut launches = Self { style, dims, far, ragged, modern, large, ranges: Vec::new() };
        let count = if is_sequence { rng.range(3..7) } else { rng.pick(&[1, 1, 1, 2, 2, 3]) };
        for _ in 0..count {
            let again = launches.ranges.last().filter(|_| has_tiles || rng.percent(50)).cloned();
            let mut range = again.unwrap_or_else(|| launches.range(rng));
            if is_sequence {
                range.repeat = rng.pick(&[1, 1, 3, 4, 8]);
            }
            launches.ranges.push(range);
        }
        launches
    }

    fn range(&self, rng: &mut Rng) -> Range {
        let names_local = self.style == Style::Groups || rng.percent(50);
        let mut range =
            Range { global: [1; 3], local: [1; 3], offset: [0; 3], names_local, repeat: 1 };
        let mut room = match self.style {
            Style::Solo => 1,
            _ if self.large => 2700,
            _ => 400,
        };
        let has_offset = rng.percent(25);
        for dim in 0..self.dims {
            let sizes: &[i64] = match (dim, self.dims) {
                (0, 1) => &[
                    1, 2, 3, 4, 5, 7, 8, 8, 9, 13, 16, 16, 17, 24, 31, 32, 32, 33, 48, 64, 64, 70,
                    128,
                ],
                (0, _) => &[1, 2, 3, 4, 4, 5, 8, 8, 9, 12, 16, 16, 20, 32],
                _ => &[1, 1, 2, 2, 3, 4, 4, 5, 8],
            };
            let local = rng.pick(sizes).min(room);
            let groups =
                rng.pick(if local < 8 && dim == 0 { &[1, 3, 8, 19] } else { &[1, 2, 2, 3] });
            let groups = match self.large && dim == 0 {
                true => (rng.range(64..if self.dims == 1 { 1200 } else { 600 }) / local).max(1),
                false => groups,
            };
            (range.local[dim], range.global[dim]) = (local, local * groups.min(room / local));
            if self.ragged {
                range.global[dim] -= rng.range(0..local);
            }
            room /= range.global[dim];
            if self.far {
                range.offset[dim] =
                    rng.pick(&[0, 1 << 31, 1 << 32, 1 << 16]).max(20) - rng.range(0..20);
            } else if has_offset {
                range.offset[dim] = if dim == 0 { rng.range(0..40) } else { rng.range(0..3) };
            }
        }
        range
    }

    /// The largest of a figure in any launch.
    pub fn most(&self, figure: impl Fn(&Range) -> i64) -> i64 {
        self.ranges.iter().map(figure).max().unwrap_or(0)
    }

    pub fn most_groups(&self) -> i64 {
        self.most(|range| (0..3).map(|dim| range.groups(dim)).product())
    }

    pub fn largest_group(&self) -> i64 {
        self.most(|range| range.local.iter().product())
    }

    /// The largest value of the kernel's variable for a global id.
    pub fn last_id(&self, range: &Range, dim: usize) -> i64 {
        range.global[dim] - 1 + if self.far { 0 } else { range.offset[dim] }
    }

    pub fn text(&self, range: &Range) -> String {
        let sizes = |sizes: [i64; 3]| sizes.map(|size| size.to_string())[..self.dims].join("x");
        let mut text = format!("global={}", sizes(range.global));
        if range.names_local {
            text += &format!(" local={}", sizes(range.local));
        }
        if range.offset != [0; 3] {
            text += &format!(" offset={}", sizes(range.offset));
        }
        if range.repeat > 1 {
            text += &format!(" repeat={}", range.repeat);
        }
        text
    }
}
