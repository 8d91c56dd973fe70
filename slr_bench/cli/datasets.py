"""`slr-bench inspect` and `slr-bench download`."""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path

_USUAL_GRID = list(product((16, 32, 48), (1, 2, 3, 4)))


def inspect(arguments: Sequence[str]) -> None:
    from slr_bench.audit import audit_dataset
    from slr_bench.audit.pictures import SHEET_FRAMES
    from slr_bench.cli.composing import compose
    from slr_bench.config.inputs import SamplerSettings
    from slr_bench.data.preparation import prepare_clips
    from slr_bench.data.restoring import preprocessing_for
    from slr_bench.errors import InputError
    from slr_bench.video.cache import has_video

    jobs = [job.settings() for job in compose(arguments)]
    if len({job.dataset for job in jobs}) > 1:
        raise InputError(
            "inspect audits one dataset and split at a time. Give each its own command and output."
        )
    if not jobs:
        return
    job = jobs[0]
    manifest = job.dataset.load(to_inspect=True)
    if manifest.target != "sign":  # tens of hours of video: only the sheet's sentences are decoded, whole
        spread = SamplerSettings(name="uniform", frames=SHEET_FRAMES)
        job = job.model_copy(update={"sampler": spread})
    inputs = preprocessing_for(job, manifest.fps)
    if manifest.target == "sign" and inputs.sees_pictures and all(map(has_video, manifest.samples)):
        manifest = prepare_clips(manifest, inputs)  # finds the files that break after their first frame
    asked = [(job.sampler.frames, job.sampler.interval) for job in jobs if job.sampler.interval]
    audit_dataset(
        manifest,
        job.output.expanduser(),
        samplings=sorted({*asked, *(_USUAL_GRID if len(jobs) == 1 else ())}),
        render_clip=(lambda sample: inputs.views(sample)[0]) if inputs.sees_pictures else None,
        keypoints=job.dataset.keypoint_source,
    )


def download(arguments: Sequence[str]) -> None:
    from slr_bench.adapters.downloading import download_dataset, download_names

    parser = argparse.ArgumentParser("slr-bench download", description="Fetch, check and unpack a dataset.")
    parser.add_argument("name", metavar="NAME", help=", ".join(download_names()))
    parser.add_argument("--to", type=Path, required=True, metavar="DIR")
    parser.add_argument("--url", help="a mirror of the same file")
    options = parser.parse_args(arguments)
    download_dataset(options.name, options.to.expanduser(), url=options.url)
