//! Chooses what to spill, so that regalloc2 only has to assign registers.
//!
//! Left to itself it spills whole chains of two-address instructions, with a store for each. Here
//! the value whose next use is furthest away leaves the registers (Braun and Hack, CC 2009), and
//! each loop fixes on entry which outer values stay in them throughout.
//!
//! A spilled value gets a *twin*: a virtual register that must be on the stack, written once.
//! A reload is a new virtual register. The result is SSA form that means the same whatever is
//! chosen, and regalloc2 still deals with cold blocks, calls and any excess that remains.
//!
//! Assumes that each definition comes before its uses in the order of the blocks. Right because a
//! twin's store dominates its reloads: it follows the definition, or stands at the only exit of a
//! loop that ends before the value is first evicted.

mod edges;
mod uses;

use cranelift_entity::SecondaryMap;
use regalloc2::{Operand, OperandConstraint, OperandKind, OperandPos, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use uses::{NEVER, Uses};

use super::inst::{Form, Inst, Machine};
use crate::lir::Loop;

/// A value that an instruction could take from memory is loaded if it is used again this soon.
const SOON: u32 = 16;

/// A value that is in a register.
#[derive(Clone, Copy)]
struct Resident {
    value: VReg,
    /// The value itself or a reload of it.
    name: VReg,
    next_use: u32,
    /// The loop throughout which it stays, or else the root.
    pinned_by: Loop,
}

type Residents = SmallVec<[Resident; 16]>;

struct Spiller<'a> {
    machine: &'a mut Machine,
    uses: Uses,
    registers: usize,
    residents: Residents,
    /// For each block that is done: its residents at the end, and the moves before its jump.
    ends: Vec<(Residents, Vec<Inst>)>,
    /// For each value, the first instruction at which it was not in a register.
    evicted_at: Vec<u32>,
    /// For each value, whether it has a twin or is sure to get one.
    is_stored: Vec<bool>,
    twins: FxHashMap<VReg, VReg>,
    /// Each with the number of the instruction that it precedes.
    reloads: Vec<(u32, Inst)>,
}

pub fn run(machine: &mut Machine, class: RegClass, registers: usize) {
    let uses = Uses::new(machine, class);
    if uses.pressure.iter().all(|&count| count as usize <= registers) {
        return;
    }
    let (evicted_at, is_stored) = (vec![NEVER; machine.vregs], vec![false; machine.vregs]);
    let (residents, ends, twins, reloads) = Default::default();
    let mut spiller = Spiller {
        machine,
        uses,
        registers,
        residents,
        ends,
        evicted_at,
        is_stored,
        twins,
        reloads,
    };
    for index in 0..spiller.machine.blocks.len() {
        spiller.enter(index);
        let block = &spiller.machine.blocks[index];
        let (insts, within, cold) = (block.insts.clone(), block.within, block.cold);
        insts.for_each(|at| spiller.instruction(at as u32, within, cold));
        spiller.leave(index);
    }
    spiller.finish();
}

fn on_stack(reg: VReg, kind: OperandKind) -> Operand {
    let position = if kind == OperandKind::Def { OperandPos::Late } else { OperandPos::Early };
    Operand::new(reg, OperandConstraint::Stack, kind, position)
}

impl Spiller<'_> {
    fn fresh(&mut self, like: VReg) -> VReg {
        self.machine.vregs += 1;
        VReg::new(self.machine.vregs - 1, like.class())
    }

    fn copy(&mut self, value: VReg, to: Operand, from: Operand) -> Inst {
        let first = self.machine.operands.len() as u32;
        let (form, count) =
            if self.is_undefined(value) { (Form::Nothing, 1) } else { (Form::Copy, 2) };
        self.machine.operands.extend([to, from]);
        Inst { form, args: 0..0, operands: first..first + count, loc: heddle_ir::Loc::NONE }
    }

    fn note_eviction(&mut self, value: VReg, at: u32) {
        self.evicted_at[value.vreg()] = at.min(self.evicted_at[value.vreg()]);
    }

    fn twin(&mut self, value: VReg, at: u32) -> VReg {
        self.note_eviction(value, at);
        self.is_stored[value.vreg()] = true;
        self.twins.get(&value).copied().unwrap_or_else(|| {
            let twin = self.fresh(value);
            *self.twins.entry(value).or_insert(twin)
        })
    }

    fn reload(&mut self, value: VReg, at: u32) -> (VReg, Inst) {
        let (twin, name) = (self.twin(value, at), self.fresh(value));
        (name, self.copy(value, Operand::reg_def(name), on_stack(twin, OperandKind::Use)))
    }

    /// Evicts until `count` registers are free, but nothing that is needed before `needed`.
    fn make_room(&mut self, count: usize, at: u32, needed: u32) {
        while self.residents.len() + count > self.registers {
            let free = self.residents.iter().enumerate();
            let free = free.filter(|(_, resident)| {
                resident.pinned_by == Loop::ROOT && resident.next_use >= needed
            });
            // What is in memory already leaves without a store.
            let gain = |resident: &Resident| {
                u64::from(resident.next_use - at)
                    << u32::from(self.is_stored[resident.value.vreg()])
            };
            let Some((index, _)) = free.max_by_key(|(_, resident)| gain(resident)) else { return };
            let evicted = self.residents.swap_remove(index);
            self.note_eviction(evicted.value, at);
        }
    }

    /// Of this operand and the next, makes the one that is in a register the first.
    fn commute(&mut self, first: usize) {
        let [a, b] = [first, first + 1].map(|index| self.machine.operands[index].vreg());
        let is_resident = |value| self.residents.iter().any(|resident| resident.value == value);
        if is_resident(b) && !is_resident(a) {
            self.machine.operands[first..][..2]
                .copy_from_slice(&[Operand::reg_use(b), Operand::any_use(a)]);
        }
    }

    /// Whether a value is `Undef`, which takes no register until it is used and is never moved.
    fn is_undefined(&self, value: VReg) -> bool {
        let def = self.uses.defs[value.vreg()];
        let defines = |inst: &Inst| {
            matches!(inst.form, Form::Nothing)
                && self.machine.operands[inst.operands.start as usize].vreg() == value
        };
        def > 0 && self.machine.insts.get(def as usize).is_some_and(defines)
    }

    fn instruction(&mut self, at: u32, within: Loop, cold: bool) {
        let Inst { form, operands: ref range, .. } = self.machine.insts[at as usize];
        let range = range.clone();
        match form {
            Form::Commutative(_) if !cold => self.commute(range.end as usize - 2),
            Form::Nothing if at > 0 => return,
            _ => {}
        }
        let followed = range.map(|index| (index as usize, self.machine.operands[index as usize]));
        let mut operands: SmallVec<[(usize, Operand); 6]> =
            followed.filter(|(_, operand)| self.uses.follows(operand.vreg())).collect();
        // Those that may stay in memory come last, in case another has loaded the same value.
        operands.sort_by_key(|(_, operand)| operand.constraint() == OperandConstraint::Any);
        let of_kind =
            |kind| operands.iter().copied().filter(move |(_, operand)| operand.kind() == kind);
        for (index, operand) in of_kind(OperandKind::Use) {
            self.machine.operands[index] = self.supply(operand, at, within, cold);
        }
        if cold || operands.is_empty() {
            return;
        }
        for resident in self.residents.iter_mut().filter(|resident| resident.next_use <= at) {
            resident.next_use = self.uses.next(self.machine, resident.value, at + 1, within);
        }
        self.residents
            .retain(|resident| resident.next_use != NEVER || resident.pinned_by != Loop::ROOT);
        self.make_room(of_kind(OperandKind::Def).count(), at, 0);
        for (_, operand) in of_kind(OperandKind::Def) {
            let (value, next_use) =
                (operand.vreg(), self.uses.next(self.machine, operand.vreg(), at + 1, within));
            if next_use != NEVER {
                self.residents.push(Resident {
                    value,
                    name: value,
                    next_use,
                    pinned_by: Loop::ROOT,
                });
            }
        }
    }

    /// What takes the place of a use.
    fn supply(&mut self, operand: Operand, at: u32, within: Loop, cold: bool) -> Operand {
        let value = operand.vreg();
        let renamed =
            |name| Operand::new(name, operand.constraint(), operand.kind(), operand.pos());
        if let Some(resident) = self.residents.iter().find(|resident| resident.value == value) {
            return renamed(resident.name);
        }
        if cold && self.evicted_at[value.vreg()] == NEVER {
            return operand;
        }
        if operand.constraint() == OperandConstraint::Any {
            let has_room = !cold && self.residents.len() + 1 < self.registers;
            if !has_room || self.uses.next(self.machine, value, at + 1, within) > at + SOON {
                return on_stack(self.twin(value, at), OperandKind::Use);
            }
        }
        let (name, reload) = self.reload(value, at);
        self.reloads.push((at, reload));
        if !cold {
            self.make_room(1, at, at + 1);
            self.residents.push(Resident { value, name, next_use: at, pinned_by: Loop::ROOT });
        }
        renamed(name)
    }

    /// For each loop that has only one way out, the block that it leads to.
    fn sole_exits(&self) -> SecondaryMap<Loop, Option<usize>> {
        let machine = &*self.machine;
        let mut exits: SecondaryMap<Loop, SmallVec<[usize; 2]>> = SecondaryMap::new();
        for block in &machine.blocks {
            for succ in &block.succs {
                let mut within = block.within;
                while !machine.loops[within].positions.contains(&succ.raw_u32()) {
                    exits[within].push(succ.index());
                    within = machine.loops[within].parent;
                }
            }
        }
        exits
            .iter()
            .map(|(id, exits)| (id, exits.first().copied().filter(|_| exits.len() == 1)))
            .collect()
    }

    /// The instruction before which a value's twin is written: the one after its definition, or
    /// the first after the loops throughout which it stays in a register.
    fn store_place(&self, value: VReg, exits: &SecondaryMap<Loop, Option<usize>>) -> u32 {
        let (machine, def) = (&*self.machine, self.uses.defs[value.vreg()]);
        let mut block =
            &machine.blocks[machine.blocks.partition_point(|block| block.insts.end as u32 <= def)];
        let mut place =
            def + u32::from(block.insts.start as u32 != def || !block.params.contains(&value));
        while let Some(exit) = exits[block.within]
            && machine.span(block.within).end <= self.evicted_at[value.vreg()]
        {
            block = &machine.blocks[exit];
            place = block.insts.start as u32;
        }
        place
    }

    /// Puts the stores and reloads among the instructions.
    fn finish(mut self) {
        let exits = self.sole_exits();
        let mut twins: Vec<(VReg, VReg)> =
            self.twins.drain().filter(|(value, twin)| value != twin).collect();
        twins.sort_unstable();
        let mut added = Vec::with_capacity(twins.len() + self.reloads.len());
        for (value, twin) in twins {
            let store = self.copy(value, on_stack(twin, OperandKind::Def), Operand::reg_use(value));
            added.push((self.store_place(value, &exits), store));
        }
        added.append(&mut self.reloads);
        for (block, (_, moves)) in self.machine.blocks.iter().zip(self.ends) {
            added.extend(moves.into_iter().map(|inst| (block.insts.end as u32 - 1, inst)));
        }
        added.sort_by_key(|(at, _)| *at);
        let mut added = added.into_iter().peekable();
        let mut insts = Vec::with_capacity(self.machine.insts.len() + added.len());
        for block in &mut self.machine.blocks {
            let start = insts.len();
            for at in block.insts.clone() {
                insts.extend(
                    std::iter::from_fn(|| added.next_if(|(place, _)| *place as usize == at))
                        .map(|(_, inst)| inst),
                );
                insts.push(self.machine.insts[at].clone());
            }
            block.insts = start..insts.len();
        }
        self.machine.insts = insts;
    }
}
