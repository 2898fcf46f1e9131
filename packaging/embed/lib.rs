//! Puts the driver's shared library inside the command, since `cargo install` copies only
//! executables. Internal to Heddle: nothing here is a stable interface.
//!
//! Cargo makes the driver's `rlib` and its shared library in one step, side by side, before it
//! compiles the command. A build script may run earlier and cannot learn their names, and stable
//! Cargo has no artifact dependencies. But a macro runs inside the compiler, whose command line
//! names the `rlib`.

use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of the shared library. They are empty where no code is generated, as in `cargo check`.
#[proc_macro]
pub fn driver(_: TokenStream) -> TokenStream {
    let rlib = std::env::args_os().find_map(|argument| {
        let path = Path::new(argument.to_str()?.strip_prefix("heddle_icd=")?);
        (path.extension()? == "rlib").then(|| std::path::absolute(path).ok())?
    });
    // The macro runs on the machine that builds, so only the files tell the target's name for it.
    let library = rlib.map(|rlib| {
        let dll = rlib.with_file_name("heddle_icd.dll");
        if dll.exists() { dll } else { rlib.with_extension("so") }
    });
    let code = match library {
        Some(library) => format!("include_bytes!({:?})", library.to_string_lossy()),
        None => "&[]".to_owned(),
    };
    code.parse().expect("an expression")
}
