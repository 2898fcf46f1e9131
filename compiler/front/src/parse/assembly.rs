//! `__asm__`. No assembly can run, but much that is written with it holds no instruction, or
//! stands in a helper for another device that no kernel calls.

use heddle_ir::abi::fence;

use super::Parser;
use crate::ast::{Category, ExprId, Stmt};
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol};
use crate::types::{Qualified, Type};

/// Such as `[name] "=r"(value)`.
struct Operand {
    name: Option<Symbol>,
    constraint: String,
    value: ExprId,
}

#[derive(Default)]
struct Assembly {
    has_instructions: bool,
    outputs: Vec<Operand>,
    inputs: Vec<Operand>,
    clobbers_memory: bool,
}

/// Whether a line of assembly is neither blank nor a comment.
fn holds_instruction(line: &[u8]) -> bool {
    !matches!(line.trim_ascii(), [] | [b'#', ..] | [b'/', b'/', ..])
}

impl Parser<'_, '_> {
    /// Whether `__asm__` is next, or an `asm` that the program has given no other meaning.
    pub(super) fn at_assembly(&mut self) -> bool {
        let opens = matches!(
            self.ahead(1).kind,
            Kind::OpenParen | Kind::Keyword(Keyword::Volatile | Keyword::Goto)
        );
        self.is(Kind::Keyword(Keyword::Asm)) || (opens && self.is_undeclared(self.peek(), "asm"))
    }

    /// Passes an `__asm__("...")` at file scope or after a declarator, which no kernel can reach.
    pub(super) fn skip_assembly(&mut self) -> Result<()> {
        if self.eat_keyword(Keyword::Asm) {
            self.parenthesized(Self::strings)?;
        }
        Ok(())
    }

    pub(super) fn assembly_statement(&mut self) -> Result<Stmt> {
        let pos = self.take().pos;
        let qualifiers = [Keyword::Volatile, Keyword::Inline, Keyword::Goto];
        while qualifiers.iter().any(|&qualifier| self.eat_keyword(qualifier)) {}
        let assembly = self.parenthesized(Self::assembly)?;
        self.end_statement()?;
        if assembly.has_instructions {
            return Ok(Stmt::Assembly(pos));
        }
        let effects = self.effects(&assembly, pos)?;
        Ok(Stmt::Block(effects.into_iter().map(|it| self.check.stmt(Stmt::Expr(it))).collect()))
    }

    fn assembly(&mut self) -> Result<Assembly> {
        let has_instructions = self.strings()?.split(|&byte| byte == b'\n').any(holds_instruction);
        let mut assembly = Assembly { has_instructions, ..Assembly::default() };
        assembly.outputs = self.section(Self::operand)?;
        assembly.inputs = self.section(Self::operand)?;
        let clobbers = self.section(Self::strings)?;
        assembly.clobbers_memory = clobbers.iter().any(|clobber| clobber == b"memory");
        // The labels of an `asm goto`.
        self.section(Self::expect_name)?;
        for output in &assembly.outputs {
            if self.check.unit.exprs[output.value].category != Category::Lvalue {
                let pos = self.check.pos(output.value);
                return Err(self.check.error(pos, "an output of assembly must be assignable"));
            }
        }
        Ok(assembly)
    }

    /// A colon and a list, either of which may be missing.
    fn section<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut more = self.eat(Kind::Colon) && !self.is(Kind::Colon) && !self.is(Kind::CloseParen);
        while more {
            items.push(item(self)?);
            more = self.eat(Kind::Comma);
        }
        Ok(items)
    }

    fn operand(&mut self) -> Result<Operand> {
        let mut name = None;
        if self.eat(Kind::OpenBracket) {
            name = Some(self.expect_name()?.text);
            self.expect(Kind::CloseBracket)?;
        }
        let constraint = String::from_utf8_lossy(&self.strings()?).into_owned();
        Ok(Operand { name, constraint, value: self.parenthesized(Self::expression)? })
    }

    /// What a statement without instructions does: it evaluates its operands, an output gets the
    /// input that shares its register, and no access moves across a `"memory"` clobber.
    fn effects(&mut self, assembly: &Assembly, pos: Pos) -> Result<Vec<ExprId>> {
        let mut effects = Vec::new();
        // All inputs are read before any output is written.
        let mut tied = vec![None; assembly.outputs.len()];
        for input in &assembly.inputs {
            match self.tied_output(input, &assembly.outputs) {
                Some(output) => {
                    let value = self.check.rvalue(input.value)?;
                    let (saved, again) = self.check.save(value, pos)?;
                    effects.push(saved);
                    tied[output] = Some(again);
                }
                None => effects.push(self.unread(input.value, pos)?),
            }
        }
        for (output, input) in assembly.outputs.iter().zip(tied) {
            let is_float = self.check.ty(output.value).element().is_some_and(|n| !n.is_integer());
            let hides = is_float && self.check.options.unsafe_math;
            effects.push(match input {
                Some(input) => self.check.assign(output.value, input, pos)?,
                None if hides && output.constraint.starts_with('+') => {
                    self.hide(output.value, pos)?
                }
                None => self.unread(output.value, pos)?,
            });
        }
        if assembly.clobbers_memory {
            let flags = self.check.constant(Type::UINT, (fence::LOCAL | fence::GLOBAL).into(), pos);
            effects.push(self.check.call_library("mem_fence", &[flags], pos)?);
        }
        Ok(effects)
    }

    /// The output that an input names as its constraint, by number or by name.
    fn tied_output(&self, input: &Operand, outputs: &[Operand]) -> Option<usize> {
        match input.constraint.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(wanted) => outputs
                .iter()
                .position(|output| output.name.is_some_and(|name| self.check.name(name) == wanted)),
            None => input.constraint.parse().ok().filter(|&number| number < outputs.len()),
        }
    }

    /// Evaluates an operand for its side effects, without reading the object that it names.
    fn unread(&mut self, operand: ExprId, pos: Pos) -> Result<ExprId> {
        if self.check.is_addressable(operand) {
            self.check.address(operand, pos)
        } else {
            self.check.rvalue(operand)
        }
    }

    /// Passes a float through a volatile variable. Programs write `"+r"(sum)` so that fast math
    /// cannot regroup the operations before it with those after it.
    fn hide(&mut self, place: ExprId, pos: Pos) -> Result<ExprId> {
        let ty = self.check.ty(place);
        let var = self.check.temporary(Qualified { volatile: true, ..ty.into() }, pos);
        let (target, again) = (self.check.variable(var, pos), self.check.variable(var, pos));
        self.check.modify(place, false, pos, |check, old| {
            let stored = check.assign(target, old, pos)?;
            check.comma(stored, again, pos)
        })
    }
}
