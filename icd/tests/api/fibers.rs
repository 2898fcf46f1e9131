//! Calls from a fiber with a small stack.

use std::cell::Cell;

use crate::client::*;
use crate::programs::{compile, link, load, save};
use crate::system;

const FIBER_BYTES: usize = 16 << 10;

thread_local! {
    static BODY: Cell<Option<fn()>> = const { Cell::new(None) };
}

fn on_fiber(body: fn()) {
    extern "C" fn enter() {
        BODY.take().unwrap()();
    }
    BODY.set(Some(body));
    system::on_fiber(FIBER_BYTES, enter);
}

fn builds() {
    let client = Client::new();
    let (open, close) = ("(".repeat(200), ")".repeat(200));
    let helper = compile(&client, &format!("int scale(int x) {{ return {open}3 * x{close}; }}"));
    let main = "int scale(int x); kernel void k(global int *a) { a[0] = scale(a[0]); }";
    let linked = link(&client, c"", &[helper, compile(&client, main)]).unwrap();
    let loaded = load(&client, &save(linked)).unwrap();
    assert_eq!(build(loaded, ""), CL_SUCCESS);
    assert_eq!(client.run(kernel_of(loaded), &[5]), [15]);
    assert_eq!(build(client.source("kernel void k() { 1 + ; }"), ""), CL_BUILD_PROGRAM_FAILURE);
    let module = include_bytes!("../../../tests/spirv/command/shift.spv");
    let program = create!(clCreateProgramWithIL(client.context, input(module), module.len()));
    assert_eq!(build(program.unwrap(), ""), CL_SUCCESS);
    for program in [helper, linked, program.unwrap()] {
        ok!(clReleaseProgram(program));
    }
}

fn launches() {
    let client = Client::new();
    client.check_still_works();
    for count in [500, 4000, 1 << 16] {
        let kernel = client.kernel(&format!(
            "int p[{count}]; for (int j = 0; j < {count}; j++) p[j] = j ^ i; a[i] = p[a[i]];"
        ));
        assert_eq!(client.run(kernel, &[200; 2]), [200, 201]);
    }
    assert_eq!(client.run(client.kernel(r#"a[i] = printf("%.9000f\n", 1.0);"#), &[1]), [0]);
    let wild = client.kernel("*(global int *)(ulong)a[i] = 1;");
    wait(client.launch(wild, client.buffer(&[64]), 1, &[]));
    assert!(!text!(clGetDeviceInfo(device(), CL_DEVICE_NAME)).is_empty());
}

fn native_kernel() {
    unsafe extern "C" fn needs_stack(_: Handle) {
        std::hint::black_box(&mut [0_u8; 100 << 10]);
    }
    let (queue, function) = (Client::new().queue, Some(needs_stack as _));
    let (block, places) = (null_mut(), null_mut());
    ok!(clEnqueueNativeKernel(queue, function, block, 0, 0, null(), places, 0, null(), null_mut()));
    ok!(clFinish(queue));
}

#[test]
fn a_fiber_of_16_kib_builds_and_launches() {
    let backends = BACKENDS.map(|backend| ("HEDDLE_BACKEND", backend));
    for setting in backends.into_iter().chain([("HEDDLE_CHECK", "1")]) {
        isolated(&[setting, ("HEDDLE_THREADS", "1")], || {
            on_fiber(builds);
            on_fiber(launches);
            on_fiber(native_kernel);
        });
    }
}
