"""CLBlast on 1024 x 1024 matrices. NumPy's OpenBLAS is the check, and the own CPU code."""

import ctypes as ct

import numpy as np
import pyopencl as cl
from harness import OWN, Array, case, done, relative

N, ROW_MAJOR, PLAIN, TRANSPOSED = 1024, 101, 111, 112
size, zero, one = ct.c_size_t(N), ct.c_size_t(0), ct.c_size_t(1)
library = ct.CDLL("libclblast.so.1")
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)


def routine(name: str, kind: type, form: int = PLAIN) -> None:
    scalar = ct.c_float if kind == np.float32 else ct.c_double
    a, b = (np.random.default_rng(1).random((2, N, N)) - 0.5).astype(kind)
    buffers = [
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=m) for m in (a, b, a)
    ]
    left, right, out = (ct.c_void_p(buffer.int_ptr) for buffer in buffers)
    is_product = "gemm" in name
    shape = (PLAIN, PLAIN, size, size, size) if is_product else (form, size, size)
    step, operand = (size, b) if is_product else (one, b[0])
    # Each matrix or vector comes with an offset and a stride.
    factors = (left, zero, size, right, zero, step)
    arguments = (ROW_MAJOR, *shape, scalar(1), *factors, scalar(0), out, zero, step)
    function = getattr(library, f"CLBlast{name[:5].capitalize()}")

    def own() -> Array:
        return (a.T if form == TRANSPOSED else a) @ operand

    def work() -> None:
        assert function(*arguments, ct.byref(ct.c_void_p(queue.int_ptr)), None) == 0
        queue.finish()

    def error(result: Array) -> float:
        want = own()
        if result is None:
            result = np.empty_like(want)
            cl.enqueue_copy(queue, result, buffers[2])
        return relative(result, want)

    tolerance = 1e-4 if kind == np.float32 else 1e-12
    case(name, own if OWN else work, error, tolerance, seconds=3 if is_product else 1)


routine("sgemm", np.float32)
routine("dgemm", np.float64)
routine("sgemv", np.float32)
routine("sgemv_transposed", np.float32, TRANSPOSED)
done()
