"""`slr-bench export`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from slr_bench.errors import InputError

if TYPE_CHECKING:
    from slr_bench.export.quantization import Clips


def export(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("slr-bench export", description="Write a run's model as ONNX.")
    parser.add_argument("run", metavar="RUN", help="a run's or a fusion's folder, or hf://OWNER/NAME")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--int8", action="store_true", help="quantise, and measure the cost on validation clips"
    )
    parser.add_argument("--weights", action="store_true", help="add the weights for torch, for fine-tuning")
    parser.add_argument("--root", metavar="PATH", help="for --int8: the run's dataset.root")
    parser.add_argument("--keypoints", metavar="PATH", help="for --int8: the run's dataset.keypoints, if any")
    parser.add_argument("--trust-code", action="store_true", help="import the code that the run names")
    options = parser.parse_args(arguments)
    if (options.root or options.keypoints) and not options.int8:
        parser.error("--root and --keypoints are only for --int8")

    from slr_bench.card import WEIGHTS_FILE
    from slr_bench.console import console
    from slr_bench.export.exporting import export_run
    from slr_bench.export.readme import caveats
    from slr_bench.hub import model_path
    from slr_bench.inference.exported import is_export
    from slr_bench.inference.networks import classifier_card
    from slr_bench.results.fusion_card import is_fusion, model_folders
    from slr_bench.runs.leakage import SEEN_FILE, read_seen

    run, out = model_path(options.run).absolute(), options.out.expanduser()
    if is_export(run):
        raise InputError(f"{run} is an export already. Give the run that it was made from.")
    if is_fusion(run):
        if options.int8:
            raise InputError(
                f"{run} is a fusion, whose weights were chosen for its parts' float32 scores. Export it "
                "without --int8, or export the run of one part with it."
            )
    else:
        classifier_card(run)
    copies = []
    for folder in model_folders(run):
        read_seen(folder)  # so that a damaged list is not passed on
        names = [SEEN_FILE] * (folder / SEEN_FILE).exists() + [WEIGHTS_FILE] * options.weights
        copies += [(folder.relative_to(run) / name).as_posix() for name in names]
    clips = _clips(run, options) if options.int8 else None
    console.print(f"Exporting {run.name}. A large model takes a few minutes.")
    result = export_run(run, out, copies=copies, int8_on=clips, trust_code=options.trust_code)
    for caveat in caveats(result.run.data):
        console.print(caveat)
    if result.run.status != "finished":
        console.print(f"{result.run.name} is unfinished: these are its best weights so far.")
    print(f"Checked: the float32 logits are within {result.logit_error:.1e} of torch's.")
    if cost := result.int8:
        print(
            f"int8: {cost.float32_bytes / 1e6:.1f} MB to {cost.int8_bytes / 1e6:.1f} MB. Top-1 on "
            f"{cost.int8.count:,} validation clips: {cost.float32.top1:.1%} to {cost.int8.top1:.1%}; "
            f"{cost.changed:,} changed their best guess."
        )
    print(f"Exported to {out}")


def _clips(run: Path, options: argparse.Namespace) -> "Clips":
    from slr_bench.cli.composing import compose
    from slr_bench.cli.overrides import key_of, quoted
    from slr_bench.data.preparation import announce_absent, prepare_clips
    from slr_bench.export.quantization import Clips
    from slr_bench.runs.evaluating import evaluation_of
    from slr_bench.runs.method import Once
    from slr_bench.runs.reusing import Changes, trained_record

    data = trained_record(run).data
    if not options.root and not data.synthetic:
        raise InputError(f"--int8 measures its cost on {data.name}. Give its place with --root PATH.")
    places = {"root": options.root, "keypoints": options.keypoints}
    (job,) = compose([f"dataset.{key}={quoted(place)}" for key, place in places.items() if place])
    once = Once()
    method = evaluation_of(
        run, Changes(job.config, list(map(key_of, job.overrides)), options.trust_code), once
    )
    manifest = method.data(once)
    preprocessing = method.inputs(manifest)
    manifest = prepare_clips(manifest, preprocessing, ("train", "val"))
    announce_absent(manifest)
    if not (manifest.split("train") and manifest.split("val")):
        raise InputError(
            f"--int8 needs training and validation clips, and this {manifest.name} lacks one or the other. "
            "Export without it."
        )
    return Clips(manifest, preprocessing)
