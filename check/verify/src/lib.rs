//! Proves that a kernel has no data race and no barrier divergence, and that its annotations hold.
//! Internal to Heddle: nothing here is a stable interface.
//!
//! The method is the two-thread reduction (Betts et al., OOPSLA 2012) with barrier invariants
//! (Chong et al., OOPSLA 2013). `exec` runs one arbitrary work-item symbolically, with every block
//! predicated, and leaves a `trace` of its accesses, of what it knows and of what it must show.
//! `prove` renames that trace to get a second work-item, and puts the questions to `solver`.

mod exec;
mod flatten;
mod prove;
mod solver;
mod term;
mod trace;

use std::time::{Duration, Instant};

use heddle_ir::{Kernel, Module, Space};
use heddle_report::{Finding, Place};

use crate::exec::{Subject, Unrolling};
use crate::solver::Solver;
pub use crate::solver::Spawn;
use crate::trace::{Reason, Trace};

/// The work-items to prove a kernel for.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    dimensions: usize,
    local_size: [u64; 3],
    num_groups: [u64; 3],
    global_size: [u64; 3],
    offset: [u64; 3],
}

impl Launch {
    /// Whole groups, without an offset. A dimension that only one list has is 1 in the other.
    pub fn new(local_size: &[u64], num_groups: &[u64]) -> Result<Self, Error> {
        let size = |dim: usize| {
            local_size.get(dim).unwrap_or(&1).saturating_mul(*num_groups.get(dim).unwrap_or(&1))
        };
        let global_size: Vec<u64> = (0..local_size.len().max(num_groups.len())).map(size).collect();
        Self::of_range(&global_size, local_size, &[])
    }

    /// The last group of a dimension is smaller if the local size does not divide the global one.
    pub fn of_range(
        global_size: &[u64],
        local_size: &[u64],
        offset: &[u64],
    ) -> Result<Self, Error> {
        let dimensions = global_size.len();
        let padded = |list: &[u64], rest: u64| [0, 1, 2].map(|dim| *list.get(dim).unwrap_or(&rest));
        let (global_size, local_size, offset) =
            (padded(global_size, 1), padded(local_size, 1), padded(offset, 0));
        let fits = |size: &u64| (1..=1 << 62).contains(size);
        if !(1..=3).contains(&dimensions)
            || !global_size.iter().chain(&local_size).all(fits)
            || offset.iter().any(|&it| it > 1 << 62)
        {
            return Err(Error::Sizes);
        }
        let num_groups = [0, 1, 2].map(|dim| global_size[dim].div_ceil(local_size[dim]));
        Ok(Self { dimensions, local_size, num_groups, global_size, offset })
    }
}

/// What is known of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    /// Those of an integer, a vector or a struct.
    Bytes(Vec<u8>),
    Null,
    /// It points to so many bytes, which no other argument overlaps.
    Memory {
        size: u64,
    },
    /// It points so many bytes after another, of which nothing is known.
    Within {
        argument: usize,
        offset: i64,
    },
}

#[derive(Clone, Debug)]
pub struct Options {
    pub launch: Launch,
    pub timeout: Duration,
    /// Two writes of the same value are a race too.
    pub same_value_races: bool,
    /// Accesses must be shown to stay within variables of known size.
    pub bounds: bool,
    /// Pairs of parameters that are given the same buffer.
    pub aliases: Vec<[String; 2]>,
    /// For each parameter, as far as the list goes.
    pub arguments: Vec<Known>,
    /// For a kernel that does not require one. `None` is Heddle's.
    pub sub_group_size: Option<u8>,
    /// Starts the solver's process.
    pub spawn_solver: Spawn,
}

impl Options {
    /// The time for what a proof can do without.
    fn patience(&self) -> Duration {
        (self.timeout / 10).min(Duration::from_secs(5))
    }
}

/// What is amiss with the assumptions of a proof.
#[derive(Clone, Debug)]
pub struct Remark {
    pub message: String,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Verified {
        warnings: Vec<Remark>,
        /// What this proof assumes beyond all others, each to follow "assuming that".
        assumptions: Vec<String>,
    },
    /// It may also be one that no input causes, if an invariant is missing.
    PossibleFault(Box<Finding>),
    TimedOut,
    Unsupported {
        what: String,
        place: Option<Place>,
    },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("a launch has 1 to 3 dimensions, each of 1 to 2^62 work-items")]
    Sizes,
    #[error("kernel '{0}' requires the local size {1:?}")]
    RequiredSize(String, [u64; 3]),
    #[error("kernel '{0}' has no parameter '{1}' that points to global memory")]
    NoBuffer(String, String),
    /// A proof would hold only because nothing meets its assumptions.
    #[error("{}", .0.message)]
    Vacuous(Remark),
    #[error("z3 is not on PATH; get it with `apt install z3`, or from your system's packages")]
    NoSolver,
    #[error("z3 failed: {0}")]
    Solver(String),
}

/// Why work ends before a proof.
enum Stop {
    Verdict(Verdict),
    Error(Error),
}

const TIMED_OUT: Stop = Stop::Verdict(Verdict::TimedOut);

/// What is tried in turn. Few copies of a loop are quick, and many need no invariant.
const ATTEMPTS: [Unrolling; 3] = [
    Unrolling { trips: 1, steps: 100_000 },
    Unrolling { trips: 64, steps: 30_000 },
    Unrolling { trips: 1024, steps: 300_000 },
];

/// `module` must have been compiled with its annotations.
pub fn verify(module: &Module, kernel: &Kernel, options: &Options) -> Result<Verdict, Error> {
    if let Some(size) = kernel.required_local_size.filter(|&size| size != options.launch.local_size)
    {
        return Err(Error::RequiredSize(kernel.name.clone(), size));
    }
    match attempts(module, kernel, options) {
        Ok(verdict) | Err(Stop::Verdict(verdict)) => Ok(verdict),
        Err(Stop::Error(error)) => Err(error),
    }
}

/// One for each parameter, with the aliases among them.
fn arguments(module: &Module, kernel: &Kernel, options: &Options) -> Result<Vec<Known>, Error> {
    let func = &module.functions[kernel.function];
    // For each parameter, the first one that is given the same buffer.
    let mut buffers: Vec<usize> = (0..kernel.params.len()).collect();
    for [a, b] in &options.aliases {
        let find = |name: &String| {
            let index = kernel.params.iter().position(|param| param.name == *name);
            let index =
                index.filter(|&it| func.ty(func.params()[it]).space() == Some(Space::Global));
            index.ok_or_else(|| Error::NoBuffer(kernel.name.clone(), name.clone()))
        };
        let (a, b) = (buffers[find(a)?], buffers[find(b)?]);
        buffers.iter_mut().filter(|it| **it == a.max(b)).for_each(|it| *it = a.min(b));
    }
    let known = |(index, argument): (usize, usize)| match argument == index {
        true => options.arguments.get(index).cloned().unwrap_or(Known::Nothing),
        false => Known::Within { argument, offset: 0 },
    };
    Ok(buffers.into_iter().enumerate().map(known).collect())
}

fn attempts(module: &Module, kernel: &Kernel, options: &Options) -> Result<Verdict, Stop> {
    let deadline = Instant::now() + options.timeout.min(Duration::from_secs(1 << 30));
    let arguments = arguments(module, kernel, options).map_err(Stop::Error)?;
    let subject =
        Subject::new(module, kernel, options, arguments, flatten::kernel(module, kernel)?);
    let (mut solver, mut verdict) = (Solver::new(options.spawn_solver), Verdict::TimedOut);
    // The size of the last trace with a fault. Another of that size has unrolled nothing more.
    let (mut refuted, mut race_freedom) = (None, None);
    let attempts = &ATTEMPTS[subject.has_barrier_invariants().into()..];
    for (index, &unrolling) in attempts.iter().enumerate() {
        let Some((terms, trace)) = exec::run(&subject, unrolling, deadline)? else { break };
        let loops = trace.loops.len();
        if refuted == Some((loops, trace.accesses.len())) {
            continue;
        }
        let left = deadline.saturating_duration_since(Instant::now());
        let is_last = loops == 0 || index + 1 == attempts.len();
        let until = if is_last { deadline } else { deadline - left / 2 };
        match prove::run(&subject, terms, &trace, options, &mut solver, until, &mut race_freedom) {
            Ok(warnings) => {
                if !is_last {
                    examine_every_trip(&subject, &trace, options, &mut solver)?;
                }
                return Ok(Verdict::Verified {
                    warnings,
                    assumptions: race_freedom.unwrap_or_default(),
                });
            }
            Err(Stop::Verdict(Verdict::TimedOut)) => {}
            Err(Stop::Verdict(fault)) => {
                (verdict, refuted) = (fault, Some((loops, trace.accesses.len())))
            }
            Err(error) => return Err(error),
        }
        if is_last {
            break;
        }
    }
    Ok(verdict)
}

/// An assumption in a loop may suit the arbitrary trip of a proof, and yet fail on a trip that is
/// always made. Unrolling shows that.
fn examine_every_trip(
    subject: &Subject,
    proved: &Trace,
    options: &Options,
    solver: &mut Solver,
) -> Result<(), Stop> {
    if proved.assumptions.iter().all(|it| it.reason == Reason::LoopEnds || it.nest.is_empty()) {
        return Ok(());
    }
    let [.., most] = ATTEMPTS;
    match exec::run(subject, most, Instant::now() + options.patience()) {
        Ok(Some((terms, trace))) => {
            prove::examine_annotations(subject, terms, &trace, options, solver)
        }
        // The proof stands without it.
        Ok(None) | Err(_) => Ok(()),
    }
}

fn unsupported(module: &Module, loc: heddle_ir::Loc, what: &str) -> Stop {
    Stop::Verdict(Verdict::Unsupported { what: what.into(), place: Place::of(module, loc) })
}
