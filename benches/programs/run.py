#!/usr/bin/env python3
"""Times real programs on Heddle, on other drivers and on their own CPU code, side by side.

Run it after `cargo build --release`, on an idle machine. It installs the programs on first use.
A ratio is the other's time over Heddle's, so above 1 Heddle is faster. "best" is the fastest peer
of each case, among those that got it right. A program's ratio is the geometric mean of its cases,
and the last row is that of the programs.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from statistics import geometric_mean
from typing import Any

HERE = Path(__file__).resolve().parent
TARGET = Path(
    os.environ.get("CARGO_TARGET_DIR", HERE.parent.parent / "target")
).resolve()
COMMON_PACKAGES = ["numpy==2.4.6", "scipy==1.17.1", "pyopencl==2026.1.5", "mako"]
TIMEOUT_SECONDS = 400
# Each column's figure, and whether it compares with the program's own code, not with the peers.
COLUMNS = {
    "vs best": ("steady_s", False),
    "warm-up too": ("mean_s", False),
    "first call": ("first_s", False),
    "vs own CPU": ("steady_s", True),
}

Case = dict[str, Any]  # as `harness.py` records it
Runs = dict[str, dict[str, Case]]  # by driver, then by case


def install(needs: dict[str, Any], home: Path) -> Path:
    """Gives the Python that has the program."""
    debian = needs.get("debian", [])
    query = ["dpkg", "-s", *debian]
    if debian and subprocess.run(query, capture_output=True, check=False).returncode:
        sys.exit(f"install these first: apt-get install {' '.join(debian)}")
    venv = home / ("programs-sycl" if needs.get("apart") else "programs")
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    packages = [*COMMON_PACKAGES, *needs.get("pip", [])]
    pip = [str(venv / "bin/pip"), "--disable-pip-version-check", "--quiet", "install"]
    subprocess.run([*pip, *packages], check=True, stdout=sys.stderr)
    return venv / "bin/python"


def run(
    prefix: list[str],
    python: Path,
    script: Path,
    is_own: bool,
    settings: dict[str, str],
) -> dict[str, Case]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {
            **settings,
            "XDG_CACHE_HOME": cache,
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYOPENCL_NO_CACHE": "1",
            "PYOPENCL_CTX": "0",
            "LD_LIBRARY_PATH": str(python.parent.parent / "lib"),
            # Beside a driver, the idle threads of OpenBLAS would spin.
            "OPENBLAS_NUM_THREADS": str(len(os.sched_getaffinity(0)) if is_own else 1),
            "OWN": str(int(is_own)),
        }
        # LightGBM keeps its binaries under HOME. A peer's command may need the real one.
        homeless = ["env", f"HOME={cache}", str(python), str(script)]
        limited = ["timeout", str(TIMEOUT_SECONDS), *prefix, *homeless]
        done = subprocess.run(
            limited,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    try:
        found: dict[str, Case] = json.loads(done.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        detail = f"exit {done.returncode}: {done.stderr[-300:]}"
        return {"(whole program)": {"ok": False, "detail": detail}}
    return found


def ratio(runs: Runs, case: str, column: str) -> float | None:
    figure, against_own = COLUMNS[column]
    ours = runs["heddle"][case]
    rivals = [
        name for name in runs if name != "heddle" and (name == "own") == against_own
    ]
    results = [runs[name].get(case, {}) for name in rivals]
    times = [result[figure] for result in results if result.get("ok")]
    return float(min(times) / ours[figure]) if times and ours["ok"] else None


def mean(values: list[float | None]) -> float | None:
    present = [value for value in values if value]
    return geometric_mean(present) if present else None


def milliseconds(result: Case | None) -> str:
    if result is None:
        return "-"
    return f"{1e3 * result['steady_s']:.4g}" if result["ok"] else "failed"


def print_row(label: str, texts: list[str], ratios: list[float | None]) -> None:
    cells = [*texts, *(f"{value:.2f}" if value else "-" for value in ratios)]
    print(f"{label:24}" + "".join(f"{cell:>12}" for cell in cells))


def report(results: dict[str, Runs], drivers: list[str]) -> None:
    print_row("steady ms", [*drivers, *COLUMNS], [])
    blank = [""] * len(drivers)
    means = []
    for program, runs in results.items():
        ratios = {
            case: [ratio(runs, case, it) for it in COLUMNS] for case in runs["heddle"]
        }
        means.append([mean(list(column)) for column in zip(*ratios.values())])
        print_row(program, blank, means[-1])
        for case, row in ratios.items():
            times = [milliseconds(runs.get(driver, {}).get(case)) for driver in drivers]
            print_row(f"  {case}", times, row)
    print_row("geometric mean", blank, [mean(list(column)) for column in zip(*means)])


def peer(text: str) -> tuple[str, list[str]]:
    name, _, prefix = text.partition("=")
    if not prefix or name in ("heddle", "own"):
        raise argparse.ArgumentTypeError(
            "give NAME=COMMAND, with a name other than heddle or own"
        )
    return name, shlex.split(prefix)


def parse_options(programs: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "programs", nargs="*", metavar="PROGRAM", help=", ".join(programs)
    )
    parser.add_argument(
        "--cases", default="", metavar="CASE,...", help="run only these"
    )
    parser.add_argument(
        "--peer",
        type=peer,
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another driver, and the command that runs a program on it",
    )
    parser.add_argument(
        "--home", type=Path, default=TARGET, help="where programs are installed"
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write all times here"
    )
    options = parser.parse_args()
    if unknown := set(options.programs) - set(programs):
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    return options


def main() -> int:
    table = tomllib.loads((HERE / "programs.toml").read_text())
    options = parse_options(list(table))
    heddle = TARGET / "release/heddle"
    if not heddle.exists():
        sys.exit(f"{heddle} is missing: run `cargo build --release`")
    # Some programs want a device even where they run their own code.
    on_heddle = [str(heddle), "run", "--"]
    prefixes = {"heddle": on_heddle, **dict(options.peer), "own": on_heddle}

    pythons = {
        name: install(table[name], options.home) for name in options.programs or table
    }
    results: dict[str, Runs] = {name: {} for name in pythons}
    for name, python in pythons.items():
        for driver, prefix in prefixes.items():
            has_no_own = driver == "own" and not table[name].get("own")
            if has_no_own or driver in table[name].get("skip", []):
                continue
            print(f"{name} on {driver}", file=sys.stderr)
            script, is_own = HERE / f"{name}.py", driver == "own"
            settings = {"CASES": options.cases, **table[name].get("environment", {})}
            if is_own:
                settings |= table[name].get("own_environment", {})
            results[name][driver] = run(prefix, python, script, is_own, settings)

    report(results, list(prefixes))
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    has_failed = False
    for name, runs in results.items():
        for case, result in runs["heddle"].items():
            if not result["ok"]:
                print(f"{name} {case} fails on Heddle: {result['detail']}")
                has_failed = True
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
