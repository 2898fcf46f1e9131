//! The folder that `heddle run --capture` writes: the driver's folder for each program, and a list of
//! the launches. `docs/command.md` describes both.

use std::path::{Path, PathBuf};

use heddle_compiler::Annotations;
use heddle_compiler::front::Source;
use heddle_runtime::profile::Shape;
use heddle_runtime::profile::capture::{BINARY, SOURCE};
use heddle_runtime::{Kernel, Program};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::output::{cannot, join};
use crate::profile::{Profile, Ranked, Sum, by_time};

const LAUNCHES: &str = "launches.json";
const VERSION: u32 = 1;
/// A counter among the arguments makes every launch of a kernel differ.
const MAX_LAUNCHES: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Document {
    heddle_capture: u32,
    /// The one that took longest first.
    kernels: Vec<Captured>,
}

#[derive(Serialize, Deserialize)]
pub struct Captured {
    pub name: String,
    /// As in the profile.
    pub label: String,
    /// The name of its program's folder.
    program: String,
    count: u64,
    nanos: u64,
    /// How many of its launches differ. `launches` may have fewer.
    pub distinct: usize,
    /// Those that took longest first.
    pub launches: Vec<Alike>,
}

#[derive(Serialize, Deserialize)]
pub struct Alike {
    count: u64,
    nanos: u64,
    #[serde(flatten)]
    pub shape: Shape,
}

/// What `explain` tells of a captured kernel.
#[derive(Clone, Serialize)]
pub struct Seen {
    pub folder: String,
    pub launches: u64,
    pub nanos: u64,
}

/// Makes the folder, and gives its path for any working directory. An earlier capture in it will be
/// replaced, but no file of the user's.
pub fn prepare(folder: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(folder).map_err(cannot("make", folder))?;
    if folder.join(LAUNCHES).symlink_metadata().is_ok() {
        read(folder)?;
    }
    tempfile::tempfile_in(folder).map_err(cannot("write in", folder))?;
    Ok(std::path::absolute(folder)?)
}

pub fn write_launches(folder: &Path, profile: &Profile) -> Result<()> {
    let alike = |(shape, Sum { count, time }): (&Shape, Sum)| Alike {
        count,
        nanos: time,
        shape: shape.clone(),
    };
    let captured = |Ranked { label, kernel, totals }| Captured {
        name: kernel.name.clone(),
        label,
        program: kernel.program.clone(),
        count: totals.launches.count,
        nanos: totals.launches.time,
        distinct: totals.shapes.len(),
        launches: by_time(&totals.shapes).into_iter().take(MAX_LAUNCHES).map(alike).collect(),
    };
    let launched = profile.kernels().into_iter().filter(|it| it.totals.launches.count > 0);
    let document = Document { heddle_capture: VERSION, kernels: launched.map(captured).collect() };
    let path = folder.join(LAUNCHES);
    Ok(std::fs::write(&path, serde_json::to_vec(&document)?).map_err(cannot("write", &path))?)
}

fn read(folder: &Path) -> Result<Vec<Captured>> {
    let path = folder.join(LAUNCHES);
    if !path.exists() {
        return Err(format!(
            "{} is a folder, but not one from `heddle run --capture`",
            folder.display()
        )
        .into());
    }
    let bytes = std::fs::read(&path).map_err(cannot("read", &path))?;
    let foreign =
        |reason: String| format!("{} is not a list of captured launches: {reason}", path.display());
    let document: Document =
        serde_json::from_slice(&bytes).map_err(|error| foreign(error.to_string()))?;
    if document.heddle_capture != VERSION {
        return Err(format!("{} needs a newer Heddle", path.display()).into());
    }
    // It may have been edited, and a program's name becomes a path.
    let is_sound = |kernel: &Captured| {
        let has_sizes = |Alike { shape, .. }: &Alike| {
            let dims = shape.global.len();
            (1..=3).contains(&dims)
                && shape.local.len() == dims
                && shape.offset.len() == dims
                && shape.global.iter().chain(&shape.local).all(|&size| size > 0)
        };
        kernel.program.chars().all(|c| c.is_ascii_hexdigit())
            && !kernel.launches.is_empty()
            && kernel.launches.iter().all(has_sizes)
    };
    match document.kernels.iter().find(|kernel| !is_sound(kernel)) {
        Some(kernel) => Err(foreign(format!("the entry of {:?} is damaged", kernel.label)).into()),
        None => Ok(document.kernels),
    }
}

/// Those with this name or label, or else all. The one that took longest is first, and there is at
/// least one.
pub fn kernels(folder: &Path, wanted: Option<&str>) -> Result<Vec<Captured>> {
    let mut kernels = read(folder)?;
    let (labels, folder) = (join(kernels.iter().map(|it| &it.label), ", "), folder.display());
    if kernels.is_empty() {
        return Err(format!("{folder} has no launch: the program ran no kernel").into());
    }
    let Some(wanted) = wanted else { return Ok(kernels) };
    kernels.retain(|it| it.name == wanted || it.label == wanted);
    if kernels.is_empty() {
        return Err(format!("{folder} has no kernel '{wanted}'; it has {labels}").into());
    }
    Ok(kernels)
}

impl Captured {
    /// `folder` is the capture's.
    pub fn load(&self, folder: &Path, annotations: Annotations) -> Result<(Program, Kernel)> {
        let folder = folder.join(&self.program);
        let path = folder.join(BINARY);
        let binary = std::fs::read(&path).map_err(cannot("read", &path))?;
        let exact = Program::from_binary(&binary, annotations)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        // The binary's text has its macros expanded. The source reads better, if it still means the same.
        let from_source = std::fs::read(folder.join(SOURCE)).ok().and_then(|bytes| {
            let source = Source { name: SOURCE, bytes: &bytes };
            Program::build(source.into(), exact.options().first()?, annotations).ok()
        });
        let program = from_source.filter(|it| it.binary() == binary).unwrap_or(exact);
        let fits = |kernel: &Kernel| {
            self.launches.iter().all(|it| it.shape.arguments.len() == kernel.info().params.len())
        };
        let missing = || {
            format!(
                "{} has no kernel {:?} that takes the captured arguments",
                path.display(),
                self.name
            )
        };
        let kernel = program.kernel(&self.name).filter(fits).ok_or_else(missing)?;
        Ok((program, kernel))
    }

    pub fn seen(&self, folder: &Path) -> Seen {
        let folder = folder.join(&self.program).display().to_string();
        Seen { folder, launches: self.count, nanos: self.nanos }
    }
}
