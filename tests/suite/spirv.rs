//! SPIR-V modules, which must compute what their source does.

use std::path::Path;
use std::process::Command;

use heddle_kernels::host::Result;
use heddle_test_support::Config;
use heddle_test_support::file_test::FileTest;
use tempfile::NamedTempFile;

use crate::cases::Case;

const CONFIGS: [Config; 2] = [Config::INTERPRETER, Config::DEFAULT];

/// Runs each module whose name starts as that of a file test does.
pub fn stored(path: &Path) -> Result<()> {
    let modules = ["spv", "O0.spv", "O2.spv"].map(|ending| path.with_extension(ending));
    let modules: Vec<_> = modules.iter().filter(|module| module.exists()).collect();
    assert!(!modules.is_empty(), "tests/spirv/generate makes the modules");
    let mut test = FileTest::parse(&std::fs::read_to_string(path)?)?;
    for module in modules {
        let compared = compare(&mut test, std::fs::read(module)?);
        compared.map_err(|error| format!("{}: {error}", module.display()))?;
    }
    Ok(())
}

fn compare(test: &mut FileTest, module: Vec<u8>) -> Result<()> {
    test.job.il = None;
    let reference = test.job.run(&Config::INTERPRETER.context()?)?;
    test.job.il = Some(module);
    CONFIGS.into_iter().try_for_each(|config| {
        Ok(test.check(&config.context()?, &reference).map_err(|it| format!("{config}: {it}"))?)
    })
}

/// The levels of optimization at which Clang 15 and its translator can make a module of a test.
pub fn levels(name: &str) -> &'static [&'static str] {
    match name {
        // These use extensions of C that Clang lacks.
        "cases::language-aggregates"
        | "cases::language-builtin-bits"
        | "cases::language-builtin-memory-generic"
        | "cases::language-control-and-functions"
        | "cases::language-vectors" => &[],
        // Clang does not declare Intel's block functions.
        "files::image-blocks-hold-raw-bytes" => &[],
        // The translator refuses these, or crashes.
        "cases::language-builtin-memory"
        | "cases::language-builtin-overflow"
        | "cases::language-clang-declarations" => &[],
        // OpenCL leaves these results open, and Clang folds the constant ones to `poison`.
        "files::conversions-out-of-range" => &[],
        // LLVM reorders the sum, as fast math allows.
        "files::relaxed-math-gives-the-same-bits" => &["O0"],
        // The translator does not know `freeze`.
        "cases::language-operators"
        | "cases::masked-division"
        | "cases::uniform-store-under-empty-mask"
        | "files::butterfly-is-consecutive" => &["O0"],
        // LLVM moves a ballot out of its loop.
        "files::sub-groups-meet-on-the-same-trip" => &["O0"],
        _ => &["O0", "O2"],
    }
}

/// Runs a case or a file test as Clang compiles it.
pub fn through_clang(path: &Path, level: &str) -> Result<()> {
    let source = std::fs::read_to_string(path)?;
    let module = |options: &str| -> Result<Vec<u8>> {
        let module = NamedTempFile::new()?;
        let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/spirv/compile"))
            .args([path, module.path()])
            .arg(format!("-{level}"))
            .args(options.split_whitespace())
            .output()?;
        match output.status.success() {
            true => Ok(std::fs::read(module)?),
            false => Err(format!("no module: {}", String::from_utf8_lossy(&output.stderr)).into()),
        }
    };
    if source.starts_with("/*!") {
        let mut case = Case::parse(&source)?;
        case.job.il = Some(module(&case.job.options)?);
        return CONFIGS.into_iter().try_for_each(|config| case.check(config));
    }
    let mut test = FileTest::parse(&source)?;
    let module = module(&test.job.options)?;
    compare(&mut test, module)
}
