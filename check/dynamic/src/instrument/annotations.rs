//! Evaluates annotations.
//!
//! What a statement reads is no access of the program. It is passed over if it needs something
//! that this run cannot tell, such as undefined memory or `__read`.
//!
//! A barrier invariant stands between two barriers of its own, which order nothing. Before the
//! first, each work-item publishes the operands of its `__other_int`s. It then evaluates the
//! invariant in a loop, against those of its partners.
//!
//! Assumes that operands have no side effect: the front end refuses assignments, but a function that a
//! statement calls is run as it is. A statement has one entry and one exit, so its blocks follow each
//! other in reverse postorder, and a count of the open ones tells which loads are its own.

use heddle_ir::cfg::Cfg;
use heddle_ir::edit::{self, Rewrite};
use heddle_ir::{
    Annotation, Args, BinaryOp, CastOp, CompareOp, Effect, Function, Inst, Op, Type, Value,
};
use heddle_opt::limits::with_stack;
use rustc_hash::FxHashSet;

use super::pass::Pass;
use super::{Role, Site, TAG_SHIFT};

/// The most instructions that are copied for one operand of `Other`.
const MAX_COPIED: usize = 256;

fn is_at_barrier(kind: Annotation) -> bool {
    matches!(kind, Annotation::Barrier | Annotation::BarrierPair)
}

/// Starts each barrier invariant with an `Other` that gives nothing and takes what to publish. Its
/// other `Other`s then take a place in that list. All the rest become `Accesses`.
pub fn pair_up(func: &mut Function) {
    let order = Cfg::new(func).order;
    // The blocks of a statement follow each other in this order.
    let blocks = order.iter().map(|&block| &func.blocks[block]);
    let insts: Vec<Value> =
        blocks.flat_map(|it| it.params.iter().chain(&it.insts)).copied().collect();
    let mut prologues: Vec<(Value, Vec<Value>)> = Vec::new();
    let (mut open, mut paired) = (Vec::new(), FxHashSet::default());
    for (at, &value) in insts.iter().enumerate() {
        match func.op(value) {
            Op::Annotation(Annotation::Begin) => open.push(at),
            Op::Annotation(kind) if kind.ends_statement() => {
                if let Some(begin) = open.pop().filter(|_| is_at_barrier(kind)) {
                    prologues.push((insts[begin], prologue(func, &insts[begin..at], &mut paired)));
                }
            }
            _ => {}
        }
    }
    edit::rewrite(func, &order, |b, value| {
        if b.func.op(value) == Op::Annotation(Annotation::Other) && !paired.contains(&value) {
            b.func.values[value].op = Op::Annotation(Annotation::Accesses);
        }
        let Some((_, added)) = prologues.iter().find(|(begin, _)| *begin == value) else {
            return Rewrite::Keep;
        };
        b.func.blocks[b.block].insts.extend([value].iter().chain(added));
        Rewrite::Remove
    });
}

fn prologue(func: &mut Function, statement: &[Value], paired: &mut FxHashSet<Value>) -> Vec<Value> {
    let (mut added, mut published) = (Vec::new(), Args::new());
    let other = Op::Annotation(Annotation::Other);
    for &value in statement {
        if func.op(value) != other {
            continue;
        }
        let (operand, mut copies) = (func.args(value)[0], Vec::new());
        if let Some(copy) = hoist(func, statement, operand, &mut copies) {
            func.values[value].args[0] = func.constant(Type::I64, published.len() as u64);
            published.push(copy);
            added.extend(copies);
            paired.insert(value);
        }
    }
    let loc = func.values[statement[0]].loc;
    added.push(func.values.push(Inst { loc, ..Inst::new(other, Type::VOID, &published) }));
    added
}

/// Copies the arithmetic and the loads by which a statement computes a value, so that they can run
/// at its start. Fails if the value depends on the statement's own branches.
fn hoist(
    func: &mut Function,
    statement: &[Value],
    value: Value,
    copies: &mut Vec<Value>,
) -> Option<Value> {
    if !statement.contains(&value) {
        return Some(value);
    }
    let mut inst = func.values[value].clone();
    if copies.len() > MAX_COPIED
        || inst.op.effect() != Effect::None && !matches!(inst.op, Op::Load(_))
    {
        return None;
    }
    for arg in &mut inst.args {
        *arg = with_stack(|| hoist(func, statement, *arg, copies))?;
    }
    copies.push(func.values.push(inst));
    copies.last().copied()
}

impl Pass<'_> {
    pub fn annotation(&mut self, value: Value, kind: Annotation) {
        let Inst { ty, args, .. } = self.b.func.values[value].clone();
        let args: Args = args.into_iter().map(|arg| self.settled(arg)).collect();
        let result = match kind {
            Annotation::Begin => {
                self.open_statements += 1;
                if self.open_statements == 1 {
                    self.reach(Role::Statement);
                }
                return;
            }
            Annotation::Stop | Annotation::Signed => return,
            Annotation::Subscript => return self.check_subscript(args[0], args[1], args[2]),
            Annotation::Fence => return self.stated_fence(&args),
            Annotation::Other if ty == Type::VOID => return self.meet_partners(&args),
            Annotation::Other => self.call(self.hooks.other, &args),
            Annotation::Enabled => self.b.int(Type::I64, 1),
            Annotation::Offset => {
                let (tag, address) = (self.tag(args[0]), self.b.bitcast(Type::I64, args[0]));
                let base = self.b.binary_imm(BinaryOp::And, tag, (1 << TAG_SHIFT) - 1);
                self.b.binary(BinaryOp::Sub, address, base)
            }
            Annotation::Accesses => {
                self.reach(Role::Unknowable);
                self.b.int(Type::I64, 0)
            }
            _ => return self.end_statement(kind, args[0]),
        };
        let result = self.b.resize(ty, false, result);
        self.b.func.values[value] = Inst::new(Op::Cast(CastOp::Bitcast), ty, &[result]);
        self.keep(value);
    }

    fn reach(&mut self, role: Role) {
        let site = self.add_site(Site::new(role, self.b.loc));
        self.call(self.hooks.reach, &[site]);
    }

    fn meet_partners(&mut self, published: &[Value]) {
        for (index, &value) in (0..).zip(published) {
            let (index, value) =
                (self.b.int(Type::I64, index), self.b.resize(Type::I64, false, value));
            self.call(self.hooks.publish, &[index, value]);
        }
        let none = self.b.int(Type::I64, 0);
        self.barrier(none);
        if published.is_empty() {
            return self.reach(Role::Statement);
        }
        let (first, header) = (self.b.int(Type::I64, 1), self.b.func.add_block());
        self.call(self.hooks.partner, &[first]);
        self.b.jump(header);
        (self.b.block, self.partner_loop) = (header, Some(header));
    }

    fn end_statement(&mut self, kind: Annotation, condition: Value) {
        self.open_statements = self.open_statements.saturating_sub(1);
        if matches!(kind, Annotation::Assume | Annotation::Candidate) {
            return;
        }
        let (undefined, zero) = (self.shadow(condition).bits, self.b.int(Type::I64, 0));
        let passes = self.b.binary(BinaryOp::Or, condition, undefined);
        let fails = self.b.not(passes);
        self.reach_if(fails, Role::Failure(kind), zero);
        if !is_at_barrier(kind) {
            return;
        }
        if let Some(header) = self.partner_loop.take() {
            let (more, done) = (self.call(self.hooks.partner, &[zero]), self.b.func.add_block());
            let more = self.b.compare_imm(CompareOp::Ne, more, 0);
            self.b.branch(more, header, done);
            self.b.block = done;
        }
        let none = self.b.int(Type::I64, 0);
        self.barrier(none);
    }
}
