//! Allocates shadow memory.

const HUGE_PAGE: usize = 2 << 20;

/// `None` if memory runs out. Most of it is touched once, so page faults would take longer than the
/// checks.
pub fn zeroed<T: bytemuck::Zeroable>(count: usize) -> Option<Box<[T]>> {
    let memory: Box<[T]> = bytemuck::try_zeroed_slice_box(count).ok()?;
    let (start, size) = (memory.as_ptr().cast::<u8>(), size_of_val(&*memory));
    let skipped = start.align_offset(HUGE_PAGE);
    if let Some(rest) = size.checked_sub(skipped).filter(|&rest| rest >= HUGE_PAGE) {
        let (first, length) = (start.wrapping_add(skipped).cast_mut(), rest - rest % HUGE_PAGE);
        // SAFETY: the pages lie in the allocation, and the advice changes no contents.
        unsafe { libc::madvise(first.cast(), length, libc::MADV_HUGEPAGE) };
    }
    Some(memory)
}
