"""`slr-bench skeleton`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from slr_bench.errors import InputError


def skeleton(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "slr-bench skeleton", description="Draw a signer's keypoints as a video."
    )
    parser.add_argument(
        "videos",
        nargs="+",
        type=Path,
        metavar="VIDEO",
        help="videos, folders of frames, or keypoint files or folders",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets NAME.skeleton.mp4")
    parser.add_argument("--blank", action="store_true", help="draw on a blank ground, not over the video")
    parser.add_argument("--keypoints", type=Path, metavar="PATH", help="the videos' ready-made keypoints")
    parser.add_argument("--fps", type=float, metavar="N", help="for clips that state no rate; default: 25")
    options = parser.parse_args(arguments)
    if options.fps is not None and not 0 < options.fps <= 1000:
        parser.error("--fps must be above 0, and at most 1000")

    from slr_bench.console import console
    from slr_bench.manifest import Sample
    from slr_bench.pose.rendering import write_overlay, write_skeleton
    from slr_bench.pose.store import KeypointStore
    from slr_bench.storage import unused_path
    from slr_bench.video.forms import clip_form, clip_name, is_keypoint_file

    paths = list(dict.fromkeys(given.absolute() for given in options.videos))
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if path.is_dir() and not clip_form(path):
            raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*'}")
    options.out.mkdir(parents=True, exist_ok=True)

    store = KeypointStore(options.keypoints)
    samples = [Sample(path.as_posix(), path, "", None, "test", fps=options.fps or 0.0) for path in paths]
    failed = store.prepare(samples)
    for sample in samples:
        try:
            if sample.id in failed:
                raise InputError(f"Cannot draw {sample.path}: {failed[sample.id]}.")
            target = unused_path(options.out, clip_name(sample.path), ".skeleton.mp4")
            if options.blank or is_keypoint_file(sample.path):
                write_skeleton(target, store.open(sample))
            else:
                write_overlay(target, store.open(sample), sample.path, sample.fps)
            print(target, flush=True)
        except InputError as error:
            console.print(f"error: {error}")
            failed[sample.id] = str(error)
    return int(bool(failed))
