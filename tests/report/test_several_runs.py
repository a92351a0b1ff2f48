"""Several models and seeds in one report and one export."""

import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import ecgeval
from ecgeval.report.cards import cards
from ecgeval.report.runs import open_runs
from tests.benchmarks.reasoning.made_up import Exam, Recorder, wrong_answer

ODD_NAME = "near_100% $x$ & co"
PICTURES_KEPT = "ecgeval.benchmarks.reasoning.task.PICTURES_KEPT"


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    exam = Exam(tmp_path_factory.mktemp("several"), 16)
    for id in range(16):
        exam.record(f"r{id}", id / 20)  # So that no two cases share a picture.
    return exam


def run(exam, name, answer, fingerprint="one", out=None, **options):
    model = ecgeval.get_chat_model(Recorder(answer, fingerprint=fingerprint))
    model.name, folder = name, exam.file.parent / (out or re.sub(r"\W", "", name))
    exam.run(model, folder, **options)
    return folder


@pytest.fixture(scope="module")
def runs(exam):
    """One model is always right. The others err in one case, err in all, fail, or are judged."""

    def near(turn):
        return wrong_answer(exam.asked_in(turn)) if "So, case 3 " in turn else exam.answer(turn)

    def failing(turn):
        if "case 5" in turn:
            raise RuntimeError("out of memory")
        return "Hard to say." if "What, case 2 loop 0" in turn else exam.answer(turn)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PICTURES_KEPT, 3)
        nearly_right = run(exam, ODD_NAME, near)
        patch.setattr(PICTURES_KEPT, 1)
        judge = Recorder(lambda turn: '{"reason": "It names nothing.", "correct": false}')
        return [
            run(exam, "poor", lambda turn: wrong_answer(exam.asked_in(turn))),
            nearly_right,
            run(exam, "best", exam.answer, "rules 2, analyser 1", repeats=2),
            run(exam, "failing", failing, judge=judge),
        ]


@pytest.fixture(scope="module")
def report(runs):
    return ecgeval.write_report(runs, out=runs[0].parent / "report.html")


def test_the_leaderboard_is_sorted_and_marked_as_compare_decides(visit, report, runs):
    rows = visit(report, "reasoning").locator(".ranked tr.result").all()
    names = [row.locator("td").first.inner_text() for row in rows]
    assert [name.split()[0] for name in names] == ["best", "near_100%", "failing", "poor"]
    assert "incomplete: 1 failed" in names[2]
    assert "judged by" in names[2]
    marks = [row.locator("td").nth(2).get_attribute("class") for row in rows]
    assert marks == ["figure best", "figure tied", "figure tied", "figure"]
    differ = {
        frozenset((each.first_name, each.second_name))
        for each in ecgeval.compare(*runs).scores
        if (each.metric, each.by) == ("completion", {}) and each.p_holm < 0.05
    }
    assert [pair for pair in differ if "best" in pair] == [{"best", "poor"}]
    assert (
        "majority vote" in rows[0].page.locator(".table:has-text('Repeats of best')").inner_text()
    )


def test_a_link_a_reload_and_back_keep_the_model_the_filter_and_the_case(visit, report):
    page = visit(report, "reasoning", charts=False)
    picker, viewer = page.locator(".picker > label select"), page.locator(".viewer:visible")

    def shown():
        title, case = (viewer.locator(it).inner_text() for it in ("figcaption", ".exhibit-title"))
        return picker.input_value(), title, case

    first = shown()
    picker.select_option("failing")
    viewer.get_by_label("diagnosis").select_option("lateral ischemia")
    viewer.get_by_role("button", name="Next").click()
    chosen, link = shown(), page.url
    assert chosen[:2] == ("failing", "Cases · failing")
    assert "lateral ischemia" in chosen[2]
    page.reload()
    assert shown() == chosen
    for _ in range(3):
        page.go_back()
    viewer.get_by_text(first[1], exact=True).wait_for()
    assert shown() == first
    page.goto("about:blank")
    page.goto(link)
    assert shown() == chosen
    viewer.get_by_label("diagnosis").select_option("")
    viewer.get_by_label("replies").select_option("some judged")
    assert "Graded by the judge" in viewer.inner_text()


def test_printing_keeps_the_chosen_model_and_case(visit, report):
    page = visit(report, "reasoning", charts=False)
    page.locator(".picker > label select").select_option("failing")
    page.locator(".viewer:visible").get_by_role("button", name="Next").click()
    case = page.locator(".exhibit-title:visible").inner_text()
    page.get_by_role("link", name="Summary").click()
    page.evaluate("() => dispatchEvent(new Event('beforeprint'))")
    printed = page.locator(".viewer:visible :is(figcaption, .exhibit-title)").all_inner_texts()
    page.evaluate("() => dispatchEvent(new Event('afterprint'))")
    assert printed == ["Cases · failing", case]


def test_a_card_carries_its_runs_flags_and_links_to_its_cases(visit, report):
    card = visit(report, charts=False).locator(".card:has(h3:text-is('failing'))")
    flags = card.locator(".flag").all_inner_texts()
    assert "incomplete: 1 failed" in flags
    card.get_by_role("link").click()
    assert card.page.locator(".viewer:visible figcaption").inner_text() == "Cases · failing"


def test_wrong_answers_and_each_diagnosis_get_pictures_first(visit, report):
    page = visit(report, "reasoning", charts=False)
    page.locator(".picker > label select").select_option(ODD_NAME)
    viewer = page.locator(".viewer:visible")
    titles = viewer.locator(".exhibits option").all_inner_texts()
    assert titles[0].startswith("clinic/3 ")
    assert len({title.split(" · ")[1] for title in titles[:3]}) == 3
    assert viewer.locator("img").count() == 1
    viewer.locator(".exhibits").select_option(titles[3])
    assert "the run kept 3 pictures" in viewer.locator(".no-ecg").inner_text()


def test_seeds_share_a_card_and_the_rules_set_the_ceiling(exam, runs, monkeypatch):
    monkeypatch.setattr(PICTURES_KEPT, 1)

    def half(turn):
        return "Hard to say." if re.search(r"case \d*[02468] ", turn) else exam.answer(turn)

    seeds = [run(exam, "half", half, out=f"half{seed}", limit=3, seed=seed) for seed in (0, 1, 2)]
    opened = open_runs([*seeds, runs[1], runs[2]], with_ecgs=False)
    (sampled,), (near,), (rules,) = (card.lines for card in cards(opened).cards)
    values = [each.score("completion").value for each in opened[:3]]
    assert sampled.score.value == pytest.approx(sum(values) / 3)
    assert sampled.seeds.endswith(f"from {100 * min(values):.1f} to {100 * max(values):.1f}")
    assert (sampled.ceiling, near.ceiling.value, rules.ceiling) == (None, 1, None)
    ecgeval.score_reasoning(seeds[2], parser="official", out=seeds[2])
    (card,) = cards(open_runs(seeds, with_ecgs=False)).cards
    assert [line.seeds[:15] for line in card.lines] == ["mean of 2 seeds", ""]


def test_another_checkpoint_under_the_same_name_is_not_another_seed(exam, monkeypatch):
    monkeypatch.setattr(PICTURES_KEPT, 1)
    folders = [
        run(exam, "mine", exam.answer, version, f"{version}/run", limit=1, seed=seed)
        for seed, version in enumerate(("old", "new"))
    ]
    (card,) = cards(open_runs(folders, with_ecgs=False)).cards
    assert [(line.title, line.seeds) for line in card.lines] == [
        (f"Reasoning · cases.jsonl (seed {seed})", "") for seed in (0, 1)
    ]


def test_averages_over_other_labels_are_not_seeds_of_one_run(exam, tmp_path):
    class Both:
        labels = ("af", "cd")

        def predict(self, ecgs):
            return [[0.5, 0.5]] * len(ecgs)

    rows = [f"{exam.file.parent}/ecgs/r{n}.hea,{n % 2},{n // 2}" for n in range(4)]
    (table := tmp_path / "truth.csv").write_text("\n".join(["path,af,cd", *rows]))
    folders = [tmp_path / str(seed) for seed in range(3)]
    for seed, label in enumerate(("af", "cd", "af")):
        ecgeval.run_predictions(table, Both(), labels=label, seed=seed, out=folders[seed], jobs=1)
    (card,) = cards(open_runs(folders, with_ecgs=False)).cards
    assert [line.seeds[:15] for line in card.lines] == ["mean of 2 seeds", ""]
    with pytest.raises(ecgeval.EcgevalError, match="no truth to score against"):
        ecgeval.score_predictions(folders[0], thresholds=0)


def test_the_terminal_leads_with_the_model_and_keeps_the_rest_behind_a_flag(cli, runs):
    brief = cli("reasoning", "score", runs[2]).out
    assert brief.startswith("best: Reasoning benchmark, on cases.jsonl")
    assert re.search(r"Completion +100.0% \(\d+\.\d to 100.0\)", brief)
    for words in ("not known whether the model uses the ECG", "majority vote", "pass@2"):
        assert words in brief
    assert "stage_accuracy" not in brief
    assert "stage_accuracy" in cli("reasoning", "score", runs[2], "--all").out


@pytest.fixture(scope="module")
def paper(runs):
    ecgeval.export(runs[:3], out=runs[0].parent / "paper", jobs=1)
    return runs[0].parent / "paper"


def test_an_export_has_ranked_tables_named_figures_and_methods(paper):
    table = paper / "tables/reasoning-on-cases-jsonl"
    rows = list(csv.DictReader(table.with_suffix(".csv").read_text("utf-8-sig").splitlines()))
    assert [
        (row["model"], row["Completion %"], row["Completion % standing"]) for row in rows[:3]
    ] == [
        ("best", "100.0", "best"),
        (ODD_NAME, "93.75", "tied"),
        ("poor", "0.0", ""),
    ]
    assert "| best | 16 | **100.0** (" in table.with_suffix(".md").read_text()
    assert r"93.8$^\approx$" in table.with_suffix(".tex").read_text()
    figure = paper / "figures/reasoning-where-the-chains-break-near-100-x-co"
    assert figure.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    texts = ElementTree.parse(figure.with_suffix(".svg")).getroot().itertext()
    assert f"Where the chains break · {ODD_NAME}" in texts
    methods = (paper / "methods.md").read_text()
    for words in (f"ecgeval {ecgeval.__version__}", "16 items", "cluster jackknife", "2603.14326"):
        assert words in methods
    assert "history: condensed; opening: own; strict parser; no judge" in methods


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(paper, tmp_path):
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "results"]
    done = subprocess.run(command, cwd=paper, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stdout[-1000:]


def test_an_export_replaces_its_own_files_and_no_others(cli, runs, tmp_path):
    (tmp_path / "methods.tex").write_text("mine")
    refused = cli("export", runs[0], "--out", tmp_path, "--no-figures")
    assert (refused.status, (tmp_path / "methods.tex").read_text()) == (2, "mine")
    (tmp_path / "methods.tex").rename(tmp_path / "mine.tex")
    for folder in (runs[0], runs[3]):
        assert cli("export", folder, "--out", tmp_path, "--no-figures").status == 0
    assert not list(tmp_path.rglob("*poor*"))
    assert (tmp_path / "mine.tex").read_text() == "mine"
    latex = (tmp_path / "tables/reasoning-on-cases-jsonl.tex").read_text()
    assert r"\textsuperscript{a} incomplete: 1 failed" in latex


def test_a_run_inside_another_is_not_reported_again(runs, tmp_path):
    outer = shutil.copytree(runs[0], tmp_path / "runs" / "outer")
    shutil.copytree(runs[2], outer / "test")
    ecgeval.export(tmp_path / "runs", figures=False, out=tmp_path / "paper")
    summary = (tmp_path / "paper/tables/summary.md").read_text()
    assert ("| poor" in summary, "| best" in summary) == (True, False)
