import doctest
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import ecgeval
from ecgeval.simulate.cohort import write_cohort
from tests.models.chat.scripted_server import ScriptedServer

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PROMISED = {
    "encoder": ["runs/encoder/report.html", "runs/probe/scores.json"],
    "classifier": ["runs/vendor/report.html", "paper/results.tex"],
    "vision-language-model": ["runs/steps/scores.json", "report.html"],
    "own-ecgs": ["plots", "shareable.html"],
}


@pytest.fixture(scope="module")
def demo_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    for site in ("clinic", "emergency"):
        write_cohort(folder / "data" / site, site=site, records=70)
    return folder


@pytest.fixture
def _after_the_demo(demo_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # As on a machine with one core. Workers would spend longer starting than working.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    Path("ecgeval-demo").symlink_to(demo_data)
    Path("examples").symlink_to(ROOT / "examples")


@pytest.mark.usefixtures("_after_the_demo")
def test_the_python_page_runs_and_shows_every_public_function():
    page, names = (ROOT / "docs/python.md").read_text("utf-8"), {"__name__": __name__}
    for _, _, code in BLOCK.findall(page):
        exec(code, names)
    assert names["scores"].counts["items"] == 2
    assert [name for name in ecgeval.__all__ if not re.search(rf"[.`]{name}\b", page)] == []


def test_the_examples_in_public_docstrings_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, finder = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), doctest.DocTestFinder()
    for name in ecgeval.__all__:
        if not inspect.ismodule(public := getattr(ecgeval, name)):
            for example in finder.find(public):
                runner.run(example)
    assert (runner.tries > 10, runner.failures) == (True, 0)


def test_the_page_blocks_load_before_anything_else():
    code = "import ecgeval; print(ecgeval.blocks.Table.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Table\n"


@pytest.mark.usefixtures("_after_the_demo")
@pytest.mark.parametrize("guide", PROMISED)
def test_every_command_of_a_guide_runs(guide, cli):
    with ScriptedServer(lambda call: "Yes") as server:
        for language, title, text in BLOCK.findall((ROOT / f"docs/guides/{guide}.md").read_text()):
            if title:
                Path(title).write_text(text)
                continue
            assert language == "sh"
            for line in text.replace("\\\n", "").splitlines():
                program, *words = shlex.split(line.replace("http://localhost:8000/v1", server.url))
                outcome = cli(*words)
                assert (program, outcome.status) == ("ecgeval", 0), (line, outcome.err)
    assert [name for name in PROMISED[guide] if not Path(name).exists()] == []


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: page.stem
)
def test_every_link_of_the_manual_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in _anchors(target)):
            broken.append(link)
    assert broken == []


def _anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
