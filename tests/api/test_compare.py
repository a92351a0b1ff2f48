import pandas as pd
import pytest

import ecgeval
from tests.benchmarks.images.files import Oracle, write_json
from tests.benchmarks.reasoning.made_up import Exam, Recorder, answered, make_case, write_lines


def kept(tmp_path, name, cases):
    ecgeval.score_reasoning(write_lines(tmp_path / f"{name}.jsonl", cases), out=tmp_path / name)
    return tmp_path / name


def test_only_shared_items_are_compared(tmp_path, cli):
    first = [answered(make_case(id, (0,)), "+ +++") for id in range(50)]
    second = [answered(make_case(id, (0,)), "- +++" if id % 2 else "+ +++") for id in range(10, 70)]
    runs = kept(tmp_path, "first", first), kept(tmp_path, "second", second)
    comparison = ecgeval.compare(*runs)
    ida = comparison.table().query("metric == 'ida' and diagnosis.isna()").iloc[0]
    assert (ida["first"], ida["second"], ida["value"], ida["n"]) == (1, 0.5, 0.5, 40)
    assert 0.3 < ida["low"] < ida["high"] < 0.7
    assert "share 40 scored items, of 50 and 60" in comparison.notes[0]
    assert cli("compare", *runs, "--json").json == comparison.model_dump()
    assert "-0.500" in cli("compare", *reversed(runs)).out


def test_averages_over_different_labels_are_not_compared(tmp_path):
    truth = pd.DataFrame({"id": list("abcdef"), "af": [0, 1] * 3, "cd": [0, 0, 0, 1, 1, 1]})
    outputs = truth.assign(af=[0.1, 0.9] * 3, cd=0.4)
    for name in ("af", "cd", "af cd"):
        ecgeval.score_predictions(outputs, truth, labels=name.split(), out=tmp_path / name)
    comparison = ecgeval.compare(tmp_path / "af", tmp_path / "af cd")
    assert {(each.by.get("label"), each.value) for each in comparison.scores} == {("af", 0)}
    assert "over different labels are left out" in comparison.notes[0]
    assert ecgeval.compare(*[tmp_path / "af cd"] * 2).scores[0].metric == "macro_auroc"
    with pytest.raises(ecgeval.EcgevalError, match="same data and labels"):
        ecgeval.compare(tmp_path / "af", tmp_path / "cd")


def test_cases_that_share_only_their_ids_are_not_paired(tmp_path):
    first = kept(tmp_path, "first", [answered(make_case(0, (0,)), "+ +++")])
    second = kept(tmp_path, "second", [answered(make_case(0, (0,), ecg="other"), "+ +++")])
    with pytest.raises(ecgeval.EcgevalError, match="no scored item in common"):
        ecgeval.compare(first, second)


def test_what_differs_besides_the_model_is_named(tmp_path):
    exam = Exam(tmp_path, 2)
    exam.run(Recorder(exam.answer), tmp_path / "a")
    exam.run("baseline/random", tmp_path / "b")
    assert ecgeval.compare(tmp_path / "a", tmp_path / "b").notes == []
    exam.record("r0", 3)
    exam.run("baseline/random", tmp_path / "c", layout="6x2", parser="official")
    (note,) = ecgeval.compare(tmp_path / "a", tmp_path / "c").notes
    assert "the layout is 'reasoning' in the first and '6x2' in the second" in note
    assert "parser is 'strict' in the first and 'official' in the second" in note
    assert "a difference in the ECGs" in note


def sat(files, out, **options):
    ecgeval.run_images(files, model=Oracle(), out=out, **options)
    return out


def test_a_run_of_one_subset_is_compared_with_a_run_of_several(tmp_path):
    files = [write_json(tmp_path / "bench", name) for name in ("cpsc-test", "mmmu-ecg")]
    runs = sat(files[1], tmp_path / "one"), sat(files, tmp_path / "both")
    for pair in (runs, runs[::-1]):
        (score,) = ecgeval.compare(*pair).scores
        assert (score.metric, score.by, score.n) == ("accuracy", {"subset": "mmmu-ecg"}, 4)


def test_pictures_of_other_records_under_the_same_ids_are_not_paired(tmp_path):
    def redrawn(row):
        return row if "-0-" in row["id"] else row | {"record_id": "another"}

    first = sat(write_json(tmp_path / "a", "cpsc-test"), tmp_path / "first")
    second = sat(write_json(tmp_path / "b", "cpsc-test", change=redrawn), tmp_path / "second")
    comparison = ecgeval.compare(first, second)
    assert {score.n for score in comparison.scores} == {1}
    assert "share 1 scored item, of 4 and 4" in comparison.notes[0]


def test_hamming_losses_are_over_the_labels_of_the_shared_items(tmp_path):
    file = write_json(tmp_path / "bench", "cpsc-test")
    whole, part = sat(file, tmp_path / "whole"), sat(file, tmp_path / "part", limit=1)
    (loss,) = (s for s in ecgeval.compare(whole, part).scores if s.metric == "hamming_loss")
    assert loss.first == loss.second == ecgeval.score_images(part).get("hamming_loss").value


def test_three_runs_are_compared_in_pairs_with_holms_correction(tmp_path, cli):
    def run(name, wrong):
        marks = ["- +++"] * wrong + ["+ +++"] * (60 - wrong)
        return kept(tmp_path, name, [answered(make_case(i, (0,)), m) for i, m in enumerate(marks)])

    runs = run("best", 10), run("good", 13), run("poor", 30)
    comparison = ecgeval.compare(*runs)
    ida = comparison.table().query("metric == 'ida' and diagnosis.isna()")
    names = list(comparison.runs)
    assert list(comparison.runs.values()) == list(map(str, runs))
    assert list(ida["second_name"]) == [names[1], names[2], names[2]]
    assert list(ida["value"] * 60) == pytest.approx([3, 20, 17])
    assert list(ida["p_holm"]) == pytest.approx(list(ida["p"] * [1, 3, 2]))
    assert list(ida["p_holm"] < 0.05) == [False, True, True]
    assert cli("compare", *runs).out.count("p, Holm") == 3
