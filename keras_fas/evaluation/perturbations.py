"""SLNet's tests: how species are grouped, and what is done to the crops first."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops

_GROUPS = {"print": "printed", "cut": "printed", "mobile": "video", "tablet": "video"}


@dataclass(frozen=True)
class Condition:
    groups: dict[str, str] = field(default_factory=dict)
    scale: float = 1.0
    blur: int = 0

    def apply(self, batch: Crops, any_size: bool) -> Crops:
        """A model that takes only its own size gets the rescaled crop brought back to that size."""
        if self.scale == 1 and not self.blur:
            return batch
        return {name: np.stack([self._change(name, crop, any_size) for crop in crops]) for name, crops in batch.items()}

    def _change(self, stream: str, crop: np.ndarray, any_size: bool) -> np.ndarray:
        def filtered(image: np.ndarray) -> np.ndarray:
            image = cv2.resize(image, None, fx=self.scale, fy=self.scale)
            image = cv2.GaussianBlur(image, (self.blur,) * 2, 0) if self.blur else image
            image = image if any_size else cv2.resize(image, crop.shape[:2])
            return image.reshape(*image.shape[:2], -1)

        if stream != "depth":
            return filtered(crop)
        valid = filtered((crop > 0).astype(np.float32))  # a hole is not a distance to average in
        return np.where(valid > 0.5, filtered(crop) / np.maximum(valid, 0.5), 0)


TESTS = {
    "species": Condition(),
    "overall": Condition(_GROUPS),
    "scale-up": Condition(_GROUPS, scale=2),
    "scale-down": Condition(_GROUPS, scale=0.5),
    "blur": Condition(_GROUPS, blur=5),
}
