//! What the instruction scheduler assumes of a core.
//!
//! Source of the tables for x86-64: the latencies are those of recent AMD and Intel cores. The window and the slots are
//! rougher, and were set by timing the programs of `kernels/`.

/// Latencies are in cycles. A *slot* is the unit of time for issuing instructions.
#[derive(Debug)]
pub struct Pipeline {
    /// How many instructions the core looks at to find independent work.
    pub window: usize,
    pub slots_per_cycle: u32,
    pub instruction_slots: u32,
    pub division_slots: u32,
    /// For storing a register that is spilled, and for loading it again.
    pub spill_slots: u32,
    pub reload_slots: u32,
    /// From a spill until its value can be used again.
    pub reload_latency: u8,
    /// Also of a square root.
    pub division: u8,
    pub gather: u8,
    pub load: u8,
    /// From the vector that a load inserts a piece into.
    pub load_piece: u8,
    /// A shuffle that crosses the 128-bit parts of a register.
    pub permute: u8,
    pub fma: u8,
    /// A conversion, a move between scalars and vectors, or a comparison into a mask register.
    pub transfer: u8,
    pub multiply: u8,
    pub vector_multiply: u8,
    pub widening_multiply: u8,
    /// A sum or a product.
    pub float_arithmetic: u8,
    /// Also of a minimum or a maximum.
    pub float_compare: u8,
    pub round: u8,
    pub blend: u8,
}

pub(crate) const ZEN: Pipeline = Pipeline {
    window: 96,
    slots_per_cycle: 6,
    instruction_slots: 2,
    division_slots: 16,
    spill_slots: 6,
    reload_slots: 2,
    reload_latency: 9,
    division: 13,
    gather: 24,
    load: 7,
    load_piece: 2,
    permute: 7,
    fma: 4,
    transfer: 4,
    multiply: 3,
    vector_multiply: 3,
    widening_multiply: 3,
    float_arithmetic: 3,
    float_compare: 1,
    round: 3,
    blend: 1,
};

/// Its vector arithmetic takes longer, and its stores take nothing from that. So more chains must
/// overlap, and spills are a fair price.
pub(crate) const INTEL: Pipeline = Pipeline {
    spill_slots: 1,
    vector_multiply: 10,
    widening_multiply: 5,
    float_arithmetic: 4,
    float_compare: 4,
    round: 8,
    blend: 2,
    ..ZEN
};
