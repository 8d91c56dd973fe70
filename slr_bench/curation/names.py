"""Matching names across tables that different programs have saved."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from slr_bench.manifest.tables import composed
from slr_bench.video.forms import VIDEO_SUFFIXES


def loosely(name: str) -> str:
    """Without what spreadsheets change: letter case, an apostrophe in front, the zeros of `007` or `7.0`."""
    text = composed(name).casefold().lstrip("'")
    number = text.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdecimal() else text


def _parts(name: str) -> tuple[tuple[str, ...], str, str]:
    """(folders, stem, the video suffix if there is one)"""
    *folders, last = loosely(name).replace("\\", "/").split("/")
    stem, dot, suffix = last.rpartition(".")
    if dot + suffix not in VIDEO_SUFFIXES:
        stem, suffix = last, ""
    return tuple(folder for folder in folders if folder != "."), loosely(stem), suffix


class VideoNames:
    """Finds `day1/A7.mp4` as itself, `a7.MP4`, `a7` or `uploads/day1/a7.mp4`, and never as `day2/a7.mp4`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._found: dict[str, Sequence[str]] = {name: (name,) for name in names}
        self._names = list(self._found)

    @cached_property
    def _by_stem(self) -> dict[str, dict[tuple[str, ...], list[tuple[str, str]]]]:
        """stem -> folders -> (suffix, name)"""
        index: dict[str, dict[tuple[str, ...], list[tuple[str, str]]]] = {}
        for name in self._names:
            folders, stem, suffix = _parts(name)
            for start in range(len(folders) + 1):
                tail = ("*", *folders[start:]) if start else folders  # a star: more folders come before
                index.setdefault(stem, {}).setdefault(tail, []).append((suffix, name))
        return index

    def matches(self, text: str) -> Sequence[str]:
        """The names that `text` may mean, of the closest kind that there is."""
        if text not in self._found:
            self._found[text] = self._search(text)
        return self._found[text]

    def _search(self, text: str) -> Sequence[str]:
        folders, stem, suffix = _parts(text)
        known = self._by_stem.get(stem, {})
        for tail in (folders, ("*", *folders), *(folders[n + 1 :] for n in range(len(folders)))):
            if names := [name for own, name in known.get(tail, ()) if own == suffix or not (own and suffix)]:
                return names
        return ()
