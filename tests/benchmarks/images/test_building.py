import json
import random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecgeval
from ecgeval import EcgevalError
from ecgeval.benchmarks.images.generation import balance, survey
from ecgeval.benchmarks.images.generation.labels import labels_to_ask
from ecgeval.benchmarks.images.generation.survey import Candidate
from ecgeval.benchmarks.images.generation.tasks import TASKS, Material
from ecgeval.benchmarks.images.prompts import ask_for_letter
from ecgeval.benchmarks.images.sources import load_sources
from ecgeval.datasets.record import Record
from ecgeval.ecg.identity import signal_digest
from tests.benchmarks.images.files import panels_in_report, write_lines
from tests.datasets.made import make_code15
from tests.rendering.tracing import tones

SMALL = {"dpi": 50, "jobs": 1}
LABELS = ["norm"] * 4 + ["af", "af;=odd, <one>", "=odd, <one>", "sinus_bradycardia", ""]
MEASURED = {}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    lines = ["path,patient_id,labels,report"]
    for number, labels in enumerate(LABELS * 2):
        ecgeval.write_wfdb(tones(seconds=10 + number / 100, rate=100), folder / f"r{number}")
        lines.append(f'r{number}.hea,p{number // 2},"{labels}",Vorhofflimmern')
    (folder / "cohort.csv").write_text("\n".join(lines))
    return folder / "cohort.csv"


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    """Reports keep two pictures, and a signal that several builds share is analysed once."""
    monkeypatch.setattr("ecgeval.benchmarks.images.task.PICTURES_KEPT", 2)
    measure = survey._sides

    def once(ecg):
        if (key := signal_digest(ecg)) not in MEASURED:
            MEASURED[key] = measure(ecg)
        return MEASURED[key]

    monkeypatch.setattr(survey, "_sides", once)


class Cheat:
    """Knows a built file's answers, by picture and question."""

    takes, fingerprint = "both", "cheat"

    def __init__(self, file):
        self.answers = {
            (file.parent / "images" / row["image"]).read_bytes(): row["conversations"][1]["value"]
            for row in json.loads(file.read_text())
        }

    def reply(self, conversation):
        assert conversation.signal.duration_s == 10
        gold = self.answers[conversation.picture]
        return gold if isinstance(gold, str) else ", ".join(gold)


@pytest.mark.parametrize(
    ("task", "metric"),
    [("multi-label", "macro_f1"), *((task, "accuracy") for task in ("multiple-choice", "ecg-qa"))],
)
def test_a_built_task_runs_and_its_answers_follow_the_labels(task, metric, manifest, tmp_path):
    built = ecgeval.build_images(manifest, task=task, out=tmp_path / "out", wear="noise", **SMALL)
    scores = ecgeval.run_images(tmp_path / "out", model=Cheat(built.file), out=tmp_path / "run")
    assert (scores.get(metric).value, scores.get(metric).n) == (1, built.items)
    assert built.items + sum(built.dropped.values()) == 18
    guess = ecgeval.run_images(built.file, model="baseline/random", out=tmp_path / "guess")
    assert guess.counts["unparsed"] == 0
    names = {"atrial fibrillation": "af", "AF": "af"}
    for row in json.loads(built.file.read_text()):
        has_af = "af" in LABELS[int(row["record_id"][1:]) % len(LABELS)].split(";")
        gold = row["conversations"][1]["value"]
        if task == "multiple-choice":
            gold = [row["options"]["ABCD".index(gold)]]
        if "af" in map(names.get, row["options"]):
            assert has_af == (
                "af" in map(names.get, gold.split("; ") if task == "multi-label" else gold)
            )


def test_reports_in_any_language_are_scored_against_the_labels(manifest, tmp_path):
    class Reporter:
        takes = "picture"

        def reply(self, conversation):
            return "Atrial fibrillation with left axis deviation."

    built = ecgeval.build_images(manifest, task="report", out=tmp_path / "out", **SMALL)
    score = ecgeval.run_images(built.file, model=Reporter(), out=tmp_path / "run").get("finding_f1")
    assert (score.value, score.n) == (pytest.approx(4 / 14), 14)
    assert set(panels_in_report(tmp_path / "run")) == {13}


def test_tasks_share_a_folder_that_datasets_loads(manifest, tmp_path):
    import datasets

    for task in ("multiple-choice", "verify"):
        built = ecgeval.build_images(manifest, task=task, out=tmp_path / "out", limit=4, **SMALL)
        cache = str(tmp_path / "cache")
        loaded = datasets.load_dataset(str(tmp_path / "out"), built.file.stem, cache_dir=cache)
        ours = {row["id"]: row["conversations"] for row in json.loads(built.file.read_text())}
        assert {row["id"]: row["conversations"] for row in loaded["test"]} == ours
        assert (len(ours), loaded["test"][0]["image"].size) == (4, (550, 425))


def test_a_build_is_seeded_resumes_and_overwrites_nothing(manifest, tmp_path, cli):
    def build(out, *more):
        arguments = ("--task", "multiple-choice", "--out", tmp_path / out, "--dpi", 50, "--jobs", 1)
        return cli("images", "build", manifest, *arguments, *more)

    def contents(out):
        files = (tmp_path / out).rglob("*.*")
        return {f.name: f.read_bytes() for f in files if f.is_file() and ".build" not in f.parts}

    assert build("a").status == build("b").status == build("c", "--seed", 1).status == 0
    assert contents("a") == contents("b") != contents("c")
    lost, kept, *_ = (tmp_path / "b").glob("images/*/*.png")
    lost.unlink()
    written = kept.stat().st_mtime_ns
    assert build("b").status == 0
    assert (contents("b"), kept.stat().st_mtime_ns) == (contents("a"), written)
    assert "seed was 0 and is now 1" in build("a", "--seed", 1).err
    (tmp_path / "README.md").write_text("mine")
    assert "README.md: is in the way" in build(".").err


def test_records_whose_picture_could_not_show_the_answer_are_left_out(tmp_path):
    ecgs = {"whole": tones(), "long": tones(seconds=20), "limbs": tones(leads=("I", "II"))}
    for name, ecg in ecgs.items():
        ecgeval.write_wfdb(ecg, tmp_path / name)
    (tmp_path / "bad.hea").write_text("nonsense")
    rows = "".join(f"{name}.hea,PVC\n" for name in (*ecgs, "bad"))
    (tmp_path / "m.csv").write_text(f"path,labels\n{rows}")
    built = ecgeval.build_images(
        tmp_path / "m.csv", task="multi-label", out=tmp_path / "o", **SMALL
    )
    assert (built.items, [failure.id for failure in built.failures]) == (1, ["bad"])
    assert sorted(built.dropped.values()) == [1, 1]
    with pytest.raises(EcgevalError, match="1 as it has no report"):
        ecgeval.build_images(tmp_path / "m.csv", task="report", out=tmp_path / "o", **SMALL)


def test_a_reversed_record_is_left_out_even_of_a_task_about_labels(tmp_path):
    ecg = ecgeval.simulate_ecg(seed=1).ecg
    for name, sign in (("right", 1), ("inverted", -1)):
        ecgeval.write_wfdb(ecgeval.Ecg(sign * ecg.signal, ecg.rate), tmp_path / name)
    (tmp_path / "m.csv").write_text("path,labels\nright.hea,PVC\ninverted.hea,PVC\n")
    for _ in ("built", "resumed"):
        built = ecgeval.build_images(
            tmp_path / "m.csv", task="multi-label", out=tmp_path / "o", **SMALL
        )
        assert (built.items, built.dropped) == (1, {"its electrodes are probably reversed": 1})


def test_a_label_is_named_by_a_synonym_or_in_a_set(manifest):
    dataset = ecgeval.open_dataset(manifest)
    assert labels_to_ask(dataset, ["AFIB", "Normal ECG", "af"], as_classes=True) == ["af", "norm"]
    assert labels_to_ask(dataset, ["all"], as_classes=True) == list(dataset.label_names)
    with pytest.raises(EcgevalError, match="no record with the label LVH"):
        labels_to_ask(dataset, ["LVH"], as_classes=True)
    assert labels_to_ask(dataset.subset(["r0", "r4"]), ["all"], as_classes=True) == ["af", "norm"]
    with pytest.raises(EcgevalError, match="patient_id=p1 is not a label"):
        labels_to_ask(dataset, ["patient_id=p1"], as_classes=True)


@pytest.mark.parametrize(("patients", "is_warned"), [(("a", "b"), False), (("", ""), True)])
def test_a_patient_may_have_the_id_of_the_record(patients, is_warned, tmp_path):
    for name in "ab":
        ecgeval.write_wfdb(tones(rate=100), tmp_path / name)
    (tmp_path / "m.csv").write_text("path,patient,af\na,{},1\nb,{},1\n".format(*patients))
    built = ecgeval.build_images(
        tmp_path / "m.csv", task="multi-label", out=tmp_path / "o", **SMALL
    )
    assert bool(load_sources(built.file)[0].patient_notes()) == is_warned


def candidates(label_rows):
    return [Candidate(Record(str(n), None, labels=row), "", {}) for n, row in enumerate(label_rows)]


@given(
    st.lists(st.dictionaries(st.sampled_from("abcde"), st.booleans(), min_size=4), max_size=40),
    st.sampled_from(["multiple-choice", "verify", "choose", "query"]),
)
def test_the_right_options_are_true_and_the_wrong_ones_false(label_rows, task):
    material = Material(candidates(label_rows), "abcde", None, np.random.default_rng(0))
    # So few records run out at once, and then every further try fails.
    with mock.patch.object(balance, "_MISSES_BEFORE_GIVING_UP", 10):
        drafts = list(TASKS[task].compose(material))
    assert len({draft.candidate.record.id for draft in drafts}) == len(drafts)
    for draft in drafts:
        labels = draft.candidate.record.labels
        if task == "verify":
            assert draft.answer == ("yes" if labels[draft.question.split("?")[0][-1]] else "no",)
        else:
            true = tuple(option for option in draft.options if option != "none" and labels[option])
            is_lettered = task == "multiple-choice"
            gold = (draft.options["ABCD".index(draft.answer)],) if is_lettered else draft.answer
            assert gold == (true or ("none",))


@pytest.mark.parametrize("task", ["multiple-choice", "verify"])
def test_lopsided_labels_give_nothing_away(task, tmp_path):
    dice = random.Random(0)
    truths = dice.choices("abcdefgh", [0.7**rank for rank in range(8)], k=1200)
    pool = candidates({label: label == true for label in "abcdefgh"} for true in truths)
    assert_blind_solvers_are_at_chance(task, pool, "abcdefgh", tmp_path)


def assert_blind_solvers_are_at_chance(task, pool, labels, folder):
    drafts = TASKS[task].compose(Material(pool, labels, None, np.random.default_rng(0)))
    rows = [
        item(n, draft.question, draft.answer) | {"patient_id": draft.candidate.record.patient}
        for n, draft in enumerate(drafts)
    ]
    assert len(rows) > 300
    scores = ecgeval.audit_images(write_lines(folder / "built.jsonl", rows)).scores
    assert [score.value for score in scores] == pytest.approx([scores[0].chance] * 6, abs=0.07)


def test_measurements_alone_make_questions_that_the_rules_answer(tmp_path):
    for number, rate in enumerate([45, 50, 75, 80, 120, 125]):
        ecg = ecgeval.simulate_ecg(heart_rate_bpm=rate, seed=number).ecg
        ecgeval.write_wfdb(ecg, tmp_path / f"data/at{rate}")
    built = ecgeval.build_images(tmp_path / "data", task="query", out=tmp_path / "out", **SMALL)
    asked = [r for r in json.loads(built.file.read_text()) if "heart rate" in str(r)]
    assert asked
    for row in asked:
        rate = int(row["record_id"][2:])
        side = "below" if rate < 60 else "within" if rate < 100 else "above"
        assert row["conversations"][1]["value"] == [f"{side} the normal range"]
        assert row["labelled_by"] == "analyser"
    scores = ecgeval.run_images(built.file, model="baseline/rules", out=tmp_path / "run")
    assert scores.get("accuracy").value == 1


def test_ecg_qas_own_questions_are_drawn_for_the_records_at_hand(manifest, tmp_path):
    def row(template, type, answer, ids, attribute=None):
        question = {"question": "Q?", "question_type": type, "attribute": attribute}
        return question | {"template_id": template, "answer": answer, "ecg_id": ids}

    rows = [
        row(1, "single-verify", ["not sure"], ["r1"]),
        row(4, "single-choose", ["x", "y"], ["r1"], ["x", "y"]),
        row(7, "single-query", ["y"], ["r2"]),
        row(43, "comparison_consecutive-verify", ["no"], ["r1", "r2"]),
        row(1, "single-verify", ["no"], [99]),
    ]
    file = write_lines(tmp_path / "qa/template/test/000000.json", [rows])
    (tmp_path / "qa/answers_for_each_template.csv").write_text(
        "template_id,classes\n1,\"['no', 'not sure', 'yes']\"\n"
        "4,\"['x', 'y', 'z']\"\n7,\"['x', 'y', 'z']\"\n"
    )
    built = ecgeval.build_images(
        manifest, task="ecg-qa", questions=file, out=tmp_path / "o", **SMALL
    )
    assert sorted(" ".join(row["options"]) for row in json.loads(built.file.read_text())) == [
        "no not sure yes", "x y none", "x y z none"
    ]  # fmt: skip
    assert sorted(built.dropped.values()) == [1, 1]


def test_ecg_qas_questions_are_not_put_to_another_datasets_record_of_that_number(tmp_path):
    row = {"template_id": 1, "question_type": "single-verify", "question": "Q?"}
    file = write_lines(tmp_path / "qa.json", [[row | {"answer": ["no"], "ecg_id": [5]}]])
    data = make_code15(tmp_path / "code15")
    with pytest.raises(EcgevalError, match="record is not in the data"):
        ecgeval.build_images(data, task="ecg-qa", questions=file, out=tmp_path / "o", **SMALL)


def test_a_task_built_from_a_manifest_of_public_records_names_their_dataset(tmp_path):
    ecgeval.write_wfdb(tones(seconds=10, rate=100), tmp_path / "00040_lr")
    (tmp_path / "mine.csv").write_text("path,labels\n00040_lr,af")
    out = tmp_path / "o"
    built = ecgeval.build_images(tmp_path / "mine.csv", task="multi-label", out=out, **SMALL)
    [row] = json.loads(built.file.read_text())
    assert (built.file.stem, row["source"]) == ("mine-multi-label", "ptbxl")


def test_the_real_ecg_qa_sample_builds(test_data, tmp_path):
    questions = test_data / "ecg-qa/template-train-120000.sample500.json"
    built = ecgeval.build_images(
        test_data / "ptbxl", task="ecg-qa", questions=questions, out=tmp_path, limit=3, **SMALL
    )
    published = {
        (r["ecg_id"][0], r["question"], *r["answer"]) for r in json.loads(questions.read_text())
    }
    for row in json.loads(built.file.read_text()):
        [question], [gold] = (turn["value"] for turn in row["conversations"])
        text = question.partition("\n")[0].removeprefix("Question: ")
        assert (int(row["record_id"][:5]), text, gold) in published
    assert built.items == 3


def test_multiple_choice_from_real_labels_cannot_be_solved_blind(test_data, tmp_path):
    dataset = ecgeval.open_dataset(test_data / "ptbxl", folds=[10])
    pool = [Candidate(record, "", {}) for record in dataset]
    labels = labels_to_ask(dataset, (), as_classes=False)
    assert_blind_solvers_are_at_chance("multiple-choice", pool, labels, tmp_path)


def item(number, question, gold):
    turns = [{"value": question}, {"value": gold}]
    return {"id": number, "image": f"r{number}-0.png", "conversations": turns}


def test_the_audit_finds_the_leak_of_wrong_options_drawn_evenly(tmp_path, cli):
    dice, names, rows = random.Random(0), [f"finding {n}" for n in range(40)], []
    for number in range(400):
        gold = dice.choices(names, [0.5**rank for rank in range(40)])[0]
        options = dice.sample([*dice.sample([n for n in names if n != gold], 7), gold], 8)
        rows.append(item(number, ask_for_letter(options), "ABCDEFGH"[options.index(gold)]))
    outcome = cli(
        "images", "audit", write_lines(tmp_path / "g12-test-no-cot.json", [rows]), "--json"
    )
    scores = ecgeval.Scores.model_validate(outcome.json)
    assert scores.get("accuracy", solver="learner").value > 0.75
    assert scores.get("accuracy", solver="position").value < 0.2
    assert scores.get("accuracy").chance == 1 / 8
    assert "give answers away" in scores.notes[0]


def test_the_audit_finds_answers_that_are_taken_in_turn(tmp_path):
    rows = [
        item(n, ask_for_letter([f"finding {n // 4} {x}" for x in "wxyz"]), "ABCD"[n % 4])
        for n in range(200)
    ]
    scores = ecgeval.audit_images(write_lines(tmp_path / "mine.jsonl", rows))
    assert scores.get("accuracy", solver="elimination").value > 0.6


def test_the_audit_lists_faults(tmp_path):
    plain, twice = ask_for_letter(["x", "y"]), ask_for_letter(["x", "X", "y"])
    rows = [
        item(0, plain, "A"),
        item(0, plain, "B") | {"id": 1},
        item(2, twice, "C"),
        item(3, plain, "D"),
    ]
    scores = ecgeval.audit_images(write_lines(tmp_path / "mine.jsonl", rows))
    assert scores.counts == {"items": 4, "contradictions": 3, "duplicate_options": 1}
    assert "mine: 1 item with an answer that is not on offer: 3." in scores.notes
