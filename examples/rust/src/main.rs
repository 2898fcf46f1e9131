//! y = a * x + y, from Rust.
//!
//!     heddle run -- cargo run

use std::error::Error;
use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const N: usize = 1 << 16;
const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Result<(), Box<dyn Error>> {
    let x: Vec<f32> = (0..N).map(|i| i as f32).collect();
    let mut y = vec![1.0_f32; N];

    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().ok_or("there is no device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let kernel = Kernel::create(&program, "saxpy")?;

    // SAFETY: the arguments match the kernel's parameters, and each buffer has `N` elements.
    unsafe {
        let mut x_buffer = Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, N, null_mut())?;
        let mut y_buffer = Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, N, null_mut())?;
        queue.enqueue_write_buffer(&mut x_buffer, CL_BLOCKING, 0, &x, &[])?;
        queue.enqueue_write_buffer(&mut y_buffer, CL_BLOCKING, 0, &y, &[])?;
        ExecuteKernel::new(&kernel)
            .set_arg(&2.0_f32)
            .set_arg(&x_buffer)
            .set_arg(&y_buffer)
            .set_global_work_size(N)
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&y_buffer, CL_BLOCKING, 0, &mut y, &[])?;
    }
    println!("y[1000] = {}", y[1000]);
    Ok(())
}
