//! Names this build by a hash of all that decides the code which it generates. The cache on disk is
//! keyed on that.

use std::error::Error;
use std::hash::Hash;
use std::process::Command;
use std::{env, fs};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

const SOURCES: [&str; 3] = ["src", "../compiler", "../Cargo.lock"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut hasher = Xxh3::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        for entry in WalkDir::new(source).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                (entry.path(), fs::read(entry.path())?).hash(&mut hasher);
            }
        }
    }
    let rustc = Command::new(env::var("RUSTC")?).arg("--version").output()?.stdout;
    (rustc, env::var("TARGET")?).hash(&mut hasher);
    println!("cargo::rustc-env=BUILD_DIGEST={:032x}", hasher.digest128());
    Ok(())
}
