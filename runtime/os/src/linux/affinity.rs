//! Which cores the driver's threads run on.
//!
//! They get those that the device's compute units were counted from, whatever the thread that starts
//! them has been bound to since. Where those span several nodes of memory, a worker stays on one node,
//! near the pages that it touched first. It is never pinned to a core.
//!
//! Linux likes to wake a worker on the core of the thread that wakes it, on the guess that the waker
//! is about to sleep. Here the waker goes on computing, and the two can share one core for many
//! launches. So the worker is barred from that core until it runs.

use std::fs::{read_dir, read_to_string};
use std::sync::{LazyLock, OnceLock};

use libc::pid_t;

const THIS_THREAD: pid_t = 0;
/// The system takes a set only if it has room for all CPUs, and does not tell their number.
const SET_SIZES: [usize; 3] = [1 << 10, 1 << 13, 1 << 16];

static DEVICE_CORES: OnceLock<CoreSet> = OnceLock::new();

/// A bit for each core.
#[derive(Clone, Debug, PartialEq, Eq)]
struct CoreSet(Vec<u64>);

impl CoreSet {
    fn of_thread(thread: pid_t) -> Option<Self> {
        SET_SIZES.into_iter().find_map(|cores| {
            let mut words = vec![0_u64; cores / 64];
            // SAFETY: the words have that many bytes.
            let failed =
                unsafe { libc::sched_getaffinity(thread, cores / 8, words.as_mut_ptr().cast()) };
            (failed == 0).then_some(Self(words))
        })
    }

    /// The system leaves out any that the process's cgroup has lost, and refuses an empty set.
    fn give_to(&self, thread: pid_t) -> bool {
        // SAFETY: the words have that many bytes.
        unsafe { libc::sched_setaffinity(thread, 8 * self.0.len(), self.0.as_ptr().cast()) == 0 }
    }

    fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    fn remove(&mut self, core: usize) {
        if let Some(word) = self.0.get_mut(core / 64) {
            *word &= !(1 << (core % 64));
        }
    }

    /// Those of its cores that are in a list such as `0-3,8`.
    fn within(&self, list: &str) -> Option<Self> {
        let mut kept = vec![0; self.0.len()];
        for range in list.trim().split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            for core in first.parse::<usize>().ok()?..=last.parse().ok()? {
                *kept.get_mut(core / 64)? |= self.0[core / 64] & 1 << (core % 64);
            }
        }
        Some(Self(kept))
    }
}

/// Makes the calling thread's cores those of the device, and counts them.
pub fn remember_cores() -> usize {
    CoreSet::of_thread(THIS_THREAD).map_or(1, |cores| DEVICE_CORES.get_or_init(|| cores).len())
}

pub fn use_the_devices_cores() {
    DEVICE_CORES.get().inspect(|cores| _ = cores.give_to(THIS_THREAD));
}

/// For worker `index` of `count`. Neighbours get the same node.
pub fn use_the_node_of(index: usize, count: usize) {
    static NODES: LazyLock<Vec<CoreSet>> = LazyLock::new(|| nodes().unwrap_or_default());
    if !node_of(index, count, &NODES).is_some_and(|node| node.give_to(THIS_THREAD)) {
        use_the_devices_cores();
    }
}

/// The device's cores on each node.
fn nodes() -> Option<Vec<CoreSet>> {
    let mut folders: Vec<std::path::PathBuf> =
        read_dir("/sys/devices/system/node").ok()?.flatten().map(|entry| entry.path()).collect();
    folders.sort();
    let (cores, lists) = (
        DEVICE_CORES.get()?,
        folders.iter().filter_map(|it| read_to_string(it.join("cpulist")).ok()),
    );
    Some(lists.filter_map(|list| cores.within(&list)).collect())
}

/// `None` unless there is a worker for each core. Fewer are better placed by the system, which knows
/// what else is running.
fn node_of(mut index: usize, count: usize, nodes: &[CoreSet]) -> Option<&CoreSet> {
    if nodes.iter().map(CoreSet::len).sum::<usize>() != count {
        return None;
    }
    for node in nodes {
        if index < node.len() {
            return Some(node);
        }
        index -= node.len();
    }
    None
}

/// Every call may fail, and then does nothing.
pub struct Affinity {
    thread: pid_t,
    /// The thread's own cores, while it is barred from one of them.
    usual: Option<CoreSet>,
}

impl Affinity {
    pub fn of_this_thread() -> Self {
        // SAFETY: takes nothing and returns a number.
        Self { thread: unsafe { libc::syscall(libc::SYS_gettid) } as pid_t, usual: None }
    }

    /// Bars the thread from the caller's core, unless it has no other.
    pub fn avoid_this_core(&mut self) {
        let Some(usual) = CoreSet::of_thread(self.thread) else { return };
        let mut others = usual.clone();
        // SAFETY: takes nothing and returns a number.
        others.remove(unsafe { libc::sched_getcpu() } as usize);
        if others != usual && others.give_to(self.thread) {
            self.usual.get_or_insert(usual);
        }
    }

    pub fn restore(&mut self) {
        if let Some(usual) = self.usual.take() {
            usual.give_to(self.thread);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_share_a_node_also_past_1024_cores() {
        let mut allowed = CoreSet(vec![u64::MAX; 32]);
        allowed.remove(0);
        let nodes =
            ["0-511,1024-1535\n", "512-1023,1536-2047\n"].map(|it| allowed.within(it).unwrap());
        assert_eq!(nodes.each_ref().map(CoreSet::len), [1023, 1024]);
        for (index, node) in [(0, 0), (1022, 0), (1023, 1), (2046, 1)] {
            assert_eq!(node_of(index, 2047, &nodes), Some(&nodes[node]));
        }
        assert_eq!(node_of(2047, 2047, &nodes), None);
        assert_eq!(node_of(1, 4, &nodes), None);
    }
}
