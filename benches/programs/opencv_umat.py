"""OpenCV's operations on 8-bit 1080p pictures, checked on its CPU code."""

from collections.abc import Callable

import cv2
import numpy as np
from harness import CORES, OWN, Array, case, done, wanted

cv2.setNumThreads(CORES)
assert OWN or cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
rng = np.random.default_rng(1)
coarse = rng.integers(0, 230, (54, 96, 3), np.uint8)
grain = rng.integers(0, 24, (1080, 1920, 3), np.uint8)
colour = cv2.add(cv2.resize(coarse, (1920, 1080), interpolation=cv2.INTER_CUBIC), grain)
gray = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
turn = cv2.getRotationMatrix2D((960, 540), 7, 1.1)
taps = rng.random((7, 7)).astype(np.float32)
taps /= taps.sum()


def compare(name: str, operation: Callable[..., Array], *pictures: Array) -> None:
    if not wanted(name):
        return
    want = operation(*pictures)
    inputs = pictures if OWN else [cv2.UMat(picture) for picture in pictures]

    def work() -> Array:
        result = operation(*inputs)
        cv2.ocl.finish()
        return result

    def share_off(result: Array) -> float:
        got = result.get() if isinstance(result, cv2.UMat) else result
        return float(np.mean(~(np.abs(got.astype(float) - want) <= 2)))

    case(name, work, share_off, 0.02, seconds=0.4)


compare("gauss", lambda a: cv2.GaussianBlur(a, (5, 5), 1.2), gray)
compare("median", lambda a: cv2.medianBlur(a, 3), gray)
compare("filter", lambda a: cv2.filter2D(a, -1, taps), gray)
compare("sobel", lambda a: cv2.Sobel(a, cv2.CV_16S, 1, 0), gray)
compare("erode", lambda a: cv2.erode(a, np.ones((5, 5), np.uint8)), gray)
compare("resize", lambda a: cv2.resize(a, (1280, 720)), colour)
compare("to_gray", lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2GRAY), colour)
compare("warp", lambda a: cv2.warpAffine(a, turn, (1920, 1080)), colour)
compare("add", cv2.add, gray, np.roll(gray, 3, 1))
compare("equalize", cv2.equalizeHist, gray)
compare("transpose", cv2.transpose, gray)
compare("integral", cv2.integral, gray)
done()
