"""Times and checks the cases of one program, and prints them as JSON for `run.py`.

first_s   set-up and the first call, builds included; all caches start empty
mean_s    the mean of the further calls, so any tuning and recompiling counts
steady_s  the median of their later half

CASES=a,b picks cases. With OWN=1, a program runs its own CPU code in place of OpenCL.
"""

import json
import os
import statistics
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Array = Any  # of NumPy, or of the program's own kind

OWN = os.environ.get("OWN") == "1"
CORES = len(os.sched_getaffinity(0))
MAX_CALLS = 2000
results: dict[str, dict[str, Any]] = {}


def wanted(name: str) -> bool:
    return name in (os.environ.get("CASES") or name).split(",")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = perf_counter()
    return work(), perf_counter() - start


def record(name: str, **figures: Any) -> None:
    results[name] = figures


def case(
    name: str,
    work: Callable[..., Any],
    error: Callable[[Any], Any],
    tolerance: float,
    make: Callable[[], Any] | None = None,
    seconds: float = 1,
) -> None:
    """`work` blocks until its result is ready. It is given what `make` returned, if anything."""
    if not wanted(name):
        return
    try:
        state, making = timed(lambda: [make()] if make else [])
        result, first = timed(lambda: work(*state))
        errors = [float(error(result))]
        times: list[float] = []
        while len(times) < 2 or (sum(times) < seconds and len(times) < MAX_CALLS):
            result, time = timed(lambda: work(*state))
            times.append(time)
        errors.append(
            float(error(result))
        )  # again, since a driver may have swapped the code
    except Exception as failure:  # noqa: BLE001 (a case may fail in any way)
        record(name, ok=False, detail=f"{type(failure).__name__}: {failure}"[:300])
        return
    record(
        name,
        ok=all(value <= tolerance for value in errors),
        detail=f"errors {errors}",
        first_s=making + first,
        mean_s=statistics.mean(times),
        steady_s=statistics.median(times[len(times) // 2 :]),
    )


def done() -> None:
    print(json.dumps(results), flush=True)


def relative(got: Array, want: Array) -> float:
    """The largest error over the largest wanted value; NaN if anything is."""
    want = np.asarray(want)
    kind = np.result_type(want.dtype, np.float64)
    return float(np.abs(np.asarray(got).astype(kind) - want).max() / np.abs(want).max())
