"""The spec that travels inside a model file.

A `.keras` file is a zip archive, and a `.tflite` file has one appended. Both hold the entry `kfas.json`.
"""

import heapq
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import Detector, as_detector
from keras_fas.faces.detector import SIGNATURES, FaceDetector
from keras_fas.faces.framing import Framing, SecondLook
from keras_fas.utils.errors import InputError, explain
from keras_fas.utils.litert import Graph

if TYPE_CHECKING:
    from keras_fas.datasets.capture import Capture, Dataset

FORMAT_VERSION = 2  # raise it with each new key that changes a verdict: Kotlin skips keys that it does not know
ENTRY = "kfas.json"
PAPERS = ("slnet", "slnet-stacked", "slnet-pixel", "msfa", "mlfa-style")  # architectures with none of our additions
MAX_MODEL_BYTES = 512 << 20
_MAX_SPEC_BYTES = 1 << 16
_SAMPLE = 400  # training captures that a spec remembers


class VideoRule(BaseModel):
    """On video, `live` needs `frames` passing frames in a row, at most `max_gap` seconds apart."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    frames: int = Field(default=3, ge=1)
    max_gap: float = Field(default=0.5, gt=0)


class ModelSpec(Framing):
    format_version: int = FORMAT_VERSION
    architecture: str = "custom"
    threshold: float | None = None
    max_apcer: float | None = 0.01  # the rule that gave the threshold; None is the plain equal-error point
    min_threshold: float | None = None  # no refit may go lower
    video: VideoRule = VideoRule()
    protocol: str = "default"
    split_by: str = "subject"
    trained_on: str | None = None  # the data set's fingerprint
    trained_at: str | None = None  # and the digest of its place
    trained_sample: str = ""  # digests of some training captures, by which they are known in any other list
    mix_simulated: bool = Field(
        default=False, validation_alias=AliasChoices("mix_simulated", "rehearse")
    )  # it is pretrained
    parameters: int | None = None
    quantization: str | None = None
    graph_bytes: int | None = None  # of a .tflite file, before the archive
    graph_crc32: int | None = None

    def replace(self, **changes: Any) -> "ModelSpec":
        return ModelSpec(**self.model_dump() | changes)

    def with_second_look(self) -> "ModelSpec":
        """With two tries at registration, the views must match a little better."""
        limits = self.limits.model_copy(update={"min_match": 0.55})
        return self.replace(second_look=SecondLook(margins=(0.82, 1.25), colour_penalty=3), limits=limits)

    def cropper(
        self, detector: Detector | str | Path | None = None, landmarks: str | Path | None = None,
        graph: Graph | None = None,
    ) -> Cropper:  # fmt: skip
        """With no `detector`, the papers' models use dlib's, and the others the one in `graph` or the package's."""
        if detector is None:
            own = graph if graph and SIGNATURES.issubset(graph.inputs) else None
            detector = "dlib" if self.architecture in PAPERS else FaceDetector(own)
        return Cropper(self.framing, as_detector(detector), Path(landmarks) if landmarks else None)

    def require_dataset(self, dataset: "Dataset") -> None:
        """Refuse data from another kind of camera, or with the other kind of depth."""
        try:
            self.require_kind(dataset.streams)
            if "depth" in self.streams and (kind := dataset.depth_kind()):
                self.require_depth_kind(kind)
        except InputError as error:
            raise InputError(f"{dataset.path}: {error}") from None

    def trained(self, dataset: "Dataset", captures: Sequence["Capture"]) -> "ModelSpec":
        """With the record that these captures of this list were trained on."""
        own = (capture for capture in captures if not capture.mixed_in)
        chosen = heapq.nsmallest(_SAMPLE, own, lambda capture: capture.name_digest())
        sample = " ".join(f"{capture.name_digest()}:{capture.content_digest()}" for capture in chosen)
        return self.replace(trained_on=dataset.fingerprint(), trained_at=dataset.place(), trained_sample=sample)

    def was_trained_on(self, dataset: "Dataset") -> bool:
        """Refuses the training list if it has changed, since drawing its splits again would mix them up."""
        same = dataset.has_fingerprint(self.trained_on)
        if not same and dataset.place() == self.trained_at and not dataset.has_splits:
            raise InputError(
                f"{dataset.path} has changed since this model was trained on it, so its held-out captures are "
                "unknown. Restore it, put new captures in another manifest, or train again."
            )
        return same

    def require_unseen(self, captures: Sequence["Capture"]) -> None:
        """For captures of another list than the training one, which are to test the model or to fit its threshold."""
        sample = set(self.trained_sample.split())
        names = {entry.partition(":")[0] for entry in sample}
        for capture in captures if sample else ():
            if (name := capture.name_digest()) in names and f"{name}:{capture.content_digest()}" in sample:
                raise InputError(
                    f"{capture.where}: this model was trained on that capture, so the rates would flatter it. Give "
                    "the list that it was trained on, unchanged, or one without the subjects that it was trained on."
                )

    @property
    def floor(self) -> float | None:
        """The lowest threshold that a refit may give without evidence."""
        return self.threshold if self.mix_simulated and self.min_threshold is None else self.min_threshold

    @property
    def framing(self) -> Framing:
        return Framing(**self.model_dump(include=set(Framing.model_fields)))


def check_version(stored: Any, path: object) -> None:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}; this release reads 1 to {FORMAT_VERSION}. Upgrade keras-fas."
        )


def parse_spec(stored: Any, origin: object) -> ModelSpec:
    check_version(stored, origin)
    return ModelSpec.model_validate(stored | {"format_version": FORMAT_VERSION})  # versions only add keys


def read_model_file(path: Path) -> tuple[bytes, ModelSpec | None]:
    """All of a `.keras` file or the graph of a `.tflite` file, and its spec if it has one."""
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_MODEL_BYTES >> 20} MB, so it is no model of ours. Check the path."
        )
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_MODEL_BYTES >> 20} MB. Check where it came from.")
            if ENTRY not in archive.namelist():
                return content, None
            with archive.open(ENTRY) as entry:
                stored = json.loads(entry.read(_MAX_SPEC_BYTES))
        spec = parse_spec(stored, path)
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"{path} has a faulty spec ({explain(error)}). Export it again.") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError, RuntimeError, EOFError):
        raise InputError(f"{path} is damaged, or was not written by keras-fas. Copy or export it again.") from None
    if path.suffix.lower() == ".tflite":
        content = content[: spec.graph_bytes]
        if zlib.crc32(content) != spec.graph_crc32:
            raise InputError(f"{path} is damaged: its checksum does not match. Copy or export it again.")
    return content, spec


def with_spec(content: bytes, spec: ModelSpec, suffix: str) -> bytes:
    """The bytes of a model file: `content` from `read_model_file`, Keras or the converter, and `spec`."""
    entries = {}
    if suffix.lower() == ".tflite":
        spec = spec.replace(graph_bytes=len(content), graph_crc32=zlib.crc32(content))
    else:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries, content = {name: archive.read(name) for name in archive.namelist()}, b""
        if "spec" in (config := json.loads(entries["config.json"]))["config"]:  # where Keras's own loader finds it
            config["config"]["spec"] = spec.model_dump(mode="json")
            entries["config.json"] = json.dumps(config).encode()
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        for name, data in (entries | {ENTRY: spec.model_dump_json().encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED if entries else zipfile.ZIP_STORED)
    return file.getvalue()
