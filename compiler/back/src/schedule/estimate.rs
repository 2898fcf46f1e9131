//! Guesses how long an order of instructions takes on an out-of-order core.
//!
//! Instructions enter a window in order, a few in each cycle, and start once their operands are
//! ready. When registers run out, the value whose next use is furthest away goes to memory.
//!
//! Only speed rests on it: it chooses among orders that are all right.

use heddle_target::Pipeline;

use super::graph::{Graph, Id};

/// What follows a block hides all but one in this many slots of the wait for its last results.
const EXPOSED_WAIT: u32 = 4;
const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Estimate {
    /// In slots.
    pub time: u32,
    /// The part of it that the instructions themselves take to enter.
    pub work: u32,
    pub spills: u32,
}

#[derive(Clone, Copy, Default)]
struct State {
    next_use: u32,
    ready: u32,
    in_register: bool,
    in_memory: bool,
}

struct Registers {
    states: Vec<State>,
    held: Vec<Id>,
    capacity: usize,
    pipeline: &'static Pipeline,
    /// The time spent on entering instructions so far.
    clock: u32,
    spills: u32,
}

impl Registers {
    fn take(&mut self, id: Id) {
        if self.held.len() == self.capacity {
            let furthest =
                (0..self.capacity).max_by_key(|&at| self.states[self.held[at] as usize].next_use);
            let evicted = &mut self.states[self.held.swap_remove(furthest.unwrap_or(0)) as usize];
            if !evicted.in_memory {
                self.clock += self.pipeline.spill_slots;
                evicted.ready +=
                    u32::from(self.pipeline.reload_latency) * self.pipeline.slots_per_cycle;
            }
            (evicted.in_register, evicted.in_memory) = (false, true);
            self.spills += 1;
        }
        self.held.push(id);
        self.states[id as usize].in_register = true;
    }
}

pub fn estimate(graph: &Graph, order: &[Id], capacity: usize) -> Estimate {
    let at_end =
        |escapes| State { next_use: if escapes { NEVER - 1 } else { NEVER }, ..State::default() };
    let mut states: Vec<State> = graph.nodes.iter().map(|node| at_end(node.escapes)).collect();
    // For each operand of each instruction, from the last: where it is used next.
    let mut later_uses = Vec::with_capacity(2 * order.len());
    for (at, &id) in order.iter().enumerate().rev() {
        for &operand in graph.nodes[id as usize].operands.iter().rev() {
            later_uses.push(std::mem::replace(&mut states[operand as usize].next_use, at as u32));
        }
    }
    let mut inherited: Vec<Id> = (graph.insts as Id..graph.nodes.len() as Id).collect();
    inherited.sort_by_key(|&id| states[id as usize].next_use);
    let pipeline = graph.pipeline;
    let mut registers =
        Registers { states, held: Vec::new(), capacity, pipeline, clock: 0, spills: 0 };
    for (rank, id) in inherited.into_iter().enumerate() {
        registers.states[id as usize].in_memory =
            rank >= capacity || graph.nodes[id as usize].escapes;
        if rank < capacity {
            registers.take(id);
        }
    }
    let (mut retired, mut last, mut work) = (vec![0; pipeline.window], 0, 0);
    for (at, &id) in order.iter().enumerate() {
        let node = &graph.nodes[id as usize];
        let cost =
            if node.uses_divider { pipeline.division_slots } else { pipeline.instruction_slots };
        work += cost;
        registers.clock = (registers.clock + cost).max(retired[at % pipeline.window]);
        let mut start = registers.clock;
        for &operand in &node.operands {
            let is_vector = graph.nodes[operand as usize].is_vector;
            if is_vector && !registers.states[operand as usize].in_register {
                registers.clock += pipeline.reload_slots;
                registers.take(operand);
            }
            let state = &mut registers.states[operand as usize];
            state.next_use = later_uses.pop().unwrap_or(NEVER);
            start = start.max(state.ready);
            if is_vector && state.next_use == NEVER {
                registers.held.retain(|&held| held != operand);
            }
        }
        let ready = start + u32::from(node.latency) * pipeline.slots_per_cycle;
        registers.states[id as usize].ready = ready;
        if node.is_vector {
            registers.take(id);
        }
        last = ready.max(last);
        retired[at % pipeline.window] = last;
    }
    Estimate {
        time: registers.clock + last.saturating_sub(registers.clock) / EXPOSED_WAIT,
        work,
        spills: registers.spills,
    }
}
