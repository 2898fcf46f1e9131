//! A formula as SMT-LIB text.

use std::fmt::Write as _;

use rustc_hash::FxHashSet;

use crate::term::{Binary, Kind, Node, Symbol, Term, Terms, ones, signed};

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

/// Asks whether a formula can hold, and names each wanted term `t` and its number.
pub fn exact(terms: &Terms, formula: Term, wanted: &[Term]) -> String {
    let is_call =
        |&part: &Term| terms.as_symbol(part).is_some() && !terms.node(part).args.is_empty();
    let has_calls = terms.parts(&[&[formula], wanted].concat()).iter().any(is_call);
    let logic = if has_calls { "QF_UFBV" } else { "QF_BV" };
    write(terms, formula, wanted, logic, &FxHashSet::default())
}

/// Terms are bound by `let`, since z3 takes quadratic time over nested definitions.
fn write(
    terms: &Terms,
    formula: Term,
    wanted: &[Term],
    logic: &str,
    data: &FxHashSet<Term>,
) -> String {
    let parts = terms.parts(&[&[formula], wanted].concat());
    let mut text = format!("(reset)(set-logic {logic})\n");
    let mut declared = FxHashSet::default();
    let mut nest = String::new();
    for &part in &parts {
        let node = terms.node(part);
        let body = match (&node.kind, &*node.args) {
            (&Kind::Apply(symbol), _) => {
                application(terms, symbol, node, &sort(node.width), &mut declared, &mut text)
            }
            (_, &[a, b]) if equates(node, data) => {
                format!("(= 0 (mod (- i{} i{}) {}))", a.0, b.0, 1_u128 << terms.width(a))
            }
            _ => expression(terms, node),
        };
        // Writing to a string cannot fail.
        _ = write!(nest, "(let ((l{} {body})", part.0);
        if data.contains(&part) {
            _ = write!(nest, " (i{} {})", part.0, integer(terms, node, &mut declared, &mut text));
        }
        nest.push_str(")\n");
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
    result: &str,
    declared: &mut FxHashSet<String>,
    text: &mut String,
) -> String {
    let widths = node.args.iter().map(|&arg| terms.width(arg));
    let suffix: String = widths.clone().map(|width| format!("_{width}")).collect();
    let prefix = if result == "Int" { 'n' } else { 's' };
    let name = format!("{prefix}{}_{}_{}{suffix}", symbol.index, symbol.side, node.width);
    if let Some(most) = terms.data(symbol).most {
        let width = (64 - most.leading_zeros()).max(1);
        _ = writeln!(text, "(declare-const {name} (_ BitVec {width}))");
        _ = writeln!(text, "(assert (bvule {name} (_ bv{most} {width})))");
        return format!("((_ zero_extend {}) {name})", node.width - width);
    }
    if declared.insert(name.clone()) {
        let sorts: Vec<String> = widths.map(sort).collect();
        _ = writeln!(text, "(declare-fun {name} ({}) {result})", sorts.join(" "));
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
        Kind::ProductFits => {
            let (extend, [a, b]) = (
                format!("(_ sign_extend {})", terms.width(node.args[0])),
                [0, 1].map(|it| node.args[it].0),
            );
            return format!(
                "(= ({extend} (bvmul l{a} l{b})) (bvmul ({extend} l{a}) ({extend} l{b})))"
            );
        }
        Kind::And => "and",
        Kind::Not => "not",
        Kind::Ite => "ite",
        Kind::Equal => "=",
        Kind::Less { signed: true } => "bvslt",
        Kind::Less { signed: false } => "bvult",
    };
    format!("({head}{})", operands(node))
}

/// The parts that are made of constants, loads, sums and choices alone.
fn data(terms: &Terms, parts: &[Term]) -> FxHashSet<Term> {
    let mut data = FxHashSet::default();
    for &part in parts.iter().filter(|&&part| terms.width(part) > 1) {
        let Node { kind, args, .. } = terms.node(part);
        let is_data = match kind {
            Kind::Const(_) => true,
            Kind::Apply(_) => !args.is_empty(),
            Kind::Sum(..) => args.iter().all(|arg| data.contains(arg)),
            Kind::Ite => args[1..].iter().all(|arg| data.contains(arg)),
            _ => false,
        };
        data.extend(is_data.then_some(part));
    }
    data
}

fn equates(node: &Node, data: &FxHashSet<Term>) -> bool {
    node.kind == Kind::Equal && node.args.iter().all(|arg| data.contains(arg))
}

/// A script in which equations between sums of loads are congruences of integers, if there are any.
///
/// Regrouping a sum is hard on bits and trivial on integers. These loads lose their tie to the same
/// ones elsewhere in the formula, so only the answer `unsat` carries over.
pub fn with_integers(terms: &Terms, formula: Term) -> Option<String> {
    let parts = terms.parts(&[formula]);
    let data = data(terms, &parts);
    let mut equations = parts.iter().map(|&it| terms.node(it)).filter(|it| equates(it, &data));
    let adds = equations.any(|node| node.args.iter().any(|&arg| terms.linear(arg).1.len() > 1));
    adds.then(|| write(terms, formula, &[], "ALL", &data))
}

/// An integer that is congruent to a part of `data`.
fn integer(
    terms: &Terms,
    node: &Node,
    declared: &mut FxHashSet<String>,
    text: &mut String,
) -> String {
    let number = |bits: u64| match signed(node.width, bits) {
        value @ 0.. => value.to_string(),
        value => format!("(- {})", -value),
    };
    match &node.kind {
        Kind::Const(bits) => number(*bits),
        Kind::Sum(constant, factors) => {
            let parts = node.args.iter().zip(factors.iter());
            let parts = parts.map(|(arg, &factor)| format!(" (* {} i{})", number(factor), arg.0));
            format!("(+ {}{})", number(*constant), parts.collect::<String>())
        }
        Kind::Apply(symbol) => application(terms, *symbol, node, "Int", declared, text),
        _ => format!("(ite l{} i{} i{})", node.args[0].0, node.args[1].0, node.args[2].0),
    }
}
