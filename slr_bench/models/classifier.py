"""A model that names the one sign in a clip."""

from collections import OrderedDict

from torch import Tensor, nn

from slr_bench.models.model import Model


class _PeakHead(nn.Sequential):
    def forward(self, readings: Tensor, each_step: bool = False) -> Tensor:
        """[B, S, D] -> each class's highest logit [B, classes], or them all [B, S, classes]."""
        logits = super().forward(readings)
        return logits if each_step or logits.ndim == 2 else logits.amax(1)


def linear_head(width: int, outputs: int, dropout: float, *, peaks: bool = False) -> nn.Module:
    linear = nn.Linear(width, outputs)
    nn.init.normal_(linear.weight, std=0.01)
    nn.init.zeros_(linear.bias)
    return head_around(linear, dropout, peaks=peaks)


def head_around(linear: nn.Linear, dropout: float, *, peaks: bool = False) -> nn.Module:
    return (_PeakHead if peaks else nn.Sequential)(OrderedDict(dropout=nn.Dropout(dropout), linear=linear))


class VideoClassifier(Model):
    """RGB clips [B, 3, T, H, W] in 0..255, or for a pose model skeletons, to logits [B, classes]."""

    def feature_map(self, video: Tensor) -> Tensor:
        """[B, 3, T, H, W] -> [B, C, T', H', W'], before any pooling."""
        return self.encoder.feature_map(self.normalize(video))

    def forward(self, video: Tensor, each_step: bool = False) -> Tensor:
        """`each_step` is for an encoder that has `peaks`."""
        readings = self.readings(video)
        return self.head(readings, each_step=True) if each_step else self.head(readings)
