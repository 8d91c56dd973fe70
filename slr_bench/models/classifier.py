"""A model that names the one sign in a clip."""

from collections import OrderedDict

from torch import Tensor, nn

from slr_bench.models.model import Model


def linear_head(width: int, outputs: int, dropout: float) -> nn.Module:
    linear = nn.Linear(width, outputs)
    nn.init.normal_(linear.weight, std=0.01)
    nn.init.zeros_(linear.bias)
    return head_around(linear, dropout)


def head_around(linear: nn.Linear, dropout: float) -> nn.Module:
    return nn.Sequential(OrderedDict(dropout=nn.Dropout(dropout), linear=linear))


class VideoClassifier(Model):
    """RGB clips [B, 3, T, H, W] in 0..255, or for a pose model skeletons, to logits [B, classes]."""

    def feature_map(self, video: Tensor) -> Tensor:
        """[B, 3, T, H, W] -> [B, C, T', H', W'], before any pooling."""
        return self.encoder.feature_map(self.normalize(video))

    def forward(self, video: Tensor) -> Tensor:
        return self.head(self.features(video))
