"""Sentences as words, in any script.

A letter keeps its combining marks. Where words have no spaces between them, each letter stands for a word:
telling where words end would take a dictionary, and its version would change the scores.
"""

import re
from collections.abc import Iterable

import regex  # `re` knows neither marks nor scripts

_SCRIPTS = "Han Hiragana Katakana Thai Lao Khmer Myanmar Tibetan".split()
_LONG_VOWEL = "\N{KATAKANA-HIRAGANA PROLONGED SOUND MARK}"
_UNSPACED = "[[" + "".join(rf"\p{{Script={name}}}" for name in _SCRIPTS) + _LONG_VOWEL + r"]&&\p{L}]"
_ALONE = rf"{_UNSPACED}\p{{M}}*"


def _letters(also: str = "") -> str:
    """Letters and digits of the other scripts. Persian and Indic words hold joiners of no width too."""
    letter = rf"[[\p{{L}}\p{{N}}{also}]--{_UNSPACED}]"
    return rf"{letter}(?:{letter}|[\p{{M}}\u200c\u200d])*"


# Joined by an apostrophe ("don't") or, between digits, by a point, comma or colon.
_WORD = regex.compile(rf"(?V1){_ALONE}|{_letters()}(?:(?:'|(?<=\d)[.,:](?=\d)){_letters()})*")
_PIECE = regex.compile(rf"(?V1) ?(?:{_ALONE}|{_letters('_')}(?:['’]{_letters('_')})*|\S)")
_PLAIN_PIECE = re.compile(r" ?(?:\w+(?:['’]\w+)*|\S)")
_UNSPACED_WORD, _HAN = regex.compile(f"(?V1){_UNSPACED}"), regex.compile(r"\p{Script=Han}")


def words(sentence: str) -> list[str]:
    """Lower case, without punctuation: "Don't re-do 3.5!" gives don't, re, do, 3.5."""
    return _WORD.findall(sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def pieces(sentence: str) -> list[str]:
    """Words and punctuation marks, each with the space before it, so that joining restores the text."""
    return _PIECE.findall(" " + " ".join(sentence.split()))


def split_by_script(sentence: str) -> bool:
    """Whether marks, or a script without spaces, have a say in its `pieces`."""
    return (found := pieces(sentence)) != _PLAIN_PIECE.findall("".join(found))


def bleu_tokeniser(references: Iterable[str]) -> str:
    """sacrebleu's name for the one that suits the language. Its default takes a Chinese clause for a word.

    A foreign name here and there changes nothing.
    """
    found = [word for sentence in references for word in words(sentence)]
    unspaced = list(filter(_UNSPACED_WORD.match, found))
    if 5 * len(unspaced) <= len(found):
        return "13a"
    return "zh" if sum(map(bool, map(_HAN.match, unspaced))) >= 0.9 * len(unspaced) else "char"
