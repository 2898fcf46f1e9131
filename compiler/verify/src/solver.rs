//! A `z3` process, spoken to in SMT-LIB.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Write as _};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use crate::term::{Binary, Kind, Node, Symbol, Term, Terms, ones, signed};
use crate::{Error, Stop};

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
#[derive(Default)]
pub struct Solver {
    process: Option<Process>,
}

fn failed(error: impl ToString) -> Stop {
    Stop::Error(Error::Solver(error.to_string()))
}

impl Process {
    fn start() -> Result<Self, Stop> {
        let mut command = Command::new("z3");
        command.args(["-in", "-smt2", "-memory:4096"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| match error.kind() {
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

    /// The words that the commands print, or `None` if that takes too long.
    fn run(&mut self, commands: &str, until: Instant) -> Result<Option<Vec<String>>, Stop> {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(format!("{commands}(echo \"done\")\n").as_bytes()).map_err(failed)?;
        let mut words = Vec::new();
        loop {
            match self.lines.recv_timeout(until.saturating_duration_since(Instant::now())) {
                Ok(line) if line.trim().trim_matches('"') == "done" => return Ok(Some(words)),
                Ok(line) if line.starts_with("(error") => return Err(failed(line)),
                Ok(line) => words.extend(line.split([' ', '(', ')']).map(str::to_owned)),
                Err(mpsc::RecvTimeoutError::Timeout) => return Ok(None),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(failed("it ended early")),
            }
        }
    }
}

impl Solver {
    pub fn check(
        &mut self,
        terms: &Terms,
        formula: Term,
        wanted: &[Term],
        until: Instant,
    ) -> Result<Answer, Stop> {
        let mut process = self.process.take().map_or_else(Process::start, Ok)?;
        // Dropping the process is what stops a search.
        let Some(words) = process.run(&script(terms, formula, wanted), until)? else {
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

fn sort(width: u32) -> String {
    if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

fn literal(width: u32, bits: u64) -> String {
    if width == 1 {
        (bits == 1).to_string()
    } else {
        format!("(_ bv{} {width})", bits & ones(width))
    }
}

/// Terms are bound by `let`, since z3 takes quadratic time over nested definitions.
fn script(terms: &Terms, formula: Term, wanted: &[Term]) -> String {
    let parts = terms.parts(&[&[formula], wanted].concat());
    let is_call =
        |&part: &Term| terms.as_symbol(part).is_some() && !terms.node(part).args.is_empty();
    let logic = if parts.iter().any(is_call) { "QF_UFBV" } else { "QF_BV" };
    let mut text = format!("(reset)(set-logic {logic})\n");
    let mut declared = FxHashSet::default();
    let mut nest = String::new();
    for &part in &parts {
        let node = terms.node(part);
        let body = match node.kind {
            Kind::Apply(symbol) => application(terms, symbol, node, &mut declared, &mut text),
            _ => expression(terms, node),
        };
        // Writing to a string cannot fail.
        _ = writeln!(nest, "(let ((l{} {body}))", part.0);
    }
    for &term in wanted.iter().filter(|term| declared.insert(format!("t{}", term.0))) {
        _ = writeln!(text, "(declare-const t{} {})", term.0, sort(terms.width(term)));
    }
    let named: String = wanted.iter().map(|it| format!(" (= t{0} l{0})", it.0)).collect();
    let close = ")".repeat(parts.len());
    format!("{text}(assert {nest}(and l{} true{named}){close})\n(check-sat)\n", formula.0)
}

fn operands(node: &Node) -> String {
    node.args.iter().map(|arg| format!(" l{}", arg.0)).collect()
}

fn application(
    terms: &Terms,
    symbol: Symbol,
    node: &Node,
    declared: &mut FxHashSet<String>,
    text: &mut String,
) -> String {
    let widths = node.args.iter().map(|&arg| terms.width(arg));
    let suffix: String = widths.clone().map(|width| format!("_{width}")).collect();
    let name = format!("s{}_{}_{}{suffix}", symbol.index, symbol.side, node.width);
    if let Some(most) = terms.data(symbol).most {
        let width = (64 - most.leading_zeros()).max(1);
        _ = writeln!(text, "(declare-const {name} (_ BitVec {width}))");
        _ = writeln!(text, "(assert (bvule {name} (_ bv{most} {width})))");
        return format!("((_ zero_extend {}) {name})", node.width - width);
    }
    if declared.insert(name.clone()) {
        let sorts: Vec<String> = widths.map(sort).collect();
        _ = writeln!(text, "(declare-fun {name} ({}) {})", sorts.join(" "), sort(node.width));
    }
    if node.args.is_empty() { name } else { format!("({name}{})", operands(node)) }
}

fn expression(terms: &Terms, node: &Node) -> String {
    let width = node.width;
    let head = match &node.kind {
        Kind::Apply(_) => unreachable!("it needs a declaration"),
        Kind::Const(bits) => return literal(width, *bits),
        Kind::Sum(constant, factors) => {
            let mut text = literal(width, *constant);
            for (arg, &factor) in node.args.iter().zip(factors.iter()) {
                let factor = signed(width, factor);
                let size = literal(width, factor.unsigned_abs() as u64);
                let op = if factor < 0 { "bvsub" } else { "bvadd" };
                text = format!("({op} {text} (bvmul {size} l{}))", arg.0);
            }
            return text;
        }
        Kind::Resize { signed } => {
            let head = match width.checked_sub(terms.width(node.args[0])) {
                Some(more) => format!("{}_extend {more}", if *signed { "sign" } else { "zero" }),
                None => format!("extract {} 0", width - 1),
            };
            return format!("((_ {head}){})", operands(node));
        }
        Kind::Binary(op) => match op {
            Binary::Mul => "bvmul",
            Binary::UDiv => "bvudiv",
            Binary::SDiv => "bvsdiv",
            Binary::URem => "bvurem",
            Binary::SRem => "bvsrem",
            Binary::And => "bvand",
            Binary::Or => "bvor",
            Binary::Xor => "bvxor",
            Binary::Shl => "bvshl",
            Binary::LShr => "bvlshr",
            Binary::AShr => "bvashr",
        },
        Kind::And => "and",
        Kind::Not => "not",
        Kind::Ite => "ite",
        Kind::Equal => "=",
        Kind::Less { signed: true } => "bvslt",
        Kind::Less { signed: false } => "bvult",
    };
    format!("({head}{})", operands(node))
}
