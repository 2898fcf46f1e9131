//! Program binaries, in the format of `docs/binaries.md`.
//!
//! Users store these, so the `Stored*` types are frozen: a variant may be added at the end of an
//! enum, and any other change needs a new format version beside this one.

use std::borrow::Cow;

use heddle_front::Linkage;
use serde::{Deserialize, Serialize};

use crate::program::Recipe;
use crate::{BuildError, ProgramKind, SpirvInput};

/// For `CL_DRIVER_VERSION`, on which clients key their caches of binaries. Raise the package's
/// version whenever this format or the preprocessor's output changes.
pub const DRIVER_VERSION: &str = env!("CARGO_PKG_VERSION");

const MAGIC: &[u8; 8] = b"\x89HEDDLE\n";
const VERSION: u32 = 1;

#[derive(Clone, Debug, thiserror::Error)]
pub enum BinaryError {
    #[error("this is not a Heddle program binary")]
    Foreign,
    #[error("the binary has format version {0}, which needs a newer Heddle")]
    Newer(u32),
    #[error("the binary is damaged")]
    Damaged,
    #[error("the binary's program does not build:\n{0}")]
    Build(#[from] BuildError),
}

#[derive(Serialize, Deserialize)]
struct StoredProgram<'a> {
    kind: StoredKind,
    units: Vec<StoredUnit<'a>>,
}

#[derive(Serialize, Deserialize)]
enum StoredKind {
    Object,
    Library,
    Executable,
}

#[derive(Serialize, Deserialize)]
enum StoredUnit<'a> {
    Preprocessed { text: Cow<'a, str>, options: Cow<'a, str>, separate: bool },
    Ir { text: Cow<'a, str> },
    Spirv(StoredSpirv<'a>),
}

#[derive(Serialize, Deserialize)]
struct StoredSpirv<'a> {
    name: Cow<'a, str>,
    bytes: Cow<'a, [u8]>,
    specialization: Vec<(u32, u64)>,
    options: Cow<'a, str>,
    separate: bool,
}

pub(crate) fn encode<'a>(kind: ProgramKind, recipes: impl Iterator<Item = &'a Recipe>) -> Vec<u8> {
    let kind = match kind {
        ProgramKind::Object => StoredKind::Object,
        ProgramKind::Library => StoredKind::Library,
        ProgramKind::Executable => StoredKind::Executable,
    };
    let units = recipes.map(|recipe| match recipe {
        Recipe::Preprocessed { text, options, linkage } => StoredUnit::Preprocessed {
            text: text.into(),
            options: options.into(),
            separate: *linkage == Linkage::Separate,
        },
        Recipe::Ir { text } => StoredUnit::Ir { text: text.into() },
        Recipe::Spirv { input, options, linkage } => StoredUnit::Spirv(StoredSpirv {
            name: (&input.name).into(),
            bytes: (&*input.bytes).into(),
            specialization: input.specialization.iter().map(|(&id, &bits)| (id, bits)).collect(),
            options: options.into(),
            separate: *linkage == Linkage::Separate,
        }),
    });
    let stored = StoredProgram { kind, units: units.collect() };
    let payload = postcard::to_stdvec(&stored).expect("a vector takes any value");
    let checksum = crc32fast::hash(&payload);
    [&MAGIC[..], &VERSION.to_le_bytes(), &checksum.to_le_bytes(), &payload].concat()
}

pub(crate) fn decode(bytes: &[u8]) -> Result<(ProgramKind, Vec<Recipe>), BinaryError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(BinaryError::Damaged)?;
    let (checksum, payload) = rest.split_first_chunk().ok_or(BinaryError::Damaged)?;
    match u32::from_le_bytes(*version) {
        0 => return Err(BinaryError::Damaged),
        VERSION => {}
        newer => return Err(BinaryError::Newer(newer)),
    }
    if crc32fast::hash(payload) != u32::from_le_bytes(*checksum) {
        return Err(BinaryError::Damaged);
    }
    let stored: StoredProgram = postcard::from_bytes(payload).map_err(|_| BinaryError::Damaged)?;
    let kind = match stored.kind {
        StoredKind::Object => ProgramKind::Object,
        StoredKind::Library => ProgramKind::Library,
        StoredKind::Executable => ProgramKind::Executable,
    };
    let linkage = |separate: bool| if separate { Linkage::Separate } else { Linkage::WholeProgram };
    let recipes = stored.units.into_iter().map(|unit| match unit {
        StoredUnit::Preprocessed { text, options, separate } => Recipe::Preprocessed {
            text: text.into(),
            options: options.into(),
            linkage: linkage(separate),
        },
        StoredUnit::Ir { text } => Recipe::Ir { text: text.into() },
        StoredUnit::Spirv(unit) => Recipe::Spirv {
            input: SpirvInput {
                name: unit.name.into(),
                bytes: unit.bytes.into(),
                specialization: unit.specialization.into_iter().collect(),
            },
            options: unit.options.into(),
            linkage: linkage(unit.separate),
        },
    });
    Ok((kind, recipes.collect()))
}
