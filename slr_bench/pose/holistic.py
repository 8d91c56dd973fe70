"""The script that runs in MediaPipe's environment, where slr-bench is not installed.

A request is a picture's height and width as two uint32 and then its RGB bytes; a size of 0 starts afresh.
A reply is float32 [75, 3].
"""

import os
import struct
import sys
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np


def load(version: str) -> None:
    # MediaPipe imports these for drawing and for its other tasks, and they are not installed.
    sys.modules.update(
        dict.fromkeys(
            ("cv2", "matplotlib", "matplotlib.pyplot", "mediapipe.tasks", "mediapipe.tasks.python"),
            MagicMock(),
        )
    )
    import mediapipe

    if mediapipe.__version__ != version:
        sys.exit(f"it has mediapipe {mediapipe.__version__}, not {version}")


def start() -> Any:
    """On Windows its C++ opens no path with a letter beyond ASCII, so it is given relative ones."""
    import mediapipe

    os.chdir(Path(mediapipe.__file__).parents[1])
    own = os.sep.join([".", "mediapipe", "python", "solution_base.py"])  # noqa: PTH118 - Path drops the dot
    with patch("os.path.abspath", return_value=own):  # from which that module finds the models
        return mediapipe.solutions.holistic.Holistic(model_complexity=1)


def main(version: str) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    load(version)
    holistic = None
    while header := sys.stdin.buffer.read(8):
        height, width = struct.unpack("<II", header)
        points = np.full((75, 3), np.nan, np.float32)
        if height:
            pixels = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
            holistic = holistic or start()
            found = holistic.process(pixels.reshape(height, width, 3))
            parts = {0: found.pose_landmarks, 33: found.left_hand_landmarks, 54: found.right_hand_landmarks}
            for first, part in parts.items():
                if part:
                    points[first : first + len(part.landmark)] = [(p.x, p.y, p.z) for p in part.landmark]
        elif holistic:
            holistic.close()
            holistic = None
        replies.write(points.tobytes())
        replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])
