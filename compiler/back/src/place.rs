//! Decides where constant, uniform and affine vectors live, which the register allocator cannot:
//! it would spill each as a whole register (Sampaio et al., "Divergence analysis", 2013).
//!
//! - A constant is read from memory where it is used.
//! - `Splat(x)` or `Splat(x) + constant` that lives through a place with too few registers is
//!   kept as the scalar `x` in the frame, and rebuilt next to its uses.
//! - An innermost loop gets the most used of both kinds in whatever registers it has to spare.
//!
//! Assumes scheduled blocks, since nothing but its position orders a stash with its readers. Right
//! because a stash is written just after its splat, which dominates every use, so a rebuilt value
//! is the latest one. A broadcast load is stashed, never repeated. Live ranges bear only on speed.
//! Leaves dead instructions behind.

use std::cmp::Reverse;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use heddle_ir::{BinaryOp, CompareOp, Effect, Loc};
use heddle_target::Target;
use rustc_hash::FxHashMap;

use crate::lir::{Block, Function, Inst, Loop, MemoryOp, Op, Terminator, Ty, Value};

/// A rebuilt value serves the uses that follow within this many instructions.
const REACH: usize = 8;
/// What a loop gains by holding a value, for each use that would otherwise take an instruction of its
/// own, and for each that would take a memory operand.
const INSTRUCTION_SAVED: u32 = 3;
const OPERAND_SAVED: u32 = 1;

/// Live ranges as intervals in the order of the blocks. Each block takes one number for its
/// parameters, one for each instruction and one for its terminator.
struct Lives {
    /// The first number of the block at each position, and then the total.
    starts: Vec<u32>,
    ranges: SecondaryMap<Value, Range<u32>>,
}

/// The operands at each number of a block.
fn steps(func: &Function, block: Block) -> impl Iterator<Item = (&[Value], &[Value])> {
    let data = &func.blocks[block];
    let insts =
        data.insts.iter().map(|value| (std::slice::from_ref(value), &func.values[*value].args[..]));
    [(&data.params[..], &[][..])].into_iter().chain(insts).chain([(&[][..], data.term.uses())])
}

impl Lives {
    /// Uses in cold blocks do not count.
    fn new(func: &Function) -> Self {
        let mut starts = vec![0];
        for &block in &func.order {
            starts.push(starts[starts.len() - 1] + func.blocks[block].insts.len() as u32 + 2);
        }
        let mut ranges: SecondaryMap<Value, Range<u32>> =
            SecondaryMap::with_capacity(func.values.len());
        for (&block, &start) in
            func.order.iter().zip(&starts).filter(|(block, _)| !func.blocks[**block].cold)
        {
            for (at, (defined, used)) in (start..).zip(steps(func, block)) {
                for &value in used.iter().filter(|&&value| !func.op(value).is_floating()) {
                    let (born, mut end) = (func.blocks[func.values[value].block].position, at);
                    let mut around = &func.loops[func.blocks[block].within];
                    while around.positions.start > born && ranges[value].end < at {
                        end = starts[around.positions.end as usize];
                        around = &func.loops[around.parent];
                    }
                    ranges[value].end = ranges[value].end.max(end);
                }
                defined.iter().for_each(|&value| ranges[value] = at..at);
            }
        }
        Self { starts, ranges }
    }

    /// How many of these values are live at each number of a span.
    fn pressure(&self, span: Range<u32>, values: impl Iterator<Item = Value>) -> Vec<i32> {
        let mut counts = vec![0; span.len() + 1];
        let index = |at: u32| (at.clamp(span.start, span.end) - span.start) as usize;
        for value in values {
            counts[index(self.ranges[value].start)] += 1;
            counts[index(self.ranges[value].end)] -= 1;
        }
        (1..counts.len()).for_each(|at| counts[at] += counts[at - 1]);
        counts
    }
}

/// For a uniform or affine vector: the splat that it comes from.
fn origin(func: &Function, value: Value) -> Option<Value> {
    let is_splat =
        |value| func.op(value) == Op::Splat || func.op(value).access() == Some(MemoryOp::Broadcast);
    let inst = &func.values[value];
    if inst.op == Op::Binary(BinaryOp::Add) && inst.ty.vector && func.op(inst.args[1]).is_floating()
    {
        return Some(inst.args[0]).filter(|&splat| is_splat(splat));
    }
    is_splat(value).then_some(value)
}

struct Placer<'a> {
    func: &'a mut Function,
    target: Target,
    /// Rebuilt where it is needed.
    demoted: SecondaryMap<Value, bool>,
    /// For each splat that is the origin of such a value, where its element is kept.
    stashes: FxHashMap<Value, Value>,
    /// What stands for a constant or demoted value throughout a loop.
    held: FxHashMap<(Loop, Value), Value>,
    /// In the current block: the latest copy of a demoted value, and where it was last used.
    recent: FxHashMap<Value, (Value, usize)>,
}

pub fn run(func: &mut Function, target: Target) {
    let lives = Lives::new(func);
    let (demoted, stashes) = (SecondaryMap::new(), FxHashMap::default());
    let mut placer = Placer {
        func,
        target,
        demoted,
        stashes,
        held: FxHashMap::default(),
        recent: FxHashMap::default(),
    };
    placer.demote(&lives);
    let mut to_hold: SecondaryMap<Block, Option<(Loop, Vec<Value>)>> = SecondaryMap::new();
    for (id, data) in placer.func.loops.iter().skip(1).filter(|(_, data)| data.innermost) {
        to_hold[data.preheader] = Some((id, placer.worth_holding(&lives, id)));
    }
    for position in 0..placer.func.order.len() {
        let block = placer.func.order[position];
        placer.rewrite(block, to_hold[block].take());
    }
}

impl Placer<'_> {
    fn add(&mut self, block: Block, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.func.values.push(Inst {
            op,
            ty,
            effect: Effect::None,
            part: 0,
            zero_bits: 0,
            block,
            phase: 0,
            loc: Loc::NONE,
            args: args.into(),
        })
    }

    fn demote(&mut self, lives: &Lives) {
        let registers = i32::from(self.target.vector_registers());
        let values = self.func.values.keys();
        let vectors =
            self.func.values.keys().filter(|&value| self.func.ty(value).in_vector_register());
        let mut crowded = lives.pressure(0..lives.starts[self.func.order.len()], vectors);
        // Becomes the number of crowded places before each.
        crowded
            .iter_mut()
            .fold(0, |sum, count| sum + i32::from(std::mem::replace(count, sum) > registers));
        for value in values {
            let (range, block) = (&lives.ranges[value], self.func.values[value].block);
            if crowded[range.end as usize] > crowded[range.start as usize]
                && !self.func.blocks[block].cold
                && range.end >= lives.starts[self.func.blocks[block].position as usize + 1]
                && let Some(splat) = origin(self.func, value)
            {
                self.demoted[value] = true;
                if !self.stashes.contains_key(&splat) {
                    let Inst { op, ty, block, .. } = self.func.values[splat];
                    let source = if op == Op::Splat { self.func.arg(splat, 0) } else { splat };
                    let stash =
                        self.add(block, Op::Stash(ty.bits() as u8 / 8), Ty::VOID, &[source]);
                    self.stashes.insert(splat, stash);
                }
            }
        }
    }

    /// Whether a use of this constant takes a load or an instruction of its own.
    fn is_costly(&self, value: Value) -> bool {
        let is_long = self.func.signed(value).is_some_and(|number| i32::try_from(number).is_err());
        self.func.words(value).is_some() && (self.func.ty(value).in_vector_register() || is_long)
    }

    /// Whether a vector operand cannot be read from memory, so that neighbours should share a load.
    fn needs_register(&self, user: Value, index: usize) -> bool {
        let inst = &self.func.values[user];
        self.func.ty(inst.args[index]).vector
            && match inst.op {
                Op::Binary(op) if !op.is_commutative() && index == 0 => true,
                Op::Compare(CompareOp::SLt) if index == 1 => true,
                Op::Blend | Op::Memory { .. } if index >= 2 => {
                    !self.func.is_zero(inst.args[index]) || !self.func.has_mask_registers
                }
                _ if self.target.has_neon() => true,
                // Cranelift takes no constant as a memory operand.
                _ => !self.target.has_avx2() && !matches!(inst.op, Op::Fma { .. }),
            }
    }

    /// The constants and demoted values that a loop should keep in registers.
    fn worth_holding(&self, lives: &Lives, id: Loop) -> Vec<Value> {
        let (func, positions) = (&*self.func, self.func.loops[id].positions.clone());
        let (mut present, mut weights) = (Vec::new(), FxHashMap::<Value, u32>::default());
        let blocks = func.order[positions.start as usize..positions.end as usize].iter();
        for &block in blocks.filter(|&&block| !func.blocks[block].cold) {
            for (defined, used) in steps(func, block) {
                present.extend(defined);
                for &value in used {
                    if self.demoted[value] && func.loop_of(value) != id {
                        *weights.entry(value).or_default() += INSTRUCTION_SAVED;
                    } else if self.is_costly(value) && !defined.is_empty() {
                        let index = used.iter().position(|&arg| arg == value).unwrap_or(0);
                        *weights.entry(value).or_default() +=
                            if self.needs_register(defined[0], index) {
                                INSTRUCTION_SAVED
                            } else {
                                OPERAND_SAVED
                            };
                    } else if func.loop_of(value) != id && !func.op(value).is_floating() {
                        present.push(value);
                    }
                }
            }
        }
        present.sort_unstable();
        present.dedup();
        let mut wanted: Vec<Value> = weights.keys().copied().collect();
        wanted.sort_unstable_by_key(|value| (Reverse(weights[value]), *value));
        let span = lives.starts[positions.start as usize]..lives.starts[positions.end as usize];
        let mut chosen = Vec::new();
        for (is_vector, registers) in
            [(true, self.target.vector_registers()), (false, self.target.general_registers())]
        {
            let is_of_class = |value: &Value| {
                let ty = func.ty(*value);
                ty.in_vector_register() == is_vector && ty != Ty::VOID && ty != Ty::MASK
            };
            let peak = lives
                .pressure(span.clone(), present.iter().copied().filter(is_of_class))
                .into_iter()
                .max();
            let (spare, wanted) = (
                i32::from(registers) - peak.unwrap_or(0),
                wanted.iter().copied().filter(is_of_class),
            );
            // Those that are left out need a register to pass through.
            let count = spare - i32::from(wanted.clone().count() as i32 > spare);
            chosen.extend(wanted.take(count.max(0) as usize));
        }
        chosen
    }

    /// A copy of a constant or demoted value that is at hand at the end of `insts`.
    fn rebuild(&mut self, block: Block, insts: &mut Vec<Value>, value: Value) -> Value {
        let recent = self.recent.get(&value).filter(|(_, at)| at + REACH >= insts.len());
        let (ty, splat) = (self.func.ty(value), origin(self.func, value).unwrap_or(value));
        let copy = if let Some(&(copy, _)) = recent {
            copy
        } else {
            let copy = if self.func.op(value).is_floating() {
                self.add(block, Op::Hold, ty, &[value])
            } else if splat == value {
                self.add(block, Op::Rebuild, ty, &[self.stashes[&splat]])
            } else {
                let args = [self.rebuild(block, insts, splat), self.func.arg(value, 1)];
                self.add(block, Op::Binary(BinaryOp::Add), ty, &args)
            };
            insts.push(copy);
            copy
        };
        self.recent.insert(value, (copy, insts.len()));
        copy
    }

    fn operand(&mut self, block: Block, insts: &mut Vec<Value>, value: Value) -> Value {
        if !self.demoted[value] && !self.is_costly(value) {
            return value;
        }
        let data = &self.func.blocks[block];
        match self.held.get(&(data.within, value)) {
            Some(&held) if !data.cold => held,
            _ if self.demoted[value] => self.rebuild(block, insts, value),
            _ => value,
        }
    }

    /// Replaces the block's operands, and ends a preheader with what its loop should hold.
    fn rewrite(&mut self, block: Block, to_hold: Option<(Loop, Vec<Value>)>) {
        self.recent.clear();
        let mut insts = Vec::with_capacity(self.func.blocks[block].insts.len());
        for value in std::mem::take(&mut self.func.blocks[block].insts) {
            // A demoted value's own operands say how to rebuild it, so a copy takes its place.
            if self.demoted[value] && !self.stashes.contains_key(&value) {
                continue;
            }
            for index in 0..self.func.values[value].args.len() {
                let mut operand = self.operand(block, &mut insts, self.func.arg(value, index));
                if self.func.words(operand).is_some() && self.needs_register(value, index) {
                    operand = self.rebuild(block, &mut insts, operand);
                }
                self.func.values[value].args[index] = operand;
            }
            insts.push(value);
            if let Some(&stash) = self.stashes.get(&value) {
                insts.push(stash);
                self.recent.insert(value, (value, insts.len()));
            }
        }
        let mut term = std::mem::take(&mut self.func.blocks[block].term);
        if let Terminator::Jump(_, args) = &mut term {
            for arg in args {
                *arg =
                    if self.demoted[*arg] { self.operand(block, &mut insts, *arg) } else { *arg };
            }
        }
        let (id, values) = to_hold.unwrap_or_default();
        for value in values {
            let held = self.rebuild(block, &mut insts, value);
            self.held.insert((id, value), held);
        }
        (self.func.blocks[block].insts, self.func.blocks[block].term) = (insts, term);
    }
}
