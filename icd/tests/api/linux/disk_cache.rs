//! The cache on disk, among other users and under limits.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::disk_cache::{compiles, compiles_after, files, variables, with_home};

#[test]
fn its_files_are_private() {
    with_home(|home| {
        assert!(compiles(&variables(home)));
        for path in files(home)[0].ancestors().take(4) {
            assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
        }
    });
}

#[test]
fn a_pipe_or_a_file_that_others_can_write_is_replaced() {
    let damages: [fn(&Path); 2] = [
        |file| fs::set_permissions(file, Permissions::from_mode(0o666)).unwrap(),
        |file| {
            fs::remove_file(file).unwrap();
            let path = std::ffi::CString::new(file.to_str().unwrap()).unwrap();
            assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
        },
    ];
    with_home(|home| {
        assert!(compiles(&variables(home)));
        for damage in damages {
            damage(&files(home)[0]);
            assert!(compiles(&variables(home)));
        }
        assert!(!compiles(&variables(home)));
    });
}

#[test]
fn a_limit_on_the_size_of_files_costs_only_time() {
    fn limit() {
        let limit = libc::rlimit { rlim_cur: 100, rlim_max: 100 };
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) };
    }
    with_home(|home| assert!(compiles_after(&variables(home), limit) && files(home).is_empty()));
}
