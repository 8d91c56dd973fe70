"""What `slr-bench predict` does with each video, for each kind of model."""

import json
import signal
import threading
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

from slr_bench.adapters.files import find_clips
from slr_bench.adapters.own_data import FOLDER_DEPTH
from slr_bench.adapters.slovo import NO_EVENT
from slr_bench.card import CARD_FILE, read_card
from slr_bench.config.validation import validated
from slr_bench.console import console, printable
from slr_bench.errors import InputError
from slr_bench.hub import model_path
from slr_bench.inference.explain import why_not_explained, write_explanation
from slr_bench.inference.guessing import Guess
from slr_bench.inference.speech import Speaker
from slr_bench.machine import usable_cores
from slr_bench.recognizer import Recognizer
from slr_bench.storage import unused_path
from slr_bench.streaming.camera import watch
from slr_bench.streaming.captions import write_captioned, write_elan, write_srt
from slr_bench.streaming.spotting import Gloss
from slr_bench.streaming.stream import Stream, StreamSettings
from slr_bench.video.forms import clip_form, clip_name

_MOST_AHEAD = 8

Answer = Callable[[Path], None]


class _Printer:
    def __init__(self, options: Namespace) -> None:
        self.json, self._speaker = options.json, Speaker(options.voice) if options.speak else None

    def line(self, source: object, text: str, /, **fields: object) -> None:
        as_json = json.dumps({"video": str(source), **fields})
        print(as_json if self.json else printable(f"{source}: {text}"), flush=True)

    def signs(self, source: object, signs: Sequence[Guess | Gloss]) -> None:
        def shown(sign: Guess | Gloss) -> str:
            when = f"{sign.start:.2f}-{sign.end:.2f} s " if isinstance(sign, Gloss) else ""
            return f"{when}{sign.label} {sign.score:.1%}"

        text = " | ".join(map(shown, signs)) or "no sign was found"
        self.line(source, text, predictions=[sign._asdict() for sign in signs])

    def say(self, text: str) -> None:
        if self._speaker and text != NO_EVENT:
            self._speaker.say(text)


def answer_all(options: Namespace) -> int:
    printer, folder = _Printer(options), model_path(options.model)
    settings = validated(StreamSettings, options.settings)
    if (folder / CARD_FILE).is_file() and (card := read_card(folder)).task != "classification":
        answer, paths = _sentences(options, printer), _all_clips(options, keypoints=card.takes_keypoints)
    else:
        recognizer = _recognizer(options)
        if options.camera is not None:
            _camera(options, printer, recognizer, settings)
            return 0
        paths = _all_clips(options, keypoints=recognizer.loaded.takes_keypoints and not options.stream)
        if options.stream:
            answer = _streams(options, printer, recognizer)
        else:
            answer = _signs(options, printer, recognizer, paths)
    failed = False
    for path in paths:
        try:
            answer(path)
        except InputError as error:
            console.print(printable(f"error: {error}"))
            failed = True
    return int(failed)


def _recognizer(options: Namespace) -> Recognizer:
    """Whatever it cannot do is refused before the first video."""
    recognizer = Recognizer.load(options.model, device=options.device, trust_code=options.trust_code)
    if options.beam:
        raise InputError(
            f"--beam is for sentence models, and {options.model} names single signs. Leave it out."
        )
    if options.explain and (cause := why_not_explained(recognizer.loaded)):
        raise InputError(
            f"--explain needs the run folder of an RGB model, and {options.model} is none. {cause}"
        )
    if options.stream and (cause := recognizer.loaded.why_not_streamed()):
        raise InputError(cause)
    for folder in filter(None, (options.explain, options.srt, options.elan, options.captioned)):
        folder.mkdir(parents=True, exist_ok=True)
    return recognizer


def _sentences(options: Namespace, printer: _Printer) -> Answer:
    for name in ("stream", "explain", "mirror"):
        if getattr(options, name):
            raise InputError(
                f"--{name} is for models of single signs, and {options.model} transcribes sentences. "
                "Give it videos of one sentence each, without that option."
            )
    from slr_bench.inference.transcriber import Transcriber

    transcriber = Transcriber.load(
        options.model, device=options.device, beam=options.beam, trust_code=options.trust_code
    )

    def answer(path: Path) -> None:
        text = transcriber.transcribe(path)
        printer.line(path, text, text=text)
        printer.say(text)

    return answer


def _ahead(prepare: Callable[[Path], Any], paths: Sequence[Path]) -> Iterator[Future[Any]]:
    """Each video's result in turn. Decoding costs more than a small model, so the next few are under way."""
    threads = min(usable_cores(), _MOST_AHEAD)
    pool = ThreadPoolExecutor(threads)
    try:
        started = (pool.submit(prepare, path) for path in paths)
        waiting = deque(islice(started, threads))
        while waiting:
            waiting.extend(islice(started, 1))
            yield waiting.popleft()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # nobody wants the rest


def _signs(options: Namespace, printer: _Printer, recognizer: Recognizer, paths: Sequence[Path]) -> Answer:
    """To be called for each of `paths` in turn."""
    prepared = _ahead(lambda path: recognizer.inputs(recognizer.open(path), mirror=options.mirror), paths)

    def answer(path: Path) -> None:
        inputs = next(prepared).result()
        guesses = recognizer.guesses(inputs, top=options.top)
        printer.signs(path, guesses)
        if options.explain:
            stem = unused_path(options.explain, f"{clip_name(path)}.heat", ".mp4", ".png").stem
            best, view = recognizer.classes.index(guesses[0].label), inputs[len(inputs) // 2]
            for written in write_explanation(recognizer.loaded, view, best, options.explain, stem):
                console.print(f"Wrote {written}")
        printer.say(guesses[0].label)

    return answer


def _streams(options: Namespace, printer: _Printer, recognizer: Recognizer) -> Answer:
    fps = recognizer.loaded.fps
    return lambda path: _follow(options, printer, recognizer.stream(path, **options.settings), path, fps)


def _camera(options: Namespace, printer: _Printer, recognizer: Recognizer, settings: StreamSettings) -> None:
    stop = threading.Event()
    with Stream(recognizer.loaded, settings) as stream:
        console.print(f"Opening camera {options.camera}. Ctrl-C stops it.")
        previous = {n: signal.signal(n, lambda *_: stop.set()) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            _follow(options, printer, watch(stream, options.camera, stop), None, recognizer.loaded.fps)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    if stream.dropped:
        console.print(f"Windows left out to keep up with the camera: {stream.dropped:,}.")


def _follow(
    options: Namespace, printer: _Printer, found: Iterable[Gloss], video: Path | None, fps: float
) -> None:
    """A file's JSON is one line at its end. All else is printed as it is found."""
    source, at_once = video or f"camera{options.camera}", not (printer.json and video)
    glosses: list[Gloss] = []
    try:
        for gloss in found:
            glosses.append(gloss)
            if at_once:
                printer.signs(source, [gloss])
            printer.say(gloss.label)
    except InputError:
        if glosses and not video:  # a camera's signs cannot be had again
            _save(options, glosses, video, fps)
        raise
    if not (at_once and glosses):
        printer.signs(source, glosses)
    _save(options, glosses, video, fps)


def _save(options: Namespace, glosses: list[Gloss], video: Path | None, fps: float) -> None:
    def target(folder: Path, suffix: str) -> Path:
        path = unused_path(
            folder, f"{clip_name(video) if video else f'camera{options.camera}'}.signs", suffix
        )
        console.print(f"Writing {path}")
        return path

    if options.srt:
        write_srt(target(options.srt, ".srt"), glosses)
    if options.elan:
        write_elan(target(options.elan, ".eaf"), glosses, video)
    if options.captioned and video:
        write_captioned(target(options.captioned, ".mp4"), glosses, video, fps)


def _all_clips(options: Namespace, *, keypoints: bool) -> list[Path]:
    return [path for given in options.videos for path in _clips(given, keypoints=keypoints)]


def _clips(given: Path, *, keypoints: bool) -> list[Path]:
    """A folder that is no clip stands for its videos, or else for its keypoints if the model takes them."""
    if not given.is_dir():
        return [given]
    form = clip_form(given)
    forms = {given: form} if form else {v.path: own for v, own in find_clips(given, FOLDER_DEPTH)[0].items()}
    found = [path for path in forms if not forms[path].is_keypoints] or (list(forms) if keypoints else [])
    if not found:
        only = ", only keypoints, and this needs pictures" if forms else ""
        raise InputError(f"{given} holds no videos{only}. Give video files, or a folder of them.")
    return sorted(found)
