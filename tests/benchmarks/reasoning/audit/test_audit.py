import random

import pytest

import ecgeval
from tests.benchmarks.reasoning.made_up import make_case, write_lines

WAVE = "wave_grounding"


def set_options(asked, options, right):
    is_list = isinstance(asked["answer"], list)
    asked |= {"options": options, "answer": [options[right]] if is_list else options[right]}
    asked["answer_idx"] = [right] if is_list else right


def exam(folder, windows, count=300, ecg=lambda number: None, waves=1):
    """Cases of one loop. `windows(case, nth)` gives the right span, and then the others."""
    cases = []
    for number in range(count):
        case = make_case(number, (1,), label=number % 2 == 0, ecg=ecg(number))
        loop = case["data"]["reasoning"][0]
        loop["ecg_grounding"] = [dict(loop["ecg_grounding"][0]) for _ in range(waves)]
        for nth, asked in enumerate(loop["ecg_grounding"]):
            spans = [f"[{s:.2f}s - {s + w:.2f}s]" for s, w in windows(number, nth)]
            set_options(asked, sorted(spans), sorted(spans).index(spans[0]))
        for asked in (
            loop["criterion_selection"],
            loop["finding_identification"],
            *loop["ecg_grounding"],
        ):
            asked["question"] = asked["question_type"]
        cases.append(case)
    return write_lines(folder / "cases.jsonl", cases)


def fair(number, nth=0):
    return [(start / 5, 0.1) for start in random.Random(f"{number} {nth}").sample(range(45), 4)]


def narrowest(number, nth):
    return [(start, 0.1 + 0.04 * place) for place, (start, _) in enumerate(fair(number))]


def earliest(number, nth):
    return sorted(fair(number))


def same_beat_again(number, nth):
    right = fair(number)[0]
    return [right, *[each for each in fair(number, nth) if each != right][:3]]


def test_a_fair_exam_is_cleared(cli, tmp_path):
    done = cli("reasoning", "audit", exam(tmp_path, fair), "--json")
    scores = ecgeval.Scores.model_validate(done.json)
    waves = scores.get("stage_accuracy", stage=WAVE)
    assert (done.status, waves.chance, waves.n) == (0, 0.25, 300)
    assert waves.value < 0.32
    assert "No grounding leak was found." in scores.notes
    assert scores.get("stage_accuracy", stage="criterion_selection").value == 1


@pytest.mark.parametrize(
    ("windows", "waves", "finder", "least"),
    [
        (narrowest, 1, "learner", 0.95),
        (earliest, 1, "position", 1),
        (same_beat_again, 2, "learner", 0.55),
    ],
)
def test_a_planted_leak_is_found(tmp_path, windows, waves, finder, least):
    scores = ecgeval.audit_reasoning(exam(tmp_path, windows, waves=waves))
    assert scores.get("stage_accuracy", stage=WAVE, solver=finder).value >= least
    assert any(note.startswith(f"Grounding above chance: {WAVE}") for note in scores.notes)


def test_a_solver_never_learns_from_the_ecg_that_it_is_scored_on(tmp_path):
    def copies(number, nth):
        return fair(number // 3)

    apart = ecgeval.audit_reasoning(exam(tmp_path, copies))
    together = ecgeval.audit_reasoning(exam(tmp_path, copies, ecg=lambda number: f"e{number // 3}"))
    assert apart.get("stage_accuracy", stage=WAVE).value > 0.6
    assert together.get("stage_accuracy", stage=WAVE).value < 0.4


def test_betting_on_one_path_completes_the_cases_on_it(cli, tmp_path):
    file = exam(tmp_path, earliest, count=60)
    assert 0.3 < ecgeval.audit_reasoning(file).get("completion", solver="path").value <= 0.5
    table = cli("reasoning", "audit", file).out
    assert all(word in table for word in ("chance", "lookup", WAVE, "may miss a leak"))


def test_faults_are_listed_even_for_one_patient(tmp_path):
    cases = [make_case(number, (0, 2), ecg="same", label=number < 2) for number in range(3)]
    waves, bins = cases[0]["data"]["reasoning"][1]["ecg_grounding"]
    set_options(waves, ["[1.00s - 1.10s]", "[1.05s - 1.15s]", "[1.05s - 1.15s]"], 0)
    set_options(bins, bins["options"], 1)
    scores = ecgeval.audit_reasoning(write_lines(tmp_path / "cases.jsonl", cases))
    assert scores.scores == []
    assert scores.counts == {
        "items": 3,
        "contradictions": 3,
        "duplicate_options": 1,
        "weaknesses": 3,
    }
    for note in (
        "1 case with an option that is listed twice: clinic/0.",
        "1 case with time options that overlap: clinic/0.",
        "1 case with a decision that its findings do not lead to: clinic/2.",
        "1 case with a right bin that its finding rules out: clinic/0.",
    ):
        assert note in scores.notes


def test_the_published_cases_show_their_known_leak_and_faults(test_data):
    scores = ecgeval.audit_reasoning(test_data / "reasoning" / "ptbxl.jsonl")
    assert scores.get("completion").value >= 0.14
    assert scores.get("gt_rda", solver="lookup").value == 1
    assert scores.get("stage_accuracy", stage=WAVE).value > 0.68
    assert scores.get("ida").value < 0.57
    notes = "\n".join(scores.notes).replace("ptbxl/", "")
    assert "its finding rules out: 1049, 1050, 1052, 1056, 1059." in notes
    assert "span's width: 1278, 1349, 1360, 1365, 1371, 1393, 1405, 1664." in notes
    assert "listed twice: 442, 1710." in notes
    assert "217 cases with no grounding question" in notes
