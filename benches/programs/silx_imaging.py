"""silx: median filter, SIFT, tomography, convolution, statistics and decompression."""

import numpy as np
import pyopencl as cl
from fabio.compression import compByteOffset
from harness import Array, case, done, relative, wanted
from scipy import ndimage
from silx.opencl import (
    backprojection,
    convolution,
    medfilt,
    projection,
    sift,
    statistics,
)
from silx.opencl.codec import byte_offset

ctx = cl.create_some_context(False)
rng = np.random.default_rng(0)
noise = rng.random((512, 512), np.float32)

want = ndimage.median_filter(noise, 7, mode="nearest")
case(
    "median7",
    lambda m: m.medfilt2d(noise),
    lambda r: relative(r[3:-3, 3:-3], want[3:-3, 3:-3]),
    0,
    lambda: medfilt.MedianFilter2D(noise.shape, (7, 7), ctx=ctx),
)

# Keypoints of a shifted copy must be matched at that shift.
scene = ndimage.gaussian_filter(rng.random((560, 560)), 3).astype(np.float32)
left, right = scene[:512, :512].copy(), scene[16:528, 32:544].copy()


def match(plans: tuple[sift.SiftPlan, sift.MatchPlan]) -> Array:
    finder, matcher = plans
    return matcher.match(finder.keypoints(left), finder.keypoints(right))


def share_mismatched(matches: Array) -> float:
    assert len(matches) > 300, f"{len(matches)} matches"
    first, second = matches[:, 0], matches[:, 1]
    return float(
        np.mean(np.hypot(first.x - second.x - 32, first.y - second.y - 16) > 1)
    )


case(
    "sift",
    match,
    share_mismatched,
    0.05,
    lambda: (sift.SiftPlan(template=left, ctx=ctx), sift.MatchPlan(ctx=ctx)),
)

# A centred Gaussian has the same known projection at every angle.
n, angles, s = 512, 360, 40.0
x = np.arange(n) - (n - 1) / 2
blob = np.exp(-(x[:, None] ** 2 + x**2) / (2 * s * s)).astype(np.float32)
sino = np.tile(
    np.sqrt(2 * np.pi) * s * np.exp(-x * x / (2 * s * s)), (angles, 1)
).astype(np.float32)
case(
    "backproject",
    lambda b: b.filtered_backprojection(sino),
    lambda r: relative(r[100:-100, 100:-100], blob[100:-100, 100:-100]),
    0.03,
    lambda: backprojection.Backprojection(sino.shape, ctx=ctx),
)
case(
    "project",
    lambda p: p.projection(blob),
    lambda r: relative(r, sino),
    0.03,
    lambda: projection.Projection(blob.shape, angles, ctx=ctx),
)

volume = rng.random((96, 96, 96), np.float32)
taps = np.hanning(11).astype(np.float32)
smooth = volume
for axis in range(3):
    smooth = ndimage.convolve1d(smooth, taps, axis, mode="reflect")
case(
    "convolve3d",
    lambda c: c(volume),
    lambda r: relative(r, smooth),
    1e-5,
    lambda: convolution.Convolution(volume.shape, taps, ctx=ctx),
)

frame = rng.poisson(60, 2_000_000).astype(np.int32)
frame[::1000] += 5000
case(
    "statistics",
    lambda st: st(frame),
    lambda r: abs(r.std / frame.std(ddof=1) - 1) + abs(r.max - frame.max()),
    1e-4,
    lambda: statistics.Statistics(template=frame, ctx=ctx),
)

if wanted("cbf_decode"):
    packed = compByteOffset(frame)
    case(
        "cbf_decode",
        lambda b: b.decode(packed).get(),
        lambda r: (r != frame).sum(),
        0,
        lambda: byte_offset.ByteOffset(len(packed), frame.size, ctx=ctx),
    )
done()
