//! Statements. Each is parsed into a list, so that labels and declarations need no nesting.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::Parser;
use super::attribute::Attributes;
use crate::ast::{Case, ExprId, ExprKind, FunctionId, Label, Loop, Stmt, StmtId, Switch};
use crate::context::Result;
use crate::source::Pos;
use crate::token::{Keyword, Kind, Symbol, Token};
use crate::types::{Num, Type};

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
    break_to: Option<Label>,
    continue_to: Option<Label>,
    switch: Option<OpenSwitch>,
}

struct NamedLabel {
    label: Label,
    /// Where it is defined, and in which statement expression.
    definition: Option<(Pos, Option<usize>)>,
}

struct OpenSwitch {
    num: Num,
    cases: Vec<Case>,
    default: Option<Label>,
}

impl Body {
    fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels - 1)
    }

    fn named(&mut self, name: Symbol) -> &mut NamedLabel {
        let label = self.label();
        self.named.entry(name).or_insert(NamedLabel { label, definition: None })
    }
}

impl Parser<'_, '_> {
    fn body(&mut self) -> &mut Body {
        self.body.as_mut().expect("statements stand in functions")
    }

    /// Also tells whether the function has labels.
    pub(super) fn function_body(&mut self, function: FunctionId) -> Result<(StmtId, bool)> {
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
        });
        let block = self.block();
        let body = self.body.take().expect("it was just set");
        let block = block?;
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
        Ok((self.join(block), body.entries > 0))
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
    fn statement(&mut self) -> Result<StmtId> {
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
        let value = self.value()?;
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
                Stmt::NamedLabel(label)
            }
            _ => return Ok(None),
        };
        self.body().entries += 1;
        Ok(Some(stmt))
    }

    fn case_label(&mut self) -> Result<Label> {
        let Token { kind, pos, .. } = self.take();
        let mut range = None;
        if kind == Kind::Keyword(Keyword::Case) {
            let first = self.integer("a case")?;
            range = Some([
                first,
                if self.eat(Kind::Ellipsis) { self.integer("a case")? } else { first },
            ]);
        }
        self.expect(Kind::Colon)?;
        let label = self.body().label();
        let Some(switch) = &mut self.body().switch else {
            return Err(self.check.error(pos, "this label is not within a switch"));
        };
        match range
            .map(|range| range.map(|value| switch.num.value(value as u64 & switch.num.ir().ones())))
        {
            Some([first, last]) => {
                switch.cases.extend((first <= last).then_some(Case { first, last, label, pos }))
            }
            None if switch.default.replace(label).is_none() => {}
            None => return Err(self.check.error(pos, "the switch already has a default")),
        }
        Ok(label)
    }

    /// An expression in parentheses, or after an error a stand-in, so that the body is read too.
    fn head(&mut self, check: impl FnOnce(&mut Self, ExprId) -> Result<ExprId>) -> Result<ExprId> {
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
        self.head(|this, value| this.check.condition(value))
    }

    fn if_statement(&mut self) -> Result<Stmt> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition()?, self.statement()?));
            if !self.eat_keyword(Keyword::Else) {
                return Ok(Stmt::If(branches.into(), None));
            }
            if !self.eat_keyword(Keyword::If) {
                return Ok(Stmt::If(branches.into(), Some(self.statement()?)));
            }
        }
    }

    fn switch_statement(&mut self) -> Result<Stmt> {
        let value = self.head(|this, value| match this.check.ty(value) {
            Type::Num(num) if num.is_integer() => {
                Ok(this.check.coerce(value, Type::Num(num.promoted())))
            }
            ty => Err(this.check.type_error(
                this.check.pos(value),
                "a switch takes an integer, not {}",
                ty,
            )),
        })?;
        let num = self.check.ty(value).element().expect("it is an integer");
        let state = self.body();
        let done = state.label();
        let outer = (
            state.break_to.replace(done),
            state.switch.replace(OpenSwitch { num, cases: Vec::new(), default: None }),
        );
        let body = self.statement();
        self.body().break_to = outer.0;
        let OpenSwitch { mut cases, default, .. } =
            std::mem::replace(&mut self.body().switch, outer.1).expect("it was just set");
        cases.sort_by_key(|case| case.first);
        for pair in cases.windows(2).filter(|pair| pair[1].first <= pair[0].last) {
            self.check
                .error(pair[1].pos, format!("the switch already has a case for {}", pair[1].first));
        }
        Ok(Stmt::Switch(Box::new(Switch {
            value,
            cases,
            default: default.unwrap_or(done),
            body: body?,
            done,
        })))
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
                condition = Some(self.expression().and_then(|expr| self.check.condition(expr))?);
            }
            self.expect(Kind::Semicolon)?;
            step = (!self.is(Kind::CloseParen)).then(|| self.value()).transpose()?;
            self.expect(Kind::CloseParen)?;
        }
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
            condition = Some(self.condition()?);
            self.end_statement()?;
        }
        let stmt = Loop { condition, step, body, tests_last, holds_labels, next, done, unroll };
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
            Some(value) => Ok(Stmt::Return(Some(self.check.convert(value, result)?))),
        }
    }
}
