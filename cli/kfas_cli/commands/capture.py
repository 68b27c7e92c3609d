"""`kfas capture`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from keras_fas.utils.signals import stop_requests
from kfas_cli import options as o
from kfas_cli.output import print_next


def capture(
    out: Annotated[Path, Argument(help="The data set's folder. Each call adds one clip to its manifest.")],
    label: Annotated[str, Option(help="live or attack.")],
    subject: Annotated[str, Option(help="Who is, or is pictured, in front of the camera.")],
    attack: Annotated[str, Option(metavar="SPECIES", help="Such as print or tablet.")] = "",
    left: o.Stream = None,
    right: o.Stream = None,
    side_by_side: o.SideBySide = None,
    rgb: o.Stream = None,
    depth: o.Stream = None,
    ir: o.Stream = None,
    seconds: Annotated[float | None, Option(min=0, help="Stop after this long. Ctrl-C also stops.")] = None,
    fps: o.FolderRate = 30,
    box: o.FaceBox = None,
    depth_unit: o.DepthUnit = None,
    detector: o.Detector = None,
) -> None:
    """Record labelled captures. A SOURCE is a camera (number, device path or URL), a video file or a folder."""
    from keras_fas.datasets.recording import record
    from keras_fas.faces.boxes import Box
    from keras_fas.faces.detection import as_detector
    from keras_fas.io.sources import moments

    sources = o.given(left=left, right=right, side_by_side=side_by_side, rgb=rgb, depth=depth, ir=ir)
    with (
        stop_requests() as stop,
        closing(moments(sources, depth_unit or "mm", fps, recording=True, stop=stop)) as frames,
    ):
        recording = record(
            out, frames, label=label, attack=attack, subject=subject,
            detector=as_detector(detector), box=Box.parse(box) if box else None, seconds=seconds,
        )  # fmt: skip
    print(f"Added {recording.kept} captures to {recording.manifest}")
    for reason, count in recording.unusable.most_common():
        print(f"{count} of them are unusable, and will count as undecided: {reason}")
    if recording.error:
        raise recording.error
    print_next("train", out, "--init", "stereo" if left or side_by_side else "multimodal", "--out", "runs/mine")
