//! What a launch tells the compiler, and where generated code finds the rest.

use heddle_ir::abi::ImageDescriptor;
use heddle_ir::{Kernel, Module, ParamKind};
use serde::{Deserialize, Serialize};

/// A kernel to compile, and what may be assumed of its launches.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    /// Where the module's variables outside local memory lie, by the index of their `GlobalId`:
    /// how many bytes after [`BlockLayout::VARIABLES`].
    pub offsets: &'a [u64],
    pub facts: &'a Facts,
}

/// The code is right for every launch of which these hold. A size that is `None` is *open*: the
/// code reads it from the launch block.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    pub dims: u32,
    /// The size of the groups that the code runs.
    pub local: [Option<u64>; 3],
    /// The local size of the launch, which is larger for the last groups of an uneven range.
    pub enqueued_local: [Option<u64>; 3],
    /// No group has more work-items.
    pub group_limit: u64,
    /// Whether the local size is sure to divide the global size.
    pub even: bool,
    pub global: [Option<u64>; 3],
    pub offset: [Option<u64>; 3],
    /// No global offset plus global size is larger, and no local size.
    pub id_limit: u64,
    /// No buffer or image has more bytes.
    pub reach: u64,
    pub arguments: Vec<ArgumentFact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ArgumentFact {
    Unknown,
    /// The bits of an integer or a sampler.
    Value(u64),
    /// Buffers that may overlap have the same number, which is below the number of arguments.
    Buffer(u32),
    /// The bytes of a `local` argument.
    Local(u64),
    /// The channel order and type, and a number that its pixels have like a buffer.
    Image([u32; 2], u32),
}

impl ArgumentFact {
    /// The number that it shares with all that it may overlap.
    pub fn overlap(self) -> Option<u32> {
        match self {
            Self::Buffer(number) | Self::Image(_, number) => Some(number),
            _ => None,
        }
    }
}

/// The launch block: offsets in bytes. Numbers and addresses are `u64`.
#[derive(Clone, Debug)]
pub struct BlockLayout {
    /// A scalar, aggregate or sampler as its bytes, an image as its descriptor, a buffer as its
    /// address, and a `local` pointer as its distance from the arena.
    pub arguments: Vec<u32>,
    pub size: u32,
}

impl BlockLayout {
    /// The block itself must be aligned to this.
    pub const ALIGN: u32 = 128;
    pub const GLOBAL_SIZE: u32 = 0;
    pub const GLOBAL_OFFSET: u32 = 24;
    pub const NUM_GROUPS: u32 = 48;
    /// That of the groups which are run with this block.
    pub const LOCAL_SIZE: u32 = 72;
    pub const ENQUEUED_LOCAL_SIZE: u32 = 96;
    /// The address of a C function that takes the operands of `Op::Printf`.
    pub const PRINTF: u32 = 120;
    /// The address of the program's variables. Code holds none, so it serves any process.
    pub const VARIABLES: u32 = 128;
    const ARGUMENTS: u32 = 136;

    pub fn new(kernel: &Kernel) -> Self {
        let mut size = Self::ARGUMENTS;
        let place = |param: &heddle_ir::Param| {
            let align = match param.kind {
                ParamKind::Aggregate { align, .. } => align.clamp(8, Self::ALIGN),
                _ => 8,
            };
            let offset = size.next_multiple_of(align);
            size = offset + Self::argument_size(param.kind);
            offset
        };
        Self { arguments: kernel.params.iter().map(place).collect(), size }
    }

    pub fn argument_size(kind: ParamKind) -> u32 {
        match kind {
            ParamKind::Aggregate { size, .. } => size,
            ParamKind::Image(..) => size_of::<ImageDescriptor>() as u32,
            _ => 8,
        }
    }
}
