"""Each pixel's part in a class's score, by integrated gradients (Sundararajan et al., 2017).

Pixels are used because a model's last feature map is too coarse for a hand: 7 x 7, and 3 x 3 in a mini.
"""

from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slr_bench.errors import InputError
from slr_bench.models import Model
from slr_bench.video.pictures import Pixels

_STEPS = 8


def still_of(clip: Tensor) -> Tensor:
    """Normalised [1, 3, T, H, W] -> [1, 3, 1, H, W]: the scene without what moves; grey if nothing does."""
    distinct = clip.unique_consecutive(dim=2)  # frames that only pad a short video would outvote the others
    return distinct.median(2, keepdim=True).values if distinct.shape[2] > 1 else torch.zeros_like(distinct)


@torch.enable_grad()
def evidence(model: Model, inputs: Pixels, class_index: int) -> NDArray[np.float32]:
    """uint8 [3, T, H, W] -> [T, H, W], positive for the class and negative against it.

    It sums to about how much more the class's logit exceeds the mean logit in the clip than in its still.
    """
    clip = model.normalize(torch.tensor(inputs[None], device=model.device))
    still = still_of(clip.cpu()).to(clip.device)
    change, gradient = clip - still, torch.zeros_like(clip)
    # cuDNN's recurrent layers have no backward pass outside training.
    recurrent = any(isinstance(module, torch.nn.RNNBase) for module in model.modules())
    for step in range(_STEPS):  # one at a time, as a large model's pass takes gigabytes
        between = (still + (step + 0.5) / _STEPS * change).requires_grad_()
        with torch.backends.cudnn.flags(enabled=False) if recurrent else nullcontext():
            logits = model.head(model.encoder.readings(between))[0]
        if not logits.requires_grad:
            raise InputError(
                "A heat map follows gradients, and this model passes no gradient to its pixels. "
                "Freeze its layers with requires_grad_(False), not with no_grad or detach."
            )
        gradient += torch.autograd.grad(logits[class_index] - logits.mean(), between)[0]
    return (gradient * change / _STEPS)[0].sum(0).cpu().numpy()
