import base64
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest


class HubHandler(BaseHTTPRequestHandler):
    """As much of the Hugging Face Hub's API as an upload and a download use, for one repository."""

    def send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.send({"files": [file | mode for file in json.loads(body)["files"]]})
        if "/commit/" not in self.path:
            return self.send({"url": f"{hub.url}/lab/signs"})
        added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
        commit = hub.commit({file["path"]: base64.b64decode(file["content"]) for file in added})
        return self.send({"commitUrl": f"{hub.url}/lab/signs/commit/{commit}", "commitOid": commit})

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path).removeprefix("/api/models")
        if not path.startswith("/lab/signs"):
            return self.send({}, 404, X_Error_Code="RepoNotFound")
        verb, revision, *name = path.split("/")[3:] or ["revision", "main"]
        commit = list(hub.commits)[-1] if revision == "main" else revision
        if (files := hub.commits.get(commit)) is None:
            return self.send({}, 404, X_Error_Code="RevisionNotFound")
        if verb == "revision":
            return self.send(
                {"id": "lab/signs", "sha": commit, "siblings": [{"rfilename": n} for n in files]}
            )
        oids = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if verb == "tree":
            return self.send(
                [{"type": "file", "path": n, "size": len(files[n]), "oid": oids[n]} for n in files]
            )
        hub.fetched.add(name := "/".join(name))
        return self.send(files[name], ETag=f'"{oids[name]}"', X_Repo_Commit=commit)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.url, self.commits, self.fetched = f"http://127.0.0.1:{self.server_port}", {}, set()

    def commit(self, files):
        self.commits[commit := f"{len(self.commits) + 1:040x}"] = files
        return commit


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves hf://lab/signs to this process, which meanwhile can look up no other host and sends no token."""
    from huggingface_hub import constants

    from slr_bench.hub import _fetched

    def only_loopback(host, *arguments, lookup=socket.getaddrinfo, **options):
        assert host == "127.0.0.1"
        return lookup(host, *arguments, **options)

    with Hub() as server:
        settings = {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            **{f"HF_HUB_DISABLE_{name}": True for name in ("XET", "TELEMETRY", "IMPLICIT_TOKEN")},
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    _fetched.cache_clear()
