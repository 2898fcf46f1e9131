//! What both the hooks and the checks in line know of the state and the shadow memory.

/// The hooks of barriers take *fences*: the flags, and this far above them the `memory_scope`.
pub const SCOPE_SHIFT: u32 = 32;

/// What the `pixel` hook is told of an access.
pub mod pixel {
    /// The sampler's addressing mode, which is zero if it has none.
    pub const ADDRESSING: u64 = 0xff;
    pub const SAMPLED: u64 = 0x100;
    pub const WRITES: u64 = 0x200;
    /// From here up, the index of the kernel's parameter.
    pub const PARAM_SHIFT: u32 = 16;
}

/// Stands for the order of an atomic of OpenCL C 1.x, beside the values of `memory_order`.
pub const UNSTATED_ORDER: u32 = 1;

/// The note of one access to a granule. From the top: the phase, the work-item's linear local id,
/// the site, two flags, and the kind.
pub mod record {
    pub const KIND: u64 = 3;
    /// Either kind has the lowest bit, which no atomic has.
    pub const READ: u64 = 1;
    pub const WRITE: u64 = 3;
    /// It is a read, and one by another work-item has been noted since.
    pub const SHARED: u64 = 4;
    /// Weaker accesses to the granule have been noted.
    pub const CROWDED: u64 = 8;
    pub const SITE_SHIFT: u32 = 4;
    pub const TIME_SHIFT: u32 = 20;
    /// So that a record and the definedness take 8 bytes for a granule of one.
    const BYTES: usize = 7;
    pub const MASK: u64 = (1 << (8 * BYTES)) - 1;

    /// The bytes from one granule's record to the next.
    pub const fn stride(granule: usize) -> usize {
        if granule == 1 { BYTES } else { 8 }
    }

    /// All but the time. A site that does not fit becomes site 0.
    pub const fn stamp(site: usize, kind: u64) -> u64 {
        let fits = site >> (TIME_SHIFT - SITE_SHIFT) == 0;
        if fits { (site as u64) << SITE_SHIFT | kind } else { kind }
    }
}

/// Where the state keeps some of its `u64`, in bytes. The state itself fills this in.
#[derive(Clone, Copy)]
pub struct Places {
    /// The undefined bits of the last read.
    pub undefined: usize,
    /// What the last function of a sub-group gave the work-item: the value with its undefined bits
    /// above it, and then their origin.
    pub exchanged: usize,
    /// How often a loop that may be endless has changed memory.
    pub changes: usize,
    /// The linear local id of the work-item that runs, and how many the group has.
    pub item: usize,
    pub size: usize,
    /// How many wait at a barrier, and the three operands that the first gave to its hook.
    pub arrived: usize,
    pub arrival: usize,
    pub times: Times,
}

/// The same for its times. Each is a record without a stamp.
#[derive(Clone, Copy)]
pub struct Times {
    pub now: usize,
    /// The start of the present phase.
    pub phase: usize,
    pub group_start: usize,
    /// The ends of the last barriers with a local and with a global fence.
    pub fences: [usize; 2],
}

/// The part of an object that shortcuts serve, from its tag's address on. The default is none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Window {
    pub readable: u64,
    pub writable: u64,
    /// The address of a byte's definedness is this plus its offset, masked. Private variables do
    /// without.
    pub definedness: u64,
    pub mask: u64,
    /// The address of the first record, if the object [has a history](crate::instrument::Object::may_race).
    pub records: u64,
}
