//! Tells `perf` and debuggers what a variant's code is.

use std::ops::Range;
use std::path::{Path, PathBuf};

use heddle_compiler::debug::{self, Loaded, Steppable};
use heddle_ir::{Loc, Module, SourceFile};
use heddle_os::debugger::Registration;
use heddle_os::files;
use heddle_os::stack::on_large_stack;

use super::code_settings::CodeSettings;
use super::variant::Variant;
use crate::{Kernel, PerfNames, Settings};

impl Variant {
    /// To be called once, before the code runs.
    pub(super) fn announce(&self, kernel: &Kernel, settings: CodeSettings) {
        if let Some(detail) = settings.perf
            && let Err(error) = self.pages.name_for_perf(&self.names_for_perf(kernel, detail))
        {
            log::warn!("cannot write the map for perf: {error}");
        }
        if settings.is_for_debugger {
            match on_large_stack(|| self.symbol_file(kernel)) {
                Ok(file) => _ = self.registration.set(Registration::new(file)),
                Err(error) => log::warn!("cannot describe the code to a debugger: {error}"),
            }
        }
    }

    /// Such as `blur.cl:12`, for the instruction at this address.
    pub fn line_at(&self, kernel: &Kernel, address: usize) -> Option<String> {
        line_of(self.module(kernel), self.places.loc_at(address - self.pages.as_ptr().addr()))
    }

    /// The one whose positions the code refers to.
    fn module<'a>(&self, kernel: &'a Kernel) -> &'a Module {
        self.steppable(kernel).map_or(kernel.module(), |steppable| &steppable.module)
    }

    /// That form of the kernel, if this code was compiled from it.
    fn steppable<'a>(&self, kernel: &'a Kernel) -> Option<&'a Steppable> {
        if self.is_steppable() { kernel.steppable() } else { None }
    }

    pub(super) fn is_steppable(&self) -> bool {
        !self.places.stops.offsets.is_empty()
    }

    fn names_for_perf(&self, kernel: &Kernel, detail: PerfNames) -> Vec<(Range<usize>, String)> {
        let (name, all) = (&kernel.info().name, self.offsets());
        let mut names = vec![(all.clone(), name.clone())];
        for (offset, loc) in self.places.lines().filter(|_| detail == PerfNames::Lines) {
            let line = line_of(self.module(kernel), loc);
            let next = line.map_or(name.clone(), |line| format!("{name} {line}"));
            if let Some((offsets, _)) = names.last_mut().filter(|last| last.1 != next) {
                offsets.end = offset;
                names.push((offset..all.end, next));
            }
        }
        names.retain(|(offsets, _)| !offsets.is_empty());
        names
    }

    fn symbol_file(&self, kernel: &Kernel) -> Result<Vec<u8>, String> {
        let module = self.module(kernel);
        let paths: Vec<PathBuf> = module.files.iter().map(path_for_debugger).collect();
        let code = Loaded {
            address: self.pages.as_ptr().addr() as u64,
            places: &self.places,
            module,
            steppable: self.steppable(kernel),
            paths: &paths,
        };
        debug::symbol_file(code).map_err(|error| error.to_string())
    }
}

fn line_of(module: &Module, loc: Loc) -> Option<String> {
    module.position(loc).map(|at| format!("{}:{}", module.files[at.file as usize].name, at.line))
}

/// A debugger can only list a file, so a source that the program gave as a string is saved as one.
fn path_for_debugger(file: &SourceFile) -> PathBuf {
    let named = Path::new(if file.name.is_empty() { "unnamed.cl" } else { &file.name });
    // A text that was put together from `#line`s lacks the lines that have no code.
    let agrees = |on_disk: String| {
        let mut lines = on_disk.lines();
        file.text
            .lines()
            .all(|line| lines.next().is_some_and(|it| line.is_empty() || it.trim() == line.trim()))
    };
    let is_on_disk = named.is_file()
        && std::fs::read(named).is_ok_and(|it| agrees(String::from_utf8_lossy(&it).into()));
    let saved = if is_on_disk || file.text.is_empty() { None } else { save(named, &file.text) };
    saved.or_else(|| std::path::absolute(named).ok()).unwrap_or_else(|| named.into())
}

/// Only the last part of the name is kept, by which breakpoints are set.
fn save(name: &Path, text: &str) -> Option<PathBuf> {
    let digest = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    let folder = Settings::user_folder()?.join("sources").join(format!("{digest:016x}"));
    let name = name.file_name()?.to_str()?;
    files::create_private_folder(&folder)
        .and_then(|()| files::replace_private(&folder, name, text.as_bytes()))
        .inspect_err(|error| log::warn!("cannot save {name} for a debugger: {error}"))
        .ok()?;
    Some(folder.join(name))
}
