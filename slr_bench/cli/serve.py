"""`slr-bench serve`."""

import argparse
import logging
import signal
import socket
import threading
from collections.abc import Sequence
from pathlib import Path

from slr_bench import stopping
from slr_bench.cli.predict import add_model
from slr_bench.errors import InputError, needs_extra
from slr_bench.hub import hub_address
from slr_bench.machine import keep_freed_memory

LOOPBACK = "127.0.0.1"


def _end(*_: object) -> None:
    """A signal is how a server ends, so it is no failure."""
    stopping.begin(0)
    raise KeyboardInterrupt


def serve(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("slr-bench serve", description="Try a model in this machine's browser.")
    add_model(parser)
    parser.add_argument("--port", type=int, default=7860, help="0 takes any free one; default: 7860")
    parser.add_argument("--max-upload-mb", type=int, default=200, metavar="MB", help="default: 200")
    options = parser.parse_args(arguments)
    if not 0 <= options.port < 2**16:
        parser.error("--port must be from 0 to 65535")
    if options.max_upload_mb < 1:
        parser.error("--max-upload-mb must be at least 1")

    with needs_extra("serve"):
        from werkzeug.serving import make_server

        from slr_bench.serving.app import create_app
    from slr_bench.recognizer import Recognizer

    try:
        listener = socket.create_server((LOOPBACK, options.port))
    except OSError as error:
        raise InputError(
            f"Port {options.port} cannot be used: {error.strerror}. Choose another --port."
        ) from None
    keep_freed_memory()
    with listener:
        recognizer = Recognizer.load(options.model, device=options.device, trust_code=options.trust_code)
        name = hub_address(options.model) or Path(options.model).resolve().name
        app = create_app(recognizer, name=name, max_upload_mb=options.max_upload_mb)
        logging.getLogger("werkzeug").setLevel(logging.WARNING)  # signing live makes ten requests a second
        server = make_server(LOOPBACK, options.port, app, threaded=True, fd=listener.fileno())
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, _end)
        print(
            f"Open http://{LOOPBACK}:{listener.getsockname()[1]}/ in a browser. Ctrl-C stops it.", flush=True
        )
        server.serve_forever()
        # A request's thread that ended after this one would free the model while Python shuts down, which
        # aborts the process. Idle connections are not waited for long.
        for thread in threading.enumerate():
            if "process_request" in thread.name:
                thread.join(0.3)
    return 0
