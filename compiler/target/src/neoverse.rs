//! The tables for aarch64.
//!
//! Source: latencies, units and divider times are those that Arm's "Neoverse N1 Software Optimization
//! Guide" gives for 128-bit operands, as LLVM's scheduling model for that core lists them. Counts of
//! operations are about what Cranelift emits. None of it has been timed on an Arm core, so the shares
//! and rates that depend more on programs than on cores are those of x86-64.

use crate::costs::ZEN_3;
use crate::{Control, Costs, Latencies, Memory, Operation, Operations, Pipeline, Throughput};

pub const COSTS: Costs = Costs {
    throughput: Throughput {
        issue: 4.0,
        integer: 3.0,
        vector: 2.0,
        loads: 2.0,
        stores: 1.0,
        // Half of its 128 places for reordering.
        window: 64.0,
        // It has no cache of decoded operations, but decodes at full rate from 64 KiB of code.
        cached_operations: 16_384.0,
        ..ZEN_3.throughput
    },
    latencies: Latencies {
        square_root: 10.0,
        division: 10.0,
        load: 5.0,
        fma: 4.0,
        arithmetic: 3.0,
        vector_rotation: 4.0,
        conversion: 4.0,
        simple: 2.0,
    },
    operations: Operations {
        float_square_root: Operation { count: 1.0, stall: 7.0 },
        double_square_root: Operation { count: 1.0, stall: 12.0 },
        float_division: Operation { count: 1.0, stall: 7.0 },
        double_division: Operation { count: 1.0, stall: 11.0 },
        integer_division: Operation { count: 2.0, stall: 9.0 },
        // Two divisions of doubles.
        vector_division: Operation { count: 16.0, stall: 22.0 },
        vector_division_by_uniform: Operation::of(8.0),
        vector_long_division: Operation { count: 9.0, stall: 13.0 },
        vector_long_emulation: Operation::of(8.0),
        vector_emulation: Operation::of(5.0),
        // Both of its shifts need the same unit.
        vector_rotation: Operation::of(4.0),
        vector_logic: Operation::SIMPLE,
        ..ZEN_3.operations
    },
    memory: Memory {
        // The first cache has 64 KiB.
        set_period: 16_384,
        ways: 4.0,
        // No access takes a mask, so each tests whether all lanes are set.
        masked_load: 3.0,
        masked_store: 3.0,
        // No instruction but a load takes an operand from memory.
        spill_loads: 1.0,
        ..ZEN_3.memory
    },
    control: Control { misprediction: 11.0, mask_split: 3.0, ..ZEN_3.control },
    ..ZEN_3
};

pub const PIPELINE: Pipeline = Pipeline {
    window: 64,
    slots_per_cycle: 4,
    instruction_slots: 2,
    division_slots: 28,
    spill_slots: 4,
    reload_slots: 2,
    reload_latency: 7,
    division: 10,
    // It has none, so this is that of four loads and inserts.
    gather: 14,
    load: 5,
    load_piece: 5,
    permute: 2,
    fma: 4,
    transfer: 4,
    multiply: 3,
    vector_multiply: 5,
    widening_multiply: 4,
    float_arithmetic: 3,
    float_compare: 2,
    round: 4,
    blend: 2,
};
