//! What all stages share: names, source text and the diagnostics so far.

use crate::source::{Pos, Sources};
use crate::token::Names;
use crate::{Diagnostic, Failure, Log, Options, Severity, limits};

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported(());

pub type Result<T> = std::result::Result<T, Reported>;

pub struct Context {
    pub names: Names,
    pub sources: Sources,
    log: Log,
    errors: usize,
    warnings: usize,
    /// `None` under `-w`.
    warning_severity: Option<Severity>,
    /// The last error or warning was left out, so its notes are too.
    muted: bool,
    stopped: bool,
}

impl Context {
    pub fn new(options: &Options) -> Self {
        let severity =
            if options.warnings_are_errors { Severity::Error } else { Severity::Warning };
        Self {
            names: Names::new(),
            sources: Sources::default(),
            log: Log::default(),
            errors: 0,
            warnings: 0,
            warning_severity: (!options.no_warnings).then_some(severity),
            muted: false,
            stopped: false,
        }
    }

    fn push(&mut self, severity: Severity, pos: Pos, message: String) {
        let place = self.sources.locate(pos).map(|location| location.place());
        self.log.diagnostics.push(Diagnostic { severity, message, place });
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
        self.fatal(pos, format!("{what} exceeds the limit of {limit} {unit}"))
    }

    #[cold]
    pub fn warning(&mut self, pos: Pos, message: impl Into<String>) {
        self.muted = true;
        match self.warning_severity {
            Some(Severity::Error) => _ = self.error(pos, message),
            Some(severity) if self.warnings < limits::WARNINGS && !self.stopped => {
                self.warnings += 1;
                self.muted = false;
                self.push(severity, pos, message.into());
            }
            _ => {}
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

    pub fn failure(&mut self, _: Reported) -> Failure {
        Failure { log: self.take_log() }
    }
}
