"""The paper-size networks in int8 against their own float32, interleaved on one thread.

Usage: python benchmarks/paper_int8.py. The weights are untrained, which does not change the time.
"""

from functools import partial

from keras_fas.inference.keras_file import describe
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.models import MSFA, SLNet
from kfas_export.benchmark import interleaved
from kfas_export.convert import convert
from kfas_export.quantize import quantize
from kfas_export.verify import probes

for build in (SLNet, MSFA):
    model = build()
    crops, plain = probes(describe(model, build)), convert(model)
    samples = [{name: batch[[row]] for name, batch in crops.items()} for row in range(1, 9)]
    graphs = {mode: quantize(plain, mode, samples) for mode in ("none", "int8", "dynamic")}
    times = interleaved({mode: partial(LiteRTNetwork(graph), samples[0]) for mode, graph in graphs.items()}, 100)
    for mode, timing in times.items():
        megabytes = len(graphs[mode]) / 1e6
        ratio = times["none"]["median_ms"] / timing["median_ms"]
        print(f"{build.__name__} {mode}: {timing['median_ms']:.2f} ms, {ratio:.2f} times, {megabytes:.1f} MB")
