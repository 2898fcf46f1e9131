//! `switch` and its labels.

use super::Parser;
use crate::ast::{Case, Label, Stmt, Switch};
use crate::check::Entity;
use crate::context::Result;
use crate::token::{Keyword, Kind, Token};
use crate::types::{Num, Type};

pub(super) struct OpenSwitch {
    num: Num,
    cases: Vec<Case>,
    default: Option<Label>,
    is_reached: bool,
    /// The value, if that is constant.
    value: Option<i128>,
    /// A case names an enumerator, so the cases may be all there are.
    is_on_enum: bool,
}

impl Parser<'_, '_> {
    pub(super) fn switch_statement(&mut self) -> Result<Stmt> {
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
        let open = OpenSwitch {
            num,
            cases: Vec::new(),
            default: None,
            is_reached: std::mem::take(&mut self.check.is_reached),
            value: self.check.try_integer(value),
            is_on_enum: false,
        };
        let state = self.body();
        let done = state.label();
        let outer = (state.break_to.replace(done), state.switch.replace(open));
        let body = self.statement();
        self.body().break_to = outer.0;
        let OpenSwitch { mut cases, default, is_reached, value: constant, is_on_enum, .. } =
            std::mem::replace(&mut self.body().switch, outer.1).expect("it was just set");
        let may_skip_all = default.is_none() && constant.is_none() && !is_on_enum;
        self.check.is_reached |= is_reached && may_skip_all;
        self.reach(done);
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

    pub(super) fn case_label(&mut self) -> Result<Label> {
        let Token { kind, pos, .. } = self.take();
        let first = self.peek();
        let is_enumerator = first.kind == Kind::Name
            && matches!(self.lookup(first.text), Some(Entity::Enumerator(..)));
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
        switch.is_on_enum |= is_enumerator;
        let may_match =
            |value: i128| range.is_some_and(|[first, last]| (first..=last).contains(&value));
        let is_entered = switch.is_reached && switch.value.is_none_or(may_match);
        match range
            .map(|range| range.map(|value| switch.num.value(value as u64 & switch.num.ir().ones())))
        {
            Some([first, last]) => {
                switch.cases.extend((first <= last).then_some(Case { first, last, label, pos }))
            }
            None if switch.default.replace(label).is_none() => {}
            None => return Err(self.check.error(pos, "the switch already has a default")),
        }
        self.check.is_reached |= is_entered;
        Ok(label)
    }
}
