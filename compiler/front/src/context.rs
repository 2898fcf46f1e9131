//! What all stages share: names, source text and the diagnostics so far.

use crate::expansions::Expansions;
use crate::source::{Pos, Sources};
use crate::token::Names;
use crate::warning::{Levels, Warning};
use crate::{Diagnostic, Log, Options, Severity, limits};

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T> = std::result::Result<T, Reported>;

/// Each runs only if those before it found no error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Preprocessing,
    Parsing,
    Lowering,
}

pub struct Context {
    pub names: Names,
    pub sources: Sources,
    pub expansions: Expansions,
    pub stage: Stage,
    /// As the options and the pragmas have set them for the text being read.
    pub levels: Levels,
    pub exceeded_limit: bool,
    log: Log,
    errors: usize,
    warnings: usize,
    noted_long_long: bool,
    /// The last error or warning was left out, so its notes are too.
    muted: bool,
    stopped: bool,
}

impl Context {
    pub fn new(options: &Options) -> Self {
        Self {
            names: Names::new(),
            sources: Sources::default(),
            expansions: Expansions::default(),
            stage: Stage::Preprocessing,
            levels: Levels::new(options),
            exceeded_limit: false,
            log: Log::default(),
            errors: 0,
            warnings: 0,
            noted_long_long: false,
            muted: false,
            stopped: false,
        }
    }

    fn push(&mut self, severity: Severity, pos: Pos, message: String) {
        let place = self.sources.locate(pos).map(|location| location.place());
        self.log.diagnostics.push(Diagnostic { severity, message, place });
        if severity != Severity::Note {
            self.note_macros(pos);
        }
    }

    /// Shows where in its macros a token was written. Of a long chain, the two ends say most.
    fn note_macros(&mut self, pos: Pos) {
        const AT_EACH_END: usize = 3;
        let mut macros = self.expansions.trace(pos.origin);
        // A predefined macro has no text to show.
        macros.retain(|&(_, place)| place != Pos::NONE);
        if macros.len() > 2 * AT_EACH_END {
            macros.drain(AT_EACH_END..macros.len() - AT_EACH_END);
        }
        for (name, place) in macros {
            self.push(
                Severity::Note,
                place,
                format!("expanded from macro '{}'", &self.names[name]),
            );
        }
    }

    #[cold]
    pub fn error(&mut self, pos: Pos, message: impl Into<String>) -> Reported {
        self.muted = self.stopped;
        if self.stopped {
            return Reported(());
        }
        self.errors += 1;
        if self.errors > limits::ERRORS {
            self.push(Severity::Error, Pos::NONE, "too many errors; stopping here".into());
            (self.stopped, self.muted) = (true, true);
        } else {
            self.push(Severity::Error, pos, message.into());
        }
        Reported(())
    }

    /// An error after which nothing more is read.
    pub fn fatal(&mut self, pos: Pos, message: impl Into<String>) -> Reported {
        let reported = self.error(pos, message);
        self.stopped = true;
        reported
    }

    /// Stops because `what` is past one of the [`limits`].
    pub fn over_limit(&mut self, pos: Pos, what: &str, limit: u64, unit: &str) -> Reported {
        self.exceeded_limit = true;
        self.fatal(pos, format!("{what} exceeds the limit of {limit} {unit}"))
    }

    #[cold]
    pub fn warning(&mut self, warning: Warning, pos: Pos, message: impl Into<String>) {
        self.muted = true;
        let message = format!("{} [-W{}]", message.into(), warning.name());
        match self.levels.severity(warning) {
            Some(Severity::Error) => _ = self.error(pos, message),
            Some(severity) if self.warnings < limits::WARNINGS && !self.stopped => {
                self.warnings += 1;
                self.muted = false;
                self.push(severity, pos, message);
            }
            _ => {}
        }
    }

    /// Tells of the first use of `long long`. It is a note, so that no option makes it an error.
    pub fn note_long_long(&mut self, pos: Pos) {
        let warning = Warning::LongLong;
        if self.levels.severity(warning).is_some() && !self.noted_long_long && !self.stopped {
            self.noted_long_long = true;
            let message = "'long long' has 64 bits in Heddle, but 128 in other drivers";
            self.push(Severity::Note, pos, format!("{message} [-W{}]", warning.name()));
        }
    }

    pub fn note(&mut self, pos: Pos, message: impl Into<String>) {
        if !self.muted {
            self.push(Severity::Note, pos, message.into());
        }
    }

    /// Fails once there is no point in recovering from errors.
    pub fn keep_going(&self) -> Result<()> {
        if self.stopped { Err(Reported(())) } else { Ok(()) }
    }

    /// Fails if there has been any error.
    pub fn no_errors(&self) -> Result<()> {
        if self.errors > 0 { Err(Reported(())) } else { Ok(()) }
    }

    pub fn take_log(&mut self) -> Log {
        std::mem::take(&mut self.log)
    }
}
