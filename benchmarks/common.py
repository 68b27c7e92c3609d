"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

KFAS = [sys.executable, "-m", "kfas_cli"]


def measured(
    *arguments: str | Path | int, codes: tuple[int, ...] = (0,), program: list[str] = KFAS
) -> tuple[float, float]:
    """Run `kfas`. Returns seconds, and the peak megabytes of it and its worker processes together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([*program, *map(str, arguments)], stdout=subprocess.DEVNULL, env=os.environ)
    while process.poll() is None:
        try:
            peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(min(0.2, 0.005 + (time.perf_counter() - start) / 100))
    if process.returncode not in codes:
        raise SystemExit(f"kfas {arguments} exited with {process.returncode}")
    return time.perf_counter() - start, peak / 1e6
