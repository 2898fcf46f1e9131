//! The limits of the process's control group, in either version of cgroups.
//!
//! Each is the least of those on the group and on the groups above it.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

const MEMBERSHIPS: &str = "/proc/self/cgroup";
const ROOT: &str = "/sys/fs/cgroup";

/// In bytes.
pub fn memory_limit() -> Option<u64> {
    let limit = |folder: &PathBuf| {
        number(&folder.join("memory.max")).or_else(|| number(&folder.join("memory.limit_in_bytes")))
    };
    folders(&read_to_string(MEMBERSHIPS).ok()?, ROOT.as_ref(), "memory")
        .iter()
        .filter_map(limit)
        .min()
}

/// In cores, of which it may be a fraction.
pub fn cpu_quota() -> Option<f64> {
    least_quota(&folders(&read_to_string(MEMBERSHIPS).ok()?, ROOT.as_ref(), "cpu"))
}

fn least_quota(folders: &[PathBuf]) -> Option<f64> {
    let quota = |folder: &PathBuf| {
        // No limit is written `max` in version 2, and `-1` in version 1. Neither parses.
        let (time, period): (u64, u64) = match read_to_string(folder.join("cpu.max")) {
            Ok(text) => {
                let (time, period) = text.trim().split_once(' ')?;
                (time.parse().ok()?, period.parse().ok()?)
            }
            Err(_) => (
                number(&folder.join("cpu.cfs_quota_us"))?,
                number(&folder.join("cpu.cfs_period_us"))?,
            ),
        };
        (time > 0 && period > 0).then(|| time as f64 / period as f64)
    };
    folders.iter().filter_map(quota).reduce(f64::min)
}

/// Those that may hold a controller's files for this process.
fn folders(memberships: &str, root: &Path, controller: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in memberships.lines() {
        let Some((controllers, group)) = line.split_once(':').and_then(|it| it.1.split_once(":/"))
        else {
            continue;
        };
        // Version 2 names no controller, and has them all in one tree.
        let tree = match controllers {
            "" => root.to_owned(),
            _ if controllers.split(',').any(|name| name == controller) => root.join(controller),
            _ => continue,
        };
        folders.extend(Path::new(group).ancestors().map(|group| tree.join(group)));
    }
    folders
}

fn number(path: &Path) -> Option<u64> {
    read_to_string(path).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quota(memberships: &str, files: &[(&str, &str)]) -> Option<f64> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        least_quota(&folders(memberships, root.path(), "cpu"))
    }

    #[test]
    fn the_least_quota_above_counts_with_its_fraction() {
        let files = [
            ("a/cpu.max", "250000 100000\n"),
            ("a/b/cpu.max", "max 100000\n"),
            ("cpu.max", "400000 100000\n"),
        ];
        assert_eq!(quota("0::/a/b\n", &files), Some(2.5));
        assert_eq!(quota("0::/a/b\n", &files[1..2]), None);
    }

    #[test]
    fn version_one_has_a_tree_for_each_controller() {
        let memberships = "5:cpuset:/other\n4:cpu,cpuacct:/job\n";
        let period = ("cpu/job/cpu.cfs_period_us", "100000\n");
        assert_eq!(
            quota(memberships, &[("cpu/job/cpu.cfs_quota_us", "50000\n"), period]),
            Some(0.5)
        );
        assert_eq!(quota(memberships, &[("cpu/job/cpu.cfs_quota_us", "-1\n"), period]), None);
    }
}
