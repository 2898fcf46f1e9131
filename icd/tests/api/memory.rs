//! Buffers and shared virtual memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use crate::client::*;

fn ramp(count: i32) -> Vec<i32> {
    (0..count).collect()
}

fn fill(client: &Client, buffer: Handle, pattern: &[i32], offset: usize, size: usize) -> i32 {
    let (bytes, length) = (input(pattern), size_of_val(pattern));
    cl!(clEnqueueFillBuffer(
        client.queue,
        buffer,
        bytes,
        length,
        offset,
        size,
        0,
        null(),
        null_mut()
    ))
}

fn copy(client: &Client, from: (Handle, usize), to: (Handle, usize), size: usize) -> i32 {
    cl!(clEnqueueCopyBuffer(client.queue, from.0, to.0, from.1, to.1, size, 0, null(), null_mut()))
}

fn sub_buffer(parent: Handle, flags: u64, origin: usize, size: usize) -> Result<Handle, i32> {
    let region = cl_buffer_region { origin, size };
    create!(clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, input(&region)))
}

#[test]
fn bad_sizes_and_flags_are_refused() {
    let client = Client::new();
    let limit = query!(usize, clGetDeviceInfo(device(), CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    for size in [0, limit + 1, usize::MAX - 3] {
        assert_eq!(client.empty(0, size), Err(CL_INVALID_BUFFER_SIZE));
    }
    assert_eq!(client.empty(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4), Err(CL_INVALID_VALUE));
    assert_eq!(client.empty(CL_MEM_USE_HOST_PTR, 4), Err(CL_INVALID_HOST_PTR));
    let hidden = client.empty(CL_MEM_HOST_NO_ACCESS, 16).unwrap();
    assert_eq!(client.try_read(hidden, 0, 4), Err(CL_INVALID_OPERATION));
    assert_eq!(client.try_read(client.buffer(&[0; 4]), 1, 4), Err(CL_INVALID_VALUE));
    assert_eq!(client.try_read(client.buffer(&[0; 4]), usize::MAX / 4, 1), Err(CL_INVALID_VALUE));
}

#[test]
fn large_fills_and_copies_touch_exactly_their_range() {
    const COUNT: usize = 1_000_003;
    let client = Client::new();
    let mut expected = ramp(COUNT as i32);
    let buffer = client.buffer(&expected);
    assert_eq!(fill(&client, buffer, &[-1, -2], 8, 8 * 150_001), CL_SUCCESS);
    expected[2..][..300_002].chunks_mut(2).for_each(|pair| pair.copy_from_slice(&[-1, -2]));
    assert_eq!(copy(&client, (buffer, 4), (buffer, 4 * 500_000), 4 * 499_999), CL_SUCCESS);
    expected.copy_within(1..500_000, 500_000);
    assert!(client.read(buffer) == expected);
    assert_eq!(copy(&client, (buffer, 0), (buffer, 4), 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(fill(&client, buffer, &[1, 2, 3], 0, 12), CL_INVALID_VALUE);
    assert_eq!(fill(&client, buffer, &[1, 2], 4, 8), CL_INVALID_VALUE);
}

#[test]
fn rectangles_may_interleave_but_not_overlap() {
    let client = Client::new();
    let buffer = client.buffer(&ramp(24));
    let copy_to = |x: usize| {
        let [from, to, extent] = [[0, 0, 0], [x, 0, 0], [8, 2, 2]];
        let (from, to, extent) = (from.as_ptr(), to.as_ptr(), extent.as_ptr());
        let (queue, none, no_event) = (client.queue, null(), null_mut());
        cl!(clEnqueueCopyBufferRect(
            queue, buffer, buffer, from, to, extent, 16, 48, 16, 48, 0, none, no_event
        ))
    };
    assert_eq!(copy_to(4), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy_to(8), CL_SUCCESS);
    let expected = [0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 10, 11];
    assert_eq!(client.read(buffer), [expected, expected.map(|value| value + 12)].concat());
}

#[test]
fn a_sub_buffer_is_a_window_that_keeps_its_parent() {
    let client = Client::new();
    let parent = client.buffer(&[0; 128]);
    assert_eq!(sub_buffer(parent, 0, 4, 16), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(parent, 0, 384, 256), Err(CL_INVALID_VALUE));
    let read_only = client.empty(CL_MEM_READ_ONLY, 256).unwrap();
    assert_eq!(sub_buffer(read_only, CL_MEM_READ_WRITE, 0, 4), Err(CL_INVALID_VALUE));
    let part = sub_buffer(parent, 0, 128, 16).unwrap();
    assert_eq!(copy(&client, (part, 0), (parent, 132), 8), CL_MEM_COPY_OVERLAP);
    client.launch(client.kernel("a[i] = 5;"), part, 4, &[]);
    assert_eq!(client.read(parent)[31..37], [0, 5, 5, 5, 5, 0]);
    ok!(clReleaseMemObject(parent));
    assert_eq!(client.read(part), [5; 4]);
}

#[test]
fn host_memory_is_used_and_mapped_in_place() {
    let client = Client::new();
    let mut host = ramp(65);
    let misaligned = output(&mut host[1..]);
    let buffer = create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, 256, misaligned));
    let (queue, buffer) = (client.queue, buffer.unwrap());
    client.launch(client.kernel("a[i] *= 2;"), buffer, 64, &[]);
    let mapped =
        create!(clEnqueueMapBuffer(queue, buffer, 1, CL_MAP_READ, 8, 16, 0, null(), null_mut()));
    assert_eq!(mapped, Ok(misaligned.wrapping_byte_add(8)));
    assert!(host.iter().copied().eq((0..65).map(|value| 2 * value)));
    let unmap =
        || cl!(clEnqueueUnmapMemObject(queue, buffer, mapped.unwrap(), 0, null(), null_mut()));
    assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn a_released_buffer_lives_until_its_commands_end() {
    static GONE: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" fn note(_: Handle, _: Handle) {
        GONE.store(true, SeqCst);
    }
    let client = Client::new();
    let (gate, buffer) = (client.gate(), client.buffer(&[0; 64]));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(note as _), null_mut()));
    client.launch(client.kernel("a[i] = 1;"), buffer, 64, &[gate]);
    ok!(clReleaseMemObject(buffer));
    assert!(!GONE.load(SeqCst));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(client.queue));
    assert!(GONE.load(SeqCst));
}

#[test]
fn a_buffer_may_exceed_4_gib() {
    const SIZE: usize = (4 << 30) + 4096;
    let client = Client::new();
    let limit = query!(usize, clGetDeviceInfo(device(), CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    if limit < SIZE {
        return assert_eq!(client.empty(0, SIZE), Err(CL_INVALID_BUFFER_SIZE));
    }
    let buffer = client.empty(0, SIZE).unwrap();
    assert_eq!(fill(&client, buffer, &[3], 0, 16), CL_SUCCESS);
    assert_eq!(fill(&client, buffer, &[4], 4 << 30, 16), CL_SUCCESS);
    client.launch(client.kernel("a[(1UL << 30) + i] += a[i];"), buffer, 4, &[]);
    assert_eq!(client.try_read(buffer, 1 << 30, 4).unwrap(), [7; 4]);
    assert_eq!(client.try_read(buffer, 0, 4).unwrap(), [3; 4]);
    ok!(clReleaseMemObject(buffer));
}

#[test]
fn kernels_follow_pointers_in_shared_memory() {
    let client = Client::new();
    assert!(cl!(clSVMAlloc(client.context, CL_MEM_SVM_ATOMICS, 64, 0)).is_null());
    let shared = cl!(clSVMAlloc(client.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 256));
    assert_eq!(shared as usize % 256, 0);
    let mut plain = [1, 2, 3];
    unsafe { shared.cast::<Handle>().write(output(&mut plain)) };
    let kernel = client.kernel("((global int *)*(global ulong *)a)[i] *= 10;");
    ok!(clSetKernelArgSVMPointer(kernel, 0, shared.cast_const()));
    assert_eq!(wait(client.enqueue(kernel, &[3], &[], &[]).unwrap()), CL_SUCCESS);
    assert_eq!(plain, [10, 20, 30]);
    cl!(clSVMFree(client.context, shared));
}

#[test]
fn a_running_kernel_and_the_host_share_atomics() {
    let (client, flag) = (Client::new(), AtomicI32::new(0));
    let kernel = client.kernel("atomic_xchg(a, 1); while (atomic_cmpxchg(a, 2, 3) != 2) {}");
    ok!(clSetKernelArgSVMPointer(kernel, 0, input(&flag)));
    client.enqueue(kernel, &[1], &[], &[]).unwrap();
    eventually(|| flag.load(SeqCst) == 1);
    flag.store(2, SeqCst);
    ok!(clFinish(client.queue));
    assert_eq!(flag.load(SeqCst), 3);
}
