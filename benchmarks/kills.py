"""Kill a run 20 times with SIGKILL, at random moments of preparation, training and export, and lose nothing.

Usage: python benchmarks/kills.py STEREO_DATA FOLDER
After each kill every file present must open. At the end the scores must equal an undisturbed run's.
"""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from common import KFAS, measured

from keras_fas.inference.spec import read_model_file
from keras_fas.training.folder import RunFolder

data, folder = Path(sys.argv[1]), Path(sys.argv[2])
run, file, rng = folder / "killed", folder / "killed.tflite", random.Random(0)
TRAIN = ["train", data, "--arch", "slnet-mobile", "--epochs", "14", "--resume", "--out"]
EXPORT = ["export", run, "--out", file, "--quantize", "float16", "--force"]


def epochs_done() -> int:
    checkpoint = RunFolder(run).load_checkpoint()
    return len(checkpoint.history) if checkpoint else 0


def kill(stage: str, command: list[str | Path], ready: Callable[[], object], within: float) -> bool:
    """False if the command finished first."""
    before = epochs_done()
    process = subprocess.Popen(
        [*KFAS, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    while not ready() and process.poll() is None:
        time.sleep(0.02)
    time.sleep(rng.uniform(0, within))
    running = process.poll() is None
    if running:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    RunFolder(run).settings()
    for model in filter(Path.exists, (run / "model.keras", file)):
        read_model_file(model)
    if epochs_done() < before:
        raise SystemExit("An epoch was lost.")
    print(f"{stage}: {'killed' if running else 'FINISHED FIRST'}, {epochs_done()} epochs kept", flush=True)
    return running


os.environ["KFAS_CACHE"] = str(cache := folder / "cache")
for _ in range(7):
    launched = time.time()
    kill(
        "preparation",
        [*TRAIN, run],
        lambda since=launched: any(one.stat().st_mtime > since for one in cache.glob("*")),
        1.5,
    )
for _ in range(7):
    kill("training", [*TRAIN, run], lambda done=epochs_done(): epochs_done() > done, 1.0)  # noqa: B008
measured(*TRAIN, run)
seconds = measured(*EXPORT)[0]
landed = 0
while landed < 6:
    landed += kill("export", EXPORT, lambda: True, seconds)
os.environ["KFAS_CACHE"] = str(folder / "other-cache")
measured(*TRAIN, folder / "undisturbed")
same = (run / "test_scores.csv").read_bytes() == (folder / "undisturbed" / "test_scores.csv").read_bytes()
print("The scores equal the undisturbed run's." if same else "THE SCORES DIFFER.")
sys.exit(not same)
