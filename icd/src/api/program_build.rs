//! What has been built of a program, for each of its devices.
//!
//! Sub-devices may be built for with different options. Devices that one call builds for from the
//! same inputs share the result, and a sub-device without a build uses its parent's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use heddle_runtime as runtime;
use heddle_runtime::compiler::{BuildError, ProgramKind};
use heddle_runtime::os::stack::on_own_stack;
use opencl_sys as cl;

use super::device::Device;
use super::program::Program;
use crate::ffi::{ClError, ClResult, cl_error, ensure, locked};

pub(crate) type Built = Arc<runtime::Program>;

#[derive(Clone)]
pub(crate) struct Build {
    pub status: cl::cl_build_status,
    pub options: String,
    pub log: String,
    pub result: Option<Built>,
}

impl Build {
    /// Before any build. A program that was made from a binary has a result already.
    pub fn none(result: Option<Built>) -> Self {
        Self { status: cl::CL_BUILD_NONE, options: String::new(), log: String::new(), result }
    }

    pub fn finished_result(self) -> Option<Built> {
        self.result.filter(|_| self.status != cl::CL_BUILD_IN_PROGRESS)
    }
}

/// The error codes that tell building, compiling and linking apart.
pub(crate) struct FailureCodes {
    pub bad_options: cl::cl_int,
    pub failure: cl::cl_int,
}

pub(crate) const BUILD: FailureCodes = FailureCodes {
    bad_options: cl::CL_INVALID_BUILD_OPTIONS,
    failure: cl::CL_BUILD_PROGRAM_FAILURE,
};
pub(crate) const COMPILE: FailureCodes = FailureCodes {
    bad_options: cl::CL_INVALID_COMPILER_OPTIONS,
    failure: cl::CL_COMPILE_PROGRAM_FAILURE,
};
pub(crate) const LINK: FailureCodes = FailureCodes {
    bad_options: cl::CL_INVALID_LINKER_OPTIONS,
    failure: cl::CL_LINK_PROGRAM_FAILURE,
};

/// A device to build for.
pub(crate) struct Target {
    /// Among the program's devices.
    pub index: usize,
    /// What the build takes that may differ between devices: a binary, or the objects to link.
    pub inputs: Vec<Built>,
}

impl Target {
    fn has_inputs_of(&self, other: &Self) -> bool {
        self.inputs.iter().map(Arc::as_ptr).eq(other.inputs.iter().map(Arc::as_ptr))
    }
}

impl Program {
    /// The indices among the program's devices of `device` and its ancestors, the nearest first.
    pub fn lineage(&self, device: &Device) -> impl Iterator<Item = usize> {
        let ancestors = std::iter::successors(Some(device), |it| Some(&***it.parent.as_ref()?));
        ancestors.filter_map(|it| self.devices.iter().position(|own| std::ptr::eq(&***own, it)))
    }

    /// The device's own build, or else that of its nearest ancestor.
    pub fn build_for(&self, device: &Device) -> Build {
        let builds = locked(&self.builds);
        for index in self.lineage(device) {
            let build = &builds[index];
            if build.status != cl::CL_BUILD_NONE || build.result.is_some() {
                return build.clone();
            }
        }
        Build::none(None)
    }

    /// One for each device. The binary of an executable needs no build.
    pub fn executables(&self) -> Vec<Option<Built>> {
        let results = self.devices.iter().map(|device| self.build_for(device).finished_result());
        results.map(|result| result.filter(|it| it.kind() == ProgramKind::Executable)).collect()
    }

    /// That of the first device that has one.
    pub fn executable(&self) -> ClResult<Built> {
        let first = self.executables().into_iter().flatten().next();
        first.ok_or_else(|| {
            let has_failed = locked(&self.builds).iter().any(|it| it.status == cl::CL_BUILD_ERROR);
            let reason =
                if has_failed { "its build failed" } else { "it has not been built or linked" };
            cl_error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has no executable: {reason}")
        })
    }

    /// Records what `work` makes of each target's inputs as its build. Other threads may query the
    /// program meanwhile.
    pub fn run(
        &self,
        codes: &FailureCodes,
        options: &str,
        mut targets: Vec<Target>,
        work: impl Fn(&[Built]) -> Result<runtime::Program, BuildError>,
    ) -> ClResult {
        self.begin(&targets)?;
        let mut outcome = Ok(());
        while let Some(target) = targets.pop() {
            let (log, result) = attempt(codes, || work(&target.inputs));
            let failure = result.as_ref().err().copied();
            let status = if failure.is_some() { cl::CL_BUILD_ERROR } else { cl::CL_BUILD_SUCCESS };
            let build = Build { status, options: options.into(), log, result: result.ok() };
            let mut builds = locked(&self.builds);
            builds[target.index] = build.clone();
            for alike in targets.extract_if(.., |other| other.has_inputs_of(&target)) {
                builds[alike.index] = build.clone();
            }
            drop(builds);
            if let Some(code) = failure {
                outcome =
                    Err(ClError::new(code, format_args!("the log is\n{}", build.log.trim_end())));
            }
        }
        outcome
    }

    fn begin(&self, targets: &[Target]) -> ClResult {
        let mut builds = locked(&self.builds);
        let kernels = self.kernels.load(Ordering::Relaxed);
        ensure!(
            kernels == 0,
            CL_INVALID_OPERATION,
            "{kernels} kernel objects of the program are not released"
        );
        let busy = targets.iter().any(|it| builds[it.index].status == cl::CL_BUILD_IN_PROGRESS);
        ensure!(!busy, CL_INVALID_OPERATION, "another thread is building the program");
        for target in targets {
            builds[target.index].status = cl::CL_BUILD_IN_PROGRESS;
        }
        Ok(())
    }
}

/// Gives the log too.
fn attempt(
    codes: &FailureCodes,
    work: impl FnOnce() -> Result<runtime::Program, BuildError>,
) -> (String, Result<Built, cl::cl_int>) {
    let logged = || match work() {
        Ok(built) => (built.log().to_string(), Ok(Arc::new(built))),
        Err(error @ BuildError::Options(_)) => (error.to_string(), Err(codes.bad_options)),
        Err(error) => (error.to_string(), Err(codes.failure)),
    };
    catch_unwind(AssertUnwindSafe(|| on_own_stack(logged)))
        .unwrap_or_else(|_| ("error: a bug in Heddle ended the build\n".into(), Err(codes.failure)))
}
