"""The demo's web application. It answers this machine's own page and programs, and nobody else."""

import mimetypes
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import simplejpeg
from flask import Flask, Response, render_template, request
from pydantic import Base64Bytes, Field
from werkzeug.exceptions import Forbidden, HTTPException, RequestEntityTooLarge

from slr_bench.config.validation import Section
from slr_bench.errors import InputError
from slr_bench.inference.explain import why_not_explained
from slr_bench.recognizer import Recognizer
from slr_bench.serving.answers import MAX_CLIP_SECONDS, Answers, Reply
from slr_bench.streaming.feeds import BACKLOG_FRAMES
from slr_bench.streaming.stream import LiveFrame, StreamSettings

LIVE_SIDE = 640  # the longer side of the frames that the page sends
_LIVE_BYTES = 64 * 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Frame(Section):
    seconds: float = Field(ge=0)
    jpeg: Base64Bytes


class _Batch(Section):
    frames: list[_Frame] = Field(max_length=BACKLOG_FRAMES)


def create_app(recognizer: Recognizer, *, name: str, max_upload_mb: int) -> Flask:
    # Windows' registry may call them plain text, which a browser then refuses.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app, answers, loaded = Flask(__name__), Answers(recognizer), recognizer.loaded
    # Any other name in Host is a foreign site that has pointed its own name at this machine.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=max_upload_mb * 10**6)
    # The model has one thread, which Python waits for at exit, so that Ctrl-C never cuts it off inside torch.
    worker = ThreadPoolExecutor(1)

    def work(job: Callable[..., Reply], *arguments: Any, flags: str) -> Reply:
        chosen = {flag: _flag(flag) for flag in flags.split()}
        return worker.submit(job, *arguments, **chosen).result()

    @app.before_request
    def refuse_other_sites() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            raise Forbidden("Only the demo's own page may use this server.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def bad_input(error: InputError) -> tuple[Reply, int]:
        return {"error": str(error)}, 400

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Reply, int]:
        too_large = isinstance(error, RequestEntityTooLarge)
        return {"error": _too_large(max_upload_mb) if too_large else error.description}, error.code or 500

    @app.get("/")
    def page() -> str:
        pose = any(member.takes_keypoints for member in loaded.members)
        return render_template(
            "page.html",
            name=name,
            card=loaded.card,
            calibrated=loaded.calibrated,
            models=len(loaded.members),
            pose=pose,
            only_pose=loaded.takes_keypoints,
            why_no_pictures=None if pose else why_not_explained(loaded),
            why_not_live=loaded.why_not_streamed(),
            threshold=StreamSettings().threshold,
            max_upload_mb=max_upload_mb,
            too_large=_too_large(max_upload_mb),
            max_seconds=MAX_CLIP_SECONDS,
            live_side=LIVE_SIDE,
            backlog=BACKLOG_FRAMES,
        )

    @app.post("/predict")
    def predict() -> Reply:
        with tempfile.TemporaryDirectory(prefix="slr-bench-") as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                shutil.copyfileobj(request.stream, file)
            return work(answers.clip, path, flags="mirror trim pictures")

    @app.post("/live")
    def begin() -> Reply:
        return work(answers.begin, flags="mirror")

    @app.post("/live/<session>")
    def live(session: str) -> Reply:
        request.max_content_length = _LIVE_BYTES
        return work(answers.live, session, _frames(request.get_data()), flags="last pictures")

    return app


def _too_large(max_upload_mb: int) -> str:
    return f"This file is over the limit of {max_upload_mb} MB. Cut it to one sign, or raise --max-upload-mb."


def _flag(name: str) -> bool:
    if (value := request.args.get(name, "false")) not in ("true", "false"):
        raise InputError(f"{name} cannot be {value!r}. Give true or false.")
    return value == "true"


def _frames(body: bytes) -> list[LiveFrame]:
    try:
        frames = _Batch.model_validate_json(body).frames
        if all(max(simplejpeg.decode_jpeg_header(frame.jpeg)[:2]) <= LIVE_SIDE for frame in frames):
            return [LiveFrame(simplejpeg.decode_jpeg(frame.jpeg), frame.seconds) for frame in frames]
    except ValueError:
        pass
    raise InputError(
        f"The frames cannot be read. Send up to {BACKLOG_FRAMES} JPEG pictures of at most {LIVE_SIDE} pixels "
        "a side, each with its time."
    )
