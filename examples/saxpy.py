"""y = a * x + y, from Python.

pip install pyopencl && heddle run -- python saxpy.py
"""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""


def main() -> None:
    x = np.arange(1 << 16, dtype=np.float32)
    y = np.ones_like(x)

    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    saxpy = cl.Kernel(cl.Program(context, SOURCE).build(), "saxpy")
    x_buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    y_buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=y)
    saxpy(queue, x.shape, None, np.float32(2), x_buffer, y_buffer)
    cl.enqueue_copy(queue, y, y_buffer)
    print(f"y[1000] = {y[1000]:g}")


if __name__ == "__main__":
    main()
