//! Puts the driver's shared library inside the command, since `cargo install` copies only
//! executables. Internal to Heddle: nothing here is a stable interface.
//!
//! Cargo makes the driver's `rlib` and its shared library in one step, side by side, before it
//! compiles the command. A build script may run earlier and cannot learn their names, and stable
//! Cargo has no artifact dependencies. But a macro runs inside the compiler, whose command line
//! names the `rlib`.

use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of `libheddle_icd.so`. They are empty where no code is generated, as in `cargo check`.
#[proc_macro]
pub fn driver(_: TokenStream) -> TokenStream {
    let rlib = std::env::args_os().find_map(|argument| {
        let path = Path::new(argument.to_str()?.strip_prefix("heddle_icd=")?);
        (path.extension()? == "rlib").then(|| std::path::absolute(path).ok())?
    });
    let code = match rlib {
        Some(rlib) => format!("include_bytes!({:?})", rlib.with_extension("so").to_string_lossy()),
        None => "&[]".to_owned(),
    };
    code.parse().expect("an expression")
}
