//! A `z3` process, spoken to in SMT-LIB.

mod script;

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use crate::term::{Term, Terms};
use crate::{Error, Stop};

/// The exit status of z3 when it passes its limit.
const OUT_OF_MEMORY: i32 = 101;

pub enum Answer {
    Impossible,
    /// With the value of each term that was asked for.
    Possible(Vec<u64>),
    Unknown,
}

struct Process {
    child: Child,
    lines: Receiver<String>,
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended by itself.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Starts its process when it first needs one.
pub struct Solver {
    spawn: Spawn,
    process: Option<Process>,
}

/// Starts a process.
pub type Spawn = fn(&mut Command) -> io::Result<Child>;

fn failed(error: impl ToString) -> Stop {
    Stop::Error(Error::Solver(error.to_string()))
}

impl Process {
    fn start(spawn: Spawn) -> Result<Self, Stop> {
        let mut command = Command::new("z3");
        command.args(["-in", "-smt2", "-memory:4096"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = spawn(&mut command).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Stop::Error(Error::NoSolver),
            _ => failed(error),
        })?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Ok(Self { child, lines })
    }

    /// The words that the commands print, or `None` if that takes too much time or memory.
    fn run(&mut self, commands: &str, until: Instant) -> Result<Option<Vec<String>>, Stop> {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(format!("{commands}(echo \"done\")\n").as_bytes()).map_err(failed)?;
        let mut words = Vec::new();
        loop {
            match self.lines.recv_timeout(until.saturating_duration_since(Instant::now())) {
                Ok(line) if line.trim().trim_matches('"') == "done" => return Ok(Some(words)),
                Ok(line) if line.contains("memory") => return Ok(None),
                Ok(line) if line.starts_with("(error") => return Err(failed(line)),
                Ok(line) => words.extend(line.split([' ', '(', ')']).map(str::to_owned)),
                Err(mpsc::RecvTimeoutError::Timeout) => return Ok(None),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    let status = self.child.wait().map_err(failed)?;
                    return match status.code() {
                        Some(OUT_OF_MEMORY) => Ok(None),
                        _ => Err(failed(format!("it ended early, with {status}"))),
                    };
                }
            }
        }
    }
}

impl Solver {
    pub fn new(spawn: Spawn) -> Self {
        Self { spawn, process: None }
    }

    fn process(&mut self) -> Result<Process, Stop> {
        self.process.take().map_or_else(|| Process::start(self.spawn), Ok)
    }

    pub fn check(
        &mut self,
        terms: &Terms,
        formula: Term,
        wanted: &[Term],
        until: Instant,
    ) -> Result<Answer, Stop> {
        if let Some(script) = script::with_integers(terms, formula) {
            let (mut process, now) = (self.process()?, Instant::now());
            let share = (until.saturating_duration_since(now) / 4).min(Duration::from_secs(10));
            if let Some(words) = process.run(&script, now + share)? {
                self.process = Some(process);
                if words.first().is_some_and(|word| word == "unsat") {
                    return Ok(Answer::Impossible);
                }
            }
        }
        let mut process = self.process()?;
        // Dropping the process is what stops a search.
        let Some(words) = process.run(&script::exact(terms, formula, wanted), until)? else {
            return Ok(Answer::Unknown);
        };
        let answer = match words.first().map(String::as_str) {
            Some("unsat") => Answer::Impossible,
            Some("sat") => {
                let asks: String = wanted
                    .iter()
                    .map(|it| format!("(eval t{} :completion true)\n", it.0))
                    .collect();
                let Some(words) = process.run(&asks, until + Duration::from_secs(1))? else {
                    return Ok(Answer::Unknown);
                };
                let values: Vec<u64> = words.iter().filter_map(|word| value(word)).collect();
                if values.len() == wanted.len() {
                    Answer::Possible(values)
                } else {
                    Answer::Unknown
                }
            }
            _ => Answer::Unknown,
        };
        self.process = Some(process);
        Ok(answer)
    }
}

fn value(word: &str) -> Option<u64> {
    match word.split_at_checked(2)? {
        ("#x", digits) => u64::from_str_radix(digits, 16).ok(),
        ("#b", digits) => u64::from_str_radix(digits, 2).ok(),
        _ => word.parse::<bool>().ok().map(u64::from),
    }
}
