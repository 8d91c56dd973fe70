"""Which text labels a clip of continuous signing: its sentence, its glosses or pseudo-glosses."""

from collections.abc import Mapping
from typing import get_args

from slr_bench.adapters.listing import Listing
from slr_bench.errors import InputError
from slr_bench.manifest.pseudo_glosses import pseudo_glosses
from slr_bench.manifest.samples import Target


def choose_target(name: str, listing: Listing, asked: Target | None) -> Target:
    """`asked`, if the data has it. None is the data's own."""
    offered: dict[Target, object] = {
        "sign": listing.classes,
        "sentence": listing.sentences,
        "glosses": listing.glosses,
        "pseudo_glosses": listing.sentences,
    }
    if not any(offered.values()):
        raise InputError(
            f"The table of the dataset {name} has no label, sentence or glosses column with text in it. "
            "Name one so in its first row, or give dataset.columns.label=NAME or dataset.glosses=PATH."
        )
    target = asked or next(target for target, texts in offered.items() if texts)
    if target not in offered:
        raise InputError(f"dataset.target is {target!r}. Choose from: {', '.join(get_args(Target))}.")
    if offered[target]:
        return target
    if target == "sign":
        raise InputError(
            f"The dataset {name} holds sentences, not isolated signs. Use task=ctc or task=translation."
        )
    if not (listing.sentences or listing.glosses):
        raise InputError(
            f"The dataset {name} holds isolated signs, and has no {target.replace('_', '-')} to learn. "
            "Leave out task and dataset.target, or give sentence data: dataset=how2sign, or dataset=csv "
            "with a sentence or glosses column, which dataset.columns.sentence or .glosses can name."
        )
    if target == "glosses":
        raise InputError(
            f"The dataset {name} has sentences and no glosses. Give dataset.glosses=PATH (a table, or a "
            "folder of ELAN files), or derive stand-ins from the English with dataset.target=pseudo_glosses."
        )
    raise InputError(
        f"The dataset {name} has glosses and no sentences. Add a sentence column, or use task=ctc "
        "with dataset.target=glosses."
    )


def labels_of(listing: Listing, target: Target) -> Mapping[str, str]:
    """id -> text with single spaces, for a target other than "sign". A clip may have none."""
    if target == "glosses":
        return {i: " ".join(listing.gloss_tokens(text)) for i, text in listing.glosses.items()}
    split = pseudo_glosses if target == "pseudo_glosses" else str.split
    return {i: " ".join(split(text)) for i, text in listing.sentences.items()}
