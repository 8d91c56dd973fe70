"""`slr-bench predict`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from slr_bench.machine import keep_freed_memory

STREAM_SETTINGS = {
    "threshold": ("P", "the least score of a sign; default: 0.5"),
    "window": ("SECONDS", "default: the span of the model's clip"),
    "hop": ("SECONDS", "between windows; default: a sixth of a window"),
    "smoothing": ("SECONDS", "over which scores are averaged; default: 0.4 of a window"),
    "pause": ("SECONDS", "of stillness that ends a movement; default: 0.3"),
    "motion": ("SHARE", "of the picture that must change; 0 scores still windows too; default: 0.002"),
}


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a run, a fusion, an export, hf://OWNER/NAME, or Slovo's ONNX file"
    )
    parser.add_argument("--device", choices=["auto", "cuda", "mps", "cpu"], default="auto")
    parser.add_argument("--trust-code", action="store_true", help="import code that someone else's run names")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("slr-bench predict", description="Name the signs in videos.")
    add_model(parser)
    add = parser.add_argument
    add(
        "videos", nargs="*", type=Path, metavar="VIDEO", help="files, folders of frames, or folders of either"
    )
    add("--top", type=int, default=5, help="guesses for each video; default: 5")
    add("--json", action="store_true", help="one JSON object a line")
    add("--mirror", action="store_true", help="exchange left and right first")
    add("--explain", type=Path, metavar="DIR", help="write the best guess's heat map there")
    add("--beam", type=int, metavar="N", help="a sentence model's beam width")
    add("--speak", action="store_true", help="say each result through espeak-ng, espeak or say")
    add("--voice", metavar="NAME", help="that program's voice, such as ru")
    add = parser.add_argument_group("long videos and cameras").add_argument
    add("--stream", action="store_true", help="find each sign and its time")
    add("--camera", type=int, metavar="N", help="stream from camera N (0 is the first) until Ctrl-C")
    add("--srt", type=Path, metavar="DIR", help="write subtitles there")
    add("--elan", type=Path, metavar="DIR", help="write an ELAN file there")
    add("--captioned", type=Path, metavar="DIR", help="write a copy of the video with captions there")
    for name, (unit, meaning) in STREAM_SETTINGS.items():
        add(f"--{name}", type=float, metavar=unit, help=meaning)
    return parser


def _check(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    live = options.camera is not None
    if live == bool(options.videos):
        parser.error("give either videos or --camera")
    for name in ("top", "beam"):
        if getattr(options, name) is not None and getattr(options, name) < 1:
            parser.error(f"--{name} must be at least 1")
    for name in (*STREAM_SETTINGS, "srt", "elan", "captioned"):
        if getattr(options, name) is not None and not options.stream:
            parser.error(f"--{name} needs --stream")
    if options.explain and options.stream:
        parser.error("--explain is for videos of one sign, not for --stream")
    if options.captioned and live:
        parser.error("--captioned needs a video file; a camera is not recorded")
    if options.voice and not options.speak:
        parser.error("--voice needs --speak")


def predict(arguments: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    options.stream |= options.camera is not None
    _check(parser, options)
    options.settings = {
        name: value for name in (*STREAM_SETTINGS, "mirror") if (value := getattr(options, name)) is not None
    }

    from slr_bench.cli.answers import answer_all

    keep_freed_memory()
    return answer_all(options)
