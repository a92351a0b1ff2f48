import json
import shutil
import signal
import subprocess
import sys
import threading

import pandas as pd
import pytest

import ecgeval
from ecgeval.evaluation.prompts import question_in
from tests.benchmarks.reasoning.made_up import MORE, Exam, Recorder, right_answer, write_lines
from tests.models.chat.scripted_server import BAD_KEY, HANG, OVERFLOW, ScriptedServer


@pytest.fixture(autouse=True)
def _one_picture_for_the_report(monkeypatch):
    monkeypatch.setattr("ecgeval.benchmarks.reasoning.task.PICTURES_KEPT", 1)


@pytest.fixture
def exam(tmp_path):
    return Exam(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def served(exam, server, out, *more):
    model = ("--model", "openai/m", "--base-url", server.url, "--option", "takes=signal")
    return exam.command(*model, "--out", out, "--json", *more)


def test_a_run_keeps_all_that_scoring_needs(exam, out, tmp_path):
    scores = exam.run(Recorder(exam.answer), out)
    assert scores.get("completion").value == scores.get("ida").value == 1
    assert scores.get("depth").value == 4
    assert scores.get("completion").low < 0.65
    assert json.loads((out / "scores.json").read_text()) == scores.model_dump()
    assert len(pd.read_parquet(out / "items.parquet")) == 6 * Exam.CALLS
    assert (out / "report.html").exists()
    shutil.rmtree(exam.ecgs)
    assert ecgeval.score_reasoning(out.rename(tmp_path / "moved")) == scores


@pytest.mark.parametrize("takes", ["picture", "signal", "both"])
def test_a_model_sees_what_it_takes_and_nothing_that_names_the_case(exam, out, takes):
    model = Recorder(exam.answer, takes)
    exam.run(model, out, limit=1)
    for conversation in model.seen:
        assert (conversation.picture or b"").startswith(b"\x89PNG") == (takes != "signal")
        assert (conversation.signal is not None) == (takes != "picture")
        assert conversation.signal is None or conversation.signal.id == ""
        assert ("0.5 mV" in conversation.turns[1].text) == (takes != "signal")
        assert conversation.turns[-1].role == "user"


@pytest.mark.parametrize(
    ("opening", "first_answers"),
    [
        ("own", ["Pass", "A long PR interval"]),
        ("correct", ["Yes"]),
        ("dropped", ["A long PR interval"]),
    ],
)
@pytest.mark.parametrize("history", ["condensed", "full"])
def test_the_history_is_given_the_right_answers(tmp_path, out, opening, first_answers, history):
    model = Recorder(lambda turn: "Pass", "picture")
    Exam(tmp_path, 1).run(model, out, opening=opening, history=history)
    system, *earlier, last = model.seen[-1].turns
    answers = [turn.text for turn in earlier[1::2]]
    assert system.role == "system"
    assert answers[: len(first_answers)] == first_answers
    assert answers[-1] == "Lead I, Lead V6"
    assert MORE in answers
    assert len(answers) == Exam.CALLS - 1 - (opening == "dropped")
    assert "0.5 mV" in earlier[0].text
    assert all(bool(question_in(turn.text).options) == (history == "full") for turn in earlier[::2])
    assert question_in(last.text).options == ("Yes", "No", MORE)


def test_prompts_come_from_a_file(exam, out, tmp_path):
    file = tmp_path / "prompts.toml"
    file.write_text('system = ""\nsingle = "{question} {json}\\n\\nPick:\\n{options}"', "utf-16")
    model = Recorder(exam.answer)
    scores = exam.run(model, out, limit=1, prompts=file)
    assert model.seen[1].turns[0].role == "user"
    assert "{json}\n\nPick:\n- A wide QRS" in model.seen[1].turns[-1].text
    assert "the prompts are the user's" in scores.notes[-1]
    for content, cause in {
        'single = "{question}"': r"lacks \{options\}",
        'sytem = "x"': r"\(sytem: Extra inputs are not permitted\)",
        "": "holds no prompts",
    }.items():
        file.write_text(content)
        with pytest.raises(ecgeval.EcgevalError, match=f"prompts.toml.*{cause}"):
            exam.run(model, out, prompts=file)


def test_limit_is_even_over_diagnoses_and_answers(tmp_path, out):
    exam = Exam(tmp_path, 24)
    exam.run(Recorder(exam.answer), out, limit=6, seed=3)
    openings = pd.read_parquet(out / "items.parquet").query("step == 0")
    assert len(set(zip(openings.diagnosis, openings.reply, strict=True))) == 6


def test_a_dry_run_asks_nothing(exam, cli, out):
    with ScriptedServer() as server:
        command = served(exam, server, out, "--dry-run", "--control", "blind")
        assert cli(*command).json["calls"] == 2 * 6 * Exam.CALLS
        text = cli(*[word for word in command if word != "--json"]).out
    assert "[system]" in text
    assert "(the model's own reply)" in text
    assert (server.calls, out.exists()) == ([], False)


def test_missing_records_are_named_before_any_call(exam, out):
    for file in exam.ecgs.glob("r4.*"):
        file.unlink()
    model = Recorder(exam.answer)
    with pytest.raises(ecgeval.EcgevalError, match=r"1 of 6 cases \(ECG r4\).*--skip-missing"):
        exam.run(model, out)
    assert (model.seen, out.exists()) == ([], False)
    counts = exam.run(model, out, skip_missing=True).counts
    assert (counts["items"], counts["missing"], counts["failed"]) == (5, 1, 0)


def test_a_corrupt_record_fails_its_case_until_it_is_repaired(exam, out):
    (exam.ecgs / "r2.dat").write_bytes(b"\0" * 10)
    model = Recorder(exam.answer)
    scores = exam.run(model, out)
    assert [failure.id for failure in scores.failures] == ["clinic/2"]
    assert scores.get("completion").value == 1
    exam.record("r2", 1)
    assert exam.run(model, out).counts["items"] == 6
    assert len(model.seen) == 6 * Exam.CALLS


def test_other_settings_or_recordings_are_refused(exam, out):
    model = Recorder(exam.answer)
    exam.run(model, out)
    with pytest.raises(ecgeval.EcgevalError, match="history was 'condensed' and is now 'full'"):
        exam.run(model, out, history="full")
    with pytest.raises(ecgeval.EcgevalError, match="the model's fingerprint was"):
        exam.run(Recorder(exam.answer, fingerprint="two"), out)
    exam.record("r3", 2)
    with pytest.raises(ecgeval.EcgevalError, match="r3 changed"):
        exam.run(model, out)
    assert len(model.seen) == 6 * Exam.CALLS


def test_a_model_with_no_fingerprint_is_checked_on_resume(exam, out):
    scores = exam.run(Recorder(exam.answer, fingerprint=None), out)
    resumed = exam.run(Recorder(exam.answer, fingerprint=None), out)
    (note,) = set(resumed.notes) - set(scores.notes)
    assert "checked against fresh ones" in note
    resumed.notes.remove(note)
    assert resumed == scores
    with pytest.raises(ecgeval.EcgevalError, match="no longer gives the stored replies"):
        exam.run(Recorder(lambda turn: "retrained", fingerprint=None), out)


def test_a_failed_call_is_left_out_and_asked_again(exam, cli, out):
    def script(call):
        return OVERFLOW if "Is it, case 1?" in call.question else exam.answer(call.question)

    with ScriptedServer(script) as server:
        outcome = cli(*served(exam, server, out))
        assert outcome.status == 1
        assert "clinic/1" in outcome.err
        assert ecgeval.Scores(**outcome.json).get("completion").value == 1
        assert (outcome.json["counts"]["items"], outcome.json["counts"]["failed"]) == (5, 1)
        server.script, earlier = (lambda call: exam.answer(call.question)), len(server.calls)
        outcome = cli(*served(exam, server, out))
    assert (outcome.status, outcome.json["counts"]["items"]) == (0, 6)
    assert len(server.calls) - earlier == Exam.CALLS
    assert outcome.json["counts"]["input_tokens"] == 100 * 6 * Exam.CALLS


def test_a_bad_key_stops_the_run_and_the_command_can_be_corrected(exam, cli, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with ScriptedServer([BAD_KEY]) as server:
        assert cli(*served(exam, server, out, "--concurrency", 2)).status == 2
        assert len(server.calls) <= 2
        server.script = ["Yes"]
        assert cli(*served(exam, server, out, "--limit", 1)).status == 0
    assert not any(b"sk-secret" in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_a_model_that_always_fails_is_not_asked_for_ever(tmp_path, out):
    model = Recorder(lambda turn: 1 / 0)
    scores = Exam(tmp_path, 50).run(model, out)
    assert (scores.counts["failed"], scores.scores) == (50, [])
    assert len(model.seen) == 30


def test_the_calls_of_one_case_are_in_flight_together(tmp_path, cli, out):
    exam, together = Exam(tmp_path, 1), threading.Barrier(Exam.CALLS - 1, timeout=60)

    def script(call):
        if call.number:
            together.wait()
        return exam.answer(call.question)

    with ScriptedServer(script) as server:
        assert cli(*served(exam, server, out, "--concurrency", 16)).status == 0
    assert server.most_in_flight == Exam.CALLS - 1


@pytest.mark.parametrize(("how", "after"), [(signal.SIGKILL, 23), (signal.SIGINT, 41)])
def test_a_killed_run_repeats_only_the_calls_in_flight(exam, cli, out, tmp_path, how, after):
    stuck = threading.Event()

    def script(call):
        if call.number < after or stuck.is_set():
            return exam.answer(call.question)
        if call.number == after + 3:
            stuck.set()
        return HANG

    with ScriptedServer(script) as server:
        command = served(exam, server, out, "--concurrency", 4)
        process = subprocess.Popen(
            [sys.executable, "-m", "ecgeval", *map(str, command)],
            # A shell's background job ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            assert stuck.wait(120)
            assert "in use by another" in cli(*command).err
            process.send_signal(how)
            assert process.wait(60) == (130 if how == signal.SIGINT else -how)
        finally:
            process.kill()
        with (out / "replies.jsonl").open("a") as file:
            file.write('{"item": "clinic/5", "st')
        resumed = cli(*command)
        assert len(server.calls) == 6 * Exam.CALLS + 4
        assert resumed.json == cli(*served(exam, server, tmp_path / "undisturbed")).json


def test_shards_score_as_the_whole_run(exam, tmp_path):
    def model():
        return Recorder(lambda turn: exam.answer(turn) if len(turn) % 3 else "No")

    whole = exam.run(model(), tmp_path / "whole", controls=["swapped"])
    shards = [tmp_path / f"part{index}" for index in (1, 2, 3)]
    for index, shard in enumerate(shards, 1):
        exam.run(model(), shard, shard=f"{index}/3", controls=["swapped"])
    joined = ecgeval.score_reasoning(shards, out=tmp_path / "joined")
    pd.testing.assert_frame_equal(joined.table(), whole.table())
    assert ecgeval.score_reasoning(tmp_path / "joined") == joined
    with pytest.raises(ecgeval.EcgevalError, match="3 shards once"):
        ecgeval.score_reasoning(shards[:2])


class Looker:
    """Answers yes and no from the signal, and knows the rest by heart."""

    takes, fingerprint = "signal", "looker"

    def __init__(self, exam):
        self.exam = exam

    def reply(self, conversation):
        asked = self.exam.asked_in(conversation.turns[-1].text)
        if asked["answer"] not in ("Yes", "No"):
            return right_answer(asked)
        return "Yes" if conversation.signal and conversation.signal.signal.mean() > 0 else "No"


def test_controls_show_who_uses_the_ecg(tmp_path, out):
    exam = Exam(tmp_path, 40)
    exam.run(Looker(exam), out, controls=["blind"])
    scores = exam.run(Looker(exam), out, controls=["swapped"])
    assert scores.get("completion").value == 1
    assert scores.get("completion", control="blind").value == 0.5
    assert scores.get("completion_gain", control="blind").value == 0.5
    assert scores.get("ecg_accuracy_gain", control="swapped").low > 0
    assert any("was shown to use the ECG" in note for note in scores.notes)
    by_heart = exam.run(Recorder(exam.answer), tmp_path / "heart", controls=["swapped"])
    assert by_heart.get("completion_gain", control="swapped").value == 0
    assert any("not shown to use the ECG" in note for note in by_heart.notes)


def test_the_papers_protocol_needs_its_judge_and_its_release(exam, out):
    with pytest.raises(ecgeval.EcgevalError, match="--judge"):
        exam.run("baseline/random", out, protocol="paper")
    with pytest.raises(ecgeval.EcgevalError, match=r"not release 0\.0\.1"):
        exam.run("baseline/random", out, protocol="paper", judge=Recorder(str))


def test_a_key_that_a_model_repeats_reaches_no_file_and_no_judge(exam, out, monkeypatch):
    key = "sk-0123456789abcdefghijklmn"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    judge = Recorder(lambda turn: '{"correct": false}', fingerprint=None)
    exam.run(Recorder(lambda turn: f"Error: bad key {key}"), out, limit=1, judge=judge)
    assert "bad key [key]" in judge.seen[0].turns[-1].text
    assert not any(key.encode() in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_a_gain_that_comes_from_declining_blind_is_flagged(exam, out):
    class Decliner(Recorder):
        def reply(self, conversation):
            return super().reply(conversation) if conversation.signal else "I see no ECG."

    scores = exam.run(Decliner(exam.answer), out, controls=["blind"])
    assert (scores.counts["unparsed"], scores.counts["unparsed_blind"]) == (0, 6 * Exam.CALLS)
    assert any("declines to answer" in note for note in scores.notes)


def test_scoring_into_a_folder_never_gives_its_earlier_replies_scores(exam, tmp_path):
    for name, answer in (("good", exam.answer), ("bad", lambda turn: "No")):
        exam.run(Recorder(answer, fingerprint=None), tmp_path / name, limit=1)
    ecgeval.score_reasoning(tmp_path / "good", out=tmp_path / "kept")
    with pytest.raises(ecgeval.EcgevalError, match="other replies"):
        ecgeval.score_reasoning(tmp_path / "bad", out=tmp_path / "kept")


def test_shards_of_a_file_in_two_orders_are_refused(exam, tmp_path):
    model, shards = Recorder(exam.answer), [tmp_path / "one", tmp_path / "two"]
    exam.run(model, shards[0], shard="1/2")
    write_lines(exam.file, exam.cases[::-1])
    exam.run(model, shards[1], shard="2/2")
    with pytest.raises(ecgeval.EcgevalError, match="more than once"):
        ecgeval.score_reasoning(shards)
    with pytest.raises(ecgeval.EcgevalError, match="another order"):
        exam.run(model, shards[0], shard="1/2")


def test_cases_that_fail_only_under_a_control_are_scored_and_counted_apart(exam, out):
    class NeedsAnEcg(Recorder):
        def reply(self, conversation):
            assert conversation.signal
            return super().reply(conversation)

    scores = exam.run(NeedsAnEcg(exam.answer), out, controls=["blind"])
    assert [scores.counts[key] for key in ("items", "failed", "failed_blind")] == [6, 0, 6]
    assert [note for note in scores.notes if "Incomplete" in note] == [
        "Incomplete: the blind control and the gains over it leave out 6 that failed."
    ]
