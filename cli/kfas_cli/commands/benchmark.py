"""`kfas benchmark`."""

from typing import Annotated

from typer import Argument, Option

from kfas_cli import options as o
from kfas_cli.output import print_json, print_table


def benchmark(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Pretrained names, run folders or model files.")],
    rounds: Annotated[int, Option(min=5, help="Timed calls of each stage.")] = 200,
    imports: o.Imports = None,
    as_json: o.Json = False,
) -> None:
    """Measure size, cost and latency on one thread, with the time of each stage on a 640×480 frame."""
    from kfas_export import benchmark as measuring

    results = [measuring.benchmark(model, imports or (), rounds) for model in models]
    if as_json:
        return print_json(results)
    for result in results:
        model, stages = result.pop("model"), result.pop("stages_ms")
        figures = result | {f"{stage} (ms)": time for stage, time in stages.items()}
        print_table(
            ["", "Value"],
            [
                ("model", model),
                *((name, f"{value:.3f}" if isinstance(value, float) else value) for name, value in figures.items()),
            ],
        )
