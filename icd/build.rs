fn main() {
    // Threads and the signal handler run the library's code until the process ends, so `dlclose`
    // must leave it in place. Only ELF has a flag for that; elsewhere the library pins itself.
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
