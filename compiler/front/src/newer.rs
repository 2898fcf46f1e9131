//! Tells which errors of an OpenCL C 1.x build `-cl-std=CL3.0` would cure.
//!
//! The version bears on types, conversions, overloads and macros, and a missing feature shows as
//! many kinds of error. So no error guesses: the source is compiled again, and the logs compared.

use crate::context::{Context, Stage};
use crate::{Diagnostic, Log, Severity};

const OPTION: &str = "-cl-std=CL3.0";

/// `log` is that of a build that failed in `stage`. `retry` is how the build as OpenCL C 3.0
/// failed, if it did.
pub fn mark_cured_errors(log: &mut Log, stage: Stage, retry: Option<Box<Context>>) {
    let mut remaining = Log::default();
    if let Some(mut retry) = retry {
        // The absence of an error means nothing if the second build never got to its place.
        let cut_short = retry.stage == stage && retry.keep_going().is_err();
        if retry.stage < stage || cut_short {
            return;
        }
        remaining = retry.take_log();
    }
    let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
    for diagnostic in &mut log.diagnostics {
        if !is_error(diagnostic) || diagnostic.place.is_none() {
            continue;
        }
        let mut others = remaining.diagnostics.iter();
        let stays = others.any(|other| is_error(other) && other.place == diagnostic.place);
        if !stays && !diagnostic.message.contains("CL3.0") {
            diagnostic.message += &format!("; {OPTION} would cure this");
        }
    }
}
