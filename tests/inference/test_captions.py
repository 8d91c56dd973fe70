import os
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

from slr_bench import InputError, read_video
from slr_bench.inference.speech import Speaker
from slr_bench.streaming.captions import write_captioned, write_elan, write_srt
from slr_bench.streaming.spotting import Gloss
from slr_bench.video.streams import scan

LABELS = ["привет", "<i>x</i> & {\\an8}y\\N", "a\n\n2\n00:00:01,000 --> 00:00:02,000\x1b"]
SHOWN = [*LABELS[:2], "a 2 00:00:01,000 --> 00:00:02,000"]
GLOSSES = [Gloss(label, 0.75, 3599.5 + i, 3600.25 + i) for i, label in enumerate(LABELS)]


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not on PATH")
def test_ffmpeg_reads_the_subtitles_as_plain_text(tmp_path):
    write_srt(tmp_path / "a.srt", GLOSSES)
    command = ["ffmpeg", "-v", "error", "-i", tmp_path / "a.srt", "-c:s", "text", "-f", "srt", "-"]
    cues = subprocess.check_output(command, text=True).replace("\u2060", "").strip().split("\n\n")
    assert [cue.splitlines()[2].strip() for cue in cues] == SHOWN
    assert cues[0].splitlines()[1] == "00:59:59,500 --> 01:00:00,250"


def test_the_elan_file_holds_times_labels_and_its_video(tmp_path):
    (tmp_path / "out").mkdir()
    write_elan(tmp_path / "out" / "a.eaf", GLOSSES, tmp_path / "знак 1.MOV")
    root = ElementTree.parse(tmp_path / "out" / "a.eaf").getroot()
    slots = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")}
    notes = root.findall("TIER[@TIER_ID='gloss']/ANNOTATION/*")
    assert [note[0].text.strip() for note in notes] == SHOWN
    assert [slots[notes[0].get(f"TIME_SLOT_REF{n}")] for n in (1, 2)] == [3_599_500, 3_600_250]
    link = root.find("HEADER/MEDIA_DESCRIPTOR")
    assert unquote(link.get("RELATIVE_MEDIA_URL")) == "./../знак 1.MOV"
    assert link.get("MIME_TYPE") == "video/quicktime"


@pytest.mark.parametrize("name", ["variable_rate.mp4", "rotated_90.mp4", "browser_no_duration.webm"])
def test_a_caption_shows_only_during_its_gloss(awkward, tmp_path, name):
    seconds = scan(awkward / name).times[-1]
    write_captioned(tmp_path / "plain.mp4", [], awkward / name)
    write_captioned(tmp_path / "a.mp4", [Gloss("Ж" * 40, 1, seconds / 4, seconds / 2)], awkward / name)
    plain, captioned = (read_video(tmp_path / file).astype(int) for file in ("plain.mp4", "a.mp4"))
    times = scan(tmp_path / "a.mp4").times
    assert times[-1] == pytest.approx(seconds, abs=0.05)
    assert captioned.shape == read_video(awkward / name).shape
    middles = (times[:-1] + times[1:]) / 2
    changed = np.abs(captioned - plain)[:, :2].mean((1, 2, 3)) > 15
    assert (
        np.sum(changed != ((seconds / 4 <= middles) & (middles < seconds / 2))) <= 1
    )  # one may sit on a bound


@pytest.mark.skipif(os.name == "nt", reason="the mock is a shell script")
def test_speech_takes_its_text_on_standard_input(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Install espeak-ng"):
        Speaker()
    mock = tmp_path / "espeak-ng"
    mock.write_text('#!/bin/sh\nread -r text\nprintf "%s|%s" "$*" "$text" > "$0.log"\n')
    mock.chmod(0o755)
    Speaker("ru").say("-w $(x); [[h]] да_нет")
    assert (tmp_path / "espeak-ng.log").read_text() == "--stdin -v ru|-w $(x);   h   да нет"
    mock.write_text("#!/bin/sh\necho no such voice >&2\nexit 1\n")
    with pytest.raises(InputError, match="could not speak: no such voice"):
        Speaker().say("x")
