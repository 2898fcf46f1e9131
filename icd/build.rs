fn main() {
    // Threads and the signal handler run the library's code until the process ends, so `dlclose`
    // must leave it in place.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
