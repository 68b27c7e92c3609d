"""Verdicts for files: one capture, a video, or a whole list."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from keras_fas.inference.checker import LivenessChecker
from keras_fas.inference.verdict import Result
from keras_fas.io.files import refuse_overwrite
from keras_fas.io.images import read_image
from keras_fas.io.sources import is_stream, moments, split_views
from keras_fas.utils.errors import InputError


def from_sources(
    checker: LivenessChecker,
    sources: Mapping[str, str],
    boxes: Mapping[str, str],
    depth_unit: str,
    folder_rate: float,
) -> Iterator[Result]:
    """One result for images; one for each frame, under the video rule, for anything else."""
    if any(map(is_stream, sources.values())):
        video = checker.video()
        for when, frames in moments(sources, depth_unit, folder_rate):
            yield video.check(timestamp=when, **frames, **boxes)
        return
    frames = split_views({name: read_image(Path(path), name, depth_unit) for name, path in sources.items()})
    try:
        yield checker.judge(*checker.gather(**frames, **boxes))
    except InputError as error:
        raise InputError(f"{', '.join(sources.values())}: {error}") from None


def from_list(
    checker: LivenessChecker, path: Path, depth_unit: str, submission: Path | None, force: bool
) -> Iterator[Result]:
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.inference.submission import write_submission

    if submission:
        refuse_overwrite(submission, force)
    dataset = open_dataset(path, ReadOptions(depth_unit=depth_unit, labels=False))
    checker.spec.require_dataset(dataset)
    results = []
    for result in checker.check_all(dataset.captures):
        results.append(result)
        yield result
    if submission:
        write_submission(submission, dataset.captures, results)
