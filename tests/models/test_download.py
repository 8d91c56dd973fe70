"""Kinetics weights by name, from a server on the loopback interface."""

import hashlib
import io
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from torchvision.models.video import r3d_18

from slr_bench.errors import InputError
from slr_bench.models import create_model, resolve_weights
from slr_bench.models.catalog import SPECS
from slr_bench.models.weights.fetching import HUB_FILES, fetch_from_hub


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        status, body, missing = self.server.reply
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + missing))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def body():
    with torch.device("meta"):
        state = r3d_18().state_dict()
    torch.save(
        {key: torch.tensor(2.0).expand(value.shape) for key, value in state.items()}, file := io.BytesIO()
    )
    return file.getvalue()


@pytest.fixture
def serve(monkeypatch, tmp_path):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("slr_bench.downloads.PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def start(name, body, status=200, missing=0):
            server.reply, server.requests = (status, body, missing), 0
            server.address = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setitem(SPECS, "r3d_18", replace(SPECS["r3d_18"], kinetics400=server.address))
            return server

        yield start
        server.shutdown()


def test_the_default_is_fetched_once(serve, body):
    digest = hashlib.sha256(body).hexdigest()
    server = serve(f"r3d_18-{digest[:8]}.pth", body)
    model = create_model("r3d_18", num_classes=400, frames=8)
    assert (model.origin.name, model.origin.sha256) == ("kinetics400", digest)
    assert model.origin.mean == (0.43216, 0.394666, 0.37645)
    assert (model.head.linear.weight == 2).all()
    signs = create_model("r3d_18", num_classes=400, frames=8, classes=[f"sign {i}" for i in range(400)])
    assert not (signs.head.linear.weight == 2).any()
    assert server.requests == 1


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        ("R3D.pyth", {"status": 404}, "404"),
        ("R3D.pyth", {"missing": 10}, "could not be fetched"),
        ("R3D.pyth", {"body": b"<html>Sign in to this network</html>"}, "not a checkpoint"),
        ("r3d_18-00000000.pth", {}, "checksum"),
    ],
)
def test_a_failure_gives_the_address_and_caches_nothing(name, reply, cause, serve, body, tmp_path):
    server = serve(name, **{"body": body} | reply)
    with pytest.raises(InputError, match=f"{server.address}.*{cause}.*model.weights=FILE"):
        resolve_weights("r3d_18", None)
    assert not (tmp_path / "weights" / name).exists()


def test_a_host_that_is_down_is_asked_again_and_the_file_can_be_put_where_the_message_says(serve, body):
    server = serve("R3D.pyth", b"", status=503)
    with pytest.raises(InputError) as refusal:
        resolve_weights("r3d_18", None)
    asked, place = server.requests, place_in(refusal)
    place.write_bytes(body)
    assert resolve_weights("r3d_18", None).path == place
    assert server.requests == asked > 1


def test_so_can_a_file_of_the_hub(monkeypatch, tmp_path):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=OSError("no route")))
    with pytest.raises(InputError) as refusal:
        fetch_from_hub("timm/resnet18", HUB_FILES)
    place = place_in(refusal)
    place.parent.mkdir(parents=True)
    place.touch()
    assert fetch_from_hub("timm/resnet18", HUB_FILES) == place


def place_in(refusal):
    return Path(re.search("put it at (.+?), or", str(refusal.value))[1])


@pytest.mark.usefixtures("no_initialisation")
def test_the_inception_i3d_is_fetched(serve, monkeypatch):
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in SPECS["i3d_inception"].encoder().state_dict().items()}
    shapes = {key.partition(".")[2]: shape for key, shape in shapes.items() if "tracked" not in key}
    shapes |= {"logits.conv3d.weight": (400, 1024, 1, 1, 1), "logits.conv3d.bias": (400,)}
    torch.save({key: torch.tensor(2.0).expand(shape) for key, shape in shapes.items()}, file := io.BytesIO())
    server = serve("rgb_imagenet.pt", file.getvalue())
    monkeypatch.setitem(SPECS, "i3d_inception", replace(SPECS["i3d_inception"], kinetics400=server.address))
    model = create_model("i3d_inception", num_classes=400, frames=8)
    assert (model.origin.name, model.origin.mean, model.origin.std) == ("kinetics400", (0.5,) * 3, (0.5,) * 3)
    assert all((value == 2).all() for value in model.parameters())
