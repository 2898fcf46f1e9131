//! Verdicts as text or JSON, and as an exit status.

use std::io::{self, Write};

use heddle_verify::{Error, Remark, Verdict};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Result;
use crate::output::{join, printable};

const POSSIBLE_FAULT: u8 = 1;
pub const BAD_INPUT: u8 = 2;
const UNDECIDED: u8 = 3;

/// Which launches of a captured kernel a verdict is about.
#[derive(Serialize)]
pub struct Coverage {
    /// How many differ, and how many of those are proved.
    pub distinct: usize,
    pub verified: usize,
    /// The sizes of the last one that was tried.
    pub global: Vec<u64>,
    pub local: Vec<u64>,
}

pub struct Report {
    /// `None` for text, which is printed as it comes.
    results: Option<Vec<Value>>,
    statuses: Vec<u8>,
}

impl Report {
    pub fn new(is_json: bool) -> Self {
        Self { results: is_json.then(Vec::new), statuses: Vec::new() }
    }

    pub fn add(
        &mut self,
        name: &str,
        outcome: std::result::Result<Verdict, Error>,
        coverage: Option<Coverage>,
    ) -> Result<()> {
        self.statuses.push(match outcome {
            Ok(Verdict::Verified { .. }) => 0,
            Ok(Verdict::PossibleFault(_)) => POSSIBLE_FAULT,
            Ok(Verdict::TimedOut | Verdict::Unsupported { .. }) => UNDECIDED,
            Err(error @ Error::NoSolver) => return Err(error.into()),
            Err(_) => BAD_INPUT,
        });
        let mut result = match &outcome {
            Ok(verdict) if self.results.is_none() => return Ok(print(name, verdict, coverage)?),
            Ok(verdict) => to_json(name, verdict),
            Err(error) => show_error(name, error),
        };
        if let Some(coverage) = coverage {
            result["launches"] = json!(coverage);
        }
        self.results.iter_mut().for_each(|results| results.push(result.take()));
        Ok(())
    }

    /// Gives the exit status.
    pub fn finish(self) -> Result<u8> {
        if let Some(results) = self.results {
            writeln!(io::stdout(), "{:#}", json!({ "kernels": results }))?;
        }
        Ok([BAD_INPUT, POSSIBLE_FAULT, UNDECIDED]
            .into_iter()
            .find(|it| self.statuses.contains(it))
            .unwrap_or(0))
    }
}

/// Also gives its JSON.
fn show_error(name: &str, error: &Error) -> Value {
    let mut result = json!({ "name": name, "result": "error", "message": error.to_string() });
    if let Error::Vacuous(remark) = error {
        show_remark("error", remark);
        result["place"] = json!(remark.place);
    } else {
        eprintln!("heddle: {error}");
    }
    result
}

fn to_json(name: &str, verdict: &Verdict) -> Value {
    match verdict {
        Verdict::Verified { warnings, assumptions } => {
            let mut result = json!({ "name": name, "result": "verified" });
            if !assumptions.is_empty() {
                result["assumptions"] = json!(assumptions);
            }
            if !warnings.is_empty() {
                let to_json = |it: &Remark| json!({ "message": it.message, "place": it.place });
                result["warnings"] = warnings.iter().map(to_json).collect();
            }
            result
        }
        Verdict::PossibleFault(finding) => {
            json!({ "name": name, "result": "possible-fault", "findings": [finding] })
        }
        Verdict::TimedOut => json!({ "name": name, "result": "time-out" }),
        Verdict::Unsupported { what, place } => {
            json!({ "name": name, "result": "unsupported", "construct": what, "place": place })
        }
    }
}

fn show_remark(label: &str, Remark { message, place }: &Remark) {
    match place {
        Some(place) => {
            eprintln!("{}:{}:{}: {label}: {message}", place.file, place.line, place.column)
        }
        None => eprintln!("heddle: {label}: {message}"),
    }
}

fn print(name: &str, verdict: &Verdict, coverage: Option<Coverage>) -> io::Result<()> {
    let name = printable(name);
    let result = match verdict {
        Verdict::Verified { warnings, assumptions } => {
            warnings.iter().for_each(|warning| show_remark("warning", warning));
            let launches = match coverage {
                None => String::new(),
                Some(Coverage { distinct: 1, .. }) => " for its captured launch".into(),
                Some(Coverage { distinct, verified, .. }) => {
                    format!(" for {verified} of its {distinct} different launches")
                }
            };
            let assuming: String =
                assumptions.iter().map(|it| format!(", assuming that {it}")).collect();
            return writeln!(io::stdout(), "{name}: verified{launches}{assuming}");
        }
        Verdict::PossibleFault(finding) => {
            eprint!("{finding}");
            "possible fault".into()
        }
        Verdict::TimedOut => "timed out".into(),
        Verdict::Unsupported { what, place: None } => format!("unsupported: {what}"),
        Verdict::Unsupported { what, place: Some(place) } => {
            format!("unsupported: {what}, at {}:{}", place.file, place.line)
        }
    };
    let sizes = |it: Coverage| {
        format!(", with {} in groups of {}", join(it.global, ","), join(it.local, ","))
    };
    writeln!(io::stdout(), "{name}: {result}{}", coverage.map(sizes).unwrap_or_default())
}
