"""Each hand-written gradient against the plain formula."""

import math

import pytest
import torch
import torch.nn.functional as F

from slr_bench.models.backbones.swin import WindowAttention
from slr_bench.models.backbones.tsm import ShiftedConv
from slr_bench.models.kernels.attention import attend
from slr_bench.models.kernels.depthwise import pool_tokens
from slr_bench.models.layers import Residual

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")),
]


@pytest.fixture
def agree(error):
    def check(ours, plain, *inputs):
        """`plain` runs on the CPU in double precision."""
        exact = [x.detach().cpu().double().requires_grad_() for x in inputs]
        found, wanted = ours(*(x.requires_grad_() for x in inputs)), plain(*exact)
        direction = torch.randn_like(wanted)
        gradients = torch.autograd.grad(found, inputs, direction.to(found))
        for a, b in zip(
            (found, *gradients), (wanted, *torch.autograd.grad(wanted, exact, direction)), strict=True
        ):
            assert error(a.cpu(), b) < 1e-5

    return check


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(("queries", "keys", "heads"), [(9, 5, 1), (392, 392, 3), (1201, 785, 2)])
def test_attention(queries, keys, heads, biased, device, agree):
    def plain(query, key, value, bias=0):
        weights = (torch.einsum("bnhd,bmhd->bhnm", query, key) * 0.3 + bias).softmax(-1)
        return torch.einsum("bhnm,bmhv->bnhv", weights, value)

    shapes = [(2, queries, heads, 22), (2, keys, heads, 22), (2, keys, heads, 16), (heads, queries, keys)]
    inputs = [torch.randn(shape, device=device) for shape in shapes[: 3 + biased]]
    agree(lambda q, k, v, bias=None: attend(q, k, v, scale=0.3, bias=bias), plain, *inputs)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("frames", "height", "stride"), [(1, 3, 1), (5, 30, 1), (4, 9, 2), (3, 14, 4), (2, 5, 8)]
)
def test_depthwise_convolution(frames, height, stride, device, agree):
    grid = (frames, height, height + 1)

    def plain(tokens, weight):
        clips = tokens[:, 1:, 48:].unflatten(1, grid).movedim(4, 1)
        pooled = F.conv3d(clips, torch.cat([weight, weight]), None, (1, stride, stride), 1, groups=48)
        return torch.cat([tokens[:, :1, 48:], pooled.flatten(2).mT], 1)

    tokens, weight = (
        torch.randn(2, 1 + math.prod(grid), 96, device=device),
        torch.randn(24, 1, 3, 3, 3, device=device),
    )
    agree(lambda tokens, weight: pool_tokens(tokens[..., 48:], weight, grid, stride), plain, tokens, weight)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("grid", "shifted"), [((16, 21, 21), True), ((3, 5, 9), False)])
def test_window_attention_on_a_gpu(grid, shifted, dtype, randomize, error):
    attention, x = randomize(WindowAttention(64, 2, (8, 7, 7), shifted)), torch.randn(2, *grid, 64)
    direction, results = torch.randn_like(x), []
    for device in "cpu", "cuda":
        inputs = x.to(device).requires_grad_()
        with torch.autocast("cuda", dtype):
            out = attention.to(device)(inputs)
        results.append([out, *torch.autograd.grad(out, [inputs, *attention.parameters()], direction.to(out))])
    for wanted, found in zip(*results, strict=True):
        assert error(found.cpu(), wanted) < 3 * torch.finfo(dtype).eps


def test_temporal_shift(agree):
    def plain(x):
        clips = x.view(2, 3, 16, 2, 2)
        padded = F.pad(clips, (0, 0, 0, 0, 0, 0, 1, 1))
        return torch.cat([padded[:, 2:, :2], padded[:, :-2, 2:4], clips[:, :, 4:]], 2).flatten(0, 1)

    shift = ShiftedConv(torch.nn.Identity())
    shift.frames = 3
    agree(shift, plain, torch.randn(6, 16, 2, 2))


def test_drop_path_drops_whole_clips_and_keeps_the_mean():
    add, ones = Residual(0.25), torch.ones(4000, 3, 2)
    branch = add(ones, ones) - 1
    assert branch.std((1, 2)).max() == 0
    assert (branch == 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert branch.mean() == pytest.approx(1, abs=0.04)
    assert torch.equal(add.eval()(ones, ones), 2 * ones)
