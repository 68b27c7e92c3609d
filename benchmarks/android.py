"""Frame to verdict, given the box: Kotlin on the JVM beside Python, on the same 640×480 captures.

Usage: make test-android, then python benchmarks/android.py
"""

import runpy
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np

from keras_fas import LivenessChecker

TESTS = Path(__file__).parents[1] / "mobile_export" / "android" / "test"

cv2.setNumThreads(1)
print(subprocess.run(["bash", TESTS / "run.sh", "timing"], capture_output=True, text=True, check=True).stdout, end="")
for kind in ("stereo", "multimodal"):
    checker, times = LivenessChecker.load(kind), []
    for frames, boxes in runpy.run_path(str(TESTS / "prepare.py"))["large"](kind) * 50:
        start = time.perf_counter()
        checker.check(**frames, box=next(iter(boxes.values())))
        times.append(1e3 * (time.perf_counter() - start))
    print(kind, "Python", f"{np.median(times):.3f}")
