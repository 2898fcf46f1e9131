//! Comparisons, `&&`, `||` and `?:`, which stay `i1` or become branches.

use heddle_ir::{self as ir, Args, BinaryOp, Block, CompareOp, Edge, Op, Value};
use smallvec::smallvec;

use super::{Lowerer, Mode};
use crate::ast::{ExprId, ExprKind};
use crate::types::Type;

/// An operand of `&&`, `||` or `?:` that costs no more than this is evaluated without a branch.
const CHEAP: u8 = 6;

impl Lowerer<'_> {
    /// An `i1` for each component.
    pub(super) fn comparison(&mut self, id: ExprId) -> Args {
        let ExprKind::Compare { op, left, right, swapped } = self.unit.exprs[id].kind else {
            unreachable!("it is a comparison");
        };
        let ty = self.unit.ty(left);
        if let Some(operand) = self.negated(id) {
            let truth = self.truth(operand);
            return smallvec![self.binary_imm(BinaryOp::Xor, truth, 1)];
        }
        let (left, right) = self.operands(left, right);
        let component = |(a, b)| {
            let (a, b) = (self.widen(a, ty), self.widen(b, ty));
            if swapped { self.compare(op, b, a) } else { self.compare(op, a, b) }
        };
        left.into_iter().zip(right).map(component).collect()
    }

    /// The operand of a `!` on a scalar comparison or logical operation.
    fn negated(&self, id: ExprId) -> Option<ExprId> {
        let exprs = &self.unit.exprs;
        let ExprKind::Compare { op: CompareOp::Eq, left, right, .. } = exprs[id].kind else {
            return None;
        };
        let is_truth =
            matches!(exprs[left].kind, ExprKind::Compare { .. } | ExprKind::Logical { .. });
        (is_truth
            && exprs[left].ty.ty == Type::INT
            && matches!(exprs[right].kind, ExprKind::Const(0)))
        .then_some(left)
    }

    /// An `i1` that tells whether a scalar is not zero.
    pub(super) fn truth(&mut self, id: ExprId) -> Value {
        self.descend(id, Self::truth_of_expr).unwrap_or_else(|| self.func.undef(ir::Type::I1))
    }

    pub(super) fn truth_of_expr(&mut self, id: ExprId) -> Value {
        match self.unit.exprs[id].kind {
            ExprKind::Compare { .. } => self.comparison(id)[0],
            ExprKind::Logical { any, left, right } => {
                let first = self.truth(left);
                match self.func.as_const(first) {
                    Some(bits) if (bits != 0) == any => first,
                    Some(_) => self.truth(right),
                    None if self.is_cheap(right) => {
                        let second = self.truth(right);
                        self.binary(if any { BinaryOp::Or } else { BinaryOp::And }, first, second)
                    }
                    None => self.short_circuit(first, any, right),
                }
            }
            _ => {
                let value = self.scalar(id);
                self.truth_of(value, self.unit.ty(id))
            }
        }
    }

    fn short_circuit(&mut self, first: Value, any: bool, right: ExprId) -> Value {
        let [rest, done] = [(); 2].map(|()| self.func.add_block());
        let settled = Edge::new(done, &[self.func.constant(ir::Type::I1, any.into())]);
        if any {
            self.branch(first, settled, rest)
        } else {
            self.branch(first, rest, settled)
        }
        self.enter(rest);
        let second = self.truth(right);
        self.jump(Edge::new(done, &[second]));
        self.enter(done);
        self.func.add_param(done, ir::Type::I1)
    }

    fn is_cheap(&self, id: ExprId) -> bool {
        self.unit.exprs[id].cost <= CHEAP
    }

    /// Ends the current block with a jump to one of two.
    pub(super) fn branch_on(&mut self, id: ExprId, yes: Block, no: Block) {
        self.descend(id, |this, id| match (&this.unit.exprs[id].kind, this.negated(id)) {
            _ if this.block.is_none() => {}
            (_, Some(operand)) => this.branch_on(operand, no, yes),
            (&ExprKind::Logical { any, left, right }, _) if !this.is_cheap(right) => {
                let rest = this.func.add_block();
                if any {
                    this.branch_on(left, yes, rest)
                } else {
                    this.branch_on(left, rest, no)
                }
                this.enter(rest);
                this.branch_on(right, yes, no);
            }
            _ => {
                let truth = this.truth_of_expr(id);
                this.branch(truth, yes, no);
            }
        });
    }

    pub(super) fn conditional(&mut self, condition: ExprId, sides: [ExprId; 2]) -> Args {
        let ty = self.unit.ty(sides[0]);
        let truths: Args = if self.unit.ty(condition).is_vector() {
            self.value(condition)
                .into_iter()
                .map(|lane| self.compare_imm(CompareOp::SLt, lane, 0))
                .collect()
        } else if self.mode == Mode::Evaluate || sides.iter().all(|&side| self.is_cheap(side)) {
            let truth = self.truth(condition);
            if let Some(bits) = self.func.as_const(truth) {
                return self.value(sides[usize::from(bits == 0)]);
            }
            smallvec![truth; ty.lanes().into()]
        } else {
            return self.choose(condition, sides, ty, Self::value);
        };
        let (yes, no) = (self.value(sides[0]), self.value(sides[1]));
        (0..yes.len())
            .map(|lane| {
                self.inst(Op::Select, self.unit.types.ir(ty), &[truths[lane], yes[lane], no[lane]])
            })
            .collect()
    }

    /// Runs `side` on one of two expressions, for a value of type `ty`.
    pub(super) fn choose(
        &mut self,
        condition: ExprId,
        sides: [ExprId; 2],
        ty: Type,
        side: impl Fn(&mut Self, ExprId) -> Args,
    ) -> Args {
        let [yes, no, done] = [(); 3].map(|()| self.func.add_block());
        self.branch_on(condition, yes, no);
        for (block, id) in [yes, no].into_iter().zip(sides) {
            self.enter(block);
            let args = side(self, id);
            self.jump(Edge { block: done, args });
        }
        self.enter(done);
        self.components(ty).map(|ty| self.func.add_param(done, ty)).collect()
    }
}
