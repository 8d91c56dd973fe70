"""`slr-bench predict`."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from slr_bench.errors import InputError


def predict(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("slr-bench predict", description="Name the sign in each video.")
    parser.add_argument("model", type=Path, metavar="MODEL", help="a finished run's folder")
    parser.add_argument("videos", nargs="+", type=Path, metavar="VIDEO", help="files, or folders of them")
    parser.add_argument("--top", type=int, default=5, help="guesses for each video; default: 5")
    parser.add_argument("--json", action="store_true", help="one JSON object a line")
    parser.add_argument("--device", choices=["auto", "cuda", "mps", "cpu"], default="auto")
    options = parser.parse_args(arguments)
    if options.top < 1:
        parser.error("--top must be at least 1")

    from slr_bench.console import console
    from slr_bench.inference.recognizer import Recognizer
    from slr_bench.training.hardware import device_kind

    paths = [path for given in options.videos for path in _videos(given)]
    recognizer, failed = Recognizer.load(options.model, device=device_kind(options.device)), False
    for path in paths:
        try:
            guesses = recognizer.predict(path, top=options.top)
        except InputError as error:
            console.print(f"error: {error}")
            failed = True
            continue
        if options.json:
            print(json.dumps({"video": str(path), "predictions": [g._asdict() for g in guesses]}), flush=True)
        else:
            print(f"{path}: " + " | ".join(f"{g.label} {g.score:.1%}" for g in guesses), flush=True)
    return int(failed)


def _videos(given: Path) -> list[Path]:
    from slr_bench.adapters.files import find_videos
    from slr_bench.adapters.own_data import FOLDER_DEPTH

    if not given.is_dir():
        return [given]
    if videos := sorted(video.path for video in find_videos(given, FOLDER_DEPTH)):
        return videos
    raise InputError(f"{given} holds no videos. Give video files, or a folder of them.")
