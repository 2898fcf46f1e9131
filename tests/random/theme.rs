//! What only some programs have, because it costs time or changes how they are run.

use clap::ValueEnum;
use heddle_kernels::host::Rng;

use crate::generator::Generator;
use crate::stmt::Maker;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Theme {
    /// Dozens of launches, which set off specializing and tuning
    Sequence,
    /// Loops of every form, with counters near a wrap
    Wraps,
    /// SVM pointers and buffers that overlap in part
    Overlap,
    /// An allocation of over 4 GiB
    Far,
    /// Pointers that pass through integers
    Casts,
    Images,
    /// Inexact results, which must not depend on the plan
    FastMath,
    /// Conversions out of range, which must not either
    Conversions,
    /// Sub-groups that wait for each other
    Waits,
    /// Many functions of sub-groups, and atomics on floats
    SubGroups,
    /// Much arithmetic on 8 and 16 bits
    Bytes,
    /// A local tile that mirrors global memory, and no other use for groups
    Tiles,
}

impl Theme {
    /// The chance in percent that a program has it, given the themes that come before it.
    fn chance(self, earlier: &[Self]) -> usize {
        let is_sequence = earlier.contains(&Self::Sequence);
        match self {
            Self::Sequence | Self::Waits => 3,
            Self::Wraps => 45,
            // These are the facts that change from launch to launch.
            Self::Overlap | Self::Images | Self::FastMath if is_sequence => 35,
            Self::Overlap => 15,
            // An SVM argument without a known size would hide what sizes are taken to prove.
            Self::Far if earlier.contains(&Self::Overlap) => 0,
            Self::Far => 4,
            Self::Casts | Self::Images => 8,
            Self::FastMath => 10,
            Self::Conversions => 4,
            Self::SubGroups | Self::Bytes => 6,
            Self::Tiles if earlier.contains(&Self::SubGroups) || earlier.contains(&Self::Waits) => {
                0
            }
            Self::Tiles => 6,
        }
    }

    /// Whether every OpenCL 1.2 driver must give the same results.
    fn is_portable(self) -> bool {
        matches!(self, Self::Wraps | Self::Casts | Self::Bytes | Self::Tiles)
    }

    /// Its own kinds of statement, each with its weight.
    pub fn kinds(self) -> &'static [(usize, Maker)] {
        match self {
            Self::Sequence | Self::Casts | Self::Tiles => &[],
            Self::Bytes => &[(120, Generator::narrow_arithmetic)],
            Self::Wraps => &[(40, Generator::wrapping_loop)],
            Self::Overlap => &[(30, Generator::overlapping_accesses)],
            Self::Far => &[(20, Generator::overlapping_accesses)],
            Self::Images => &[(25, Generator::read_image), (15, Generator::write_image)],
            Self::FastMath => &[(25, Generator::float_sum), (12, Generator::quotient)],
            Self::Conversions => &[(25, Generator::wild_conversion)],
            Self::Waits => &[(40, Generator::wait)],
            Self::SubGroups => &[
                (30, Generator::collective),
                (30, Generator::sub_group_flow),
                (8, Generator::float_tally),
            ],
        }
    }
}

/// What the command line asks of every program.
pub struct Demands<'a> {
    pub with: &'a [Theme],
    pub without: &'a [Theme],
    /// Leaves out what another driver may lack or round differently.
    pub portable: bool,
}

pub fn choose(rng: &mut Rng, demands: &Demands) -> Vec<Theme> {
    let mut themes = Vec::new();
    for &theme in Theme::value_variants() {
        let is_drawn = rng.percent(theme.chance(&themes));
        let is_allowed =
            !demands.without.contains(&theme) && (theme.is_portable() || !demands.portable);
        if is_drawn && is_allowed || demands.with.contains(&theme) {
            themes.push(theme);
        }
    }
    themes
}
