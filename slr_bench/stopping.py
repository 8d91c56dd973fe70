"""Ending a command at once, whatever its threads and worker processes are in the middle of."""

import os
import signal
import sys
import threading
import time

_GRACE_SECONDS = 10  # for tidying up; every file of ours survives a kill
_POLL_SECONDS = 0.2
_ending = threading.Event()


def leave_if_stopping() -> None:
    """For long loops. A signal reaches only the main thread, and Python waits for the others at its exit."""
    if _ending.is_set():
        raise SystemExit(1)


def release_threads() -> None:
    """The process is about to exit, so `leave_if_stopping` ends its callers from now on."""
    _ending.set()


def begin(code: int) -> None:
    """For a signal's handler, before it raises: the process ends even if a library swallows that or hangs."""
    release_threads()
    deadline = threading.Timer(_GRACE_SECONDS, os._exit, [code])
    deadline.daemon = True
    deadline.start()


def end_with_parent() -> None:
    """For a worker process, which would otherwise finish its video for nobody."""
    parent = os.getppid()

    def stop(number: int, _: object) -> None:
        sys.exit(128 + number)  # by an exception, which removes a file that is half written

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        begin(1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=watch, daemon=True).start()
