//! Statements.

use heddle_ir::{Args, BinaryOp, Block, CompareOp, Terminator, Value};

use super::Lowerer;
use super::memory::Base;
use crate::ast::{Case, ExprId, Label, Loop, Stmt, StmtId, Switch};
use crate::limits;

impl Lowerer<'_> {
    fn label(&mut self, label: Label) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.func.add_block())
    }

    /// Places a label that only earlier code can lead to.
    fn enter_label(&mut self, label: Label) {
        if let Some(&block) = self.labels.get(&label) {
            self.enter(block);
        }
    }

    pub(super) fn statement(&mut self, id: StmtId) {
        limits::with_stack(|| match self.unit.stmts[id] {
            Stmt::Block(ref stmts) => stmts.iter().for_each(|&stmt| self.statement(stmt)),
            Stmt::If(ref branches, otherwise) => self.if_statement(branches, otherwise),
            Stmt::Loop(ref stmt) => self.loop_statement(stmt),
            Stmt::Switch(ref stmt) => self.switch(stmt),
            Stmt::Stop(pos, scope) => self.stop(pos, scope),
            Stmt::Label(label) => self.enter_label(label),
            Stmt::NamedLabel(label) => {
                let block = self.label(label);
                self.reached[block] = true;
                self.enter(block);
            }
            _ if self.block.is_none() => {}
            Stmt::Expr(expr) => _ = self.value(expr),
            Stmt::Assembly(pos) => _ = self.assembly.get_or_insert(pos),
            Stmt::Init(var) => self.initialize(var),
            Stmt::Birth(var) => self.mark_birth(var),
            Stmt::Goto(label) => {
                let block = self.label(label);
                self.jump(block);
            }
            Stmt::Return(value) => self.return_statement(value),
        });
    }

    fn return_statement(&mut self, value: Option<ExprId>) {
        let values = match value {
            Some(value) if self.unit.ty(value).is_aggregate() => {
                let result =
                    self.place_at(Base::Address(self.func.params()[0]), self.unit.ty(value).into());
                self.pos = self.unit.exprs[value].pos;
                self.store_expr(result, value);
                Args::new()
            }
            _ => value.map_or_else(Args::new, |value| self.value(value)),
        };
        self.terminate(Terminator::Return(values));
    }

    fn if_statement(&mut self, branches: &[(ExprId, StmtId)], otherwise: Option<StmtId>) {
        let (done, scope) = (self.func.add_block(), self.scope);
        for (index, &(condition, body)) in branches.iter().enumerate() {
            let is_last = index + 1 == branches.len() && otherwise.is_none();
            let (yes, no) =
                (self.func.add_block(), if is_last { done } else { self.func.add_block() });
            if index > 0 {
                self.stop_at(condition, scope);
            }
            self.branch_on(condition, yes, no);
            self.enter(yes);
            self.statement(body);
            self.jump(done);
            self.enter(no);
        }
        if let Some(otherwise) = otherwise {
            self.statement(otherwise);
            self.enter(done);
        }
    }

    fn loop_statement(&mut self, stmt: &Loop) {
        let (header, done) = (self.func.add_block(), self.label(stmt.done));
        self.func.blocks[header].unroll = stmt.unroll;
        self.reached[header] = stmt.holds_labels;
        self.enter(header);
        if let Some(condition) = stmt.condition.filter(|_| !stmt.tests_last) {
            let body = self.func.add_block();
            self.stop_at(condition, stmt.scope);
            self.branch_on(condition, body, done);
            self.enter(body);
        }
        self.statement(stmt.body);
        self.enter_label(stmt.next);
        if let Some(step) = stmt.step {
            self.stop_at(step, stmt.scope);
            self.value(step);
        }
        match stmt.condition.filter(|_| stmt.tests_last) {
            Some(condition) => {
                self.stop_at(condition, stmt.scope);
                self.branch_on(condition, header, done)
            }
            None => self.jump(header),
        }
        self.enter(done);
    }

    fn switch(&mut self, stmt: &Switch) {
        let value = self.scalar(stmt.value);
        let signed = self.unit.ty(stmt.value).element().is_some_and(|num| num.is_signed());
        let default = self.label(stmt.default);
        self.pos = self.unit.exprs[stmt.value].pos;
        self.dispatch(
            value,
            if signed { CompareOp::SLt } else { CompareOp::ULt },
            &stmt.cases,
            default,
        );
        self.statement(stmt.body);
        self.enter_label(stmt.done);
    }

    /// A balanced tree of comparisons, whose leaves test a few cases in turn.
    fn dispatch(&mut self, value: Value, less: CompareOp, cases: &[Case], default: Block) {
        if cases.len() > 3 {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let blocks = [(); 2].map(|()| self.func.add_block());
            let below = self.compare_imm(less, value, upper[0].first as u64);
            self.branch(below, blocks[0], blocks[1]);
            for (block, cases) in blocks.into_iter().zip([lower, upper]) {
                self.enter(block);
                self.dispatch(value, less, cases, default);
            }
            return;
        }
        for (index, &Case { first, last, label, .. }) in cases.iter().enumerate() {
            let matches = if first == last {
                self.compare_imm(CompareOp::Eq, value, first as u64)
            } else {
                let distance = self.binary_imm(BinaryOp::Sub, value, first as u64);
                self.compare_imm(CompareOp::ULe, distance, (last - first) as u64)
            };
            let target = self.label(label);
            if index + 1 == cases.len() {
                return self.branch(matches, target, default);
            }
            let next = self.func.add_block();
            self.branch(matches, target, next);
            self.enter(next);
        }
        self.jump(default);
    }
}
