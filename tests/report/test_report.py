import csv
import json
import random
import re
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest

import ecgeval
from ecgeval.simulate.cohort import write_cohort
from tests.benchmarks.reasoning.made_up import (
    Exam,
    Recorder,
    answered,
    make_case,
    questions_of,
    write_lines,
)

HOSTILE = '</script><img src=x onerror=alert(1)><a href="http://127.0.0.1:9/">{{7*7}} 100%_'
MODEL = f"=cmd|{HOSTILE}"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A small run of each benchmark, with hostile text wherever a user can put text."""
    folder = tmp_path_factory.mktemp("runs")
    exam = Exam(folder)

    def answer(turn):
        if "case 1" in turn and "Show" in turn:
            return {"0": "0.1-0.2 s", "1": HOSTILE, "2": "V1 and V6"}[
                re.search(r"Show (.)", turn)[1]
            ]
        return exam.answer(turn)

    model = ecgeval.get_chat_model(Recorder(answer), trained_on=["clinic"])
    model.name = MODEL
    exam.run(model, folder / "reasoning", controls=["blind"])
    mix = {"normal": 1, "atrial_fibrillation": 1}
    north = write_cohort(folder / "north", records=44, mix=mix)
    south = write_cohort(folder / "south", site="clinic", records=44, mix=mix)
    ecgeval.build_images(
        north,
        task="multi-label",
        labels=["af", "norm"],
        out=folder / "tasks",
        limit=4,
        dpi=60,
        jobs=1,
    )
    ecgeval.run_images(
        folder / "tasks",
        model=Recorder(lambda turn: HOSTILE, "picture"),
        out=folder / "images",
        jobs=1,
    )
    ecgeval.run_embeddings(
        {"north": north, HOSTILE: south},
        models={HOSTILE: "baseline/random"},
        labels=["af"],
        sizes=[30],
        probes=["logistic"],
        map="pca",
        out=folder / "embeddings",
        jobs=1,
    )
    ecgeval.run_counterfactual(
        north, model="baseline/rules", edits=["pr"], limit=4, out=folder / "counterfactual", jobs=1
    )
    truth = pd.DataFrame({"id": [f"{HOSTILE}{n}" for n in range(8)], "af": [0, 1] * 4})
    outputs = truth.assign(af=[0.1, 0.9, 0.2, 0.8, 0.7, 0.6, 0.3, 0.4])[:-1]
    ecgeval.score_predictions({"vendor": outputs}, truth, out=folder / "predictions")
    names = ("reasoning", "images", "embeddings", "counterfactual", "predictions")
    return [folder / name for name in names]


@pytest.fixture(scope="module")
def report(runs):
    return ecgeval.write_report(runs, out=runs[0].parent / "all.html", notice=HOSTILE)


def started(page, selector, part):
    figure = page.locator(selector).first
    figure.scroll_into_view_if_needed()
    figure.locator(part).first.wait_for(state="attached")
    return figure


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text("utf-8-sig")


def test_every_part_draws_and_users_text_stays_text(visit, report):
    page = visit(report)
    views = ["Summary", "Reasoning", "Pictures", "Embeddings", "Counterfactuals", "Predictions"]
    assert page.locator("nav a").all_inner_texts()[:6] == views
    drawn = 0
    for view in views:
        page.get_by_role("link", name=view, exact=True).click()
        assert page.locator("h2:visible").all_inner_texts() == [view]
        for chart in page.locator(".chart:visible").all():
            chart.scroll_into_view_if_needed()
            chart.locator(".main-svg").first.wait_for()
            drawn += 1
    assert drawn > 10
    assert page.locator(".notice").first.inner_text() == HOSTILE
    assert HOSTILE in page.locator("#embeddings .legendtext").all_text_contents()
    visit(report, "images")
    assert started(page, "#images .viewer", ".reply").locator(".reply").inner_text() == HOSTILE
    assert page.locator("main a:not([href^='#view=']), main img:not([src^='data:'])").count() == 0


def test_the_report_opens_with_a_card_for_each_model(visit, report):
    page = visit(report)
    card = page.locator(".card").first
    assert card.locator("h3").inner_text() == MODEL
    assert card.locator(".value").inner_text() == "83.3"
    for words in ("Floor 83.3 (with no ECG)", "was not shown to use the ECG", "1 unparsed"):
        assert words in card.inner_text()
    assert "follow" in page.locator(".card:has-text('baseline/rules') .finding").inner_text()
    embeddings = page.locator(".line:has-text('Embeddings'):has-text('atrial fibrillation')")
    assert "by hospital" in embeddings.inner_text()
    card.get_by_role("link").click()
    assert page.locator("h2:visible").inner_text() == "Reasoning"


def test_the_keyboard_reaches_a_view_and_the_next_case(visit, report):
    page = visit(report)
    page.get_by_role("link", name="Summary").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    viewer = page.locator("#reasoning .viewer")
    first = viewer.locator(".exhibit-title").inner_text()
    viewer.locator(".exhibits").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    second = viewer.locator(".exhibits option").nth(1).inner_text()
    assert first != second == viewer.locator(".exhibit-title").inner_text()


def test_every_report_of_simulated_ecgs_says_so(runs, report):
    said = ["on simulated ECGs" in (run / "report.html").read_text() for run in runs]
    assert said == [False, True, True, True, False]
    assert "Some results (images" in report.read_text()


def test_the_leaderboard_has_the_scores_their_floors_and_flags(visit, report, runs):
    rows = visit(report, "reasoning").locator("#reasoning table").first.locator("tbody tr")
    result, blind, chance = (row.locator("td").all_inner_texts() for row in rows.all())
    completion = ecgeval.score_reasoning(runs[0]).get("completion")
    assert result[0] == f"{MODEL} trained on clinic 1 unparsed"
    assert result[2] == f"83.3\n{100 * completion.low:.1f} to {100 * completion.high:.1f}"
    assert blind[0].endswith("with no ECG 1 unparsed")
    assert (chance[0], chance[4]) == ("chance", "50.0")
    assert "was not shown to use the ECG" in rows.page.locator(".verdict").first.inner_text()
    assert "trained on the test's data" in rows.page.locator(".warnings:visible").inner_text()


def test_filters_find_the_broken_case_and_its_evidence_is_marked(visit, report, runs):
    viewer = started(visit(report, "reasoning"), "#reasoning .viewer", ".exchange")
    assert "6 found" in viewer.inner_text()
    viewer.get_by_label("first error").select_option(label="any error")
    assert "1 found" in viewer.inner_text()
    viewer.get_by_label("first error").select_option(label="wave")
    assert viewer.locator(".exhibits option").all_inner_texts()[0].startswith("clinic/1 ")
    assert viewer.get_by_role("button", name="Next").is_disabled()
    assert "Unparsed" in viewer.locator(".exchange.wrong").nth(1).inner_text()
    assert "Marked: loop 2 · wave" in viewer.locator(".marks-key").inner_text()
    picture = ecgeval.render(ecgeval.read(runs[0].parent / "ecgs/r1.hea"), layout="reasoning")
    for kind, start_s in (("true", 1.1), ("chosen", 0.1)):
        path = viewer.locator(f"path.{kind}").get_attribute("d")
        assert path.startswith(f"M{picture.locate('I', start_s)[0]:.0f},")
    viewer.locator(".exchange.markable").last.click()
    corners = re.findall(
        r"M(\d+),(\d+) \S+ (\d+),(\d+)", viewer.locator("path.chosen").get_attribute("d")
    )
    for lead, (left, top, right, bottom) in zip(("V1", "V6"), corners, strict=True):
        x, y = picture.locate(lead, 1)
        assert int(left) < x < int(right)
        assert int(top) < y < int(bottom)
    viewer.locator(".conversation").evaluate("node => node.scrollTo(0, 0)")
    viewer.locator(".marked").wait_for(state="detached")
    assert viewer.locator("path.true").get_attribute("d") == ""
    viewer.get_by_label("right answer").select_option(label="Yes")
    assert "Nothing matches" in viewer.inner_text()


def test_an_ecg_is_enlarged_by_keyboard_and_keeps_its_leads_and_times(visit, report, runs):
    viewer = started(visit(report, "reasoning"), "#reasoning .viewer", ".picture img")
    frame = viewer.locator(".picture")
    frame.press("+")
    frame.press("+")
    picture = ecgeval.render(ecgeval.read(runs[0].parent / "ecgs/r1.hea"), layout="reasoning")
    scale = frame.locator("img").bounding_box()["width"] / picture.geometry.width
    # The name that is printed on the paper scrolls out of view.
    frame.evaluate("(node, x) => node.scrollTo(x, 0)", scale * picture.locate("I", 1.5)[0])
    viewer.locator(".times span:first-child", has_text="1.6 s").wait_for()
    tick = viewer.locator(".times span", has_text="2.4 s").first.evaluate("it => it.offsetLeft")
    assert tick + frame.evaluate("node => node.scrollLeft") == pytest.approx(
        scale * picture.locate("I", 2.4)[0], abs=2
    )
    assert viewer.locator(".guides .lead").first.inner_text() == "I"
    frame.press("Escape")
    assert viewer.locator(".guides *").count() == 0


def test_choosing_a_point_shows_its_ecg(visit, report):
    page = visit(report, "embeddings")
    chart = started(page, "#embeddings .chart:has-text('Map by hospital')", ".point")
    point = chart.locator(".scatterlayer .point").last
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    chart.locator(".hovertext").wait_for()
    name = chart.locator(".hovertext").text_content()
    width = chart.bounding_box()["width"]
    point.click(force=True)
    assert page.locator("#embeddings .chosen-point:visible .caption").inner_text().startswith(name)
    assert chart.bounding_box()["width"] == width
    assert page.locator("#embeddings .chosen-point .ecg text").all_text_contents()[:2] == [
        "I",
        "II",
    ]


def test_the_keyboard_chooses_a_point_which_is_ringed_and_shown(visit, report):
    page = visit(report, "embeddings")
    plot = started(page, "#embeddings .map .chart", ".point").locator(".plot")
    plot.press("ArrowRight")
    plot.press("ArrowRight")
    name = page.locator(".map:visible option").nth(1).inner_text()
    assert page.locator(".chosen-point:visible .caption").inner_text().startswith(name)
    assert plot.evaluate("plot => plot.data.at(-1).name") == "chosen"
    box = page.locator(".chosen-point:visible").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 901


def test_printing_draws_every_chart_within_the_page(visit, report):
    page = visit(report)
    page.reload()
    page.wait_for_function("() => window.Plotly")
    page.evaluate("""() => addEventListener("beforeprint", () => {
        window.printed = [...document.querySelectorAll(".plot, table")].filter(isShown)
        .map((it) => [
            it.matches("table") || it.querySelectorAll(".trace, .hm").length > 0,
            (it.querySelector(".main-svg") ?? it).getBoundingClientRect().right
                - document.querySelector("main").getBoundingClientRect().left,
        ]);
    })""")
    assert page.pdf(format="A4").startswith(b"%PDF")
    drawn, right_edges = zip(*page.evaluate("() => window.printed"), strict=True)
    assert len(drawn) > 20
    assert all(drawn)
    assert max(right_edges) <= 701
    assert page.locator("h2:visible").all_inner_texts() == ["Summary"]


def test_on_a_phone_a_swipe_is_left_to_the_page(browser, runs):
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.set_default_timeout(60_000)
    page.goto(f"{(runs[0] / 'report.html').as_uri()}#view=reasoning")
    plot = started(page, ".chart", ".point").locator(".plot")
    assert plot.evaluate("plot => plot.layout.dragmode") is False
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390
    table = page.locator(".ranked .scroll").first
    assert table.evaluate("table => (table.scrollTo(150, 0), table.scrollLeft)") == 150
    assert table.locator("td").first.bounding_box()["x"] > 0
    page.close()


def test_an_edit_is_shown_before_and_after(visit, report):
    viewer = started(visit(report, "counterfactual"), "#counterfactual .viewer", ".ecg")
    before, after = (viewer.locator(".ecg .trace").nth(at).get_attribute("d") for at in (0, 1))
    assert viewer.locator(".ecg .fine").count() == viewer.get_by_text("Zoom in").count() == 1
    assert before != after
    assert re.search(r"After: \d+ ms, so the answer is (yes|no)", viewer.inner_text())
    viewer.get_by_label("search").fill("reply: yes")
    assert "The reply: Yes" in viewer.inner_text()


def test_tables_and_figures_export(visit, report):
    page = visit(report, "reasoning")
    table = page.locator("#reasoning .table").first
    result, *_ = csv.DictReader(downloaded(page, table.get_by_text("CSV")).splitlines())
    assert result["model"] == f"'{MODEL}"
    assert float(result["Completion %"]) == pytest.approx(500 / 6)
    assert result["Completion % n"] == "6"
    assert result["flags"] == "trained on clinic; 1 unparsed"
    latex = downloaded(page, table.get_by_text("LaTeX"))
    # A long name is broken into lines.
    assert r"\textgreater{}\{\{7{*}7\}\}\\100\%\_\end{tabular}" in latex
    assert r"83.3\\{\scriptsize (" in latex
    svg = downloaded(page, page.locator("#reasoning .chart").first.get_by_text("SVG"))
    assert MODEL in ElementTree.fromstring(svg).itertext()


def test_published_figures_show_only_when_asked_and_are_marked(visit, report):
    table = visit(report, "embeddings").locator("#embeddings .table:has-text('Embeddings on')")
    assert "ECGFounder" not in table.inner_text()
    assert "ECGFounder" not in downloaded(table.page, table.get_by_text("LaTeX"))
    table.get_by_label("published figures").check()
    assert "ECGFounder (quoted)" in downloaded(table.page, table.get_by_text("LaTeX"))
    assert "ECGFounder quoted" in table.inner_text()
    assert "second-hand" in table.inner_text()
    table.page.go_back()
    table.locator("tr.quoted").first.wait_for(state="hidden")


def test_a_title_names_its_model_once(visit, report):
    caption = visit(report, "reasoning").locator("#reasoning .viewer figcaption")
    assert caption.inner_text() == f"Cases · {MODEL}"


def test_no_ecgs_leaves_every_picture_and_signal_out(visit, cli, runs, tmp_path):
    outcome = cli("report", *runs, "--out", tmp_path / "bare.html", "--no-ecgs")
    assert outcome.status == 0
    assert "--anonymous" in outcome.err
    page = visit(tmp_path / "bare.html", "reasoning", charts=False)
    data = json.loads(page.locator("#data").text_content())
    assert data["pictures"] == data["signals"] == {}
    assert "left out" in started(page, "#reasoning .viewer", ".exchange").inner_text()


def test_an_anonymous_report_has_no_id_and_no_reply(cli, runs, report, tmp_path):
    assert cli("report", *runs, "--out", tmp_path / "a.html", "--anonymous").status == 0
    html, whole = (tmp_path / "a.html").read_text(), report.read_text()
    for text in ("university-00", "clinic-00", "clinic/1", "ECG r1", "V1 and V6", "image/webp"):
        assert text in whole
        assert text not in html
    assert '"record 1"' in html


def test_plotly_is_packed(runs):
    assert 1_500_000 < (runs[3] / "report.html").stat().st_size < 3_000_000


def test_runs_of_one_model_are_told_apart_and_need_only_their_folders(runs, tmp_path):
    copy = shutil.copytree(runs[3], tmp_path / "second")
    html = ecgeval.write_report([runs[3], copy], out=tmp_path / "two.html").read_text()
    assert "baseline/rules (counterfactual)" in html
    assert "baseline/rules (second)" in html


def test_three_thousand_wordy_cases_stay_under_25_mb(tmp_path):
    draw, cases = random.Random(0), []
    for id in range(3000):
        cases.append(answered(make_case(id, (0,)), "+ +++"))
        next(questions_of(cases[-1]))["model_response"] = (
            f"<think>{draw.randbytes(1600).hex()}</think>Yes"
        )
    ecgeval.score_reasoning(write_lines(tmp_path / "wordy.jsonl", cases), out=tmp_path / "run")
    html = (tmp_path / "run/report.html").read_text()
    # All of the replies would take 9 MB. A run's pictures may add 11 MB.
    assert len(html) < 8_000_000
    assert re.search(r"A sample of [\d,]+ of 3,000 cases", html)


def test_what_is_not_a_finished_run_is_refused(cli, tmp_path):
    outcome = cli("report", tmp_path, "--out", tmp_path / "report.html")
    assert outcome.status == 2
    assert "no run.json" in outcome.err
