"""`slr-bench export`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from slr_bench.errors import InputError

if TYPE_CHECKING:
    from slr_bench.card import ModelCard
    from slr_bench.export.quantization import Clips


def export(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("slr-bench export", description="Write a run's model as ONNX.")
    parser.add_argument("run", type=Path, metavar="RUN", help="a finished run's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--int8", action="store_true", help="quantise, and measure the cost on validation clips"
    )
    parser.add_argument("--root", metavar="PATH", help="for --int8: the run's dataset.root")
    parser.add_argument("--keypoints", metavar="PATH", help="for --int8: the run's dataset.keypoints, if any")
    options = parser.parse_args(arguments)
    if (options.root or options.keypoints) and not options.int8:
        parser.error("--root and --keypoints are only for --int8")

    from slr_bench.console import console
    from slr_bench.export.exporting import export_run
    from slr_bench.export.readme import caveats
    from slr_bench.inference.exported import is_export
    from slr_bench.inference.networks import classifier_card
    from slr_bench.runs.leakage import SEEN_FILE, read_seen

    run, out = options.run.expanduser().absolute(), options.out.expanduser()
    if is_export(run):
        raise InputError(f"{run} is an export already. Give the run that it was made from.")
    card = classifier_card(run)
    read_seen(run)  # so that a damaged list is not passed on
    clips = _clips(run, card, options.root, options.keypoints) if options.int8 else None
    console.print(f"Exporting {run.name}. A large model takes a few minutes.")
    result = export_run(run, out, copies=[SEEN_FILE], int8_on=clips)
    for caveat in caveats(result.run.data):
        console.print(caveat)
    print(f"Checked: the float32 logits are within {result.logit_error:.1e} of torch's.")
    if cost := result.int8:
        print(
            f"int8: {cost.float32_bytes / 1e6:.1f} MB to {cost.int8_bytes / 1e6:.1f} MB. Top-1 on "
            f"{cost.int8.count:,} validation clips: {cost.float32.top1:.1%} to {cost.int8.top1:.1%}; "
            f"{cost.changed:,} changed their best guess."
        )
    print(f"Exported to {out}")


def _clips(run: Path, card: "ModelCard", root: str | None, keypoints: str | None) -> "Clips":
    from slr_bench.cli.composing import compose
    from slr_bench.cli.overrides import quoted
    from slr_bench.cli.reusing import reused, trained_record, unseen_data
    from slr_bench.data.preparation import announce_absent
    from slr_bench.export.quantization import Clips

    record = trained_record(run)
    if not root and not record.data.synthetic:
        raise InputError(f"--int8 measures its cost on {record.data.name}. Give its place with --root PATH.")
    places = {"root": root, "keypoints": keypoints}
    (job,) = compose([f"dataset.{key}={quoted(place)}" for key, place in places.items() if place])
    settings = reused(record, run, job)
    manifest = unseen_data(settings, card.classes, run)
    announce_absent(manifest)
    if not (manifest.split("train") and manifest.split("val")):
        raise InputError(
            f"--int8 needs training and validation clips, and this {manifest.name} lacks one or the other. "
            "Export without it."
        )
    return Clips(manifest, settings.preprocessing(manifest, card))
