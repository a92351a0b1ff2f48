"""What is true of built cases, checked against the simulator's truth."""

from collections import Counter

import pytest

import ecgeval
from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.trees import BENCHMARK_TREES
from ecgeval.baselines.rules.model import RulesModel
from ecgeval.benchmarks.reasoning.audit.faults import faults_in
from ecgeval.benchmarks.reasoning.case_files import load_cases
from ecgeval.benchmarks.reasoning.generation import templates
from ecgeval.benchmarks.reasoning.generation.balance import LEEWAY
from ecgeval.benchmarks.reasoning.generation.distractors import DISTRACTORS
from ecgeval.benchmarks.reasoning.generation.precision import LOWEST_RATE_HZ, PRECISION
from ecgeval.evaluation.extraction.ranges import range_of
from ecgeval.evaluation.extraction.strict import read_reply
from tests.benchmarks.reasoning.generation.clinic import write_records, wrong_replies


def steps_of(clinic, stage):
    return [
        (clinic.truths[case.metadata.ecg_id], step)
        for case in clinic.cases
        for step in case.steps
        if step.stage == stage
    ]


def test_every_diagnosis_and_kind_of_grounding_is_asked_without_fault(clinic):
    assert {case.diagnosis for case in clinic.cases} == set(BENCHMARK_TREES)
    assert min(clinic.built.questions.values()) > 0, clinic.built.questions
    assert faults_in(clinic.cases) == []


def test_answers_are_even_and_the_table_accounts_for_every_record(clinic):
    answers = Counter((case.diagnosis, case.metadata.dx_label) for case in clinic.cases)
    assert all(abs(answers[name, True] - answers[name, False]) <= LEEWAY for name, _ in answers)
    built = clinic.built
    assert sum(path.cases for path in built.paths) == built.cases == len(clinic.cases)
    assert built.cases + sum(built.dropped.values()) == len(clinic.truths) * 17


def test_metadata_gives_the_path_its_margin_and_who_vouches(clinic):
    for case in clinic.cases:
        extra = case.metadata.model_extra
        ends = {end.path: end.present for end in BENCHMARK_TREES[case.diagnosis].paths()}
        assert ends[extra["path"]] == case.metadata.dx_label
        assert extra["margin"] >= 1
        assert extra["labelled_by"] == "human labels and the analyser"
        assert case.metadata.dx_label == (
            case.diagnosis in clinic.truths[case.metadata.ecg_id].diagnoses
        )
        assert (case.metadata.layout, extra["format"]) == ("exam", 1)
        assert case.metadata.subject_id == case.metadata.ecg_id.replace("r", "p")


def test_findings_are_the_true_ones(clinic):
    verdicts = [
        truth[link[:-1]] == (link[-1] == "+")
        for case in clinic.cases
        for truth in [clinic.truths[case.metadata.ecg_id].findings]
        for link in case.metadata.model_extra["path"].split()
        if link[:-1] in truth
    ]
    assert len(verdicts) > 120
    assert sum(verdicts) / len(verdicts) > 0.98


KINDS = {
    "P": lambda wave: wave.wave == "P",
    "QRS": lambda wave: wave.wave == "QRS",
    "T": lambda wave: wave.wave == "T",
    "premature QRS": lambda wave: wave.wave == "QRS" and wave.premature,
    "blocked P": lambda wave: wave.wave == "P" and not wave.conducted,
}


@pytest.mark.parametrize("target", KINDS)
def test_only_the_right_window_lies_on_such_a_wave(clinic, target):
    steps = steps_of(clinic, "wave_grounding")
    asked = [pair for pair in steps if pair[1].asked.question == templates.WINDOWS[target]]
    assert asked
    for truth, step in asked:
        waves = [wave for wave in truth.waves if KINDS[target](wave) and not wave.hidden]
        for option in step.asked.options:
            span = range_of(option)
            shared = max(min(span.high, w.end_s) - max(span.low, w.start_s) for w in waves)
            assert shared > 0.05 if option in step.answer else shared < 0.02


def test_right_bins_hold_the_true_values(clinic):
    quantities = {text: name for name, text in templates.MEASUREMENTS.items()}
    holds = [
        right.low <= value <= right.high
        for truth, step in steps_of(clinic, "measurement_grounding")
        if (value := truth.measurements.get(quantities[step.asked.question])) is not None
        for right in [range_of(step.answer[0])]
    ]
    assert len(holds) > 10
    assert sum(holds) / len(holds) >= 0.9


def test_no_case_has_enough_clues_to_place_every_beat(clinic):
    counts = [[step.stage for step in case.steps].count("wave_grounding") for case in clinic.cases]
    assert counts.count(2) < len(counts) / 2
    rates = [
        templates.MEASUREMENTS[name] for name in ("heart_rate_bpm", "atrial_rate_bpm", "rr_ms")
    ]
    for case in clinic.cases:
        waves = [step for step in case.steps if step.stage == "wave_grounding"]
        has_rate = any(step.asked.question in rates for step in case.steps)
        assert len(waves) + has_rate <= 2
        if len(waves) == 2:
            first = range_of(waves[0].answer[0]).low
            assert all(abs(range_of(each).low - first) > 1.19 for each in waves[1].asked.options)


def test_the_strict_reader_reads_every_option_as_itself(clinic):
    questions = {tuple(s.asked.options): s.question for case in clinic.cases for s in case.steps}
    for question in questions.values():
        for option in question.options:
            assert read_reply(option, question).choice == (option,)


def test_the_rules_complete_the_cases(clinic):
    model, data = RulesModel(), ecgeval.open_dataset(clinic.manifest)
    wrong = [wrong_replies(model, c, data.find(c.metadata.ecg_id).read()) for c in clinic.cases]
    assert sum(map(bool, wrong)) <= 0.05 * len(wrong), list(filter(None, wrong))


def test_a_run_draws_the_legible_layout(clinic, tmp_path):
    scores = ecgeval.run_reasoning(
        clinic.built.file, ecgs=clinic.manifest, model="baseline/rules", out=tmp_path, limit=1
    )
    assert scores.get("completion").value == 1
    assert '"layout": "exam"' in (tmp_path / "run.json").read_text()


def test_the_finest_bins_are_surer_than_the_analyser_and_can_be_seen():
    picture = ecgeval.render(ecgeval.simulate_ecg().ecg, layout="exam")
    (left, low), (right, high) = picture.locate("V6", 1, 0), picture.locate("V6", 2, 1)
    assert picture.locate("I", 1, 0)[0] == left
    pixels = {"ms": (right - left) / 1000, "mv": low - high}
    for name, precision in PRECISION.items():
        unit = name.rpartition("_")[2]
        assert precision.finest >= 2 * max(precision.error, 1000 / LOWEST_RATE_HZ * (unit == "ms"))
        assert precision.finest * pixels.get(unit, 1) >= 3.99


def test_no_wrong_criterion_is_in_its_own_tree():
    for name, tree in BENCHMARK_TREES.items():
        phrases = {CRITERIA[finding].phrase for finding in tree.findings()}
        assert len(set(DISTRACTORS[name]) - phrases) == len(DISTRACTORS[name]) >= 8


@pytest.fixture(scope="module")
def pr_ladder(tmp_path_factory):
    ladder = [("normal", {"pr_ms": ms}) for ms in (150, 160, *range(196, 208, 2), 240, 260)]
    return write_records(tmp_path_factory.mktemp("pr"), *ladder, site="noiseless")


@pytest.mark.parametrize(
    ("options", "verdicts"),
    [
        ({}, {True, False}),
        ({"borderline": True}, {None}),
        ({"borderline": True, "with_clear": True}, {True, False, None}),
    ],
)
def test_a_value_at_its_limit_is_asked_only_as_too_close(pr_ladder, tmp_path, options, verdicts):
    built = ecgeval.build_reasoning(
        pr_ladder, out=tmp_path / "c.jsonl", diagnoses=["first_degree_av_block"], jobs=1, **options
    )
    cases, model = load_cases(built.file).cases, RulesModel()
    assert {case.metadata.dx_label for case in cases} == verdicts
    for case in cases:
        is_close = 2 <= int(case.metadata.ecg_id[1:]) <= 7
        assert (case.steps[-1].answer == ["Too close to call"]) == is_close
        assert ("Too close to call" in case.steps[0].asked.options) == bool(options)
        assert case.metadata.model_extra["labelled_by"] == "the analyser alone"
        ecg = ecgeval.read(pr_ladder / f"{case.metadata.ecg_id}.hea")
        assert wrong_replies(model, case, ecg) == []


def test_a_diagnosis_that_has_no_close_calls_is_named(pr_ladder, tmp_path):
    diagnoses = ["first_degree_av_block", "second_degree_av_block"]
    built = ecgeval.build_reasoning(
        pr_ladder, out=tmp_path / "c.jsonl", diagnoses=diagnoses, borderline=True, jobs=1
    )
    assert any(note.endswith("have no cases: second_degree_av_block.") for note in built.notes)
