//! A launch as a capture stores it. `docs/command.md` describes this JSON, on which tools may rely.

use heddle_compiler::opt::facts::ArgumentFact;
use heddle_ir::ParamKind;
use heddle_ir::abi::NdRange;
use serde::{Deserialize, Serialize};

use crate::cache::facts;
use crate::{Argument, Kernel, Settings};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub global: Vec<u64>,
    pub local: Vec<u64>,
    pub offset: Vec<u64>,
    /// Only for a capture.
    pub arguments: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Value {
    /// An integer, a vector or a struct.
    Bytes {
        bytes: Vec<u8>,
    },
    /// Neither code nor proofs depend on its value, and it would make every launch differ.
    Float,
    /// Arguments whose memory overlaps, directly or through others, have one `memory`: the index
    /// of one of them. This one points `offset` bytes after that one. `size` is what lies ahead of
    /// a buffer's pointer, and unknown for shared virtual memory.
    Buffer {
        memory: usize,
        offset: i64,
        size: Option<u64>,
    },
    Null,
    Local {
        size: u64,
    },
    /// With OpenCL's numbers for its format.
    Image {
        order: u32,
        channel: u32,
    },
    Sampler {
        bits: u32,
    },
}

impl Shape {
    pub(crate) fn new(kernel: &Kernel, range: &NdRange, arguments: &[Argument]) -> Self {
        let [global, local, offset] =
            [range.global, range.local, range.offset].map(|it| it[..range.dims as usize].to_vec());
        let mut values = Vec::new();
        if Settings::from_environment().capture.is_some() {
            let facts = facts::of(kernel, range, range.local, arguments).arguments;
            let value = |(index, &fact)| Value::new(kernel, arguments, index, fact);
            values.extend(facts.iter().enumerate().map(value));
        }
        Self { global, local, offset, arguments: values }
    }
}

impl Value {
    fn new(kernel: &Kernel, arguments: &[Argument], index: usize, fact: ArgumentFact) -> Self {
        let is_scalar = matches!(kernel.info().params[index].kind, ParamKind::Scalar { .. });
        let buffer = |size: Option<u64>| {
            let memory = fact.overlap().map_or(index, |it| it as usize);
            let offset = arguments[index].bits().wrapping_sub(arguments[memory].bits()) as i64;
            Self::Buffer { memory, offset, size }
        };
        match &arguments[index] {
            Argument::Bytes(_) if is_scalar && fact == ArgumentFact::Unknown => Self::Float,
            Argument::Bytes(bytes) => Self::Bytes { bytes: bytes.clone() },
            Argument::Buffer(it) => buffer(Some(it.size() as u64)),
            Argument::Shared(_) => buffer(None),
            Argument::Null => Self::Null,
            &Argument::Local(size) => Self::Local { size },
            Argument::Image(image) => {
                let format = image.shape().format;
                Self::Image { order: format.order as u32, channel: format.channel as u32 }
            }
            &Argument::Sampler(bits) => Self::Sampler { bits },
        }
    }
}
