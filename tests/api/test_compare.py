import pytest

import ecgeval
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
    assert "layout: 'reasoning' against '6x2'" in note
    assert "marking.parser" in note
    assert "ecgs_sha256" in note
