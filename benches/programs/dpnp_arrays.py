"""SYCL, through dpnp's arrays. NumPy is the check, and the own CPU code."""

from collections.abc import Callable
from types import ModuleType

import dpnp
import numpy as np
from harness import OWN, Array, case, done, relative

host = np.random.default_rng(1).random((1024, 1024), np.float32)


def compare(name: str, operation: Callable[[ModuleType, Array], Array]) -> None:
    def work(array: Array) -> Array:
        if OWN:
            return operation(np, array)
        result = operation(dpnp, array)
        array.sycl_queue.wait()
        return result

    def error(result: Array) -> float:
        return relative(result if OWN else dpnp.asnumpy(result), operation(np, host))

    case(
        name,
        work,
        error,
        1e-3,
        lambda: host if OWN else dpnp.asarray(host),
        seconds=0.4,
    )


compare("arithmetic", lambda m, a: a + a * 2)
compare("sine", lambda m, a: m.sin(a))
compare("transpose", lambda m, a: m.ascontiguousarray(a.T))
compare("sum", lambda m, a: a.sum())
compare("argmax", lambda m, a: a.argmax(1))
compare("scan", lambda m, a: m.cumsum(a, axis=1))
compare("sort", lambda m, a: m.sort(a[:16].ravel()))
compare("product", lambda m, a: a @ a)
done()
