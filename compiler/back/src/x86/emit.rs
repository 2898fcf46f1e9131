//! Writes out a function whose registers are allocated.
//!
//! From the aligned stack pointer up, the frame holds the spill slots, the pointer's value from
//! before it was aligned, and the function's own memory. Cold blocks follow the hot ones.
//!
//! Assumes that the whole frame lies within 2^31 bytes, which it checks, and that `rax` and `r11`
//! are free on entry. Right because a form of several instructions writes only operands that were
//! declared early, and blocks are skipped only if they hold nothing but a jump.

use std::collections::BTreeMap;

use heddle_ir::{FuncId, Loc, PrimaryMap};
use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output, RegClass};
use smallvec::SmallVec;

use super::assemble::{Assembler, Label};
use super::inst::{
    Arg, Base, CALLEE_SAVED, Cc, FRAME_POINTER, Form, Inst, MASK, Machine, Registers, Size,
};
use super::integer::{ADD, with_constant};
use super::operand::{Operand, RSP, Reg};
use super::stub::{saving_stub, stub_bytes};
use crate::lir::Ty;

const PAGE: i32 = 4096;
const RAX: Operand = Operand::Reg(Reg(0, Size::B64));

type Operands = SmallVec<[Operand; 4]>;

/// A masked store whose mask turned out not to be full.
struct PartialStore {
    start: Label,
    done: Label,
    loc: Loc,
    code: Code,
    operands: Operands,
}

struct Emitter<'a> {
    machine: &'a Machine,
    output: &'a Output,
    asm: &'a mut Assembler,
    functions: &'a PrimaryMap<FuncId, Label>,
    /// What calls of the host go through, if its convention is another.
    host_adapter: Option<Label>,
    saved: Vec<Operand>,
    /// Where the old stack pointer lies, where the function's own memory starts, and where it ends.
    link: i32,
    own: i32,
    frame: i32,
    partial_stores: Vec<PartialStore>,
    /// The stubs that cold calls go through.
    stubs: BTreeMap<FuncId, Label>,
}

/// Gives the most stack that the function takes by itself.
pub fn run(
    machine: &Machine,
    output: &Output,
    functions: &PrimaryMap<FuncId, Label>,
    host_adapter: Option<Label>,
    asm: &mut Assembler,
) -> usize {
    let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
    let mut used = [false; 32];
    for reg in output.allocs.iter().chain(moved).filter_map(|allocation| allocation.as_reg()) {
        used[reg.hw_enc()] |= reg.class() == RegClass::Int;
    }
    let saved = CALLEE_SAVED.iter().copied().filter(|&number| used[number]);
    let saved = machine.has_frame_pointer.then_some(FRAME_POINTER).into_iter().chain(saved);
    let saved: Vec<Operand> =
        saved.map(|number| Operand::Reg(Reg(number as u8, Size::B64))).collect();
    let link = 8 * output.num_spillslots as u32;
    let own = (link + 8).next_multiple_of(machine.frame_align);
    let calls =
        machine.insts.iter().any(|inst| matches!(inst.form, Form::Call(_) | Form::CallHost));
    let frame = if link + machine.frame_bytes > 0 || calls { own + machine.frame_bytes } else { 0 };
    let stack = 8 * (saved.len() + 1) + (frame + machine.frame_align) as usize;
    assert!(i32::try_from(stack).is_ok(), "the spills put the frame out of reach");
    let (link, own, frame) = (link as i32, own as i32, frame as i32);
    let mut emitter = Emitter {
        machine,
        output,
        asm,
        functions,
        host_adapter,
        saved,
        link,
        own,
        frame,
        partial_stores: Vec::new(),
        stubs: BTreeMap::new(),
    };
    emitter.prologue();
    emitter.blocks();
    let stubs = std::mem::take(&mut emitter.stubs);
    asm.line(Loc::NONE);
    stubs.iter().for_each(|(&callee, &label)| saving_stub(asm, label, functions[callee]));
    stack + if stubs.is_empty() { 0 } else { stub_bytes(machine.registers) }
}

impl Emitter<'_> {
    fn add_to_stack_pointer(&mut self, bytes: i32) {
        let (code, kind) = with_constant(ADD, Ty::I64, bytes.into());
        self.asm.put(code, &[Operand::Reg(RSP), Operand::Imm(kind, bytes.into())]);
    }

    fn prologue(&mut self) {
        let rsp = Operand::Reg(RSP);
        for (index, &reg) in self.saved.iter().enumerate() {
            self.asm.put(Push_r64, &[reg]);
            if index == 0 && self.machine.has_frame_pointer {
                self.asm.put(Mov_rm64_r64, &[reg, rsp]);
            }
        }
        if self.frame == 0 {
            return;
        }
        self.asm.put(Mov_r64_rm64, &[RAX, rsp]);
        let align = self.machine.frame_align as i32;
        if self.frame + align >= PAGE {
            // Touches each page in turn, so that the frame cannot reach past a guard page.
            let (count, next) = (Operand::Reg(Reg(11, Size::B32)), self.asm.label());
            let pages = ((self.frame + align) / PAGE).into();
            self.asm.put(Mov_r32_imm32, &[count, Operand::Imm(OpKind::Immediate32, pages)]);
            self.asm.bind(next);
            self.add_to_stack_pointer(-PAGE);
            self.asm.put(Mov_rm64_r64, &[Operand::stack(0), RAX]);
            self.asm.put(Dec_rm32, &[count]);
            self.asm.jump(Some(Cc::NOT_EQUAL), next);
            self.asm.put(Mov_r64_rm64, &[rsp, RAX]);
        }
        self.add_to_stack_pointer(-self.frame);
        self.asm
            .put(And_rm64_imm32, &[rsp, Operand::Imm(OpKind::Immediate32to64, (-align).into())]);
        self.asm.put(Mov_rm64_r64, &[Operand::stack(self.link), RAX]);
    }

    fn epilogue(&mut self) {
        if self.frame != 0 {
            self.asm.put(Mov_r64_rm64, &[Operand::Reg(RSP), Operand::stack(self.link)]);
        }
        self.saved.iter().rev().for_each(|&reg| self.asm.put(Pop_r64, &[reg]));
        self.asm.put(VEX_Vzeroupper, &[]);
        self.asm.put(Retnq, &[]);
    }

    /// For each block, the first from there on that does more than jump.
    fn destinations(&self) -> Vec<usize> {
        let blocks = &self.machine.blocks;
        let mut destinations: Vec<usize> = (0..blocks.len()).collect();
        let is_empty = |index: usize| {
            self.output.block_insts_and_edits(self.machine, Block::new(index)).all(|step| {
                matches!(step, InstOrEdit::Inst(inst)
                    if matches!(self.machine.insts[inst.index()].form, Form::Jump | Form::Nothing))
            })
        };
        // A loop's header always stays, so no cycle is followed.
        let is_header = |index: usize| blocks[index].preds.iter().any(|pred| pred.index() >= index);
        for index in (1..blocks.len()).rev().filter(|&index| !is_header(index) && is_empty(index)) {
            destinations[index] = destinations[blocks[index].succs[0].index()];
        }
        destinations
    }

    /// The blocks that remain, in order. One that only takes a branch back to the header of an
    /// innermost loop goes before that header, which saves a jump in each iteration.
    fn layout(&self, destinations: &[usize]) -> Vec<usize> {
        let blocks = &self.machine.blocks;
        let place = |index: usize| match (&blocks[index].preds[..], &blocks[index].succs[..]) {
            ([pred], [header])
                if header.index() < index
                    && blocks[header.index()].preds.len() == 2
                    && self.machine.loops[blocks[index].within].innermost
                    && blocks[pred.index()]
                        .succs
                        .iter()
                        .any(|succ| blocks[succ.index()].within != blocks[index].within) =>
            {
                2 * header.index() - 1
            }
            _ => 2 * index,
        };
        let mut layout: Vec<usize> =
            (0..blocks.len()).filter(|&index| destinations[index] == index).collect();
        layout.sort_by_key(|&index| (blocks[index].cold, place(index)));
        layout
    }

    fn blocks(&mut self) {
        let (machine, destinations) = (self.machine, self.destinations());
        let labels: Vec<Label> = machine.blocks.iter().map(|_| self.asm.label()).collect();
        let layout = self.layout(&destinations);
        for (place, &index) in layout.iter().enumerate() {
            let block = &machine.blocks[index];
            let around = &machine.loops[block.within];
            let starts_loop = place > 0 && !around.positions.contains(&(layout[place - 1] as u32));
            if starts_loop && around.innermost && !block.cold {
                self.asm.align();
            }
            self.asm.bind(labels[index]);
            for step in self.output.block_insts_and_edits(machine, Block::new(index)) {
                match step {
                    InstOrEdit::Edit(&Edit::Move { from, to }) => self.copy(to, from),
                    InstOrEdit::Inst(inst) => self
                        .instruction(&machine.insts[inst.index()], self.output.inst_allocs(inst)),
                }
            }
            let next = layout.get(place + 1).copied();
            let target = |succ: usize| destinations[block.succs[succ].index()];
            let last = match machine.insts[block.insts.end - 1].form {
                Form::Jump => target(0),
                Form::Branch(cc) => {
                    // Of two jumps, the first should be the one that closes a loop.
                    let closes = |succ| {
                        machine.blocks[target(succ)].within == block.within
                            && !machine.blocks[target(succ)].cold
                    };
                    let inverts = Some(target(0)) == next || Some(target(1)) != next && closes(1);
                    let cc = if inverts { cc.inverse() } else { cc };
                    self.asm.jump(Some(cc), labels[target(inverts.into())]);
                    target((!inverts).into())
                }
                _ => continue,
            };
            if Some(last) != next {
                self.asm.jump(None, labels[last]);
            }
        }
        for PartialStore { start, done, loc, code, operands } in
            std::mem::take(&mut self.partial_stores)
        {
            self.asm.bind(start);
            self.asm.line(loc);
            self.asm.put(Test_rm32_r32, &[operands[0]; 2]);
            self.asm.jump(Some(Cc::EQUAL), done);
            self.asm.put(code, &operands[1..]);
            self.asm.jump(None, done);
        }
    }

    fn place(allocation: Allocation, size: Size) -> Operand {
        match (allocation.as_reg(), allocation.as_stack()) {
            (Some(reg), _) => Operand::Reg(Reg(reg.hw_enc() as u8, size)),
            (_, slot) => {
                Operand::stack(8 * slot.expect("every operand has a place").index() as i32)
            }
        }
    }

    fn copy(&mut self, to: Allocation, from: Allocation) {
        let class = to.as_reg().or(from.as_reg()).expect("a move has a register").class();
        let (size, load, store) = match class {
            RegClass::Int => (Size::B64, Mov_r64_rm64, Mov_rm64_r64),
            MASK => (Size::Mask, VEX_Kmovw_kr_km16, VEX_Kmovw_m16_kr),
            _ if self.machine.has_vectors => {
                (Size::Full, VEX_Vmovaps_ymm_ymmm256, VEX_Vmovaps_ymmm256_ymm)
            }
            _ => (Size::Xmm, VEX_Vmovaps_xmm_xmmm128, VEX_Vmovaps_xmmm128_xmm),
        };
        self.asm.put(
            if to.is_reg() { load } else { store },
            &[to, from].map(|at| Self::place(at, size)),
        );
    }

    /// The operands that an instruction names.
    fn operands(&self, inst: &Inst, allocations: &[Allocation]) -> Operands {
        let mut allocations = allocations.iter();
        let mut next = |size| Self::place(*allocations.next().expect("one for each operand"), size);
        let mut operands = Operands::new();
        for &arg in &self.machine.args[inst.args.start as usize..inst.args.end as usize] {
            operands.push(match arg {
                Arg::Def(_, size) | Arg::Early(_, size) | Arg::Use(_, size) | Arg::Any(_, size) => {
                    next(size)
                }
                Arg::Modify(_, _, size) => [next(size), next(size)][0],
                Arg::Under(_, clears) => {
                    Operand::Under(next(Size::Mask).reg().expect("it is a register"), clears)
                }
                Arg::Imm(kind, value) => Operand::Imm(kind, value),
                Arg::In(..) | Arg::Out(..) => {
                    next(Size::B64);
                    continue;
                }
                Arg::Mem(mem) => {
                    let (base, offset) = match mem.base {
                        Base::Reg(_) => (next(Size::B64).reg(), mem.offset),
                        Base::Frame => (Some(RSP), self.own + mem.offset),
                        Base::None => (None, mem.offset),
                        Base::Pool(index) => {
                            operands.push(Operand::Constant(index));
                            continue;
                        }
                    };
                    let index = mem.index.and_then(|(_, size)| next(size).reg());
                    Operand::Mem { base, index, scale: mem.scale, offset }
                }
            });
        }
        operands
    }

    fn instruction(&mut self, inst: &Inst, allocations: &[Allocation]) {
        // A spill or a constant counts with what came before it.
        if inst.loc != Loc::NONE {
            self.asm.line(inst.loc);
        }
        let operands = self.operands(inst, allocations);
        let is_64_bit =
            operands.first().and_then(|first| first.reg()).is_some_and(|reg| reg.1 == Size::B64);
        match inst.form {
            Form::Plain(code) | Form::Commutative(code) => self.asm.put(code, &operands),
            Form::Locked(code) => self.asm.put_locked(code, &operands, true),
            Form::Idiom(code, count) => self.asm.put(code, &[operands[0]; 3][..count.into()]),
            Form::Add => self.add(if is_64_bit { Ty::I64 } else { Ty::I32 }, &operands),
            Form::Rotate(code) => {
                self.asm.put(code, &[operands[0], Operand::Reg(Reg(1, Size::B8))])
            }
            Form::FloatBits => {
                let codes =
                    [[Mov_r32_rm32, Mov_r64_rm64], [VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm]];
                self.asm.put(
                    codes[usize::from(operands[1].reg().is_some())][usize::from(is_64_bit)],
                    &operands,
                );
            }
            Form::Gather(code) => self.gather(code, &operands),
            Form::MaskedStore(bytes) => self.masked_store(bytes, operands, inst.loc),
            Form::AtomicLoop { code, compares } => {
                self.atomic_loop(code, compares, is_64_bit, &operands)
            }
            Form::Call(callee) => self.asm.call(self.functions[callee]),
            Form::ColdCall(callee) => {
                let stub = *self.stubs.entry(callee).or_insert_with(|| self.asm.label());
                self.asm.call(stub);
            }
            Form::CallHost => {
                self.asm.put(VEX_Vzeroupper, &[]);
                match self.host_adapter {
                    Some(adapter) => self.asm.call(adapter),
                    None => self.asm.put(Call_rm64, &[RAX]),
                }
            }
            Form::Copy => self.copy(allocations[0], allocations[1]),
            Form::Return => self.epilogue(),
            Form::Nothing | Form::Jump | Form::Branch(_) => {}
        }
    }

    fn add(&mut self, ty: Ty, operands: &[Operand]) {
        let [result, a, b] = operands[..] else { unreachable!() };
        let wide = usize::from(ty.is_64_bit());
        match b {
            Operand::Imm(_, term) if result == a => {
                let (code, kind) = with_constant(ADD, ty, term);
                self.asm.put(code, &[result, Operand::Imm(kind, term)]);
            }
            _ if result == a => self.asm.put(ADD[0][wide], &[result, b]),
            _ if result == b => self.asm.put(ADD[0][wide], &[result, a]),
            _ => {
                let [base, index] = [a, b].map(|term| term.resized(Size::B64).reg());
                let offset = if let Operand::Imm(_, term) = b { term as i32 } else { 0 };
                self.asm.put(
                    [Lea_r32_m, Lea_r64_m][wide],
                    &[result, Operand::Mem { base, index, scale: 1, offset }],
                );
            }
        }
    }

    /// The instruction clears its mask as it goes, so it gets a copy.
    fn gather(&mut self, code: Code, operands: &[Operand]) {
        let [result, progress, address, mask] = operands[..] else { unreachable!() };
        self.asm.put(VEX_Vxorps_xmm_xmm_xmmm128, &[result.resized(Size::Xmm); 3]);
        if let (Registers::Avx512, Operand::Reg(under)) = (self.machine.registers, progress) {
            self.asm.put(VEX_Kmovw_kr_km16, &[progress, mask]);
            return self.asm.put(code, &[result, Operand::Under(under, false), address]);
        }
        self.asm.put(VEX_Vmovups_ymm_ymmm256, &[progress, mask].map(|it| it.resized(Size::Full)));
        self.asm.put(code, &[result, address, progress]);
    }

    /// The masked instruction is slow on AMD's CPUs, so a full or empty mask avoids it.
    fn masked_store(&mut self, bytes: u8, operands: Operands, loc: Loc) {
        let [bits, address, mask, value] = operands[..] else { unreachable!() };
        let (start, done) = (self.asm.label(), self.asm.label());
        self.asm.put(VEX_Vmovmskps_r32_ymm, &[bits, mask]);
        self.asm
            .put(Cmp_rm8_imm8, &[bits.resized(Size::B8), Operand::Imm(OpKind::Immediate8, 0xff)]);
        self.asm.jump(Some(Cc::NOT_EQUAL), start);
        self.asm.put(VEX_Vmovups_ymmm256_ymm, &[address, value]);
        self.asm.bind(done);
        let code =
            if bytes == 4 { VEX_Vmaskmovps_m256_ymm_ymm } else { VEX_Vmaskmovpd_m256_ymm_ymm };
        self.partial_stores.push(PartialStore { start, done, loc, code, operands });
    }

    fn atomic_loop(&mut self, code: Code, compares: bool, is_64_bit: bool, operands: &[Operand]) {
        let [new, address, operand] = operands[..] else { unreachable!() };
        let (old, [mov, cmp, exchange]) = if is_64_bit {
            (RAX, [Mov_r64_rm64, Cmp_r64_rm64, Cmpxchg_rm64_r64])
        } else {
            (RAX.resized(Size::B32), [Mov_r32_rm32, Cmp_r32_rm32, Cmpxchg_rm32_r32])
        };
        let retry = self.asm.label();
        self.asm.put(mov, &[old, address]);
        self.asm.bind(retry);
        self.asm.put(mov, &[new, old]);
        if compares {
            self.asm.put(cmp, &[new, operand]);
        }
        self.asm.put(code, &[new, operand]);
        self.asm.put_locked(exchange, &[address, new], true);
        self.asm.jump(Some(Cc::NOT_EQUAL), retry);
    }
}
