"""Printing results."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from shlex import quote
from typing import Any


def print_json(content: Any) -> None:
    print(json.dumps(content, allow_nan=False), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    Console().print(table)


def print_next(*words: str | Path) -> None:
    print("Next: kfas", *(quote(str(word)) for word in words))


def print_rates(rows: dict[str, dict[str, Any] | None]) -> None:
    """One line for each set of error rates that there is."""
    from keras_fas.evaluation.metrics import headline

    for title, rates in rows.items():
        if rates:
            counts = f"{rates['counts']['live']} live, {rates['counts']['attack']} attack"
            print(f"{title} ({counts}): {headline(rates)}, threshold {rates['threshold']:.3f}")


def print_metrics(metrics: dict[str, Any]) -> None:
    from keras_fas.evaluation.metrics import percent

    counts, intervals, clips = metrics["counts"], metrics["intervals"], metrics.get("by_clip")

    def row(name: str, count: object, *keys: str) -> list[object]:
        found: list[Any] = [metrics, intervals, clips]
        for key in keys:
            found = [part and part[key] for part in found]
        rate, interval, by_clip = found
        return [
            name,
            count,
            percent(rate),
            " to ".join(map(percent, interval)) if interval else "n/a",
            percent(by_clip),
        ]

    rows = [row(f"APCER {name}", count, "apcer_by_attack", name) for name, count in counts["by_attack"].items()]
    rows += [row("APCER, worst", "", "apcer"), row("APCER, pooled", counts["attack"], "apcer_pooled")]
    rows += [
        row("BPCER", counts["live"], "bpcer"),
        row("ACER", "", "acer"),
        row("ACER, pooled", "", "acer_pooled"),
    ]
    print_table([metrics.get("data", "").capitalize(), "Captures", "By frame", "95% interval", "By clip"], rows)
    threshold = "none (pass --threshold or --dev)" if metrics["threshold"] is None else f"{metrics['threshold']:.4g}"
    print(f"Threshold {threshold}. Undecided: {counts['undecided_live']} live, {counts['undecided_attack']} attack.")
    if metrics.get("auc") is not None:
        print(f"EER {percent(metrics['eer'])}, AUC {metrics['auc']:.5f}")
        for target, rate in metrics["tpr_at_fpr"].items():
            print(
                f"TPR at FPR {target}: {percent(rate)}"
                + " (too few attacks to resolve)" * (target in metrics["unresolved_fpr"])
            )
