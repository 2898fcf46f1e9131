//! `cl_intel_unified_shared_memory`.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::client::*;

fn allocate(client: &Client, size: usize, align: u32, properties: &[u64]) -> Result<Handle, i32> {
    let (mut code, properties) = (1, list(properties));
    let pointer = extension!(clDeviceMemAllocINTEL_t(
        client.context,
        device(),
        properties,
        size,
        align,
        &raw mut code
    ));
    if code == CL_SUCCESS { Ok(pointer) } else { Err(code) }
}

fn copy(client: &Client, to: Handle, from: *const std::ffi::c_void, size: usize) -> i32 {
    extension!(clEnqueueMemcpyINTEL_t(client.queue, 1, to, from, size, 0, null(), null_mut()))
}

fn ask(client: &Client, pointer: Handle, name: u32) -> usize {
    let (mut answer, context) = (0_usize, client.context);
    let to = output(&mut answer);
    assert_eq!(extension!(clGetMemAllocInfoINTEL_t(context, pointer, name, 8, to, null_mut())), 0);
    answer
}

fn launch(
    client: &Client,
    kernel: Handle,
    pointer: Handle,
    items: usize,
    after: &[Handle],
) -> Handle {
    assert_eq!(extension!(clSetKernelArgMemPointerINTEL_t(kernel, 0, pointer)), CL_SUCCESS);
    client.enqueue(kernel, &[items], &[], after).unwrap()
}

#[test]
fn memory_is_filled_changed_and_copied() {
    let client = Client::new();
    let (memory, mut values) = (allocate(&client, 32, 0, &[]).unwrap(), [0; 8]);
    let fill = |size| {
        extension!(clEnqueueMemFillINTEL_t(
            client.queue,
            memory,
            input(&7),
            4,
            size,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!([30, 36, 32].map(fill), [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_SUCCESS]);
    launch(&client, client.kernel("a[(int)i - 1] += i;"), memory.wrapping_add(16), 4, &[]);
    assert_eq!(copy(&client, output(&mut values), memory, 32), CL_SUCCESS);
    assert_eq!(values, [7, 7, 7, 7, 8, 9, 10, 7]);
    assert_eq!(copy(&client, memory, memory.wrapping_add(4), 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(&client, output(&mut values), memory.wrapping_add(4), 32), CL_INVALID_VALUE);
}

#[test]
fn an_allocation_is_known_by_any_address_in_it_until_it_is_freed() {
    let client = Client::new();
    let flags = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 0];
    let memory = allocate(&client, 100, 4096, &flags).unwrap();
    assert_eq!(memory.addr() % 4096, 0);
    let names = [
        CL_MEM_ALLOC_TYPE_INTEL,
        CL_MEM_ALLOC_BASE_PTR_INTEL,
        CL_MEM_ALLOC_SIZE_INTEL,
        CL_MEM_ALLOC_DEVICE_INTEL,
    ];
    let at = |offset: usize| names.map(|name| ask(&client, memory.wrapping_add(offset), name));
    let unknown = [CL_MEM_TYPE_UNKNOWN_INTEL as usize, 0, 0, 0];
    assert_eq!(at(99), [CL_MEM_TYPE_DEVICE_INTEL as usize, memory.addr(), 100, device().addr()]);
    assert_eq!(at(100), unknown);
    let free = |pointer: Handle| extension!(clMemFreeINTEL_t(client.context, pointer));
    let other_kind = cl!(clSVMAlloc(client.context, 0, 8, 0));
    let codes = [memory.wrapping_add(1), other_kind, null_mut(), memory, memory].map(free);
    assert_eq!(
        codes,
        [CL_INVALID_VALUE, CL_INVALID_VALUE, CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]
    );
    assert_eq!(at(0), unknown);
}

#[test]
fn bad_requests_are_refused() {
    let client = Client::new();
    let placed = [CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0];
    assert_eq!(allocate(&client, 0, 0, &[]), Err(CL_INVALID_BUFFER_SIZE));
    assert_eq!(allocate(&client, 8, 24, &[]), Err(CL_INVALID_VALUE));
    assert_eq!(allocate(&client, 8, 0, &placed), Err(CL_INVALID_PROPERTY));
    assert_eq!(allocate(&client, 8, 0, &[1, 1, 0]), Err(CL_INVALID_PROPERTY));
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_may_use_the_memory() {
    for is_indirect in [false, true] {
        let client = Client::new();
        let [used, idle] = [(); 2].map(|()| allocate(&client, 4, 0, &[]).unwrap());
        let (kernel, gate) = (client.kernel("a[0] = 1;"), client.gate());
        let name = CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL;
        ok!(clSetKernelExecInfo(kernel, name, 4, input(&u32::from(is_indirect))));
        let event = launch(&client, kernel, used, 1, &[gate]);
        let free = |pointer: Handle| extension!(clMemBlockingFreeINTEL_t(client.context, pointer));
        if !is_indirect {
            assert_eq!(free(idle), CL_SUCCESS);
        }
        let (is_open, gate) = (AtomicBool::new(false), gate.expose_provenance());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                is_open.store(true, Ordering::SeqCst);
                ok!(clSetUserEventStatus(gate as Handle, CL_COMPLETE));
            });
            assert_eq!(free(if is_indirect { idle } else { used }), CL_SUCCESS);
            assert!(is_open.load(Ordering::SeqCst) && status(event) == CL_COMPLETE);
        });
    }
}

#[test]
fn check_mode_knows_the_bounds() {
    let [_, stderr] = isolated(&[("HEDDLE_CHECK", "1")], || {
        let client = Client::new();
        let memory = allocate(&client, 32, 0, &[]).unwrap();
        wait(launch(&client, client.kernel("a[i] = 1;"), memory.wrapping_add(16), 5, &[]));
    });
    assert!(stderr.contains("out-of-bounds") && stderr.contains("a[4]"), "{stderr}");
}
