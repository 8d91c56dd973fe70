"""The ways in which a tree of clips can be read, each as a pattern. Only a plain tree has just one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from slr_bench.adapters.listing import SPLIT_NAMES, split_named
from slr_bench.adapters.path_patterns import SPLIT_WORD, compile_pattern

Parts = tuple[str, ...]  # a clip's folders, and then its name without the extension

_PEOPLE = "signer|participant|speaker|subject|subj|person|user|performer|actor|informant|volunteer|s|p"
_OTHERS = (
    "take|session|sess|batch|part|day|cam|camera|view|rep|trial|set|fold|clip|video|vid|sample|img|mvi|dsc|"
    "pxl|mov|win|rec|recording|front|side|left|right|top|rgb|color|depth|raw|extra|old|new|copy|aug"
)
_SIGNER = re.compile(rf"(?:{_PEOPLE})[ _-]?\d+|(?:signer|participant|user)[ _-]\w+", re.IGNORECASE)
_NO_SIGN = re.compile(rf"(?:{_PEOPLE}|{_OTHERS})s?[ _-]?(?P<number>\d*)", re.IGNORECASE)
_WORD = re.compile(r"\D{3,}|\D*[^\x00-\x7f]\D*")
_NAME_FORMS = ("{label}_*", "{label}_*_*", "*_{label}_*", "*_{label}")
_IN_NAMES = (*(form.replace("_", gap) for gap in "_- " for form in _NAME_FORMS), "{label}#", "{label}")


class Layout(NamedTuple):
    patterns: list[str]  # the likeliest first
    doubt: str = ""  # why the first may not be taken unasked


def read_layout(paths: Sequence[Parts]) -> Layout:
    depth = _usual_depth(paths)
    levels = [{path[level] for path in paths if len(path) > level + 1} for level in range(depth)]
    holders = {path[0] for path in paths if len(path) > 2}
    roles = ["*"] * depth
    # TRAIN and TEST are signs too: alone, such a folder is a split only when it holds folders.
    stated = sorted(filter(split_named, holders))
    if len(set(map(split_named, stated))) < 2:
        stated = [name for name in stated if name.lower() in SPLIT_NAMES]
    for level, names in enumerate(levels):
        splits = set(map(split_named, names))
        if (level == 0 and stated) or (len(splits) > 1 and None not in splits):
            roles[level] = _split_role(names)
            break
    free = [level for level, role in enumerate(roles) if role == "*"]
    in_names = dict(_labels_in_names([path[-1] for path in paths]))

    def in_folder(level: int) -> str:
        labels = [path[level] if len(path) > level + 1 else "" for path in paths]
        return _pattern(paths, roles, level, labels, "*")

    by_name = [_pattern(paths, roles, depth, labels, form) for form, labels in in_names.items()]
    if not free:
        if not depth:
            return Layout(by_name, "has no clip inside a class folder")
        return Layout([*by_name, "{label}/*"], "has folders that are named as splits, and no class folders")
    first, *deeper = free
    rivals = [level for level in deeper if _may_be_classes(levels[level])]
    others = [*map(in_folder, reversed(rivals)), *by_name]
    if stated and (beside := sorted(name for name in levels[0] if not split_named(name))):
        return Layout(
            [in_folder(first), *others, "{label}/**/*"],
            f"has the split folder {stated[0]!r} and beside it {beside[0]!r}, which is not one (if it is, "
            "name it train, val or test)",
        )
    if all(map(_is_numbered_other, levels[first])):
        doubt = f"has folders such as {min(levels[first])!r}, which do not look like classes"
        return Layout([*others, in_folder(first)], doubt)
    if rivals or any(_contradicts(paths, first, labels) for labels in in_names.values()):
        return Layout([*others, in_folder(first)], "can be read in more than one way")
    if category := _category(paths, first):
        innermost = "/".join([*roles[:first], "**/{label}/*"])
        return Layout([innermost, in_folder(first)], f"has folders inside {category!r} that may be classes")
    last = max([first, *(level for level in range(depth) if level not in free)])
    return Layout(["/".join([*roles[:first], "{label}", *roles[first + 1 : last + 1], "**/*"])])


def _category(paths: Sequence[Parts], level: int) -> str | None:
    """A class's folder that holds only other folders, as with Animals/Dog and Animals/Cat beside Hello."""
    inside: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        if len(path) > level + 1:
            inside[path[level]].add(path[level + 1] if len(path) > level + 2 else "")
    found = (name for name, names in inside.items() if "" not in names and _may_be_classes(names))
    return next((name for name in found if not all(map(split_named, inside[name]))), None)


def _usual_depth(paths: Sequence[Parts]) -> int:
    """How many folders at least half of the clips are below; two or more if a split folder has folders."""
    depths = sorted(len(path) - 1 for path in paths if len(path) > 1)
    below_split = any(len(path) > 2 and path[0].lower() in SPLIT_NAMES for path in paths)
    return max(depths[len(depths) // 2], 2 * below_split) if depths else 0


def _split_role(names: Collection[str]) -> str:
    forms = {re.sub(SPLIT_WORD, "{split}", name, count=1) for name in names if split_named(name)}
    return (
        min(forms) if len(forms) == 1 and re.fullmatch(r"[\w -]*{split}[\w -]*", min(forms)) else "*{split}*"
    )


def _is_numbered_other(name: str) -> bool:
    """LEFT and DAY are signs; `day2` is not."""
    return bool(_SIGNER.fullmatch(name) or ((found := _NO_SIGN.fullmatch(name)) and found["number"]))


def _may_be_classes(names: Collection[str]) -> bool:
    return len(names) > 1 and not all(_SIGNER.fullmatch(name) or _NO_SIGN.fullmatch(name) for name in names)


def _labels_in_names(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """(pattern, each name's label) for the patterns that fit all names and give labels that recur."""
    found: list[set[str]] = []
    for form in _IN_NAMES:
        regex = compile_pattern(form)
        if all(map(regex.fullmatch, names)):
            labels = [match["label"] for match in map(regex.fullmatch, names) if match]
            classes = set(labels)
            counts_takes = not form.startswith("{label}") and all(map(str.isdecimal, classes))
            counts_takes |= all(map(str.isdecimal, names)) or (form == "{label}#" and bool(found))
            recurs = 2 * len(classes) <= len(names) and _may_be_classes(classes)
            whole_again = form == "{label}" and found
            if recurs and not counts_takes and not whole_again and classes not in found:
                found.append(classes)
                yield form, labels


def _contradicts(paths: Sequence[Parts], level: int, labels: Sequence[str]) -> bool:
    """Whether words in the files' names divide the folders, as in alice/hello_1 and Animals/dog_1."""
    pairs = Counter(
        (path[level], label)
        for path, label in zip(paths, labels, strict=True)
        if len(path) > level + 1 and path[level].lower() not in path[-1].lower()
    )
    words = [pair for pair in pairs if _WORD.fullmatch(pair[1]) and not _NO_SIGN.fullmatch(pair[1])]
    divided = len(words) >= 1.5 * len({folder for folder, _ in words})
    return divided and 2 * sum(pairs[pair] for pair in words) > len(paths)


def _pattern(
    paths: Sequence[Parts], roles: Sequence[str], place: int, labels: Sequence[str], name: str
) -> str:
    """With the label in the folder at level `place`, or past the last level in the file's `name`."""
    folders = ["{label}" if level == place else role for level, role in enumerate(roles)]
    for level in (level for level, role in enumerate(folders) if role == "*"):
        pairs = {(path[level], label) for path, label in zip(paths, labels, strict=True) if path[level + 1 :]}
        names = {folder for folder, _ in pairs}
        # Each signer performs many of the signs, whereas a sign has one category.
        crossed = level < place and len(pairs) >= 1.5 * len(set(labels)) and _may_be_classes(names)
        if crossed or all(map(_SIGNER.fullmatch, names)):
            folders[level] = "{signer}"
            break
    if any(len(path) != len(roles) + 1 for path in paths):
        while folders[-1:] == ["*"]:
            folders.pop()
        folders.append("**")
    return "/".join([*folders, name])
