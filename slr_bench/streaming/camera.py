"""Following a camera."""

import threading
import time
from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from slr_bench.errors import InputError
from slr_bench.streaming.feeds import BACKLOG_FRAMES
from slr_bench.streaming.spotting import Gloss
from slr_bench.streaming.stream import LiveFrame, Stream

_POLL_SECONDS = 0.01


def watch(stream: Stream, number: int, stop: threading.Event) -> Iterator[Gloss]:
    """Glosses as they are signed, until `stop` is set. Times count from the camera's opening."""
    camera = cv2.VideoCapture(number)
    if not camera.isOpened():
        raise InputError(
            f"Camera {number} cannot be opened. Try another number, close the programs that use it, and "
            "allow this terminal to use the camera."
        )
    waiting: deque[LiveFrame] = deque(maxlen=BACKLOG_FRAMES)

    def capture() -> None:
        began = time.monotonic()
        while not stop.is_set() and (result := camera.read())[0]:
            pixels = np.asarray(cv2.cvtColor(result[1], cv2.COLOR_BGR2RGB), np.uint8)
            waiting.append(LiveFrame(pixels, time.monotonic() - began))

    # A camera queues the frames that nobody reads, so they are read even while the model runs.
    reader = threading.Thread(target=capture, daemon=True)
    reader.start()
    try:
        ended = False
        while not ended:
            reader.join(_POLL_SECONDS)
            ended = not reader.is_alive()
            if update := stream.catch_up([waiting.popleft() for _ in range(len(waiting))], last=ended):
                yield from update.glosses
        if not stop.is_set():
            raise InputError(f"Camera {number} stopped giving pictures. Check its connection.")
    finally:
        stop.set()
        reader.join()
        camera.release()
