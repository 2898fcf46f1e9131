//! What the planner assumes of a core. Times are in cycles, and a vector operation is one register
//! wide.
//!
//! Source of the table for x86-64: latencies and divider times are those of AMD's Zen 3, and close to other recent cores'.
//! Counts of operations are about what the back end emits. Rates and fractions are averages, which
//! were fitted by timing the programs of `kernels/`.

#[derive(Debug)]
pub struct Costs {
    pub throughput: Throughput,
    pub latencies: Latencies,
    pub operations: Operations,
    pub memory: Memory,
    pub control: Control,
    /// For a first guess at a launch's time.
    pub nanos_per_cycle: f64,
    /// Some CPUs pause to power up their largest registers. Fewer work-items do not pay for that.
    pub items_to_power_up: f64,
}

/// The operations that the core sustains in a cycle, in all and by kind of unit.
#[derive(Debug)]
pub struct Throughput {
    pub issue: f64,
    pub integer: f64,
    pub vector: f64,
    pub loads: f64,
    pub stores: f64,
    /// The busiest unit sets the pace, but the others do not hide entirely behind it. A time is
    /// this share of the busiest unit's, and the next share of all work done in sequence.
    pub overlapped_share: f64,
    pub sequential_share: f64,
    /// The operations among which the core finds independent work.
    pub window: f64,
    /// It keeps this many operations decoded, and fetches this many others in a cycle.
    pub cached_operations: f64,
    pub fetch: f64,
}

#[derive(Debug)]
pub struct Latencies {
    pub square_root: f64,
    pub division: f64,
    pub load: f64,
    pub fma: f64,
    /// A float sum, or any product.
    pub arithmetic: f64,
    pub vector_rotation: f64,
    /// From or to a float.
    pub conversion: f64,
    /// All others, and the blend where paths join.
    pub simple: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// The instructions that it takes.
    pub count: f64,
    /// The cycles for which it keeps the divider or the memory system busy.
    pub stall: f64,
}

impl Operation {
    pub const FREE: Self = Self::of(0.0);
    pub const SIMPLE: Self = Self::of(1.0);

    pub(crate) const fn of(count: f64) -> Self {
        Self { count, stall: 0.0 }
    }
}

/// Those that are not [`Operation::SIMPLE`].
#[derive(Debug)]
pub struct Operations {
    /// With the callee's body, which the model does not look into.
    pub call: Operation,
    pub float_square_root: Operation,
    pub double_square_root: Operation,
    pub float_division: Operation,
    pub double_division: Operation,
    pub integer_division: Operation,
    pub division_by_constant: Operation,
    pub vector_division: Operation,
    /// By a constant, or by one number for all lanes.
    pub vector_division_by_uniform: Operation,
    pub vector_long_division: Operation,
    /// A product of 64-bit lanes, or their conversion to floats.
    pub vector_long_emulation: Operation,
    /// The high half of a product, or a count of bits.
    pub vector_emulation: Operation,
    pub vector_rotation: Operation,
    /// Sums and logic, which more units can run than the rate for vectors says.
    pub vector_logic: Operation,
    /// For each work-item: a locked instruction, or a call of the host.
    pub atomic: Operation,
    /// Lanes that update one address: the count is for each lane, and the stall for all.
    pub combined_atomic: Operation,
    /// For each work-item, of an atomic on local memory, which takes no lock.
    pub local_atomic_stores: f64,
    /// For each lane, to take its operands out of vectors.
    pub local_atomic_loop: f64,
}

/// Counts of operations for one register, unless said.
#[derive(Debug)]
pub struct Memory {
    pub line_bytes: u64,
    /// The cycles for a cache line that the prefetcher does not bring in.
    pub missed_line: f64,
    /// The prefetcher does not follow steps of this many bytes.
    pub far_stride: u64,
    /// The share of lanes that then miss a line, outside loops.
    pub far_misses: f64,
    /// Lines that lie a multiple of so many bytes apart compete for a set of the first cache, which
    /// holds this many.
    pub set_period: u64,
    pub ways: f64,
    /// What a mask adds, in vector operations.
    pub masked_load: f64,
    pub masked_store: f64,
    /// To test that addresses are consecutive: vector operations, and scalar ones for all lanes.
    pub test_vectors: f64,
    pub test_integers: f64,
    /// The share of lanes for which that test fails, so that they are accessed one by one.
    pub test_failures: f64,
    /// To transpose records, or to pick elements out of whole registers.
    pub shuffles: f64,
    /// Loading whole registers pays as long as one element in this many is wanted.
    pub sparsest_load: f64,
    /// The most that one access of a single lane moves.
    pub piece_bytes: f64,
    /// For each such access: the factor for a mask, and the scalar operations to get its address
    /// out of a vector.
    pub masked_piece: f64,
    pub piece_address: f64,
    /// For each vector operation whose value is spilled.
    pub spill_loads: f64,
    pub spill_stores: f64,
    /// The share of time that waiting for reloads adds, if all values are spilled.
    pub spill_delay: f64,
}

#[derive(Debug)]
pub struct Control {
    /// In cycles.
    pub misprediction: f64,
    /// The share of branches on data that are mispredicted.
    pub misprediction_rate: f64,
    /// The vector operations to split a register of a mask at a divergent branch.
    pub mask_split: f64,
    /// Those for each register that is blended where paths join. Some blends fold away.
    pub blend: f64,
    /// The scalar operations to step from tile to tile.
    pub tile_loop: f64,
    /// The share of a guard's operations that stays in that loop.
    pub guard_share: f64,
}

pub(crate) const ZEN_3: Costs = Costs {
    throughput: Throughput {
        issue: 4.5,
        integer: 3.5,
        vector: 2.4,
        loads: 2.0,
        stores: 1.0,
        overlapped_share: 0.8,
        sequential_share: 0.2,
        window: 90.0,
        cached_operations: 4000.0,
        fetch: 2.0,
    },
    latencies: Latencies {
        square_root: 14.0,
        division: 11.0,
        load: 6.0,
        fma: 4.0,
        arithmetic: 3.0,
        vector_rotation: 2.0,
        conversion: 4.0,
        simple: 1.0,
    },
    operations: Operations {
        call: Operation::of(100.0),
        float_square_root: Operation { count: 1.0, stall: 5.0 },
        double_square_root: Operation { count: 1.0, stall: 8.5 },
        float_division: Operation { count: 1.0, stall: 3.5 },
        double_division: Operation { count: 1.0, stall: 4.5 },
        integer_division: Operation { count: 2.0, stall: 7.0 },
        division_by_constant: Operation::of(4.0),
        vector_division: Operation { count: 10.0, stall: 9.0 },
        vector_division_by_uniform: Operation::of(9.0),
        vector_long_division: Operation { count: 9.0, stall: 5.0 },
        vector_long_emulation: Operation::of(7.0),
        vector_emulation: Operation::of(6.0),
        vector_rotation: Operation::of(2.4),
        vector_logic: Operation::of(0.65),
        atomic: Operation { count: 6.0, stall: 20.0 },
        combined_atomic: Operation { count: 7.0, stall: 30.0 },
        local_atomic_stores: 1.0,
        local_atomic_loop: 2.0,
    },
    memory: Memory {
        line_bytes: 64,
        missed_line: 5.0,
        far_stride: 256,
        far_misses: 0.5,
        set_period: 4096,
        ways: 8.0,
        masked_load: 1.0,
        masked_store: 3.0,
        test_vectors: 6.0,
        test_integers: 4.0,
        test_failures: 0.1,
        shuffles: 2.0,
        sparsest_load: 3.0,
        piece_bytes: 16.0,
        masked_piece: 1.4,
        piece_address: 1.8,
        spill_loads: 0.8,
        spill_stores: 0.5,
        spill_delay: 0.3,
    },
    control: Control {
        misprediction: 16.0,
        misprediction_rate: 0.15,
        mask_split: 2.0,
        blend: 0.6,
        tile_loop: 3.0,
        guard_share: 0.4,
    },
    nanos_per_cycle: 0.4,
    items_to_power_up: 16_384.0,
};
