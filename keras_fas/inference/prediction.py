"""Verdicts for files: one capture, a video, or a whole list."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from keras_fas.inference.checker import LivenessChecker
from keras_fas.inference.verdict import Result
from keras_fas.io.cameras import without_password
from keras_fas.io.files import refuse_overwrite
from keras_fas.io.images import read_stream
from keras_fas.io.sources import is_stream, moments, split_views
from keras_fas.io.streams import reference_of
from keras_fas.utils.errors import InputError

About = dict[str, Any]  # which row or frame a result is for


def from_sources(
    checker: LivenessChecker, sources: Mapping[str, str], boxes: Mapping[str, str], depth_unit: str,
    folder_rate: float, rotation: int = 0, all_faces: bool = False,
) -> Iterator[tuple[About, list[Result]]]:  # fmt: skip
    """The results of one capture for images; of each frame, under the video rule, for anything else."""
    named = ", ".join(map(without_password, sources.values()))
    if any(map(is_stream, sources.values())):
        video = checker.video()
        with closing(moments(sources, depth_unit, folder_rate)) as found:
            for number, (when, frames) in enumerate(found):
                try:
                    results = video.judge_faces({**frames, **boxes, "rotation": rotation}, when, all_faces)
                    yield {"frame": number, "time": round(when, 6)}, results
                except InputError as error:
                    raise InputError(f"{named}, frame {number}: {error}") from None
        return
    frames = split_views({name: read_stream(path, name, depth_unit) for name, path in sources.items()})
    try:
        yield {}, checker.judge_faces(*checker.gather(rotation, **frames, **boxes), all_faces)
    except InputError as error:
        raise InputError(f"{named}: {error}") from None


def from_list(
    checker: LivenessChecker, path: Path, depth_unit: str, submission: Path | None, force: bool,
    rotation: int = 0, all_faces: bool = False,
) -> Iterator[tuple[About, list[Result]]]:  # fmt: skip
    """Rows count from 1, without the header. The frames sampled from one line of a list share its row."""
    from keras_fas.datasets.readers import ReadOptions, open_dataset
    from keras_fas.inference.submission import write_submission

    if submission:
        if submission.resolve() == path.resolve():
            raise InputError(f"{path} is the list itself. Give --submission another path.")
        refuse_overwrite(submission, force)
    dataset = open_dataset(path, ReadOptions(depth_unit=depth_unit, labels=False))
    checker.spec.require_dataset(dataset)
    results, row, last = [], 0, None
    for capture in dataset.captures:
        capture.rotation = rotation
    for capture, faces in zip(dataset.captures, checker.check_all(dataset.captures, all_faces), strict=True):
        row, last = row + (capture.where != last), capture.where
        streams = capture.sources
        source = streams[reference_of(streams)] if streams.keys() - {"left"} else streams.get("left")
        about: About = {"row": row, "source": source and source.path}
        if source and source.frame is not None:
            about["frame"] = source.frame
        results.append(faces[0])
        yield about, faces
    if submission:
        write_submission(submission, dataset.captures, results)
