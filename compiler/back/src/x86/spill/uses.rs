//! Where the virtual registers of one class are defined and used, by instruction number.
//!
//! Only hot blocks count. Distances follow the order of the blocks rather than the edges, apart
//! from loops, which is close enough for a choice that only affects speed.

use std::ops::Range;

use regalloc2::{Function, Inst, OperandKind, RegClass, VReg};

use crate::lir::Loop;
use crate::x86::inst::Machine;

/// The next use of what has none.
pub const NEVER: u32 = u32::MAX;
/// What leaving a loop adds to a distance.
const LOOP_EXIT: u32 = 1 << 24;

pub struct Uses {
    /// For a parameter, the first instruction of its block. `NEVER` for what is not followed.
    pub defs: Vec<u32>,
    starts: Vec<u32>,
    uses: Vec<u32>,
    /// The values that are live after each instruction.
    pub pressure: Vec<i32>,
}

impl Machine {
    /// The instructions of a loop.
    pub fn span(&self, id: Loop) -> Range<u32> {
        let blocks = &self.loops[id].positions;
        let end =
            self.blocks.get(blocks.end as usize).map_or(self.insts.len(), |next| next.insts.start);
        self.blocks[blocks.start as usize].insts.start as u32..end as u32
    }

    /// Calls `visit` with each use in the hot ones of these blocks, its instruction and its loop.
    pub fn for_uses(&self, blocks: Range<usize>, mut visit: impl FnMut(VReg, u32, Loop)) {
        for block in self.blocks[blocks].iter().filter(|block| !block.cold) {
            for at in block.insts.clone() {
                let operands = self.inst_operands(Inst::new(at)).iter();
                let used = operands.filter(|operand| operand.kind() == OperandKind::Use);
                used.for_each(|operand| visit(operand.vreg(), at as u32, block.within));
            }
            block
                .jump_args
                .iter()
                .for_each(|&arg| visit(arg, block.insts.end as u32 - 1, block.within));
        }
    }
}

impl Uses {
    pub fn new(machine: &Machine, class: RegClass) -> Self {
        let mut defs = vec![NEVER; machine.vregs];
        for block in machine.blocks.iter().filter(|block| !block.cold) {
            let params = block.params.iter().map(|&param| (param, block.insts.start));
            let results = block.insts.clone().flat_map(|at| {
                let operands = machine.inst_operands(Inst::new(at)).iter();
                operands
                    .filter(|operand| operand.kind() == OperandKind::Def)
                    .map(move |operand| (operand.vreg(), at))
            });
            for (reg, at) in params.chain(results).filter(|(reg, _)| reg.class() == class) {
                defs[reg.vreg()] = at as u32;
            }
        }
        let (mut found, mut ends) = (Vec::new(), vec![0; machine.vregs]);
        let mut starts = vec![0; machine.vregs + 1];
        machine.for_uses(0..machine.blocks.len(), |reg, at, mut within| {
            let index = reg.vreg();
            if defs[index] == NEVER {
                return;
            }
            found.push((index as u32, at));
            starts[index] += 1;
            let mut end = at;
            while ends[index] < at
                && within != Loop::ROOT
                && machine.span(within).start > defs[index]
            {
                end = machine.span(within).end;
                within = machine.loops[within].parent;
            }
            ends[index] = end.max(ends[index]);
        });
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut uses = vec![0; found.len()];
        for &(index, at) in found.iter().rev() {
            starts[index as usize] -= 1;
            uses[starts[index as usize] as usize] = at;
        }
        let mut pressure = vec![0; machine.insts.len() + 1];
        for (&def, &end) in defs.iter().zip(&ends).filter(|(def, end)| def < end) {
            pressure[def as usize] += 1;
            pressure[end as usize] -= 1;
        }
        (1..pressure.len()).for_each(|at| pressure[at] += pressure[at - 1]);
        Self { defs, starts, uses, pressure }
    }

    pub fn follows(&self, reg: VReg) -> bool {
        self.defs[reg.vreg()] != NEVER
    }

    /// When a value is next used, at instruction `from` or later, seen from within a loop.
    pub fn next(&self, machine: &Machine, reg: VReg, from: u32, mut within: Loop) -> u32 {
        let uses =
            &self.uses[self.starts[reg.vreg()] as usize..self.starts[reg.vreg() + 1] as usize];
        let (earlier, later) = uses.split_at(uses.partition_point(|&at| at < from));
        let mut exits = 0_u32;
        loop {
            let span = machine.span(within);
            let next = match (later.first(), earlier.last()) {
                (Some(&next), _) if next < span.end => next,
                (_, Some(&last)) if last >= span.start && self.defs[reg.vreg()] < span.start => {
                    span.end + earlier[earlier.partition_point(|&at| at < span.start)] - span.start
                }
                _ if within == Loop::ROOT => return NEVER,
                _ => {
                    (exits, within) = (exits + 1, machine.loops[within].parent);
                    continue;
                }
            };
            return next + exits.min(64) * LOOP_EXIT;
        }
    }
}
