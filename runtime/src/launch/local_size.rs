//! Picks the local size of a launch that names none.

use crate::limits::GROUP_SIZE;

/// Enough to spread a group's fixed costs, and little enough for its state to stay in the cache.
const USUAL_SIZE: u64 = 256;
/// Fills the lanes at any width that the cost model picks.
const MULTIPLE: u64 = 32;
const GROUPS_PER_THREAD: u64 = 4;

/// A divisor of the global size in each dimension.
pub(crate) fn choose(global: [u64; 3], threads: usize) -> [u64; 3] {
    let items = global.iter().fold(1, |items: u64, &size| items.saturating_mul(size));
    // This saves the shortest launches all the dividing below.
    if items <= MULTIPLE && items > 0 {
        return global;
    }
    let share = items / (threads as u64 * GROUPS_PER_THREAD);
    let budget = share.clamp(MULTIPLE, USUAL_SIZE);
    let x = row_size(global[0], budget, share);
    let y = divisor(global[1], budget / x, 1).unwrap_or(1);
    let z = divisor(global[2], budget / (x * y), 1).unwrap_or(1);
    [x, y, z]
}

fn row_size(width: u64, budget: u64, share: u64) -> u64 {
    if let Some(size) = divisor(width, budget, MULTIPLE) {
        return size;
    }
    let size = divisor(width, budget, 1).unwrap_or(1);
    if size >= MULTIPLE || size == width {
        return size;
    }
    // Short rows would leave lanes empty, which costs more than large groups do.
    divisor(width, share.clamp(USUAL_SIZE, GROUP_SIZE), 1).unwrap_or(1)
}

/// The greatest divisor of `size` up to `limit` that is a multiple of `step`.
fn divisor(size: u64, limit: u64, step: u64) -> Option<u64> {
    (1..=limit.min(size) / step).rev().map(|n| n * step).find(|&n| size.is_multiple_of(n))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_sizes() {
        assert_eq!(choose([1 << 20, 1, 1], 2), [256, 1, 1]);
        assert_eq!(choose([1_000_000, 1, 1], 2), [160, 1, 1]);
        assert_eq!(choose([256, 1, 1], 2), [32, 1, 1]);
        assert_eq!(choose([16, 1024, 4], 2), [16, 16, 1]);
        assert_eq!(choose([1021, 1000, 1], 2), [1021, 1, 1]);
        assert_eq!(choose([0, 5, 1], 2), [1, 5, 1]);
    }

    #[test]
    fn always_a_divisor_within_the_limit() {
        for x in (1..3000).chain([1 << 33, u64::MAX]) {
            for (y, z) in [(1, 1), (7, 1), (480, 9), (u64::MAX, u64::MAX)] {
                let local = choose([x, y, z], 4);
                assert!(local.iter().product::<u64>() <= GROUP_SIZE);
                assert_eq!([x % local[0], y % local[1], z % local[2]], [0; 3]);
            }
        }
    }
}
