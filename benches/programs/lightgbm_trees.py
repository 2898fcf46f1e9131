"""LightGBM's OpenCL histograms, whose launch sizes keep changing. Checked on its CPU learner."""

import lightgbm as lgb
import numpy as np
from harness import CORES, OWN, case, done

rng = np.random.default_rng(0)
x = rng.normal(size=(100_000, 32)).astype(np.float32)
y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(size=len(x)) * 0.1
options = {
    "objective": "regression",
    "max_bin": 63,
    "num_leaves": 15,
    "verbose": -1,
    "seed": 1,
}
options["num_threads"] = CORES if OWN else 1
data = lgb.Dataset(x, y, params=options).construct()
device = {
    "device_type": "cpu" if OWN else "gpu",
    "gpu_platform_id": 0,
    "gpu_device_id": 0,
}


def grow(booster: lgb.Booster) -> lgb.Booster:
    booster.update()
    booster.update()
    return booster


def loss(booster: lgb.Booster) -> float:
    return float(np.mean((booster.predict(x[:10_000]) - y[:10_000]) ** 2))


def error(booster: lgb.Booster) -> float:
    return abs(
        loss(booster) / loss(lgb.train(options, data, booster.current_iteration())) - 1
    )


case("trees", grow, error, 0.05, lambda: lgb.Booster(options | device, data), seconds=3)
done()
