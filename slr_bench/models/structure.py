"""Find the blocks of any network, from how its modules are nested."""

from collections import Counter
from collections.abc import Iterator

from torch import nn

from slr_bench.models.encoder import Block

_LISTS = nn.ModuleList | nn.ModuleDict  # they are never called


def blocks_in(net: nn.Module) -> list[nn.Module]:
    """In order, and none inside another: our `Block`s, the items of its innermost stacks, or its parts."""
    ours: list[nn.Module] = [module for module in net.modules() if isinstance(module, Block)]
    return ours or list(dict.fromkeys(_stacked(net) if has_stack(net) else _parts(net)))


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


def has_stack(net: nn.Module) -> bool:
    return any(map(_is_stack, net.modules()))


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
        if has_stack(child):
            yield from _stacked(child)
        elif _is_stack(module) and _is_composite(child):
            yield from _parts(child) if isinstance(child, _LISTS) else [child]


def _parts(module: nn.Module) -> Iterator[nn.Module]:
    """Its children with weights, or those of an only child. A lone norm stays with the layer before it."""
    children = list(filter(_has_weights, module.children()))
    for child in children:
        only = len(children) == 1 and _is_composite(child) and not isinstance(child, nn.Sequential)
        if only or isinstance(child, _LISTS):
            yield from _parts(child)
        elif any(value.ndim > 1 for value in child.parameters()):
            yield child
