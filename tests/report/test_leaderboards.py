import ecgeval
from ecgeval.benchmarks.images import page as images
from ecgeval.benchmarks.reasoning import page as reasoning
from ecgeval.report.blocks import Picker, Table, Text
from ecgeval.report.runs import open_runs
from tests.benchmarks.images.files import Oracle, write_json
from tests.benchmarks.reasoning.made_up import Exam, Recorder


def tables(page, *paths):
    return [block for block in page.leaderboard(open_runs(paths)) if isinstance(block, Table)]


def refusing(turn):
    raise RuntimeError("no")


def test_reasoning_runs_are_parted_by_their_cases_and_flagged_by_their_conditions(tmp_path):
    exam, model = Exam(tmp_path, 2), Recorder(lambda turn: exam.answer(turn))
    exam.run(model, tmp_path / "usual")
    exam.run(model, tmp_path / "helped", opening="correct", parser="official")
    exam.run(model, tmp_path / "sample", limit=1)
    paths = [tmp_path / name for name in ("usual", "helped", "sample")]
    whole, sample = tables(reasoning, *paths)
    assert [row.flags for row in whole.rows[:2]] == [
        ["opening: own", "strict parser"],
        ["opening: correct", "official parser"],
    ]
    assert sample.rows[0].flags == ["sampled from 2 cases"]
    assert sample.title == "Reasoning on cases.jsonl (exam 2)"
    *_, picker = reasoning.page(open_runs(paths, with_ecgs=False))
    assert isinstance(picker, Picker)
    assert [len(blocks[1].rows) for blocks in picker.choices.values()] == [2, 1]


def test_two_builds_of_a_task_are_not_passed_off_as_one(tmp_path):
    for name, extra in (("a", {}), ("b", {}), ("c", {"record_id": "another"})):
        file = write_json(tmp_path, "mmmu-ecg", change=lambda row, extra=extra: row | extra)
        ecgeval.run_images(file, model=Oracle(), out=tmp_path / name)
    assert tables(images, tmp_path / "a", tmp_path / "b")[0].about == ""
    assert (
        "did not all have the same items" in tables(images, tmp_path / "a", tmp_path / "c")[0].about
    )


def test_unread_replies_and_failed_runs_are_flagged_among_pictures(tmp_path):
    file = write_json(tmp_path, "mmmu-ecg")
    for name, model in (("good", Oracle()), ("failed", Recorder(refusing, "picture"))):
        ecgeval.run_images(file, model=model, out=tmp_path / name, controls=["blind"])
    table, _, verdict = images.leaderboard(open_runs([tmp_path / "good", tmp_path / "failed"]))
    _, blind, failed, *_ = table.rows
    assert (blind.flags, failed.flags) == (
        ["4 unparsed"],
        ["incomplete: 4 failed, 4 failed when blind"],
    )
    assert isinstance(verdict, Text)
    assert "No control has a score" in verdict.text


def test_a_model_that_had_the_signal_is_flagged_among_pictures(tmp_path):
    Exam(tmp_path, 1)
    file = write_json(tmp_path, "mmmu-ecg", 1, lambda row: row | {"signal": "ecgs/r0.hea"})
    ecgeval.run_images(file, model=Recorder(lambda turn: "C"), out=tmp_path / "run")
    assert "given the signal" in tables(images, tmp_path / "run")[0].rows[0].flags
