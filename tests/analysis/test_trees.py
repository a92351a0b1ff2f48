import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecgeval.analysis.criteria import CRITERIA, QUANTITIES, MeasureIt
from ecgeval.analysis.trees import BENCHMARK_TREES, TREES
from ecgeval.benchmarks.reasoning.case_files import load_cases
from validation.trees import path_of

FORMULAS = {
    "third_degree_av_block": lambda f: (
        f["slow_rate"] and f["rr_regular"] and (f["afib"] or f["av_dissoc"])
    ),
    "complete_right_bundle_branch_block": lambda f: (
        f["qrs_wide"] and (f["rsr_v1v2"] or f["broad_r_v1"]) and f["slurred_s"]
    ),
    "premature_atrial_complex": lambda f: f["premature"] and not f["prem_wide"],
    "left_ventricular_hypertrophy": lambda f: (
        (met := f["r_avl"] + f["sokolow"] + f["cornell"]) >= 2 or (met == 1 and f["lv_strain"])
    ),
    "right_ventricular_hypertrophy": lambda f: (
        f["axis_gt60"] or f["r_v1_tall"] if f["rbbb"] else f["rad_rvh"] and f["dom_r_v1"]
    ),
}
ANSWERS = st.fixed_dictionaries(dict.fromkeys(CRITERIA, st.booleans()))


def test_there_are_17_trees_with_74_named_paths():
    paths = {(path.name, path.path) for tree in BENCHMARK_TREES.values() for path in tree.paths()}
    assert (len(BENCHMARK_TREES), len(TREES), len(paths)) == (17, 18, 74)
    assert ("first_degree_av_block", "conduct_1to1+ pr_long-") in paths


def test_the_tables_refer_only_to_one_another():
    assert {name for tree in TREES.values() for name in tree.findings()} == set(CRITERIA)
    steps = [step for each in CRITERIA.values() for step in each.if_yes + each.if_no]
    assert {step.quantity for step in steps if isinstance(step, MeasureIt)} <= set(QUANTITIES)


def test_each_finding_has_words_of_its_own():
    assert len({each.phrase for each in CRITERIA.values()}) == len(CRITERIA)
    assert len({each.question for each in CRITERIA.values()}) == len(CRITERIA)
    assert not any("{" in each.question + each.phrase for each in CRITERIA.values())


@given(ANSWERS)
def test_trees_agree_with_their_formulas(answers):
    for name, formula in FORMULAS.items():
        assert TREES[name].walk(answers).present is formula(answers)


@given(ANSWERS, st.sets(st.sampled_from(list(CRITERIA))))
def test_hiding_findings_can_open_a_verdict_but_never_change_it(answers, hidden):
    for tree in TREES.values():
        partial = tree.walk(answers | dict.fromkeys(hidden)).present
        assert partial in (None, tree.walk(answers).present)


@pytest.mark.parametrize(
    ("path_q", "verdict", "path"),
    [(True, True, "ste_inferior? path_q_inferior+"), (False, None, "ste_inferior?")],
)
def test_an_unknown_finding_matters_only_if_it_could_decide(path_q, verdict, path):
    diagnosis = TREES["inferior_myocardial_infarction"].walk({"path_q_inferior": path_q})
    assert (diagnosis.present, diagnosis.path) == (verdict, path)


def test_the_trees_reproduce_every_published_label(test_data):
    files = sorted((test_data / "reasoning").glob("*.jsonl"))
    paths = [path_of(case) for file in files for case in load_cases(file).cases]
    assert (len(paths), paths.count(None), len(set(paths))) == (6443, 0, 74)
