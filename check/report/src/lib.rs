//! A fault in a kernel as data, for check mode and the verifier. Internal to Heddle: nothing here
//! is a stable interface, but the JSON that these types serialize to is one.
//!
//! A [`Finding`] displays like a compiler's error, with one note for each [`Event`].

mod filter;

use std::fmt;

pub use filter::{KernelFilter, Suppressions};
use heddle_ir::{Loc, MemoryScope, Module};
use serde::{Deserialize, Serialize};

/// How many characters of a long source line are shown on each side of the caret.
const EXCERPT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    DataRace,
    SameValueRace,
    BarrierDivergence,
    OutOfBounds,
    Misaligned,
    ReadOnly,
    Uninitialized,
    Assertion,
    Precondition,
    Invariant,
    BarrierInvariant,
    WriteOnly,
    AsyncCopy,
    EndlessWait,
    MappedBuffer,
    CommandRace,
}

impl Kind {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::DataRace => "data-race",
            Self::SameValueRace => "same-value-race",
            Self::BarrierDivergence => "barrier-divergence",
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::ReadOnly => "read-only",
            Self::Uninitialized => "uninitialized",
            Self::Assertion => "assertion",
            Self::Precondition => "precondition",
            Self::Invariant => "invariant",
            Self::BarrierInvariant => "barrier-invariant",
            Self::WriteOnly => "write-only",
            Self::AsyncCopy => "async-copy",
            Self::EndlessWait => "endless-wait",
            Self::MappedBuffer => "mapped-buffer",
            Self::CommandRace => "command-race",
        }
    }
}

/// How a memory scope causes a race. It displays as the end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeFault {
    /// The narrower of two atomics that are not [inclusive](MemoryScope::are_inclusive).
    Narrow(MemoryScope),
    /// Of a barrier between the two accesses.
    Barrier(MemoryScope),
}

impl fmt::Display for ScopeFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (owner, scope) = match *self {
            Self::Narrow(scope) => ("an atomic's", scope.name()),
            Self::Barrier(scope) => ("the barrier's", scope.name()),
        };
        write!(f, " ({owner} scope, {scope}, does not include both work-items)")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// Counted from 1, as is the column, which counts characters.
    pub line: u32,
    pub column: u32,
    /// The text of the line, or empty where that is not at hand.
    pub source: String,
}

impl Place {
    /// `None` for code that the user did not write.
    pub fn of(module: &Module, loc: Loc) -> Option<Self> {
        let position = module.position(loc)?;
        let file = module.files.get(position.file as usize)?;
        let source = file.text.lines().nth(position.line.saturating_sub(1) as usize);
        Some(Self {
            file: file.name.clone(),
            line: position.line,
            column: position.column,
            source: source.unwrap_or_default().to_owned(),
        })
    }

    fn quote(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.source.is_empty() {
            return Ok(());
        }
        let before = self.column.saturating_sub(1) as usize;
        let shown = || self.source.chars().skip(before.saturating_sub(EXCERPT));
        let blank = |c: char| if c == '\t' { c } else { ' ' };
        let excerpt: String = shown().take(2 * EXCERPT).collect();
        let indent: String = shown().take(before.min(EXCERPT)).map(blank).collect();
        writeln!(f, "{excerpt}\n{indent}^")
    }
}

/// Each id has one number for each dimension of the launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    pub global_id: Vec<u64>,
    pub local_id: Vec<u64>,
    pub group_id: Vec<u64>,
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [global, local, group] = [&self.global_id, &self.local_id, &self.group_id].map(|id| {
            let text = id.iter().map(u64::to_string).collect::<Vec<String>>().join(", ");
            if id.len() == 1 { text } else { format!("({text})") }
        });
        write!(f, "work-item {global} (local id {local} in group {group})")
    }
}

/// What one work-item did at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// Reads well before "by work-item 3": `read`, `write`, `atomic`, `reached`, `evaluated`.
    pub action: String,
    pub place: Option<Place>,
    pub work_item: Option<WorkItem>,
    /// The calls that led to the place, the innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Place>,
}

impl Event {
    /// One without a place or a work-item.
    pub fn new(action: impl Into<String>) -> Self {
        Self { action: action.into(), place: None, work_item: None, calls: Vec::new() }
    }
}

/// The value of a kernel's argument in a counterexample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// Empty for one that concerns only other commands.
    pub kernel: String,
    /// Reads well before "in kernel 'k'", as `write-write race on local 'sums[3]'` does.
    pub message: String,
    pub variable: Option<String>,
    /// In elements of the size that the access has.
    pub index: Option<i64>,
    /// The first gives the finding its place.
    pub events: Vec<Event>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Argument>,
    /// How often it happened at this place.
    pub count: u64,
}

impl Finding {
    /// One that happened once, and concerns no variable.
    pub fn new(kind: Kind, kernel: &str, message: String, events: Vec<Event>) -> Self {
        let (kernel, arguments) = (kernel.to_owned(), Vec::new());
        Self { kind, kernel, message, variable: None, index: None, events, arguments, count: 1 }
    }

    /// Whether both are one kind of fault, in one kernel and on one variable. One missing barrier or
    /// one short buffer shows at many places.
    pub fn shares_cause(&self, other: &Self) -> bool {
        (self.kind, &self.kernel, &self.variable) == (other.kind, &other.kernel, &other.variable)
    }

    /// Whether both are one kind of fault at the same places, in any order.
    pub fn repeats(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| {
            let is_in_b = |event: &Event| {
                b.events.iter().any(|it| it.place == event.place && it.calls == event.calls)
            };
            a.events.iter().all(is_in_b)
        };
        self.shares_cause(other) && covers(self, other) && covers(other, self)
    }

    /// The first line of its report, with the line's end.
    pub fn headline(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            let label = if self.kind == Kind::SameValueRace { "warning" } else { "error" };
            heading(f, self.place(), label)?;
            writeln!(f, "{}{} [{}]", self.message, self.in_kernel(), self.kind.name())
        })
    }

    /// As in ` in kernel 'k'`, or empty.
    pub fn in_kernel(&self) -> String {
        if self.kernel.is_empty() { String::new() } else { format!(" in kernel '{}'", self.kernel) }
    }

    fn place(&self) -> Option<&Place> {
        self.events.first()?.place.as_ref()
    }

    /// One line, without its end, that tells how often it happened.
    pub fn tally(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            heading(f, self.place(), "note")?;
            let (kind, times) = (self.kind.name(), if self.count == 1 { "time" } else { "times" });
            write!(f, "[{kind}]{} happened {} {times}", self.in_kernel(), self.count)
        })
    }
}

fn heading(f: &mut fmt::Formatter, place: Option<&Place>, label: &str) -> fmt::Result {
    if let Some(Place { file, line, column, .. }) = place {
        write!(f, "{file}:{line}:{column}: ")?;
    }
    write!(f, "{label}: ")
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.headline())?;
        for event in &self.events {
            heading(f, event.place.as_ref(), "note")?;
            match &event.work_item {
                Some(item) => writeln!(f, "{} by {item}", event.action)?,
                None => writeln!(f, "{}", event.action)?,
            }
            event.place.iter().try_for_each(|place| place.quote(f))?;
            for call in &event.calls {
                heading(f, Some(call), "note")?;
                writeln!(f, "called from here")?;
                call.quote(f)?;
            }
        }
        if !self.arguments.is_empty() {
            let values = self.arguments.iter().map(|it| format!("{} = {}", it.name, it.value));
            writeln!(f, "note: with {}", values.collect::<Vec<String>>().join(", "))?;
        }
        if self.count > 1 {
            writeln!(f, "note: this happened {} times", self.count)?;
        }
        Ok(())
    }
}
