"""Azimuthal integration of a made-up 1-megapixel powder pattern, against pyFAI's own Cython code."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import OWN, Array, case, done, relative, wanted
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

logging.getLogger().setLevel(logging.ERROR)
impl = "cython" if OWN else "opencl"
ai = AzimuthalIntegrator(
    dist=0.15, poni1=0.08, poni2=0.07, rot1=0.02, detector="Pilatus1M", wavelength=1e-10
)
q = ai.array_from_unit(unit="q_nm^-1")
image = np.random.default_rng(0).poisson(100 + 900 * np.sin(q) ** 8).astype(np.int32)


def compare(
    name: str, call: Callable[..., Any], split: str, kind: str, tolerance: float
) -> None:
    if not wanted(name):
        return
    want = np.nan_to_num(call(method=(split, kind, "cython")).intensity)

    def work() -> Array:
        result = call(method=(split, kind, impl))
        assert impl in str(result.method).lower(), f"fell back to {result.method}"
        return result.intensity

    case(name, work, lambda got: relative(np.nan_to_num(got), want), tolerance)


integrate_1d = partial(ai.integrate1d, image, 1000, error_model="poisson")
clip = partial(
    ai.sigma_clip, image, npt=500, error_model="azimuthal", thres=3, max_iter=3
)
compare("csr_1d", integrate_1d, "bbox", "csr", 1e-4)
compare("lut_1d", integrate_1d, "bbox", "lut", 1e-4)
compare("histogram_1d", integrate_1d, "no", "histogram", 1e-2)
compare("csr_2d", partial(ai.integrate2d, image, 400, 180), "bbox", "csr", 1e-3)
compare("sigma_clip", clip, "no", "csr", 1e-2)
done()
