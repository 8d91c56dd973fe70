"""A tree of clips as samples, read by `dataset.pattern` or, if it is plain, by its only reading."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from slr_bench.adapters.files import LEVELS_ABOVE, Video, find_clips
from slr_bench.adapters.folder_layouts import Layout, read_layout
from slr_bench.adapters.listing import SPLIT_NAMES, class_names, examples, setting
from slr_bench.adapters.path_patterns import SYNTAX, compile_pattern
from slr_bench.errors import InputError
from slr_bench.manifest import Sample
from slr_bench.manifest.tables import composed
from slr_bench.video.forms import Form, file_form

FOLDER_LAYOUT = "Put the clips in <root>/<class>/, or in <root>/train/<class>/ and <root>/test/<class>/."


def read_tree(root: Path, depth: int, pattern: str | None) -> tuple[list[Sample], list[str]]:
    """(samples, notes on what was left out)"""
    forms, others = find_clips(root, depth)
    if not forms:
        held = f", only {_by_suffix(others)}" if others else ""
        raise InputError(
            f"{root} holds no video, GIF, folder of frames or keypoints{held}. {FOLDER_LAYOUT} "
            "For a table of clips, use dataset=csv."
        )
    clips = _of_one_kind(forms)
    if pattern is None:
        layout = _layout(clips)
        if layout.doubt:
            raise InputError(f"{root} {layout.doubt}. {_readings(clips, layout)}")
        fitting = _matched(clips, layout.patterns[0])
    else:
        # A pattern may leave out the lone folders at the top, as a plain layout does.
        tries = (_matched(list(forms), "*/" * above + pattern) for above in range(_wrappers(clips) + 1))
        fitting = next(filter(None, tries), {})
        if not fitting:
            raise InputError(
                f"No clip in {root} fits {setting('pattern', pattern)}; one is "
                f"{'/'.join(_parts(clips[0]))!r}. {_readings(clips, _layout(clips))}"
            )
        chosen = _of_one_kind({clip: forms[clip] for clip in fitting})
        kinds = {forms[clip] for clip in chosen}
        clips = [*chosen, *(clip for clip, form in forms.items() if form in kinds and clip not in fitting)]
    above = _wrappers([clip for clip in clips if clip in fitting or forms[clip] is Form.VIDEO] or clips)
    samples, loose = [], []
    for clip in clips:
        clip_id = composed("/".join((*clip.folders[above:], clip.name)))
        if fields := fitting.get(clip):
            split = SPLIT_NAMES[fields["split"].lower()] if "split" in fields else None
            label, signer = fields["label"], fields.get("signer")
            samples.append(Sample(clip_id, clip.path, label, signer, split or "train", listed_split=split))
        else:
            loose.append(clip_id)
    notes = []
    if loose:
        where = "are in no class folder" if pattern is None else "do not fit dataset.pattern"
        notes.append(f"{len(loose):,} clips {where} and are not used: {examples(loose)}")
    if unused := [clip.name for clip in forms.keys() - set(clips)]:
        notes.append(f"{len(unused):,} clips in another form are not used: {_by_suffix(unused)}.")
    if others:
        notes.append(f"{len(others):,} files are not clips and are skipped: {_by_suffix(others)}.")
    return samples, notes


def _of_one_kind(forms: dict[Video, Form]) -> list[Video]:
    """Frames, keypoints and previews that lie beside videos were made from them, and would repeat them."""
    filmed = {(clip.folders, clip.stem) for clip, form in forms.items() if form is Form.VIDEO}
    kinds: dict[str, list[Video]] = {"files": [], "frames": [], "keypoints": []}
    for clip, form in forms.items():
        if form is not Form.GIF or (clip.folders, clip.stem) not in filmed:
            kinds["keypoints" if form.is_keypoints else "frames" if form is Form.FRAMES else "files"] += [
                clip
            ]
    spread = (clips for clips in kinds.values() if len({clip.folders for clip in clips if clip.folders}) > 1)
    return next(spread, max(kinds.values(), key=len))


def _wrappers(clips: Sequence[Video]) -> int:
    """How many lone folders of folders are at the top, such as the one that unpacking an archive adds."""
    folders = {clip.folders for clip in clips if clip.folders}
    for level in range(LEVELS_ABOVE):
        tops = {names[level] if len(names) > level + 1 else "" for names in folders}
        if len(tops) != 1 or min(tops) == "" or min(tops).lower() in SPLIT_NAMES:
            return level
    return LEVELS_ABOVE


def _parts(clip: Video) -> tuple[str, ...]:
    return tuple(composed("/".join((*clip.folders, clip.stem))).split("/"))


def _layout(clips: Sequence[Video]) -> Layout:
    above = _wrappers(clips)
    inside = [clip for clip in clips if clip.folders] or clips
    layout = read_layout([_parts(clip)[above:] for clip in inside])
    return layout._replace(patterns=["*/" * above + pattern for pattern in layout.patterns])


def _matched(clips: Sequence[Video], pattern: str) -> dict[Video, dict[str, str]]:
    """The fields of the clips that fit. A pattern that ends in an extension takes only such files."""
    regex, whole = compile_pattern(pattern), file_form(pattern)
    paths = (composed("/".join((*clip.folders, clip.name if whole else clip.stem))) for clip in clips)
    matches = zip(clips, map(regex.fullmatch, paths), strict=True)
    return {clip: match.groupdict() for clip, match in matches if match}


def _readings(clips: Sequence[Video], layout: Layout) -> str:
    lines = []
    for pattern in layout.patterns:
        if fitting := _matched(clips, pattern).values():
            classes = class_names(sorted({fields["label"] for fields in fitting}))
            part = f" (from {len(fitting):,} of {len(clips):,} clips)" if len(fitting) < len(clips) else ""
            lines.append(f"\n  {setting('pattern', pattern)}  gives {classes}{part}")
    if not lines:
        return f"{FOLDER_LAYOUT} Or say with dataset.pattern where a path holds the label. {SYNTAX}"
    return f"Add the pattern that gives your classes, or write your own:{''.join(lines)}\n{SYNTAX}"


def _by_suffix(names: Sequence[str]) -> str:
    counts = Counter(Path(name).suffix.lower() or "without an extension" for name in names)
    return examples([f"{counts[kind]:,} {kind}" for kind in sorted(counts, key=lambda k: (-counts[k], k))])
