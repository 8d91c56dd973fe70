"""The optimiser and its schedule."""

import math
from collections import defaultdict

import torch

from slr_bench.config.recipe import RecipeSettings
from slr_bench.models import Model


def make_optimizer(model: Model, recipe: RecipeSettings) -> torch.optim.AdamW:
    """A group's `lr_scale` is its share of the schedule's rate. Fresh weights learn at the full rate."""
    depths, undecayed = model.layer_depths(), model.no_weight_decay()
    head = max(depths.values())
    groups = defaultdict(list)
    for name, parameter in model.named_parameters():
        if parameter.requires_grad:
            slowed = model.origin.sha256 is not None and depths[name] < head
            scale = recipe.backbone_lr * recipe.layer_decay ** (head - depths[name]) if slowed else 1.0
            groups[scale, 0.0 if name in undecayed else recipe.weight_decay].append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "lr_scale": scale, "weight_decay": decay}
            for (scale, decay), group in groups.items()
        ],
        lr=recipe.lr,
        betas=recipe.betas,
        fused=True,
    )


def learning_rate(recipe: RecipeSettings, step: int, steps: int) -> float:
    """The rate of step `step`, counted from 0: a linear warm-up, then the recipe's schedule."""
    warmup = round(recipe.warmup * steps)
    if step < warmup:
        return recipe.lr * (step + 1) / warmup
    if recipe.schedule == "constant":
        return recipe.lr
    return recipe.lr * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2
