"""The baselines against plain statements of what their makers published."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from slr_bench.card import Blueprint
from slr_bench.errors import InputError
from slr_bench.models import create_model
from slr_bench.models.backbones import slgcn, stgcn
from slr_bench.models.layers import Dropout

HANDS = [hand + point for hand in (33, 54) for point in (0, 4, 5, 8, 9, 12, 13, 16, 17, 20)]
FINGERS = [(7, 8), (7, 9), (9, 10), (7, 11), (11, 12), (7, 13), (13, 14), (7, 15), (15, 16)]
HAND_EDGES = [(5, 7), (6, 17), *FINGERS, *((a + 10, b + 10) for a, b in FINGERS)]


def build(name, classes=5, frames=6, weights="none", **options):
    return create_model(Blueprint(name, options=options), num_classes=classes, frames=frames, weights=weights)


@pytest.fixture
def points():
    """[2, 6, 75, 3], with a left hand that comes and goes."""
    points = torch.rand(2, 6, 75, 3) * 1.2 - 0.6
    points[:, ::3, 33:54] = torch.nan
    return points


@pytest.mark.parametrize(
    ("name", "classes", "options", "count"),
    [
        ("pose_tgcn", 100, {}, 592_029),
        ("pose_tgcn", 2000, {"width": 256, "depth": 24}, 5_225_937),
        ("spoter", 100, {}, 5_917_372),  # the makers' 5.92 M also hold 5,400 that are never read
        ("st_gcn", 100, {}, 3_086_298 + 257 * 100),
        ("sl_gcn", 100, {}, 3_780_502 + 257 * 100),
        ("i3d_inception", 100, {}, 12_287_264 + 1_025 * 100),
    ],
)
def test_parameter_counts(name, classes, options, count):
    with torch.device("meta"):
        assert sum(value.numel() for value in build(name, classes, 50, **options).parameters()) == count


@torch.no_grad()
def test_pose_tgcn(points, fill, error):
    model = fill(build("pose_tgcn", depth=2))
    xy = points[..., :2]
    extended = torch.cat([xy, xy[:, :, 11:13].mean(2, True), xy[:, :, 23:25].mean(2, True)], 2)
    joints = extended[:, :, [0, 75, 12, 14, 16, 11, 13, 15, 76, 5, 2, 8, 7, *range(33, 75)]].nan_to_num(-1)

    def layer(own, x):
        return own.norm((own.adjacency @ x @ own.weight.T + own.bias).flatten(1)).view(2, 55, 64).tanh()

    x = layer(model.encoder.stem, torch.cat(joints.unbind(1), 2))
    for pair in model.encoder.pairs:
        x = x + layer(pair.second, layer(pair.first, x))
    assert error(model(points), model.head.linear(x.mean(1))) < 1e-5


def spoter_frame(frame):
    xy = np.stack([(frame[:, 0] + 1) / 2, 1 - (frame[:, 1] + 1) / 2], 1)
    neck, h = (xy[11] + xy[12]) / 2, np.linalg.norm(xy[11] - xy[12])
    low, high = np.maximum([[neck[0] - 3 * h, xy[2, 1] - 5 * h], [neck[0] + 3 * h, xy[2, 1] + h]], 0)
    parts = [(np.array([xy[0], neck, *xy[[5, 2, 8, 7, 12, 11, 14, 13, 16, 15]]]) - low) / (high - low)]
    order = [0, *(tip - step for tip in (8, 12, 16, 20, 4) for step in range(4))]
    for hand in xy[33:54][order], xy[54:][order]:
        side = 1.2 * np.ptp(hand, axis=0).max()
        parts.append((hand - ((hand.min(0) + hand.max(0)) / 2 - side / 2)) / side)
    return np.nan_to_num(np.concatenate(parts)).ravel() - 0.5


@torch.no_grad()
def test_spoter(points, fill, error):
    model = fill(build("spoter", depth=1))
    own, (encoding,), (decoding,) = model.encoder, model.encoder.encoding, model.encoder.decoding
    encoder, decoder = nn.TransformerEncoderLayer(108, 9), nn.TransformerDecoderLayer(108, 9)
    encoder.self_attn, encoder.norm1, encoder.norm2 = encoding.attention, encoding.norm1, encoding.norm2
    decoder.multihead_attn, decoder.norm2, decoder.norm3 = decoding.attention, decoding.norm1, decoding.norm2
    decoder.norm1, decoder._sa_block = decoding.query_norm, lambda query, *_: query
    for theirs, ours in (encoder.eval(), encoding), (decoder.eval(), decoding):
        theirs.linear1, theirs.linear2 = ours.feed_forward[0], ours.feed_forward[3]
    x = torch.tensor(np.array([[spoter_frame(frame) for frame in clip] for clip in points.numpy()])).float()
    query = decoder(own.query.expand(2, 1, -1), own.memory_norm(encoder(x + own.position)))
    assert error(model(points), model.head.linear(own.norm(query[:, 0]))) < 1e-5
    assert error(model(points.flip(1)), model(points)) < 1e-5


def joint_norm(norm, joints):
    """[B, T, V, C] -> [B, C, T, V]."""
    batch, frames, nodes, _ = joints.shape
    x = joints.permute(0, 2, 3, 1).reshape(batch, -1, frames)
    x = F.batch_norm(x, norm.running_mean, norm.running_var, norm.weight, norm.bias)
    return x.view(batch, nodes, -1, frames).permute(0, 2, 3, 1)


@torch.no_grad()
def test_st_gcn(points, fill, error):
    model, whole = fill(build("st_gcn", widths=[8, 8, 16])), torch.eye(27)
    outward = [(0, 1), (0, 2), (0, 3), (0, 4), (3, 5), (4, 6)]
    for a, b in outward + HAND_EDGES:
        whole[a, b] = whole[b, a] = 1
    graph = torch.zeros(3, 27, 27)
    for v, w in whole.nonzero().tolist():
        graph[0 if v == w else 2 if (v, w) in outward else 1, v, w] = 1 / whole[:, w].sum()
    xy = points[:, :, [0, 2, 5, 11, 12, 13, 14, *HANDS], :2].nan_to_num(-1)
    unit = (xy[:, :, 3] - xy[:, :, 4]).norm(dim=2).mean(1).view(2, 1, 1, 1)
    x = joint_norm(model.encoder.norm, (xy - xy[:, :, 3:5].mean((1, 2), True)) / unit)
    for number, own in enumerate(model.encoder.layers):
        y = torch.einsum("bkctv,kvw->bctw", own.spread(x).unflatten(1, (3, -1)), graph * own.importance)
        x = (own.temporal(own.norm(y).relu()) + (own.shortcut(x) if number else 0)).relu()
    assert x.shape == (2, 16, 3, 27)
    assert error(model(points), model.head.linear(x.mean((2, 3)))) < 1e-5


@torch.no_grad()
def test_sl_gcn(points, fill, error):
    model, graph = build("sl_gcn", widths=[8, 16], groups=4), torch.zeros(3, 27, 27)
    for parent, child in [(0, 1), (0, 2), (1, 3), (3, 5), (2, 4), (4, 6), *HAND_EDGES]:
        graph[1, child, parent] = graph[2, parent, child] = 1
    graph[0] = torch.eye(27)
    assert torch.equal(
        model.encoder.layers[0].spatial.graphs[:, 3], (graph / graph.sum(1, True)).nan_to_num()
    )

    xy = 256 * points[:, :, [0, 11, 12, 13, 14, 15, 16, *HANDS], :2]
    joints = torch.cat([(xy - xy[:, :, :1].mean(1, True)).nan_to_num(), xy[..., :1].isfinite()], 3)
    x = joint_norm(fill(model).encoder.norm, joints)
    for number, own in enumerate(model.encoder.layers):
        spatial, gates = own.spatial, own.gates
        parts = spatial.spread(x).unflatten(1, (3, -1))
        graphs = spatial.graphs[:, torch.arange(parts.shape[2]) % 4]
        y = torch.einsum("bkctv,kcvw->bctw", parts, graphs / (graphs.sum(2, True) + 0.001))
        y = (spatial.norm(y) + spatial.shortcut(x)).relu()
        y = y + y * gates.joints(y.mean(2)).sigmoid().unsqueeze(2)
        y = y + y * gates.frames(y.mean(3)).sigmoid().unsqueeze(3)
        y = y + y * gates.channels(gates.squeeze(y.mean((2, 3))).relu()).sigmoid().view(2, -1, 1, 1)
        x = (own.temporal(y) + (own.shortcut(x) if number else 0)).relu()
    assert error(model(points), model.head.linear(x.mean((2, 3)))) < 1e-5


def test_drop_graph_takes_its_share_and_keeps_the_mean():
    dropped = slgcn.drop_graph(torch.ones(300, 1, 200, stgcn.NODES), 0.1, slgcn.partitions().sum(0))
    assert (dropped == 0).float().mean() == pytest.approx(1 - 0.905**2, abs=0.03)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_drop_graph_begins_at_nothing(points):
    model = build("sl_gcn", widths=[16], shift=0, drop=0.9).train()
    for epoch, steady in (0, True), (100, False):
        model.encoder.begin_epoch(epoch)
        assert torch.equal(model(points), model(points)) == steady


@pytest.mark.parametrize("name", ["pose_tgcn", "spoter", "st_gcn", "sl_gcn"])
def test_clips_without_a_body_or_without_anyone(name, points):
    points[0, :, :33] = points[1] = torch.nan
    model = build(name, **{"widths": [16]} if name.endswith("_gcn") else {"depth": 1})
    model(points).sum().backward()
    assert all(value.grad.isfinite().all() for value in model.parameters())


def test_dropout_draws_each_value_alone():
    kept = Dropout(0.3)(torch.ones(100_001))
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.7])
    shares = (kept[1:] > 0).float().view(-1, 4)
    assert shares.mean(0).tolist() == pytest.approx([0.7] * 4, abs=0.01)
    assert (shares.T.corrcoef() - torch.eye(4)).abs().max() < 0.03


MIXED = """3b 64 96 128 16 32 32, 3c 128 128 192 32 96 64, 4b 192 96 208 16 48 64, 4c 160 112 224 24 64 64,
4d 128 128 256 24 64 64, 4e 112 144 288 32 64 64, 4f 256 160 320 32 128 128, 5b 256 160 320 32 128 128,
5c 384 192 384 48 128 128"""


def their_i3d(x, state):
    """The features before the logits. `state` is filled with random tensors under pytorch-i3d's keys."""

    def same(x, kernel, stride):
        for axis, (k, s) in enumerate(zip(kernel, stride, strict=True), 2):
            total = max((-(-x.shape[axis] // s) - 1) * s + k - x.shape[axis], 0)
            x = F.pad(x, [0, 0] * (4 - axis) + [total // 2, total - total // 2])
        return x

    def unit(x, name, width, k=1, s=1):
        shape = width, x.shape[1], k, k, k
        weight = state[f"{name}.conv3d.weight"] = (torch.rand(shape) - 0.5) * (24 / np.prod(shape[1:])) ** 0.5
        norm = {key: torch.rand(width) + 0.5 for key in ("running_var", "weight")}
        norm |= {key: torch.randn(width) / 10 for key in ("running_mean", "bias")}
        state.update({f"{name}.bn.{key}": value for key, value in norm.items()})
        return F.batch_norm(F.conv3d(same(x, [k] * 3, [s] * 3), weight, stride=s), **norm, eps=0.001).relu()

    def pool(x, kernel, stride):
        return F.max_pool3d(same(x, kernel, stride), kernel, stride)

    x = pool(unit(x, "Conv3d_1a_7x7", 64, 7, 2), (1, 3, 3), (1, 2, 2))
    x = pool(unit(unit(x, "Conv3d_2b_1x1", 64), "Conv3d_2c_3x3", 192, 3), (1, 3, 3), (1, 2, 2))
    for name, *widths in map(str.split, MIXED.split(",")):
        (b0, b1a, b1b, b2a, b2b, b3b), key = map(int, widths), f"Mixed_{name}.b"
        branches = [
            unit(x, key + "0", b0),
            unit(unit(x, key + "1a", b1a), key + "1b", b1b, 3),
            unit(unit(x, key + "2a", b2a), key + "2b", b2b, 3),
            unit(pool(x, [3] * 3, [1] * 3), key + "3b", b3b),
        ]
        x = torch.cat(branches, 1)
        x = pool(x, [3 if name == "3c" else 2] * 3, [2] * 3) if name in ("3c", "4f") else x
    return F.avg_pool3d(x, (2, *x.shape[3:]), 1)


@pytest.mark.usefixtures("no_initialisation")
@torch.no_grad()
def test_i3d_files_keep_their_colours_and_scale(clips, error, tmp_path):
    video, state, path = clips(26, 38)[..., :35], {}, tmp_path / "i3d.pt"  # odd and even lengths to pad
    features = their_i3d(video / 255 * 2 - 1, state)

    def saved(classes):
        head = {"weight": torch.randn(classes, 1024, 1, 1, 1), "bias": torch.randn(classes)}
        torch.save(state | {f"logits.conv3d.{key}": value for key, value in head.items()}, path)
        return F.conv3d(features, **head).flatten(2).mT

    for classes, options, given in [
        (400, {}, video),
        (2731, {}, video.flip(1)),  # what the makers' code would have turned into the BGR above
        (7, {"colours": "bgr"}, video.flip(1)),
    ]:
        expected, model = saved(classes), build("i3d_inception", classes, weights=path, **options).eval()
        assert error(model(given, each_step=True), expected) < 1e-5
    assert expected.shape[1] == 3
    assert error(model(given), expected.amax(1)) < 1e-5
    assert error(model.features(given), features.mean((2, 3, 4))) < 1e-5
    assert error(model(video), expected.amax(1)) > 1e-3
    with pytest.raises(InputError, match=r"7 classes.*\+model.options.colours=bgr"):
        build("i3d_inception", weights=path)
    with pytest.raises(InputError, match=r"pytorch-i3d's format.*i3d_inception"):
        build("i3d_r50", weights=path)
