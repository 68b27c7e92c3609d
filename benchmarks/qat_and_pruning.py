"""What each quantization mode, QAT and pruning buy in error, time and zipped size.

Usage: python benchmarks/qat_and_pruning.py MODEL DATA. The accuracy gate is recorded here, not enforced.
"""

import sys
import tempfile
import zlib
from functools import partial
from pathlib import Path
from unittest import mock

from keras_fas.evaluation.metrics import headline
from keras_fas.inference.loading import load_model
from kfas_export import export, verify
from kfas_export.benchmark import interleaved

VARIANTS = {
    **{mode: {"quantize": mode} for mode in ("none", "float16", "dynamic", "int8")},
    "int8, QAT": {"qat": True},
    "int8, half pruned": {"prune": 0.5},
}

with tempfile.TemporaryDirectory() as folder:
    tasks, gate = {}, verify.check_error_rates
    for name, options in VARIANTS.items():
        with mock.patch.object(verify, "check_error_rates"):
            result = export(sys.argv[1], Path(folder, f"{name}.tflite"), data=sys.argv[2], **options)
        try:
            verdict = gate(result.keras_rates, result.file_rates) or "passes"
        except verify.AccuracyLoss:
            verdict = "fails"
        content, model = result.path.read_bytes(), load_model(result.path)
        sizes = f"{len(content) / 1e3:.0f} KB, {len(zlib.compress(content, 9)) / 1e3:.0f} KB zipped"
        print(f"{name}: dev {headline(result.file_rates)}, {verdict} the gate, {sizes}", flush=True)
        tasks[name] = partial(model.network, {key: crops[1:] for key, crops in verify.probes(model.spec, 1).items()})
    for name, timing in interleaved(tasks, 1000).items():
        print(f"{name}: {timing['median_ms']:.3f} ms")
