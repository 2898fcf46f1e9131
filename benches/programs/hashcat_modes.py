"""hashcat's benchmark, which also runs each mode's self-test.

first_s is the whole run, about 4 s of which it times. The other figures are the seconds for a
million hashes, by hashcat's own count. It is unpacked, since installing it registers PoCL.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import done, record, timed, wanted

unpacked = Path(sys.prefix, "hashcat")
if not (unpacked / "usr").exists():
    unpacked.mkdir(exist_ok=True)
    script = (
        "apt-get download hashcat hashcat-data && for d in *.deb; do dpkg -x $d .; done"
    )
    subprocess.run(script, shell=True, cwd=unpacked, check=True, stdout=sys.stderr)


def benchmark(name: str, mode: int) -> None:
    if not wanted(name):
        return
    with (
        tempfile.TemporaryDirectory() as folder
    ):  # outside /usr/bin, it looks beside itself
        program = shutil.copy(unpacked / "usr/bin/hashcat", folder)
        for part in (unpacked / "usr/share/hashcat").iterdir():
            source = (
                unpacked / "usr/lib/hashcat/modules" if part.name == "modules" else part
            )
            os.symlink(source, Path(folder, part.name))
        flags = f"-b -D 1 -m {mode} --hwmon-disable --machine-readable --quiet".split()
        run, seconds = timed(
            lambda: subprocess.run(
                [program, *flags],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
        )
    text = run.stdout + run.stderr
    rates = [
        float(row.split(":")[-1])
        for row in text.splitlines()
        if row.startswith(f"1:{mode}:")
    ]
    if run.returncode or not rates or "self-test failed" in text:
        record(name, ok=False, detail=text[-300:])
    else:
        each = 1e6 / max(rates[0], 0.5)  # it rounds down to whole hashes
        record(name, ok=True, first_s=seconds, mean_s=each, steady_s=each)


benchmark("sha512", 1700)
benchmark("sha3", 17400)
benchmark("bcrypt", 3200)
benchmark("scrypt", 8900)
done()
