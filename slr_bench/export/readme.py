"""An export's model card for people to read."""

import json
import shlex
from pathlib import Path

from slr_bench.adapters.catalog import known_spec
from slr_bench.card import CARD_FILE, EXPORT_FILE, FUSION_FILE, WEIGHTS_FILE, ModelCard, read_card
from slr_bench.console import markdown_text
from slr_bench.export.metadata import front_matter
from slr_bench.inference.exported import ONNX_FILE, Export, Int8Cost
from slr_bench.inference.onnx_network import INPUT_NAME
from slr_bench.results.fusion import DOUBT
from slr_bench.results.fusion_card import is_fusion, model_folders, part_folders, read_fusion_card
from slr_bench.results.record import Data, Metrics, Record

README_FILE = "README.md"

_UNKNOWN_LICENCE = "not known to slr-bench. State it here before you share this model"
_SCORES_HEADER = ["| | Clips | Top-1 | Top-5 | Mean per class |", "|---|--:|--:|--:|--:|"]


def describe_export(export: Export, folder: Path) -> str:
    """`folder` holds the export's cards."""
    run, card = export.run, read_fusion_card(folder) if is_fusion(folder) else read_card(folder)
    tuned = " The fusion's weights were fitted to the val clips, so that score is optimistic."
    sections = [
        [front_matter(export)],
        [f"# {markdown_text(card.name)} on {markdown_text(run.data.name)}"],
        [f"Names one of {len(card.classes):,} signs in a video. Exported as {export.precision} ONNX."],
        ["    slr-bench predict THIS_FOLDER VIDEO"],
        ["From the Hugging Face Hub, write `hf://OWNER/NAME` for `THIS_FOLDER`."],
        *([f"**{warning}**"] for warning in caveats(run.data)),
        ["## Data"],
        _data(run),
        ["Check the terms of this data, and of the first weights, before you use or share the model."],
        ["## Scores"],
        ["Of the run, in torch." + tuned * bool(run.parts and "val" in run.metrics)],
        [*_SCORES_HEADER, *(_row(split, m) for split, m in run.metrics.items() if isinstance(m, Metrics))],
        [f"In float32 ONNX, logits were within {export.logit_error:.1e} of torch's on two made-up inputs."],
        *(_int8(export.int8) if export.int8 else []),
        *_models(folder, Path()),
        ["## Fine-tuning"],
        *_fine_tuning(run, folder),
        [f"`{EXPORT_FILE}` holds the run's whole record and each file's SHA-256."],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections) + "\n"


def caveats(data: Data) -> list[str]:
    found = []
    if data.synthetic:
        found.append("Synthetic data: this model has seen only rendered figures, and knows no sign language.")
    if data.partial:
        used = sum(split.readable for split in data.coverage.values())
        found.append(
            f"Partial data: {len(data.classes):,} of {data.total_classes:,} classes, and {used:,} of their "
            f"{used + len(data.absent):,} clips. Its scores cannot be compared with published ones."
        )
    return found


def _data(run: Record) -> list[str]:
    data, spec = run.data, known_spec(run.data.name)
    fold = "" if data.fold is None else f", fold {data.fold}"
    facts = {
        "Dataset": markdown_text(f"{data.name}, protocol {data.protocol}{fold}"),
        "Licence": spec.licence if spec and spec.licence else _UNKNOWN_LICENCE,
        **({"Citation": spec.citation} if spec and spec.citation else {}),
        "Clips": ", ".join(f"{part.readable:,} {split}" for split, part in data.coverage.items()),
        "Fingerprint": markdown_text(data.fingerprint),
        **(
            {} if run.parts else {"First weights": markdown_text(run.weights.name if run.weights else "none")}
        ),
        "Run": markdown_text(run.name),
        "Command": markdown_text(run.command),
    }
    return ["| | |", "|---|---|", *(f"| {name} | {fact} |" for name, fact in facts.items())]


def _row(name: str, metrics: Metrics) -> str:
    shares = (metrics.top1, metrics.top5, metrics.mean_class_top1)
    return f"| {name} | {metrics.count:,} | {' | '.join(f'{share:.1%}' for share in shares)} |"


def _int8(cost: Int8Cost) -> list[list[str]]:
    return [
        ["## The cost of int8"],
        [
            f"On the validation clips, of which {cost.changed:,} changed their best guess. The scores above "
            "are not those of this file: `slr-bench evaluate run=THIS_FOLDER` measures them."
        ],
        [
            *_SCORES_HEADER,
            _row(f"float32, {cost.float32_bytes / 1e6:.1f} MB", cost.float32),
            _row(f"int8, {cost.int8_bytes / 1e6:.1f} MB", cost.int8),
        ],
    ]


def _fine_tuning(run: Record, top: Path) -> list[list[str]]:
    folders = model_folders(top)
    if all((folder / WEIGHTS_FILE).exists() for folder in folders):
        places = (Path("THIS_FOLDER", folder.relative_to(top)).as_posix() for folder in folders)
        return [
            [f"`{WEIGHTS_FILE}` holds the weights for torch. Add your dataset to this command:"],
            [
                f"    slr-bench train {_choice(read_card(folder))} {shlex.quote(f'model.weights={place}')}"
                for folder, place in zip(folders, places, strict=True)
            ],
        ]
    digest = None if run.parts else read_card(top).sha256
    where = markdown_text(run.name) + f", in the `{WEIGHTS_FILE}` with SHA-256 `{digest}`" * bool(digest)
    return [
        [
            f"This folder holds only the ONNX form. The weights for torch are in the run {where}. "
            "`slr-bench export RUN --weights` adds them to an export."
        ]
    ]


def _choice(card: ModelCard) -> str:
    """The overrides that build this network again."""
    if card.net:
        words, own = ["model=custom", f"model.inputs={card.inputs}"], {"net": card.net}
    elif card.library:
        words, own = [f"model={card.library}", f"model.name={card.name}"], {}
    else:
        words, own = [f"model={card.name}"], {}
    sections = {**own, "options": card.options}
    settings = (
        (f"{name}.{key}", value) for name, section in sections.items() for key, value in section.items()
    )
    return shlex.join([*words, *(f"++model.{key}={_override(value)}" for key, value in settings)])


def _override(value: object) -> str:
    """In Hydra's grammar, which is JSON's but for a mapping's bare keys."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_override(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_override, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _models(top: Path, at: Path) -> list[list[str]]:
    """The sections on the model in `top / at`, and on those in it."""
    where = f" of `{at.as_posix()}`" * bool(at.parts)
    if not is_fusion(top / at):
        return [[f"## Input and output{where}"], _interface(read_card(top / at), part=bool(at.parts))]
    card, folders = read_fusion_card(top / at), [part.relative_to(top) for part in part_folders(top / at)]
    rows = (
        f"| `{folder.as_posix()}` | {markdown_text(part.name)} | {part.temperature:g} | {part.weight:g} |"
        for folder, part in zip(folders, card.parts, strict=True)
    )
    chosen = "fitted on validation" if card.calibrated else "equal, and the result is not calibrated"
    return [
        [f"## Parts{where}"],
        ["| Folder | Run | Temperature | Weight |", "|---|---|--:|--:|", *rows],
        [
            "Raise each part's probabilities to the power 1 / temperature, scale them to sum to 1, add "
            f"{DOUBT:g} / {len(card.classes)}, and take the logarithm. The softmax of the weighted sum gives "
            f"the probabilities, in the order of `classes` in `{FUSION_FILE}`. There, a part with another "
            f"order has `columns`: its output for each class. The weights are {chosen}."
        ],
        *(section for folder in folders for section in _models(top, folder)),
    ]


def _interface(card: ModelCard, *, part: bool) -> list[str]:
    given = {
        "pixels": f"uint8 [1, 3, {card.frames}, {card.size}, {card.size}]: RGB in 0..255, not normalised",
        "keypoints": f"float32 [1, {card.frames}, 50, 3]: a skeleton in shoulder widths, NaN where a point "
        "is absent",
        "landmarks": f"float32 [1, {card.frames}, 75, 3]: MediaPipe's body, left hand and right hand, about "
        "the picture's centre, with its longer side from -1 to 1; NaN where a point is absent",
        "crops": f"float32 [1, {card.frames}, 3, {10 + 3 * card.size**2}]: the left hand (mirrored), the "
        "right hand and the face. Each has 10 numbers for its place, NaN where absent, and then "
        f"[{card.size}, {card.size}, 3] RGB pixels in 0..255",
    }[card.inputs]
    views = card.preprocessing["sampler"]["views"]
    by_logits = card.preprocessing["sampler"].get("average") == "logits"
    steps = ["Take the logits" if by_logits else "Take the softmax of the logits"]
    if card.takes_keypoints and card.preprocessing["pose"].get("mirror_view"):
        steps.append(
            "average it with that of the mirrored skeleton (x negated, left and right points exchanged)"
        )
    if views > 1:
        steps.append(f"average over the sampler's {views} views")
    if by_logits:
        steps.append("take the softmax")
    if card.temperature and not part:  # a fusion has its own
        steps.append(
            f"raise it to the power 1 / {card.temperature:g}, fitted on validation, and scale it to sum to 1"
        )
    probabilities = ", then ".join(steps) + ("." if card.temperature or part else ". It is not calibrated.")
    return [
        f"- `{ONNX_FILE}` takes `{INPUT_NAME}`, {given}.",
        f"- It gives `logits`, float32 [1, {len(card.classes)}], in the order of `classes` in `{CARD_FILE}`.",
        f"- {probabilities}",
        f"- `preprocessing` in `{CARD_FILE}` says how a video becomes an input.",
    ]
