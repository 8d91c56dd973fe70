"""`slr-bench evaluate` for an export or one of Slovo's released files. The result is an ordinary run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from slr_bench import __version__
from slr_bench.card import ModelCard
from slr_bench.cli.composing import Composed
from slr_bench.cli.overrides import key_of, shareable_command
from slr_bench.cli.reusing import overridden, reused, unseen_data
from slr_bench.config.settings import Settings
from slr_bench.data.preparation import announce, mean_padding, prepare_clips
from slr_bench.errors import InputError
from slr_bench.inference.exported import ONNX_FILE, read_export
from slr_bench.inference.networks import Network, load_network, model_place
from slr_bench.inference.released import ReleasedNetwork
from slr_bench.inference.scoring import score_clips
from slr_bench.manifest import Manifest
from slr_bench.reports import write_report
from slr_bench.results.describe import describe_data
from slr_bench.results.record import RECORD_FILE, Record, Weights, write_record
from slr_bench.results.scores import save_scores
from slr_bench.runs.leakage import SEEN_FILE
from slr_bench.storage import file_digest, value_digest

_TORCH_ONLY = ("trainer.workers", "trainer.precision", "trainer.micro_batch_size", "sweep.parallel")


class _Evaluation(NamedTuple):
    settings: Settings
    config: dict[str, Any]
    network: Network
    card: ModelCard
    weights: Weights
    manifest: Manifest
    scored: Manifest  # the same, with train in place of any val split that the model has learnt


def evaluate_onnx(path: Path, jobs: Sequence[Composed]) -> int:
    place, folders = model_place(path), []
    for job in jobs:
        if unused := [key for key in map(key_of, job.overrides) if key in _TORCH_ONLY]:
            raise InputError(f"{unused[0]} does not apply to an ONNX file. Leave it out.")
        evaluation = _released(place, job) if place.is_file() else _exported(place, job)
        folders.append(_run(evaluation, shareable_command("evaluate", ["run=ONNX", *job.overrides])))
    if folders:
        out = folders[0].parent / "reports" / f"onnx-{value_digest(sorted(f.name for f in folders))[:6]}"
        print(f"\nLeaderboard: {write_report(folders, out)}")
    return 0


def _exported(folder: Path, job: Composed) -> _Evaluation:
    export = read_export(folder)
    if file_digest(folder / SEEN_FILE) != export.files.get(SEEN_FILE):
        raise InputError(f"{folder / SEEN_FILE} has changed since the export. Copy or export it again.")
    settings, source = reused(export.run, folder, job), export.run.name
    network, card, _ = load_network(folder, device=settings.trainer.device)
    manifest = unseen_data(settings, card.classes, folder)
    config = settings.identity(manifest, source, settings.keypoints_digest(manifest))
    config |= {"evaluated": source, "onnx": export.precision}
    weights = Weights(name=source, sha256=export.files[ONNX_FILE], mean=card.mean, std=card.std)
    return _Evaluation(settings, config, network, card, weights, manifest, manifest)


def _released(path: Path, job: Composed) -> _Evaluation:
    dataset = job.config["dataset"]
    if dataset["name"] != "slovo" or dataset["max_classes"]:
        raise InputError(
            f"{path.name} is in no exported folder, so it is taken for one of Slovo's models, which are "
            "scored on all of Slovo's classes. Give dataset=slovo dataset.root=PATH, and no max_classes."
        )
    network = ReleasedNetwork(path, device=job.config["trainer"]["device"])
    settings = overridden(
        {**network.preprocessing, "model": job.config["model"] | {"name": network.name}}, path, job
    )
    manifest = settings.dataset.load()
    card = network.card(manifest.classes)
    if list(manifest.classes) != card.classes:
        raise InputError(
            "These annotations have other classes than Slovo's models. Use the makers' own file."
        )
    if learnt := sum(sample.listed_split != "test" for sample in manifest.split("test")):
        raise InputError(
            f"{path.name} was trained on {learnt:,} of these test clips, so a score on them would be too "
            "high. Use dataset.protocol=official."
        )
    manifest = prepare_clips(manifest, settings.preprocessing(manifest).store, split="test")
    identity = settings.identity(manifest, path.name)
    config = {key: value for key, value in identity.items() if key not in ("seed", "recipe", "trainer")}
    weights = Weights(name=path.name, sha256=file_digest(path), mean=card.mean, std=card.std)
    # Our validation split is drawn from the clips that the makers trained on.
    samples = tuple(s._replace(split="train") if s.split == "val" else s for s in manifest.samples)
    config |= {"evaluated": path.name, "onnx": "float32"}
    return _Evaluation(settings, config, network, card, weights, manifest, replace(manifest, samples=samples))


def _run(evaluation: _Evaluation, command: str) -> Path:
    import onnxruntime

    settings, config, network, card, weights, manifest, scored = evaluation
    announce(manifest)
    if not (test := manifest.split("test")):
        raise InputError(f"{manifest.name} has no usable test clips. slr-bench inspect shows what is there.")
    digest = value_digest([config, weights.sha256, manifest.fingerprint])[:10]
    name = f"{manifest.name}-{card.name}-onnx-{config['onnx']}-{digest}"
    folder = settings.output.expanduser().absolute() / name
    if (folder / RECORD_FILE).exists():
        return folder
    folder.mkdir(parents=True, exist_ok=True)  # before hours of scoring, in case it cannot be made
    scores = score_clips(network, settings.preprocessing(manifest, card), [*scored.split("val"), *test])
    record = Record(
        name=name,
        status="finished",
        config=config,
        command=command,
        data=describe_data(manifest, padding=mean_padding(manifest, settings.sampler.build())),
        weights=weights,
        metrics=save_scores(folder, scored, scores, temperature=card.temperature),
        environment={"slr_bench": __version__, "onnxruntime": onnxruntime.__version__},
    )
    write_record(folder, record)
    return folder
