"""Tokens and BLEU in scripts without spaces, and with combining marks."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
import sacrebleu

from slr_bench import evaluate, load_manifest, train
from slr_bench.manifest.text import bleu_tokeniser, pieces, split_by_script, words
from slr_bench.reports.grouping import group_runs
from slr_bench.reports.runs import load_runs
from slr_bench.results.record import read_record
from slr_bench.results.sentences import bleu4, save_sentences
from slr_bench.tasks.sentences import Written, tokens_of
from slr_bench.tasks.translation import Translation

CHINESE = Path(__file__).parents[1] / "user_inputs" / "bleu_chinese" / "clips.csv"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("我用iPhone 15看书。", "我|用|iphone|15|看|书"),
        ("コーヒーを飲む", "コ|ー|ヒ|ー|を|飲|む"),
        ("ฉันกินข้าว ๒๕", "ฉั|น|กิ|น|ข้|า|ว|๒๕"),
        ("मैं किताब पढ़ता हूँ।", "मैं|किताब|पढ़ता|हूँ"),
        ("நான் பள்ளிக்கு", "நான்|பள்ளிக்கு"),
        ("كَتَبَ الوَلَدُ", "كَتَبَ|الوَلَدُ"),
        ("می\u200cروم", "می\u200cروم"),
        ("Ọ\u0300rẹ\u0301 mi", "ọ\u0300rẹ\u0301|mi"),
    ],
)
def test_letters_keep_their_marks_and_stand_alone_where_there_are_no_spaces(sentence, expected):
    assert "|".join(words(sentence)) == expected
    found = pieces(sentence)
    assert "|".join(piece.strip().lower() for piece in found if piece not in "。।") == expected
    assert ("".join(found).strip(), split_by_script(sentence)) == (sentence, True)


def test_other_text_is_split_as_it_always_was():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("abÉßя한1²½_'’.,:- 😀", k=20))
        assert not split_by_script(text)
        plain = text.lower().replace("’", "'")
        assert words(text) == re.findall(r"[^\W_]+(?:(?:'|(?<=\d)[.,:](?=\d))[^\W_]+)*", plain)


@pytest.mark.parametrize(
    ("reference", "output", "tokeniser"),
    [
        ("我明天早上去 MIT 的学校。", "我明天早上去 MIT 的家。", "zh"),
        ("私は明日学校へ行きます。", "私は今日学校へ行きます。", "char"),
        ("ฉันไปโรงเรียนพรุ่งนี้", "ฉันไปโรงเรียนวันนี้", "char"),
        ("मैं कल सुबह स्कूल जाऊँगा", "मैं कल सुबह स्कूल गया", "13a"),
        ("This is how you write 水 in the air.", "This is how you write it in the air.", "13a"),
    ],
)
def test_bleu_is_sacrebleus_with_the_languages_tokeniser(reference, output, tokeniser):
    assert bleu_tokeniser([reference]) == tokeniser
    assert (
        bleu4([reference], [output])
        == sacrebleu.corpus_bleu([output], [[reference]], tokenize=tokeniser).score
    )
    assert 30 < bleu4([reference], [output]) < 90


def test_perfect_chinese_scores_100_in_validation_and_in_the_record(tmp_path):
    manifest = load_manifest("csv", CHINESE)
    val, tokens = manifest.split("val"), tokens_of((s.label for s in manifest.samples), "translation")
    assert {"学", "校"} < set(tokens)
    found = Translation(tokens).validate([Written(sample.label, 0) for sample in val], val)
    test = save_sentences(tmp_path, manifest, {s.id: s.label for s in manifest.samples}, task="translation")[
        "test"
    ]
    assert (found["val_bleu4"], test.bleu4, test.rules) == (pytest.approx(100), pytest.approx(100), "zh")


def test_a_run_scored_by_whole_clauses_keeps_its_score_in_a_table_of_its_own(tmp_path):
    small = "model=pose_conv task=translation trainer.epochs=1 trainer.batch_size=4 task.beam=1"
    (run,) = train("dataset=csv", f"dataset.root={CHINESE}", f"output={tmp_path}", *small.split())
    manifest, record = load_manifest("csv", CHINESE), json.loads((run.folder / "result.json").read_text())
    assert record["config"]["text"] == {"bleu": "zh", "tokens": "by script"}
    perfect = save_sentences(
        run.folder, manifest, {s.id: s.label for s in manifest.samples}, task="translation"
    )
    record["metrics"] = {split: metrics.model_dump() for split, metrics in perfect.items()}
    (run.folder / "result.json").write_text(json.dumps(record))

    old = shutil.copytree(run.folder, tmp_path / "old")
    del record["config"]["text"]
    for metrics in record["metrics"].values():
        metrics |= {"bleu4": 0.0, "bleu_signature": metrics["bleu_signature"].replace("tok:zh", "tok:13a")}
    (old / "result.json").write_text(json.dumps(record | {"name": "old"}))
    tables = [table[0][0][0] for table in group_runs(load_runs([tmp_path]).runs)]
    assert {r.folder: r.metric.scorer.value(r.test) for r in tables} == {old: 0, run.folder: pytest.approx(1)}

    again = read_record(evaluate(old, f"dataset.root={CHINESE}", f"output={tmp_path / 'again'}")[0].folder)
    assert (again.config["text"], again.rules["test"]) == ({"bleu": "zh"}, "zh")
