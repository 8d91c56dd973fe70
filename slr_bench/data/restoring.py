"""A saved model's preprocessing."""

from slr_bench.card import ModelCard
from slr_bench.config.validation import validated
from slr_bench.data.pose_preprocessing import PosePreprocessing
from slr_bench.data.preprocessing import Preprocessing
from slr_bench.errors import InputError


def preprocessing_of(card: ModelCard) -> Preprocessing | PosePreprocessing:
    if not card.preprocessing:
        raise InputError(
            f"This {card.name} does not say how its clips were prepared. Give a run of slr-bench train."
        )
    if card.takes_keypoints:
        return validated(PosePreprocessing, card.preprocessing)
    return validated(Preprocessing, card.preprocessing)
