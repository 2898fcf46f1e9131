//! Allocates shadow memory.

/// Is shown new shadow memory before its first use. Most of it is touched once, so without huge pages
/// its page faults take longer than the checks.
pub type Advise = fn(&[u8]);

/// `None` if memory runs out.
pub fn zeroed<T: bytemuck::Zeroable>(count: usize, advise: Advise) -> Option<Box<[T]>> {
    let memory: Box<[T]> = bytemuck::try_zeroed_slice_box(count).ok()?;
    // SAFETY: these are the bytes of the allocation, which are all zero and which nothing else uses.
    advise(unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), size_of_val(&*memory)) });
    Some(memory)
}
