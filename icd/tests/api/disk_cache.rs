//! The cache on disk, among processes and in every state of repair.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use heddle_runtime::os::files::CACHES_VARIABLE;

use crate::client::*;

const STEPS: u32 = 3000;

/// Runs a kernel that is slow to compile, and has a table, whose address differs in each process.
fn run_large_kernel(client: Client, salt: u32) {
    let steps: String =
        (0..STEPS).map(|step| format!("x = x * 3 + table[(x >> 9) & 3] + {step};")).collect();
    let source = format!(
        "constant uint table[] = {{{salt}, 5, 6, 7}};
        kernel void k(global uint *a) {{ uint x = a[get_global_id(0)]; {steps} a[get_global_id(0)] = x; }}"
    );
    let model = |start: u32| {
        let step = |x: u32, step| {
            x.wrapping_mul(3).wrapping_add([salt, 5, 6, 7][x as usize >> 9 & 3] + step)
        };
        (0..STEPS).fold(start, step) as i32
    };
    assert_eq!(client.run(kernel_of(client.program(&source, "")), &[1, 2]), [1, 2].map(model));
}

pub fn variables(home: &Path) -> [(&str, &str); 3] {
    [(CACHES_VARIABLE, home.to_str().unwrap()), ("HEDDLE_CACHE", "1"), ("HEDDLE_LOG", "info")]
}

/// Tells whether a new process has to compile. It may log nothing else.
pub fn compiles(variables: &[(&str, &str)]) -> bool {
    compiles_after(variables, || {})
}

pub fn compiles_after(variables: &[(&str, &str)], prepare: fn()) -> bool {
    let [_, log] = isolated(variables, || {
        prepare();
        run_large_kernel(Client::new(), 4);
    });
    assert!(log.lines().all(|line| line.starts_with("heddle: info: ")), "{log}");
    let was_found = log.contains("found k in the cache");
    assert!(was_found || log.contains("compiled k"));
    !was_found
}

pub fn files(home: &Path) -> Vec<PathBuf> {
    let list =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    list(home.join("heddle/code")).flat_map(list).collect()
}

/// Gives the test's child the folder that its parent has made.
pub fn with_home(body: impl FnOnce(&Path)) {
    match std::env::var_os("API_TEST_CHILD") {
        Some(_) => body("".as_ref()),
        None => body(tempfile::tempdir().unwrap().path()),
    }
}

#[test]
fn a_second_process_finds_the_code() {
    with_home(|home| {
        assert_eq!([compiles(&variables(home)), compiles(&variables(home))], [true, false]);
        assert_eq!(files(home).len(), 1);
    });
}

#[test]
fn a_setting_turns_it_off() {
    with_home(|home| {
        let off = [&variables(home)[..], &[("HEDDLE_CACHE", "0")]].concat();
        assert!(compiles(&off) && files(home).is_empty());
        assert!(compiles(&variables(home)) && compiles(&off));
    });
}

#[test]
fn a_damaged_file_is_replaced() {
    let damages: [fn(&Path, Vec<u8>); 3] = [
        |file, _| fs::write(file, "").unwrap(),
        |file, bytes| fs::write(file, &bytes[..bytes.len() / 2]).unwrap(),
        |file, mut bytes| {
            bytes[5000] ^= 1;
            fs::write(file, bytes).unwrap();
        },
    ];
    with_home(|home| {
        assert!(compiles(&variables(home)));
        for damage in damages {
            let file = &files(home)[0];
            damage(file, fs::read(file).unwrap());
            assert!(compiles(&variables(home)));
        }
        assert!(!compiles(&variables(home)));
    });
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_time() {
    // Not even root can make a folder in a file.
    assert!(compiles(&variables(&std::env::current_exe().unwrap())));
}

fn kill(mut child: Child) {
    assert_eq!(child.try_wait().unwrap(), None, "it has failed by itself");
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn processes_that_share_it_may_be_killed_at_any_moment() {
    const SALTS: u32 = 3;
    let work = || {
        let (client, mut rng) = (Client::new(), fastrand::Rng::new());
        (0..SALTS).for_each(|salt| run_large_kernel(client, salt));
        while std::env::var_os("UNTIL_KILLED").is_some() {
            // The shared kernels are read, and the others written.
            run_large_kernel(client, rng.u32(..4 * SALTS));
        }
    };
    with_home(|home| {
        let mut rng = fastrand::Rng::with_seed(1);
        let endless = [&variables(home)[..], &[("UNTIL_KILLED", "1")]].concat();
        let start = || {
            own_process(&endless, work).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        };
        let mut children = [(); 8].map(|()| start());
        let mut kills = 0;
        // What a killed writer leaves has a name that starts with a dot.
        let is_whole =
            |file: &PathBuf| !file.file_name().unwrap().to_string_lossy().starts_with('.');
        while kills < 24 || !files(home).iter().any(is_whole) {
            // On a slow machine, processes must get to live longer.
            std::thread::sleep(Duration::from_millis(rng.u64(..400 << (kills / 24))));
            kill(std::mem::replace(&mut children[rng.usize(..8)], start()));
            kills += 1;
        }
        children.into_iter().for_each(kill);
        let [_, log] = isolated(&variables(home), work);
        assert!(log.contains("found k in the cache"), "{log}");
    });
}
