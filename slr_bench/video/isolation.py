"""Work on many videos in worker processes, so that a decoder that hangs or crashes costs one file.

multiprocessing's pools hang or give up when a worker dies, and would import the user's script again.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from slr_bench import stopping
from slr_bench.console import progress_bar
from slr_bench.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_KILLED = -9  # SIGKILL, which Windows does not name


class Unreadable(NamedTuple):
    reason: str
    lasting: bool = True  # False after a crash or a hang, which may have been the machine's fault


def run_isolated(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    allowed_seconds: Callable[[Item], float],
    description: str,
) -> Iterator[tuple[Item, Result | Unreadable]]:
    """Results in the order they finish. Errors other than a bad video, such as a full disk, are raised.

    An item whose worker died or hung may only have lacked memory, so it is tried again at the end, alone.
    """
    again = []
    for item, result in _run(function, items, allowed_seconds, description, workers=usable_cores()):
        if isinstance(result, Unreadable) and not result.lasting:
            again.append(item)
        else:
            yield item, result
    yield from _run(function, again, allowed_seconds, "Trying again, one at a time", workers=1)


def _run(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    allowed_seconds: Callable[[Item], float],
    description: str,
    *,
    workers: int,
) -> Iterator[tuple[Item, Result | Unreadable]]:
    if not items:
        return
    waiting: SimpleQueue[Item] = SimpleQueue()
    finished: SimpleQueue[tuple[Item, Any] | Exception] = SimpleQueue()
    for item in items:
        waiting.put(item)
    stopped = threading.Event()

    def drive() -> None:
        worker = None
        try:
            while not stopped.is_set():
                item = waiting.get_nowait()
                worker = worker if worker and worker.alive else _Worker(function)
                finished.put((item, worker.run(item, allowed_seconds(item))))
        except Empty:
            pass
        except Exception as error:
            finished.put(error)
        finally:
            if worker:
                worker.close()

    for _ in range(min(workers, len(items))):
        threading.Thread(target=drive, daemon=True).start()
    try:
        with progress_bar() as progress:
            for _ in progress.track(range(len(items)), description=description):
                outcome = finished.get()
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome
    finally:
        stopped.set()


class _Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **one_thread, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent; a worker leaves when that has gone
        )
        self.alive = True
        self._exchange(function)  # a worker that cannot start raises here, and no video is blamed

    def _exchange(self, message: object) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def run(self, item: object, seconds: float) -> Any:
        timer = threading.Timer(seconds, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            reply = self._exchange(item)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):  # the last for half a reply
            timer.join(0.1)
            killed = self._process.poll() == _KILLED
            self.close()
            reason = (
                "the decoder was killed, probably for lack of memory" if killed else "the decoder crashed"
            )
            reason = reason if timer.is_alive() else f"the decoder hung for {seconds:.0f} s"
            return Unreadable(reason, lasting=False)
        finally:
            timer.cancel()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        if self.alive:
            self.alive = False
            self._process.kill()
            with suppress(BrokenPipeError):
                self._process.communicate()


def serve() -> None:
    from slr_bench.video.streams import UnreadableVideo

    stopping.end_with_parent()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a decoder prints must stay out of the replies
    with suppress(EOFError, BrokenPipeError):
        function = pickle.load(sys.stdin.buffer)
        reply: object = "ready"
        while True:
            pickle.dump(reply, replies)
            replies.flush()
            item = pickle.load(sys.stdin.buffer)
            try:
                reply = function(item)
            except UnreadableVideo as error:
                reply = Unreadable(error.reason, error.lasting)
            except Exception as error:
                reply = error
