//! Statements. Each is parsed into a list, so that labels and declarations need no nesting.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Parser;
use super::attribute::Attributes;
use super::switch::OpenSwitch;
use crate::ast::{
    self, ExprId, ExprKind, Function, FunctionId, Label, Loop, Scopes, Stmt, StmtId, VarId,
};
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::types::Type;
use crate::warning::Warning;

/// What the statements of the function being defined share.
pub(super) struct Body {
    pub function: FunctionId,
    labels: usize,
    /// The labels so far that a `goto` or a `switch` may lead to.
    entries: usize,
    named: FxHashMap<Symbol, NamedLabel>,
    /// Each with the index of its token.
    gotos: Vec<(Token, usize)>,
    /// The token ranges of statement expressions, and the innermost one that is open.
    regions: Vec<std::ops::Range<usize>>,
    region: Option<usize>,
    pub break_to: Option<Label>,
    continue_to: Option<Label>,
    pub switch: Option<OpenSwitch>,
    /// The labels that [reached](super::reach) code has jumped to.
    reached: FxHashSet<Label>,
    /// The `else` that was read last, with the index of its `if`.
    last_else: Option<(usize, Pos)>,
    /// Only for a debugger, as is the number of the innermost one that is open.
    pub scopes: Option<Scopes>,
    pub scope: usize,
}

struct NamedLabel {
    label: Label,
    /// Where it is defined, and in which statement expression.
    definition: Option<(Pos, Option<usize>)>,
}

impl Body {
    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels - 1)
    }

    fn named(&mut self, name: Symbol) -> &mut NamedLabel {
        let label = self.label();
        self.named.entry(name).or_insert(NamedLabel { label, definition: None })
    }
}

impl Parser<'_, '_> {
    pub(super) fn body(&mut self) -> &mut Body {
        self.body.as_mut().expect("statements stand in functions")
    }

    pub(super) fn function_body(
        &mut self,
        function: FunctionId,
        params: Vec<VarId>,
    ) -> Result<ast::Body> {
        let is_steppable = self.check.options.is_steppable() && !self.check.in_library;
        let scopes = || Scopes { parents: vec![None], variables: Vec::new(), end: Pos::NONE };
        self.body = Some(Body {
            function,
            labels: 0,
            entries: 0,
            named: FxHashMap::default(),
            gotos: Vec::new(),
            regions: Vec::new(),
            region: None,
            break_to: None,
            continue_to: None,
            switch: None,
            reached: FxHashSet::default(),
            last_else: None,
            scopes: is_steppable.then(scopes),
            scope: 0,
        });
        let block = self.block();
        let falls_off = std::mem::replace(&mut self.check.is_reached, true);
        let body = self.body.take().expect("it was just set");
        let block = block?;
        let Function { name, result, .. } = self.check.unit.functions[function];
        // After an error, a `return` may have been skipped.
        if falls_off && result != Type::Void && self.check.context.no_errors().is_ok() {
            let message = format!("'{}' may end without returning a value", self.check.name(name));
            self.check.warn(Warning::ReturnType, self.tokens[self.at - 1].pos, message);
        }
        for &(name, at) in &body.gotos {
            let problem = match body.named[&name.text].definition {
                None => "there is no label {}",
                Some((_, Some(region))) if !body.regions[region].contains(&at) => {
                    "label {} is within a statement expression"
                }
                _ => continue,
            };
            self.check.name_error(name.pos, problem, name.text);
        }
        let scopes = body.scopes.map(|it| Scopes { end: self.tokens[self.at - 1].pos, ..it });
        Ok(ast::Body { params, stmt: self.join(block), jumps: body.entries > 0, scopes })
    }

    fn join(&mut self, block: Vec<StmtId>) -> StmtId {
        match block[..] {
            [only] => only,
            _ => self.check.stmt(Stmt::Block(block.into())),
        }
    }

    /// The statements in braces, in the current scope.
    fn block(&mut self) -> Result<Vec<StmtId>> {
        self.apply_pragmas();
        let (open, contracts) = (self.pos(), self.check.contracts);
        self.expect(Kind::OpenBrace)?;
        let mut block = Vec::new();
        loop {
            self.apply_pragmas();
            let start = self.at;
            if self.eat(Kind::CloseBrace) {
                self.check.contracts = contracts;
                return Ok(block);
            } else if self.is(Kind::End) {
                return Err(self.check.context.fatal(open, "this '{' is never closed"));
            } else if self.statement_into(&mut block).is_err() {
                self.skip_statement(start)?;
            }
        }
    }

    /// `({ ... })`, without the parentheses.
    pub(super) fn statement_expression(&mut self) -> Result<ExprId> {
        let (pos, start) = (self.pos(), self.at);
        let Some(body) = &mut self.body else {
            return Err(self.check.error(pos, "a statement expression must be within a function"));
        };
        let region = body.regions.len();
        body.regions.push(start..start);
        let outer = (body.region.replace(region), body.switch.take());
        let block = self.scoped(Self::block);
        let end = self.at;
        let body = self.body();
        body.regions[region].end = end;
        (body.region, body.switch) = outer;
        let mut block = block?;
        let ends_in_expression = self.tokens[end - 2].kind == Kind::Semicolon;
        let value = match block.last().map(|&last| &self.check.unit.stmts[last]) {
            Some(&Stmt::Expr(value)) if ends_in_expression => block.pop().and(Some(value)),
            _ => None,
        };
        let (stmt, ty) = (self.join(block), value.map_or(Type::Void, |value| self.check.ty(value)));
        Ok(self.check.node(ExprKind::Block(stmt, value), ty, pos))
    }

    /// The body of a loop or a branch.
    pub(super) fn statement(&mut self) -> Result<StmtId> {
        let (mut block, start) = (Vec::new(), self.at);
        if self.nested(|this| this.scoped(|this| this.statement_into(&mut block))).is_err() {
            self.skip_statement(start)?;
        }
        Ok(self.join(block))
    }

    fn statement_into(&mut self, block: &mut Vec<StmtId>) -> Result<()> {
        let (mut attributes, start) = (Attributes::default(), self.at);
        loop {
            self.attributes(&mut attributes)?;
            match self.label()? {
                Some(label) => block.push(self.check.stmt(label)),
                None if self.eat_keyword(Keyword::Extension) => {}
                None => break,
            }
        }
        if self.at_assembly() {
            let stmt = self.assembly_statement()?;
            block.push(self.check.stmt(stmt));
            return Ok(());
        }
        let token = self.take();
        if let Kind::Keyword(
            Keyword::If
            | Keyword::Switch
            | Keyword::Goto
            | Keyword::Break
            | Keyword::Continue
            | Keyword::Return,
        ) = token.kind
        {
            block.extend(self.stop(token.pos));
        }
        let stmt = match token.kind {
            Kind::Semicolon => return Ok(()),
            Kind::Keyword(Keyword::If) => self.if_statement()?,
            Kind::Keyword(Keyword::Switch) => self.switch_statement()?,
            Kind::Keyword(keyword @ (Keyword::While | Keyword::Do | Keyword::For)) => {
                return self.scoped(|this| this.loop_statement(keyword, attributes.unroll, block));
            }
            Kind::Keyword(
                keyword @ (Keyword::Goto | Keyword::Break | Keyword::Continue | Keyword::Return),
            ) => {
                let stmt = self.jump(keyword, token.pos)?;
                if std::mem::take(&mut self.check.is_reached)
                    && let Stmt::Goto(label) = stmt
                {
                    self.body().reached.insert(label);
                }
                self.end_statement().map(|()| stmt)?
            }
            _ => {
                self.at -= usize::from(token.kind != Kind::End);
                match token.kind {
                    Kind::CloseBrace if self.at > start => return Ok(()),
                    Kind::OpenBrace => {
                        Stmt::Block(self.nested(|this| this.scoped(Self::block))?.into())
                    }
                    _ => return self.simple_statement(attributes, block),
                }
            }
        };
        block.push(self.check.stmt(stmt));
        Ok(())
    }

    /// A place for a debugger to stop at, if the build is for one.
    pub(super) fn stop(&mut self, pos: Pos) -> Option<StmtId> {
        let scope = self.body.as_ref().filter(|body| body.scopes.is_some())?.scope;
        Some(self.check.stmt(Stmt::Stop(pos, scope)))
    }

    /// A declaration or an expression, with its semicolon.
    fn simple_statement(&mut self, attributes: Attributes, block: &mut Vec<StmtId>) -> Result<()> {
        let token = self.peek();
        let misspelled_type = token.kind == Kind::Name
            && self.ahead(1).kind == Kind::Name
            && self.lookup(token.text).is_none();
        if misspelled_type
            || self.starts_type(token)
            || token.kind == Kind::Keyword(Keyword::StaticAssert)
        {
            return self.declaration_into(attributes, block);
        }
        block.extend(self.stop(token.pos));
        let value = self.value()?;
        // The last statement of `({ ... })` gives its value.
        let is_last = [1, 2].map(|it| self.ahead(it).kind) == [Kind::CloseBrace, Kind::CloseParen];
        if !is_last && !token.pos.is_from_macro() && self.is(Kind::Semicolon) {
            self.check.check_unused(value, false);
        }
        block.push(self.check.stmt(Stmt::Expr(value)));
        self.end_statement()
    }

    fn value(&mut self) -> Result<ExprId> {
        let expr = self.expression()?;
        self.check.rvalue(expr)
    }

    fn label(&mut self) -> Result<Option<Stmt>> {
        let token = self.peek();
        let stmt = match token.kind {
            Kind::Keyword(Keyword::Case | Keyword::Default) => Stmt::Label(self.case_label()?),
            Kind::Name if self.ahead(1).kind == Kind::Colon => {
                self.at += 2;
                let region = self.body().region;
                let named = self.body().named(token.text);
                let label = named.label;
                if let Some((earlier, _)) = named.definition.replace((token.pos, region)) {
                    return self.conflict(
                        "label {} is already defined",
                        token.text,
                        token.pos,
                        earlier,
                    );
                }
                self.reach(label);
                Stmt::NamedLabel(label)
            }
            _ => return Ok(None),
        };
        self.body().entries += 1;
        Ok(Some(stmt))
    }

    /// Comes to a label.
    pub(super) fn reach(&mut self, label: Label) {
        self.check.is_reached |= self.body().reached.contains(&label);
    }

    /// An expression in parentheses, or after an error a stand-in, so that the body is read too.
    pub(super) fn head(
        &mut self,
        check: impl FnOnce(&mut Self, ExprId) -> Result<ExprId>,
    ) -> Result<ExprId> {
        self.expect(Kind::OpenParen)?;
        let start = self.at;
        let value = self.value().and_then(|value| check(self, value)).or_else(|reported| {
            self.skip_until(start, |kind| matches!(kind, Kind::CloseParen | Kind::Semicolon))?;
            if self.is(Kind::CloseParen) {
                Ok(self.check.constant(Type::LONG, 0, self.pos()))
            } else {
                Err(reported)
            }
        })?;
        self.expect(Kind::CloseParen).map(|()| value)
    }

    fn condition(&mut self) -> Result<ExprId> {
        self.head(|this, value| {
            this.check.check_condition(value);
            this.check.condition(value)
        })
    }

    /// Warns if a `;` directly follows the `)` that was just read, and then what `is_misleading`.
    fn check_empty_body(&mut self, statement: &str, is_misleading: impl Fn(Kind) -> bool) {
        let (close, next) = (self.tokens[self.at - 1].pos, self.peek());
        // With more between them, that may be a macro that expands to nothing, or a new line.
        let is_adjacent = next.pos.at == close.at.wrapping_add(1)
            && !close.is_from_macro()
            && !next.pos.is_from_macro();
        if next.kind == Kind::Semicolon && is_adjacent && is_misleading(self.ahead(1).kind) {
            self.check.warn(
                Warning::EmptyBody,
                next.pos,
                format!("this ';' is the whole body of the {statement}"),
            );
        }
    }

    fn if_statement(&mut self) -> Result<Stmt> {
        let (mut branches, start) = (Vec::new(), self.at - 1);
        let mut some_branch_ends = false;
        let otherwise = loop {
            let condition = self.condition()?;
            self.check_empty_body("'if'", |next| next != Kind::Keyword(Keyword::Else));
            let (truth, is_tested, body_start) =
                (self.truth(condition), self.check.is_reached, self.at);
            self.check.is_reached &= truth != Some(false);
            branches.push((condition, self.statement()?));
            some_branch_ends |= self.check.is_reached;
            self.check.is_reached = is_tested && truth != Some(true);

            let pos = self.pos();
            if !self.eat_keyword(Keyword::Else) {
                self.check_dangling_else(body_start);
                break None;
            }
            if !self.eat_keyword(Keyword::If) {
                let last = self.statement()?;
                self.body().last_else = Some((start, pos));
                break Some(last);
            }
        };
        self.check.is_reached |= some_branch_ends;
        Ok(Stmt::If(branches.into(), otherwise))
    }

    /// For an `if` without an `else`, whose body starts at that token.
    fn check_dangling_else(&mut self, body_start: usize) {
        if let Some((_, pos)) = self.body().last_else.filter(|&(start, _)| start == body_start) {
            let message = "this 'else' belongs to the inner 'if'; add braces";
            self.check.warn(Warning::DanglingElse, pos, message);
        }
    }

    fn loop_statement(
        &mut self,
        keyword: Keyword,
        unroll: Option<u32>,
        block: &mut Vec<StmtId>,
    ) -> Result<()> {
        let (mut condition, mut step) = (None, None);
        if keyword == Keyword::While {
            condition = Some(self.condition()?);
        } else if keyword == Keyword::For {
            self.expect(Kind::OpenParen)?;
            if !self.eat(Kind::Semicolon) {
                self.simple_statement(Attributes::default(), block)?;
            }
            if !self.is(Kind::Semicolon) {
                let expr = self.expression()?;
                self.check.check_condition(expr);
                condition = Some(self.check.condition(expr)?);
            }
            self.expect(Kind::Semicolon)?;
            step = (!self.is(Kind::CloseParen)).then(|| self.value()).transpose()?;
            step.inspect(|&step| self.check.check_unused(step, false));
            self.expect(Kind::CloseParen)?;
        }
        if keyword != Keyword::Do {
            self.check_empty_body("loop", |next| next == Kind::OpenBrace);
        }
        let mut truth = condition.map_or(Some(true), |condition| self.truth(condition));
        let mut is_tested = self.check.is_reached;
        self.check.is_reached &= truth != Some(false);
        let state = self.body();
        let (next, done, entries) = (state.label(), state.label(), state.entries);
        let outer = (state.break_to.replace(done), state.continue_to.replace(next));
        let body = self.statement();
        let state = self.body();
        (state.break_to, state.continue_to) = outer;
        let (body, holds_labels, tests_last) =
            (body?, state.entries > entries, keyword == Keyword::Do);
        if tests_last {
            if !self.eat_keyword(Keyword::While) {
                return Err(self.expected("'while'"));
            }
            self.reach(next);
            let test = self.condition()?;
            (condition, truth, is_tested) = (Some(test), self.truth(test), self.check.is_reached);
            self.end_statement()?;
        }
        self.check.is_reached = is_tested && truth != Some(true);
        self.reach(done);
        let scope = self.body().scope;
        let stmt =
            Loop { condition, step, body, tests_last, holds_labels, next, done, unroll, scope };
        block.push(self.check.stmt(Stmt::Loop(Box::new(stmt))));
        Ok(())
    }

    fn jump(&mut self, keyword: Keyword, pos: Pos) -> Result<Stmt> {
        let (target, problem) = match keyword {
            Keyword::Return => return self.return_statement(pos),
            Keyword::Break => (self.body().break_to, "'break' is not within a loop or a switch"),
            Keyword::Continue => (self.body().continue_to, "'continue' is not within a loop"),
            _ => {
                let goto = (self.expect_name()?, self.at);
                self.body().gotos.push(goto);
                return Ok(Stmt::Goto(self.body().named(goto.0.text).label));
            }
        };
        target.map(Stmt::Goto).ok_or_else(|| self.check.error(pos, problem))
    }

    fn return_statement(&mut self, pos: Pos) -> Result<Stmt> {
        let function = self.body().function;
        let result = self.check.unit.functions[function].result;
        let value = (!self.is(Kind::Semicolon)).then(|| self.value()).transpose()?;
        match value {
            None if result != Type::Void => {
                Err(self.check.type_error(pos, "this function must return {}", result))
            }
            None => Ok(Stmt::Return(None)),
            Some(value) if result == Type::Void && self.check.ty(value) != result => {
                Err(self.check.error(pos, "a 'void' function cannot return a value"))
            }
            Some(value) => {
                if matches!(result, Type::Pointer(_)) {
                    self.check.check_returned(value);
                }
                Ok(Stmt::Return(Some(self.check.convert(value, result)?)))
            }
        }
    }
}
