//! What the planner is asked, and what it answers.

use std::collections::BTreeMap;
use std::fmt;

use heddle_target::{Convention, Target};
use serde::{Deserialize, Serialize};

use super::order::Order;
use crate::regions::LoopKey;
use crate::vectorize::Tile;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub target: Target,
    /// The same CPU with larger registers. It serves where the work-items fill them.
    pub wider: Option<Target>,
    /// It serves wherever it can.
    pub prefers_wider: bool,
    /// How many threads share a launch.
    pub threads: u64,
    /// Forces the width: 1, or a multiple of the register's.
    pub lanes: Option<u8>,
    /// How many work-items the code is expected to run, which weighs the time to compile it.
    pub items: f64,
    /// Asks for code at once: one lane, few passes, and little inlining.
    pub quick: bool,
    /// Loops whose plan is given. Each is a candidate of an earlier request with these facts.
    pub choices: BTreeMap<LoopKey, Candidate>,
    /// Picks among the candidates by this number instead of by cost, so that tests reach them all.
    pub seed: Option<u64>,
    /// Each function links its frame to its caller's, so that a debugger finds its way up.
    pub frame_pointers: bool,
    /// That of the entry, and of the host's functions.
    pub convention: Convention,
}

impl Request {
    /// For the fastest code on one thread, however long it takes to compile.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            wider: None,
            prefers_wider: false,
            threads: 1,
            lanes: None,
            items: f64::INFINITY,
            quick: false,
            choices: BTreeMap::new(),
            frame_pointers: false,
            convention: Convention::Standard,
            seed: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Plan {
    pub order: Order,
    pub tile: Tile,
    /// Whole, regular tiles run unmasked code of their own, and the rest one register at a time.
    pub split: bool,
    pub loops: Loops,
}

impl Plan {
    /// One body for all tiles, with its own loops as they are.
    pub fn plain(order: Order, tile: Tile) -> Self {
        Self { order, tile, split: false, loops: Loops::Plain }
    }
}

/// What becomes of the body's own innermost loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Loops {
    Plain,
    /// Several trips in a row, so that a lane that walks along memory reads it in records.
    Unrolled,
    /// The trips are the lanes, of this many, and work-items run one at a time.
    Vectorized(u8),
    /// Each runs several times, for as many of its values as fill this many words in a lane.
    Distributed(u8),
    /// They stay, and work-items run one at a time. The lanes are the components of explicit
    /// vectors, in registers of this many.
    Components(u8),
}

/// `heddle explain --json` shows this text.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Tile { lanes, rows } = self.tile;
        let along = match self.order {
            Order::Rows => "dimension 0",
            Order::Columns => "dimension 1",
            Order::Linear => "the linear id",
        };
        write!(f, "{lanes} lane{} along {along}", if lanes == 1 { "" } else { "s" })?;
        if rows > 1 {
            write!(f, ", {rows} rows")?;
        }
        f.write_str(if self.split { ", regular tiles apart" } else { "" })?;
        match self.loops {
            Loops::Plain => Ok(()),
            Loops::Unrolled => f.write_str(", loops unrolled"),
            Loops::Distributed(_) => f.write_str(", loops distributed"),
            Loops::Components(_) => f.write_str(", components as lanes"),
            Loops::Vectorized(lanes) => write!(f, ", loops vectorized to {lanes} lanes"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub plan: Plan,
    /// The estimate for one work-item.
    pub cycles: f64,
    /// The operations to compile, counted once for each register.
    pub code: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub key: LoopKey,
    /// A guess at how often a work-item runs the loop's body.
    pub runs: f64,
    pub chosen: Candidate,
    /// The fastest first.
    pub candidates: Vec<Candidate>,
    /// False if the search for candidates stopped early, to save time in compiling.
    pub is_complete: bool,
}

impl Decision {
    /// The cycles that the chosen plan is expected to take for one work-item, over all its runs.
    pub fn cycles(&self) -> f64 {
        self.chosen.cycles * self.runs
    }
}
