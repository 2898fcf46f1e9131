//! Decides what is in registers where a block starts, and makes the edges to it agree.
//!
//! Assumes that only a jump has arguments or leads to a join. Right because a reload's name lives
//! on into a block only if every forward edge brings it, so that its definition dominates the
//! block.

use std::cmp::Reverse;

use regalloc2::VReg;
use rustc_hash::FxHashMap;

use super::uses::NEVER;
use super::{Resident, SOON, Spiller};
use crate::lir::Loop;

/// The registers that the parameters in memory pass through.
const WORKING_ROOM: usize = 2;

impl Spiller<'_> {
    fn is_resident_after(&self, block: usize, name: VReg) -> bool {
        self.ends[block].0.iter().any(|resident| resident.name == name)
    }

    pub(super) fn enter(&mut self, index: usize) {
        let block = &self.machine.blocks[index];
        let (start, within, cold) = (block.insts.start as u32, block.within, block.cold);
        let preds: Vec<usize> =
            block.preds.iter().map(|pred| pred.index()).filter(|&pred| pred < index).collect();
        let is_header = preds.len() < block.preds.len()
            && self.machine.loops[within].positions.start as usize == index;
        self.residents.clear();
        for mut resident in
            preds.first().map_or_else(Default::default, |&pred| self.ends[pred].0.clone())
        {
            if !self.machine.loops[resident.pinned_by].positions.contains(&(index as u32)) {
                resident.pinned_by = Loop::ROOT;
            }
            resident.next_use = self.uses.next(self.machine, resident.value, start, within);
            let is_wanted = resident.next_use != NEVER || resident.pinned_by != Loop::ROOT || cold;
            if is_wanted
                && preds[1..].iter().all(|&pred| self.is_resident_after(pred, resident.name))
            {
                self.residents.push(resident);
            }
        }
        if !cold {
            let passing = is_header.then(|| self.pin(index, preds[0]));
            self.admit_params(index, &preds, passing);
        }
        preds.into_iter().for_each(|pred| self.pass_arguments(pred, index));
    }

    pub(super) fn leave(&mut self, index: usize) {
        self.ends.push((std::mem::take(&mut self.residents), Vec::new()));
        if let [header] = self.machine.blocks[index].succs[..]
            && header.index() <= index
        {
            self.pass_arguments(index, header.index());
        }
    }

    /// Gives the registers that a loop's own values leave to the outer ones that it uses most.
    /// Tells how many its own values take.
    fn pin(&mut self, header: usize, preheader: usize) -> usize {
        let (machine, uses) = (&*self.machine, &self.uses);
        let id = machine.blocks[header].within;
        let (span, blocks) = (machine.span(id), machine.loops[id].positions.clone());
        let mut weights: FxHashMap<VReg, u64> =
            self.residents.iter().map(|resident| (resident.value, 0)).collect();
        machine.for_uses(header..blocks.end as usize, |reg, _, within| {
            if uses.defs[reg.vreg()] < span.start {
                *weights.entry(reg).or_default() += if within == id { 1 } else { 16 };
            }
        });
        let peak = uses.pressure[span.start as usize..span.end as usize]
            .iter()
            .max()
            .copied()
            .unwrap_or(0);
        // Only outer values are live after the jump to the header.
        let own = (peak - uses.pressure[machine.blocks[preheader].insts.end - 1]).max(0) as usize;

        let before = std::mem::take(&mut self.residents);
        self.residents
            .extend(before.iter().copied().filter(|resident| resident.pinned_by != Loop::ROOT));
        self.residents.iter().for_each(|resident| _ = weights.remove(&resident.value));
        let mut wanted: Vec<(VReg, u64)> = weights.into_iter().collect();
        wanted.sort_unstable_by_key(|&(value, weight)| (Reverse(weight), value));
        let mut room = self.registers.saturating_sub(own + self.residents.len());
        // Those that are left out need a register to pass through.
        room -= usize::from(room > 0 && wanted.get(room).is_some_and(|(_, weight)| *weight > 0));
        for (rank, (value, _)) in wanted.into_iter().enumerate() {
            if rank >= room {
                self.note_eviction(value, span.start - 1);
                continue;
            }
            let name = self.name_after(preheader, value);
            self.residents.push(Resident { value, name, next_use: NEVER, pinned_by: id });
        }
        own
    }

    /// Keeps the parameters that are needed soonest in registers. Each other one is its own twin.
    /// For a loop, `passing` is the most registers that its own values would take at once.
    fn admit_params(&mut self, index: usize, preds: &[usize], passing: Option<usize>) {
        let block = &self.machine.blocks[index];
        let start = block.insts.start as u32;
        let (mut admitted, mut refused) = (Vec::new(), Vec::new());
        for (slot, &value) in
            block.params.iter().enumerate().filter(|(_, param)| self.uses.follows(**param))
        {
            let arrives = |&pred: &usize| {
                let arg = self.machine.blocks[pred].jump_args[slot];
                let is_resident = self.ends[pred].0.iter().any(|resident| resident.value == arg);
                is_resident || self.machine.blocks[pred].cold || self.is_undefined(arg)
            };
            let next_use = self.uses.next(self.machine, value, start, block.within);
            if next_use == NEVER {
                continue;
            }
            if passing.is_some()
                || preds.iter().all(arrives)
                || next_use < start + SOON && preds.iter().any(arrives)
            {
                admitted.push(Resident { value, name: value, next_use, pinned_by: Loop::ROOT });
            } else {
                refused.push(value);
            }
        }
        let pinned =
            self.residents.iter().filter(|resident| resident.pinned_by != Loop::ROOT).count();
        let room = self.registers.saturating_sub(pinned);
        let working = passing.map_or(1, |own| own.saturating_sub(admitted.len()));
        if admitted.len() + working > room {
            admitted.sort_by_key(|resident| resident.next_use);
            refused.extend(
                admitted
                    .drain(room.saturating_sub(working + WORKING_ROOM)..)
                    .map(|resident| resident.value),
            );
        }
        self.make_room(admitted.len(), start, 0);
        self.residents.extend(admitted);
        for value in refused {
            self.note_eviction(value, start);
            self.twins.insert(value, value);
        }
        let block = &self.machine.blocks[index];
        for latch in block.preds.iter().filter(|pred| pred.index() >= index) {
            for (param, arg) in
                block.params.iter().zip(&self.machine.blocks[latch.index()].jump_args)
            {
                self.is_stored[arg.vreg()] |= self.twins.get(param) == Some(param);
            }
        }
    }

    /// A register that holds a value at the end of a block that is done.
    fn name_after(&mut self, block: usize, value: VReg) -> VReg {
        if let Some(resident) = self.ends[block].0.iter().find(|resident| resident.value == value) {
            return resident.name;
        }
        let data = &self.machine.blocks[block];
        if !self.uses.follows(value) || data.cold && self.evicted_at[value.vreg()] == NEVER {
            return value;
        }
        let (name, reload) = self.reload(value, data.insts.end as u32 - 1);
        self.ends[block].1.push(reload);
        name
    }

    fn pass_arguments(&mut self, from: usize, to: usize) {
        let at = self.machine.blocks[from].insts.end as u32 - 1;
        for slot in 0..self.machine.blocks[from].jump_args.len() {
            let (arg, param) =
                (self.machine.blocks[from].jump_args[slot], self.machine.blocks[to].params[slot]);
            let is_in_memory = self.twins.get(&param) == Some(&param) && self.uses.follows(arg);
            self.machine.blocks[from].jump_args[slot] =
                if is_in_memory { self.twin(arg, at) } else { self.name_after(from, arg) };
        }
    }
}
