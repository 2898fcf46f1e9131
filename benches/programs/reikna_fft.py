"""Reikna's FFT, against SciPy in double precision."""

from typing import Any

import numpy as np
import scipy.fft
from harness import case, done, relative, wanted
from reikna import cluda
from reikna.fft import FFT

thread = cluda.ocl_api().Thread.create()
rng = np.random.default_rng(0)


def compare(
    label: str, shape: tuple[int, ...], axes: tuple[int, ...], dtype: type
) -> None:
    if not wanted(label):
        return
    x = (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)
    want = scipy.fft.fftn(x.astype(np.complex128), axes=axes)
    src, dst = thread.to_device(x), thread.empty_like(x)

    def work(fft: Any) -> None:
        fft(dst, src)
        thread.synchronize()

    case(
        label,
        work,
        lambda _: relative(dst.get(), want),
        1e-5 if dtype == np.complex64 else 1e-12,
        lambda: FFT(x, axes=axes).compile(thread),
    )


compare("1d_1024x1024", (1024, 1024), (1,), np.complex64)
compare("2d_1024", (1024, 1024), (0, 1), np.complex64)
compare("2d_512_double", (512, 512), (0, 1), np.complex128)
compare("1d_prime_1009", (256, 1009), (1,), np.complex64)
done()
