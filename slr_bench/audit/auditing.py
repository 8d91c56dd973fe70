"""`slr-bench inspect`: measure a dataset, write the findings and pictures, and print a summary."""

import json
import random
from collections.abc import Callable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from slr_bench.audit import pictures
from slr_bench.audit.findings import Findings, collect, measure_clips
from slr_bench.audit.summary import spelt_out, summarise
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Manifest, Sample
from slr_bench.pose.store import KeypointStore
from slr_bench.storage import replacing
from slr_bench.video.cache import has_video
from slr_bench.video.streams import UnreadableVideo

SHEET_CLIPS = 12
PICTURES = ("balance.png", "sentences.png", "videos.png", "sampling.png", "contact_sheet.png")


def audit_dataset(
    manifest: Manifest,
    out: Path,
    *,
    samplings: Sequence[tuple[int, int]],
    render_clip: Callable[[Sample], np.ndarray] | None,
    keypoints: Path | None = None,
) -> Findings:
    """Write `out/audit.json` and the pictures, and return what the first holds.

    `samplings` are (frames, interval). `render_clip` gives uint8 [T, H, W, 3], as the model gets it.
    Without it, and for a clip without a video, its keypoints are drawn, from `keypoints` if given.
    """
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be created ({error.strerror}). Choose another output.") from None
    sheet, failures, drawn = [], {}, False
    for sample in _sheet_samples(manifest):
        try:
            if render_clip and has_video(sample):
                sheet.append((sample, render_clip(sample)))
            else:
                sheet.append((sample, pictures.skeletons(KeypointStore(keypoints).open(sample))))
                drawn = True
        except UnreadableVideo as error:  # probing decodes only the first frame
            failures[sample.id] = error.reason
    manifest = manifest.without(failures)
    clips = measure_clips(manifest.samples, keypoints)
    findings = collect(manifest, clips, samplings)
    with replacing(out / "audit.json") as path:
        text = json.dumps(findings, indent=1, ensure_ascii=False) + "\n"
        path.write_text(text, encoding="utf-8", errors="backslashreplace")

    balance, sentences, videos, sampling, contact_sheet = paths = [out / name for name in PICTURES]
    for path in paths:  # an earlier audit's picture must not pass for this one's
        path.unlink(missing_ok=True)
    title = f"{manifest.name}, {len(manifest.samples):,} of {findings['annotated']['clips']:,} clips"
    if manifest.classes:
        pictures.plot_balance(findings, title, balance)
    else:
        listed = manifest.listed
        heading = f"{manifest.name}, all {len(listed):,} listed sentences"
        pictures.plot_texts(listed, manifest.target, findings["annotated"]["text"], heading, sentences)
    if clips:
        pictures.plot_videos(clips, title, videos)
    if findings["sampling"]:
        pictures.plot_sampling(findings["sampling"], f"{title}, at {manifest.fps:g} fps", sampling)
    if sheet:
        shown = f"as the model gets it\n{pictures.frame_numbers(len(sheet[0][1]))}"
        if drawn or manifest.target != "sign":
            shown = "each clip from its start to its end"
        pictures.draw_contact_sheet(sheet, f"{manifest.name}, {shown}", contact_sheet)
    written = ", ".join(path.name for path in paths if path.exists())
    print(f"{summarise(findings)}\n\nFull lists: {spelt_out(str(out / 'audit.json'))}\nBeside it: {written}")
    return findings


def _sheet_samples(manifest: Manifest) -> list[Sample]:
    """The same few clips each time, from every split and of different classes as far as possible."""
    rng = random.Random(0)
    splits = [rng.sample(samples, len(samples)) for samples in map(manifest.split, SPLITS)]
    mixed = [sample for sample in chain.from_iterable(zip_longest(*splits)) if sample]
    firsts: dict[str, Sample] = {}
    for sample in mixed:
        firsts.setdefault(sample.label, sample)
    chosen = list(dict.fromkeys([*firsts.values(), *mixed[: 2 * SHEET_CLIPS]]))[:SHEET_CLIPS]
    return sorted(chosen, key=lambda sample: SPLITS.index(sample.split))
