"""The optimiser and its schedule."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from slr_bench.config.recipe import RecipeSettings
from slr_bench.errors import InputError
from slr_bench.models import Model
from slr_bench.plugins import TARGET, Code, describe_error, make
from slr_bench.results.record import Epoch


def make_optimizer(
    model: Model, recipe: RecipeSettings, code: Code | None = None, heads: Sequence[nn.Parameter] = ()
) -> torch.optim.Optimizer:
    """A group's `lr_scale` is its share of the schedule's rate. Fresh weights learn at the full rate."""
    depths, undecayed = model.layer_depths(), model.no_weight_decay()
    head = max(depths.values())
    groups = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            slowed = model.origin.sha256 is not None and depths[name] < head
            scale = recipe.backbone_lr * recipe.layer_decay ** (head - depths[name]) if slowed else 1.0
            groups[scale, 0.0 if name in undecayed else recipe.weight_decay].append(parameter)
    for parameter in heads:  # beside the model's own
        groups[1.0, recipe.weight_decay * (parameter.ndim > 1)].append(parameter)
    listed = [
        {"params": group, "lr_scale": scale, "weight_decay": decay}
        for (scale, decay), group in groups.items()
    ]
    return _optimizer(listed, recipe, code)


def _optimizer(groups: list[dict[str, Any]], recipe: RecipeSettings, code: Code | None) -> Any:
    if code:
        return make(code, groups, lr=recipe.lr, betas=recipe.betas, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, lr=recipe.lr, betas=recipe.betas, fused=True)


def check_optimizer(code: Code | None, recipe: RecipeSettings) -> None:
    """One step of a user's optimiser, on a matrix and a vector."""
    if not code:
        return
    weights = [torch.ones(shape, requires_grad=True) for shape in ((2, 2), (2,))]
    optimizer = _optimizer(
        [{"params": [w], "lr_scale": 1, "weight_decay": 0.0} for w in weights], recipe, code
    )
    try:
        (weights[0].sum() + weights[1].sum()).backward()
        optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())
        assert all("lr_scale" in group for group in optimizer.param_groups), "it drops the groups' keys"
    except Exception as error:
        raise InputError(
            f"{code[TARGET]} failed ({describe_error(error)}). An optimiser is given parameter groups, as "
            "torch.optim.SGD is, and its step takes no closure."
        ) from error


def learning_rate(recipe: RecipeSettings, step: int, steps: int, history: Sequence[Epoch] = ()) -> float:
    """The rate of step `step`, counted from 0: a linear warm-up, then the recipe's schedule."""
    warmup = round(recipe.warmup * steps)
    if step < warmup:
        return recipe.lr * (step + 1) / warmup
    match recipe.schedule:
        case "cosine":
            return recipe.lr * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
        case "periodic":
            return recipe.lr * (1 + math.cos(math.pi * len(history) / recipe.half_period)) / 2
        case "step":
            return recipe.lr * recipe.lr_factor ** sum(step >= round(at * steps) for at in recipe.milestones)
        case "plateau":
            return recipe.lr * recipe.lr_factor ** _plateaus(history, recipe.lr_patience)
    return recipe.lr


def _plateaus(history: Sequence[Epoch], patience: int) -> int:
    """As ReduceLROnPlateau counts them: in the validation loss or, where there is none, the training loss."""
    best, waited, count = math.inf, 0, 0
    for epoch in history:
        loss = epoch.train_loss if epoch.val_loss is None else epoch.val_loss
        best, waited = (loss, 0) if loss < best * (1 - 1e-4) else (best, waited + 1)
        if waited > patience:
            count, waited = count + 1, 0
    return count
