"""Find the blocks of any network, from how its modules are nested."""

from collections import Counter
from collections.abc import Iterable, Iterator

from torch import nn

from slr_bench.models.encoder import Block

_LISTS = nn.ModuleList | nn.ModuleDict  # they are never called


def blocks_in(net: nn.Module) -> list[nn.Module]:
    """In order, and none inside another: our `Block`s, the items of its innermost stacks, or its parts."""
    ours: list[nn.Module] = [module for module in net.modules() if isinstance(module, Block)]
    return ours or list(dict.fromkeys(_parts(net) if is_flat(net) else _stacked(net)))


def stem_of(net: nn.Module, blocks: list[nn.Module]) -> list[nn.Module]:
    """The parts of several layers that come before the first block."""
    stem: list[nn.Module] = []
    for child in net.children():
        if child in blocks:
            break
        if any(module in blocks for module in child.modules()):
            return stem + stem_of(child, blocks)
        if _is_composite(child) and not isinstance(child, _LISTS):
            stem.append(child)
    return stem


def is_flat(net: nn.Module) -> bool:
    """Whether few of its weights are in stacks of blocks."""
    return _weights(_stacked(net)) <= _weights([net]) / 4


def _weights(modules: Iterable[nn.Module]) -> int:
    return sum(value.numel() for module in modules for value in module.parameters())


def _has_weights(module: nn.Module) -> bool:
    return next(module.parameters(), None) is not None


def _is_composite(module: nn.Module) -> bool:
    return any(map(_has_weights, module.children()))


def _is_stack(module: nn.Module) -> bool:
    """A list of blocks, as against the list of one block's layers."""
    if not isinstance(module, nn.Sequential | nn.ModuleList):
        return False
    kinds = Counter(type(item) for item in module if _is_composite(item))
    return bool(kinds) and (kinds.total() == len(module) or max(kinds.values()) > 1)


def _stacked(module: nn.Module) -> Iterator[nn.Module]:
    for child in module.children():
        inner = list(_stacked(child))
        if _is_stack(module) and _is_composite(child) and _weights(inner) <= _weights([child]) / 2:
            yield from _parts(child) if isinstance(child, _LISTS) else [child]
        else:  # a stage, which is mostly blocks itself
            yield from inner


def _parts(module: nn.Module) -> Iterator[nn.Module]:
    """Its children with weight matrices. One that holds most of its weights is split likewise."""
    for child in module.children():
        most = _is_composite(child) and _weights([child]) > _weights([module]) / 2
        if isinstance(child, _LISTS) or (most and not isinstance(child, nn.Sequential)):
            yield from _parts(child)
        elif any(value.ndim > 1 for value in child.parameters()):
            yield child
