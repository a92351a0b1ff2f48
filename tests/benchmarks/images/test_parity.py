"""Against the figures of the authors' own scorer, and the right value where it misreads."""

import ast
import json
import re
from functools import cache

import pandas as pd
import pytest

import ecgeval
from ecgeval.benchmarks.images import official
from ecgeval.benchmarks.images.benchmark import Images
from ecgeval.benchmarks.images.metrics import measures_of
from ecgeval.benchmarks.images.subsets import SUBSETS
from ecgeval.datasets.vocabulary import VOCABULARY
from tests.benchmarks.images.files import write_lines

METRICS = {"f1": "macro_f1", "auc": "macro_auc", "hamming": "hamming_loss", "accuracy": "accuracy"}
FILES = {
    "cpsc": "ecgbench-cpsc-pulse7b.jsonl",
    **{n: f"ecgbench-{n}-seeded.jsonl" for n in ("ptb", "code15", "mmmu", "csn", "g12", "ecgqa")},
}


@pytest.fixture(scope="module")
def expected(test_data):
    return json.loads((test_data / "parity/ecgbench-expected.json").read_text())


@pytest.fixture(scope="module")
def rows(test_data):
    @cache
    def read(name):
        lines = (test_data / "parity" / FILES[name]).read_text().splitlines()
        return [json.loads(line) for line in lines]

    return read


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    """Each parser's headline figures for some rows, under the parity files' names."""
    tmp_path = tmp_path_factory.mktemp("rows")

    def score(name, rows):
        run = Images().import_replies([write_lines(tmp_path / "rows.jsonl", rows)], subset=name)
        marked, subset = Images().graded(run)[0], run.info.subsets[0]
        names = {ours: theirs for theirs, ours in METRICS.items()}
        return {
            parser: {
                names[m.metric]: m.value() for m in measures_of(subset, marked, parser) if not m.by
            }
            for parser in ("official", "strict")
        } | {"marks": [each.grades["official"] for each in marked]}

    return score


@pytest.fixture(scope="module")
def unchanged(rows, figures):
    """The figures of a parity file as it is."""
    return cache(lambda name: figures(name, rows(name)))


@pytest.mark.parametrize("name", FILES)
def test_official_matches_each_file_row_by_row(name, rows, unchanged, expected):
    got, file = unchanged(name), expected["files"][FILES[name]]
    assert got["official"] == pytest.approx(file["official"], abs=1e-12)
    for row, mark in zip(rows(name), got["marks"], strict=True):
        if name == "ecgqa":
            assert mark.is_right == row["correct"], row
        else:
            parsed = row["guess_alone"] if row["parsed"] is None else row["parsed"]
            assert set(mark.choice) == set(parsed), row
    if "unparsed" in file:
        assert sum(mark.is_unparsed for mark in got["marks"]) == file["unparsed"]


def test_guesses_run_on_from_one_subset_to_the_next(test_data, expected):
    files = [FILES[name] for name in ("g12", "mmmu", "csn")]
    scores = ecgeval.score_images([test_data / "parity" / f for f in files], parser="official")
    for file in map(expected["files"].get, files):
        accuracy = file["official_after_mmmu_csn_g12_in_one_run"]["accuracy"]
        assert scores.get("accuracy", subset=file["subset"]).value == pytest.approx(accuracy)


def test_official_reads_each_case_as_the_authors_do(expected, figures):
    for case in expected["letter_cases"]:
        reading = official.read_letter(case["reply"])
        letter = "raises IndexError" if reading.rule == official.CRASH else reading.choice
        assert (letter[0] if isinstance(letter, tuple) else letter) == case["letter"], case
    closing = expected["ecgqa_closing_sentence"]
    cases = [
        case | {"id": number, "prompt": f"Question: ?\nOptions: {case['options']}\n{closing}"}
        for number, case in enumerate(expected["ecgqa_cases"])
    ]
    assert [mark.is_right for mark in figures("ecgqa", cases)["marks"]] == [
        case["correct"] for case in cases
    ]


def test_the_real_pulse_replies_give_the_published_figures(cli, test_data, expected):
    folder = test_data / "ecgbench"
    arguments = (folder / "cpsc-test.pulse-7b.jsonl", "--gold", folder / "cpsc-test.json")
    outcome = cli("images", "score", *arguments, "--parser", "official", "--json")
    scores = ecgeval.Scores.model_validate(outcome.json)
    headlines = [scores.get(metric) for metric in ("macro_auc", "macro_f1", "hamming_loss")]
    assert [round(100 * score.value, 1) for score in headlines] == [76.8, 57.5, 8.7]
    assert (outcome.status, scores.counts["items"]) == (0, 2061)
    for label, count in expected["files"][FILES["cpsc"]]["confusion"].items():
        sensitivity = count["tp"] / (count["tp"] + count["fn"])
        assert scores.get("sensitivity", label=label).value == pytest.approx(sensitivity)
    quirks = expected["quirks"]
    assert [score.chance for score in headlines] == pytest.approx(
        [0.5, quirks["cpsc_always_all_labels"]["f1"], quirks["cpsc_always_empty"]["hamming"]]
    )


def replied(make):
    return lambda rows: [row | {"reply": make(row)} for row in rows]


SAME, PERFECT, NOTHING = "as with the true replies", "perfect", "nothing right"
ALL_CPSC = "NORM; AF; I-AVB; LBBB; RBBB; PAC; PVC; STD; STE"
AFTER_ECG = replied(lambda row: f"I read the ECG. Answer: {row['gold'][0]}")
REMARK = ", the ST segment is flat"
# Each of the authors' quirks: its file, what is done to the rows, and what strict must give.
QUIRKS = {
    "cpsc_always_NORM": ("cpsc", replied(lambda row: "NORM"), None),
    "cpsc_always_all_labels": ("cpsc", replied(lambda row: ALL_CPSC), None),
    "cpsc_always_empty": ("cpsc", replied(lambda row: ""), None),
    "cpsc_pulse_lowercased": ("cpsc", replied(lambda row: row["reply"].lower()), SAME),
    'cpsc_pulse_plus_"; no STEMI"': (
        "cpsc",
        replied(lambda row: row["reply"] + "; no STEMI"),
        SAME,
    ),
    'cpsc_pulse_prefix_"ABNORMAL: "_unless_NORM': (
        "cpsc",
        replied(lambda row: "ABNORMAL: " * ("NORM" not in row["reply"]) + row["reply"]),
        SAME,
    ),
    "cpsc_pulse_first_20_rows": ("cpsc", lambda rows: rows[:20], None),
    "cpsc_pulse_first_200_rows": ("cpsc", lambda rows: rows[:200], None),
    "cpsc_only_NORM_rows": ("cpsc", lambda rows: [r for r in rows if r["gold"] == "NORM"], None),
    "code15_seeded_reply_equals_gold": ("code15", replied(lambda row: row["gold"]), PERFECT),
    "code15_seeded_gold_plus_ST_remark_on_binary": (
        "code15",
        replied(lambda row: row["gold"] + REMARK * (row["kind"] == "binary")),
        PERFECT,
    ),
    "g12_all_refusals": ("g12", replied(lambda row: "I cannot help."), NOTHING),
    "mmmu_all_refusals": ("mmmu", replied(lambda row: "I cannot help."), NOTHING),
    'g12_right_answer_after_"I read the ECG."': ("g12", AFTER_ECG, PERFECT),
    'mmmu_right_answer_after_"I read the ECG."': ("mmmu", AFTER_ECG, PERFECT),
    "g12_reversed_order": ("g12", lambda rows: rows[::-1], SAME),
    "ecgqa_seeded_reply_equals_gold": ("ecgqa", replied(lambda r: ", ".join(r["gold"])), PERFECT),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_official_keeps_each_fault_and_strict_does_not(quirk, rows, figures, unchanged, expected):
    name, change, right = QUIRKS[quirk]
    got = figures(name, change(rows(name)))
    theirs = {key: value for key, value in expected["quirks"][quirk].items() if value is not None}
    assert got["official"] == pytest.approx(theirs, abs=1e-12)
    if right == SAME:
        assert got["strict"] == pytest.approx(unchanged(name)["strict"], abs=1e-12)
    elif right:
        best = {metric: float(metric != "hamming") for metric in got["strict"]}
        assert got["strict"] == (best if right == PERFECT else {"accuracy": 0})


def test_always_normal_on_the_real_fold_10(test_data, figures, expected):
    classes = SUBSETS["ptb-test"].classes
    table = pd.read_csv(test_data / "ptbxl/ptbxl_database.csv").query("strat_fold == 10")
    golds = [
        ";".join(c for c, label in classes.items() if codes & set(VOCABULARY[label].scp.split()))
        for codes in (set(ast.literal_eval(cell)) for cell in table["scp_codes"])
    ]
    rows = [{"id": n, "gold": gold, "reply": "NORM"} for n, gold in enumerate(golds) if gold]
    assert figures("ptb", rows)["official"] == pytest.approx(
        expected["quirks"]["ptb_fold10_always_NORM"]
    )


def test_ecg_qa_gold_as_a_string_scores_nothing_officially_and_the_same_strictly(
    rows, figures, unchanged
):
    got = figures("ecgqa", [row | {"gold": ", ".join(row["gold"])} for row in rows("ecgqa")])
    assert got["official"] == {"accuracy": 0}
    assert got["strict"] == unchanged("ecgqa")["strict"]


@pytest.mark.parametrize(
    ("subset", "key", "total"),
    [("ptb-test-report", "report", "Average Score"), ("arena", "arena", "Overall Average Score")],
)
def test_verdicts_are_averaged_as_the_authors_do(subset, key, total, test_data, tmp_path):
    published = json.loads((test_data / "parity/ecgbench-judge.json").read_text())[key]

    class Replay:
        takes = "picture"

        def reply(self, conversation):
            return json.dumps(
                published["verdicts"][int(re.search(r"#(\d+)", conversation.turns[1].text)[1])]
            )

    rows = [{"id": n, "gold": "x", "reply": f"#{n}"} for n in range(len(published["verdicts"]))]
    file = write_lines(tmp_path / "rows.jsonl", rows)
    scores = ecgeval.score_images(file, subset=subset, judge=Replay())
    assert scores.get("judge_score").value == pytest.approx(published["official"][total])
