"""The preprocessing that a run's settings ask for, or that a saved model had."""

from collections.abc import Mapping
from pathlib import Path

from slr_bench.card import ModelCard
from slr_bench.config.settings import Settings
from slr_bench.config.validation import validated
from slr_bench.data.crop_preprocessing import CropPreprocessing
from slr_bench.data.landmark_preprocessing import LandmarkPreprocessing
from slr_bench.data.pixel_preprocessing import PixelPreprocessing
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError
from slr_bench.plugins import require_trust, require_unchanged

KINDS: Mapping[str, type[Preprocessing]] = {
    "pixels": PixelPreprocessing,
    "keypoints": PosePreprocessing,
    "landmarks": LandmarkPreprocessing,
    "crops": CropPreprocessing,
}


def preprocessing_for(settings: Settings, fps: float, trained: ModelCard | None = None) -> Preprocessing:
    return KINDS[settings.model.inputs].of(settings, fps, trained)


def preprocessing_of(card: ModelCard, folder: Path = Path(), *, trust_code: bool = False) -> Preprocessing:
    """`folder` is where the card was read."""
    if not card.preprocessing:
        raise InputError(
            f"This {card.name} does not say how its clips were prepared. Give a run of slr-bench train."
        )
    if card.inputs not in KINDS:
        raise InputError(f"The model in {folder} reads {card.inputs!r}, which is unknown. Upgrade slr-bench.")
    fields = dict(card.preprocessing)
    require_trust(folder, fields, trust_code=trust_code)
    require_unchanged(folder, fields, fields.pop("code", None), trust_code=trust_code)
    return validated(KINDS[card.inputs], fields)
