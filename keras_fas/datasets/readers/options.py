"""What a reader cannot tell from the files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    live_label: str | None = None  # which of 0 and 1 is live, in a manifest
    depth_unit: str = "mm"
    frames_per_clip: int = 30  # sampled evenly from each video or folder of frames
    labels: bool = True  # prediction has no use for a manifest's labels and splits


def evenly(length: int, count: int) -> list[int]:
    """Up to `count` of `range(length)`: the middles of equal parts."""
    count = min(count, length)
    return [(2 * part + 1) * length // (2 * count) for part in range(count)]
