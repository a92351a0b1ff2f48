"""Whole runs through faults end with the scores of an undisturbed run."""

import itertools
import zlib

import pytest

import ecgeval
from ecgeval.evaluation.prompts import question_in
from tests.benchmarks.reasoning.made_up import Exam, Recorder
from tests.models.chat import scripted_server as scripted
from tests.models.user.programs import program

ANSWER = (
    "import zlib; turn = request['turns'][-1]['text']; "
    "options = [text[2:] for text in turn.splitlines() if text.startswith('- ')]; "
    "answer['reply'] = options[zlib.crc32(turn.encode()) % len(options)]"
)


def answer(turn):
    """Sometimes right and sometimes wrong. `ANSWER` is the same for a program."""
    options = question_in(turn).options
    return options[zlib.crc32(turn.encode()) % len(options)]


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    return Exam(tmp_path_factory.mktemp("exam"), 3)


@pytest.fixture(scope="module")
def undisturbed(exam, tmp_path_factory):
    scores = exam.run(Recorder(answer), tmp_path_factory.mktemp("run"))
    assert any(0 < score.value < 1 for score in scores.scores)
    return scores.scores


def test_a_server_with_every_passing_fault(exam, undisturbed, tmp_path):
    faults = [
        *(scripted.error(429, retry_after=0), scripted.error(500), scripted.HANG, scripted.DROP),
        *(scripted.TEAR, scripted.MALFORMED, scripted.EMPTY, scripted.REFUSAL, scripted.FILTERED),
    ]
    met = set()

    def script(call):
        if faults and (conversation := tuple(call.texts)) not in met:
            met.add(conversation)
            return faults.pop()
        return answer(call.question[call.question.index("Question:") :])  # Without the signal.

    options = {"takes": "signal", "backoff": 0.001, "timeout": 1}
    with scripted.ScriptedServer(script) as server:
        model = ecgeval.get_chat_model("openai/m", base_url=server.url, options=options)
        assert exam.run(model, tmp_path).scores == undisturbed
    assert not faults


def test_a_program_that_is_noisy_and_dies_now_and_then(exam, undisturbed, tmp_path):
    each = f"print('thinking', end=''); request['id'] % 7 or os._exit(1); {ANSWER}"
    model = ecgeval.get_chat_model(f"exec/{program(tmp_path, each)}", options={"takes": "signal"})
    assert exam.run(model, tmp_path / "run").scores == undisturbed


def test_an_object_that_prints_and_raises_once(exam, undisturbed, tmp_path, capsys):
    count = itertools.count()

    def unsteady(turn):
        print("thinking")
        if next(count) == 14:
            raise MemoryError
        return answer(turn)

    model = Recorder(unsteady)
    (failure,) = exam.run(model, tmp_path).failures
    assert "MemoryError" in failure.cause
    assert exam.run(model, tmp_path).scores == undisturbed
    assert len(model.seen) == 3 * Exam.CALLS + 1
    assert not capsys.readouterr().out


def test_a_question_with_half_a_character_is_still_sent():
    with scripted.ScriptedServer() as server:
        model = ecgeval.get_chat_model("openai/m", base_url=server.url)
        model.ask(ecgeval.Conversation((ecgeval.Turn("user", "Is it 心房 \ud83d"),)))
    assert server.calls[0].question == "Is it 心房 ?"


def test_replies_that_are_cut_off_or_broken_are_counted(exam, tmp_path):
    with scripted.ScriptedServer([scripted.completion("The \ud83d", "length")]) as server:
        model = ecgeval.get_chat_model("openai/m", base_url=server.url, options={"takes": "signal"})
        counts = exam.run(model, tmp_path).counts
    assert counts["cut_off"] == counts["unparsed"] == 3 * Exam.CALLS
