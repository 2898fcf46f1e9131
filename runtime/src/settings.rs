//! The `HEDDLE_*` variables. Nothing else in the driver reads the environment.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use heddle_compiler::target::{InstructionSet, Target};
use heddle_ir::Type;
use heddle_report::{KernelFilter, Suppressions};
use log::LevelFilter;

const MAX_THREADS: usize = 16384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    /// Heddle's own for x86-64, with AVX-512 too.
    Avx2,
    Cranelift,
    Interpreter,
}

impl Backend {
    pub const ALL: [Self; 3] = [Self::Avx2, Self::Cranelift, Self::Interpreter];

    pub fn name(self) -> &'static str {
        match self {
            Self::Avx2 => "avx2",
            Self::Cranelift => "cranelift",
            Self::Interpreter => "interpreter",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(name))
    }
}

/// Which code the first launch of a kernel gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirstCode {
    /// What suits its size.
    Fitting,
    General,
    Quick,
}

/// What gets a name of its own in `perf`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PerfNames {
    Kernels,
    Lines,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// A power of two up to 64. `None` leaves the width to the cost model.
    pub lanes: Option<u8>,
    /// `None` is one for each core that the process may use.
    pub threads: Option<usize>,
    /// `None` is the best for this CPU.
    pub backend: Option<Backend>,
    /// Whether `avx2` uses AVX-512 on a CPU that has it. `None` is where that pays.
    pub avx512: Option<bool>,
    /// The device says that it is a GPU, for programs that refuse a CPU or treat it worse.
    pub poses_as_gpu: bool,
    pub log: LevelFilter,
    /// A wild access in a kernel fails its event instead of ending the process.
    pub traps: bool,
    /// Generated code is named in `/tmp/perf-PID.map`.
    pub perf: Option<PerfNames>,
    /// A file to which [records](crate::profile) are appended. Only the environment's counts.
    pub profile: Option<PathBuf>,
    /// A folder in which programs are [saved](crate::profile::capture). Only the environment's counts.
    pub capture: Option<PathBuf>,
    /// A file that tells `heddle run` that the program has loaded the driver.
    pub loaded: Option<PathBuf>,
    /// The copy of the driver that `heddle run` chose.
    pub driver: Option<PathBuf>,
    /// A kernel that runs for long is compiled again, for recurring values and with other plans.
    pub tune: bool,
    /// The folder of the cache on disk. Only the environment gives one.
    pub cache: Option<PathBuf>,
    /// Kernels are checked for races and bad accesses.
    pub check: bool,
    /// Check mode also reports racing writes of one value.
    pub check_same_values: bool,
    /// Check mode appends its findings to this file.
    pub check_report: Option<std::path::PathBuf>,
    pub check_kernels: KernelFilter,
    pub check_suppressions: Arc<Suppressions>,
    /// Each new finding stops the process, for a debugger.
    pub check_stops: bool,
    /// Draws plans at random, so that tests reach them all. No variable sets it.
    pub plan_seed: Option<u64>,
    /// Every launch counts as a long one, so that a few dozen short ones set off specializing and
    /// trials, and always the same ones. Nothing is compiled in the background. No variable sets it.
    pub always_hot: bool,
    /// So that tests reach every tier. No variable sets it.
    pub first_code: FirstCode,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            lanes: None,
            threads: None,
            backend: None,
            avx512: None,
            poses_as_gpu: false,
            log: LevelFilter::Off,
            traps: true,
            perf: None,
            profile: None,
            capture: None,
            loaded: None,
            driver: None,
            tune: true,
            cache: None,
            check: false,
            check_same_values: false,
            check_report: None,
            check_kernels: KernelFilter::default(),
            check_suppressions: Arc::default(),
            check_stops: false,
            plan_seed: None,
            always_hot: false,
            first_code: FirstCode::Fitting,
        }
    }
}

/// A name, what it takes, and how to store a value, which gives `None` for a bad one.
type Variable = (&'static str, &'static str, fn(&mut Settings, &str) -> Option<()>);

const VARIABLES: &[Variable] = &[
    ("HEDDLE_LANES", "a power of two up to 64", |settings, text| {
        let valid = |lanes: &u8| lanes.is_power_of_two() && *lanes <= Type::MAX_LANES;
        text.parse().ok().filter(valid).map(|lanes| settings.lanes = Some(lanes))
    }),
    ("HEDDLE_THREADS", "a number from 1 to 16384", |settings, text| {
        let valid = |threads: &usize| (1..=MAX_THREADS).contains(threads);
        text.parse().ok().filter(valid).map(|threads| settings.threads = Some(threads))
    }),
    ("HEDDLE_BACKEND", "avx2, cranelift or interpreter", |settings, text| {
        Backend::from_name(text).map(|backend| settings.backend = Some(backend))
    }),
    ("HEDDLE_AVX512", "0 or 1", |settings, text| switch(text).map(|on| settings.avx512 = Some(on))),
    ("HEDDLE_DEVICE_TYPE", "cpu or gpu", |settings, text| {
        let kind = ["cpu", "gpu"].into_iter().find(|kind| kind.eq_ignore_ascii_case(text));
        kind.map(|kind| settings.poses_as_gpu = kind == "gpu")
    }),
    ("HEDDLE_LOG", "off, error, warn, info, debug or trace", |settings, text| {
        text.parse().ok().map(|level| settings.log = level)
    }),
    ("HEDDLE_TRAPS", "0 or 1", |settings, text| switch(text).map(|on| settings.traps = on)),
    ("HEDDLE_TUNE", "0 or 1", |settings, text| switch(text).map(|on| settings.tune = on)),
    ("HEDDLE_CACHE", "0 or 1", |settings, text| {
        switch(text).map(|on| settings.cache = settings.cache.take().filter(|_| on))
    }),
    ("HEDDLE_CHECK", "0 or 1", |settings, text| switch(text).map(|on| settings.check = on)),
    ("HEDDLE_CHECK_SAME_VALUE", "0 or 1", |settings, text| {
        switch(text).map(|on| settings.check_same_values = on)
    }),
    ("HEDDLE_CHECK_REPORT", "a file", |settings, text| {
        std::path::absolute(text).ok().map(|path| settings.check_report = Some(path))
    }),
    ("HEDDLE_CHECK_KERNELS", "names of kernels", |settings, text| {
        settings.check_kernels = KernelFilter::parse(text);
        Some(())
    }),
    ("HEDDLE_CHECK_SUPPRESS", "a file of suppressions", |settings, text| {
        let rules = Suppressions::parse(&std::fs::read_to_string(text).ok()?);
        rules.ok().map(|rules| settings.check_suppressions = Arc::new(rules))
    }),
    ("HEDDLE_CHECK_STOP", "0 or 1", |settings, text| {
        switch(text).map(|on| settings.check_stops = on)
    }),
    ("HEDDLE_PERF", "0, 1 or lines", |settings, text| {
        settings.perf = match text {
            "lines" => Some(PerfNames::Lines),
            _ => switch(text)?.then_some(PerfNames::Kernels),
        };
        Some(())
    }),
    ("HEDDLE_PROFILE", "a file", |settings, text| {
        std::path::absolute(text).ok().map(|path| settings.profile = Some(path))
    }),
    ("HEDDLE_CAPTURE", "a folder", |settings, text| {
        std::path::absolute(text).ok().map(|path| settings.capture = Some(path))
    }),
    ("HEDDLE_LOADED", "a file", |settings, text| {
        std::path::absolute(text).ok().map(|path| settings.loaded = Some(path))
    }),
    ("HEDDLE_DRIVER", "a file", |settings, text| {
        std::path::absolute(text).ok().map(|path| settings.driver = Some(path))
    }),
];

fn user_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    Some(heddle_os::files::caches_folder(variable)?.join("heddle"))
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    }
}

impl Settings {
    /// The one that was asked for if this CPU has it, or else the best.
    pub fn backend_in_use(&self) -> Backend {
        match self.backend {
            Some(Backend::Interpreter) => Backend::Interpreter,
            _ if self.target().has_avx2() => Backend::Avx2,
            _ => Backend::Cranelift,
        }
    }

    /// The target that serves every kernel.
    pub(crate) fn target(&self) -> Target {
        match (self.backend, Target::host_with(InstructionSet::Avx2)) {
            (Some(Backend::Cranelift), _) | (_, None) => Target::host_baseline(),
            (_, Some(avx2)) => avx2,
        }
    }

    /// Whether the CPU has the parts of AVX-512 that the `avx2` back end can use.
    pub fn has_avx512() -> bool {
        Target::host_with(InstructionSet::Avx512).is_some()
    }

    /// Heddle's folder among the user's caches. It may not exist yet.
    pub fn user_folder() -> Option<PathBuf> {
        user_folder(|name| std::env::var_os(name))
    }

    /// The settings of this process. The first call reads them, reports bad values on stderr and
    /// starts the log.
    pub fn from_environment() -> &'static Self {
        static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
            let (settings, complaints) = Settings::parse(|name| std::env::var_os(name));
            complaints.iter().for_each(complain);
            if settings.log != LevelFilter::Off && log::set_logger(&StderrLog).is_ok() {
                log::set_max_level(settings.log);
            }
            settings
        });
        &SETTINGS
    }

    /// Also gives one line for each bad value. An empty variable counts as unset.
    fn parse(variable: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
        let mut settings = Self {
            cache: user_folder(&variable).map(|folder| folder.join("code")),
            ..Self::default()
        };
        let mut complaints = Vec::new();
        for (name, expected, store) in VARIABLES {
            let value = variable(name).unwrap_or_default();
            let text = value.to_string_lossy();
            if !text.is_empty() && store(&mut settings, text.trim()).is_none() {
                complaints.push(format!("ignoring {name}={text:?}: expected {expected}"));
            }
        }
        (settings, complaints)
    }
}

/// Writes a line to stderr. A closed one is no reason to fail, so errors are dropped.
pub fn complain(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("heddle: {message}\n").as_bytes());
}

struct StderrLog;

impl log::Log for StderrLog {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("heddle")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let level = record.level().as_str().to_ascii_lowercase();
            complain(format_args!("{level}: {}", record.args()));
        }
    }

    fn flush(&self) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> (Settings, Vec<String>) {
        Settings::parse(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn good_values_are_taken() {
        let (settings, complaints) = parse(&[
            ("HEDDLE_LANES", "16"),
            ("HEDDLE_THREADS", "3"),
            ("HEDDLE_BACKEND", "cranelift"),
            ("HEDDLE_LOG", "debug"),
            ("HEDDLE_TRAPS", "0"),
            ("HEDDLE_PERF", "1"),
            ("HEDDLE_AVX512", "0"),
        ]);
        assert!(complaints.is_empty());
        assert_eq!((settings.lanes, settings.threads), (Some(16), Some(3)));
        assert_eq!((settings.backend, settings.avx512), (Some(Backend::Cranelift), Some(false)));
        assert_eq!(
            (settings.log, settings.traps, settings.perf),
            (LevelFilter::Debug, false, Some(PerfNames::Kernels))
        );
    }

    #[test]
    fn the_cache_lies_with_the_users_others_unless_it_is_off() {
        let folder = |pairs: &[(&str, &str)]| parse(pairs).0.cache;
        let caches = std::path::absolute("caches").unwrap();
        let home = (heddle_os::files::CACHES_VARIABLE, caches.to_str().unwrap());
        assert_eq!(folder(&[home]), Some(caches.join("heddle/code")));
        assert_eq!(folder(&[home, ("HEDDLE_CACHE", "0")]), None);
        assert_eq!(folder(&[("HEDDLE_CACHE", "1")]), None);
    }

    #[test]
    fn a_bad_value_gets_one_line_and_the_default() {
        for pair in [
            ("HEDDLE_LANES", "3"),
            ("HEDDLE_LANES", "128"),
            ("HEDDLE_THREADS", "0"),
            ("HEDDLE_THREADS", "-1"),
            ("HEDDLE_BACKEND", "two\nlines"),
            ("HEDDLE_LOG", "loud"),
            ("HEDDLE_DEVICE_TYPE", "fpga"),
            ("HEDDLE_TRAPS", "maybe"),
        ] {
            let (settings, complaints) = parse(&[pair]);
            assert_eq!(settings, Settings::default());
            assert!(
                matches!(&complaints[..], [one] if one.contains(pair.0) && !one.contains('\n'))
            );
        }
    }
}
