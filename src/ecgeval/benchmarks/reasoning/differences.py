"""Where a run differs from the paper's protocol."""

from collections.abc import Iterator

from ecgeval.benchmarks.reasoning.releases import PAPER_RELEASE
from ecgeval.benchmarks.reasoning.store import ReasoningRun, low_rate_count
from ecgeval.evaluation.prompts import Prompts
from ecgeval.support.text import counted

PAPER_LAYOUT = "ecg-plot"
PAPER_JUDGE = "gemini-3-flash-preview"


def differences_from_paper(run: ReasoningRun, scored: int) -> list[str]:
    """Each as a clause. The prompts are always one."""
    return [*_in_cases(run, scored), *_in_asking(run), *_in_grading(run)]


def _in_cases(run: ReasoningRun, scored: int) -> Iterator[str]:
    info = run.info
    if info.release is None:
        yield f"the cases are not known to be a whole file of release {PAPER_RELEASE}"
    elif info.release != PAPER_RELEASE:
        yield f"the cases are of release {info.release}, not {PAPER_RELEASE}"
    if len(sources := sorted({each.target.metadata.data_source for each in run.samples})) > 1:
        yield f"the scores pool {' and '.join(sources)}, where the paper scores each source alone"
    if info.cases_in_file and scored < info.cases_in_file:
        yield f"{scored:,} of {counted(info.cases_in_file, 'case')} are scored"
    if count := low_rate_count(run.samples):
        yield f"the recording is at 100 Hz, not 500 Hz, in {counted(count, 'case')}"


def _in_asking(run: ReasoningRun) -> Iterator[str]:
    settings = run.settings
    if run.info.prompts is None:
        yield "the replies were made elsewhere, so their prompts and pictures are unknown"
        return
    is_ours = run.info.prompts == Prompts().model_dump() and "system" not in settings
    yield "the prompts are in ecgeval's words" if is_ours else "the prompts are the user's"
    if settings["model"]["takes"] != "signal" and settings["layout"] != PAPER_LAYOUT:
        yield f"the pictures are ecgeval's {settings['layout']} layout, not {PAPER_LAYOUT}'s"
    if settings["history"] != "condensed":
        yield "the history is full, where the authors' examples condense it"
    if settings["opening"] == "correct":
        yield "the history holds the right opening answer, which gives the last decision away"
    elif settings["opening"] == "dropped":
        yield "the opening turn is left out of the history"


def _in_grading(run: ReasoningRun) -> Iterator[str]:
    judge = run.info.judge
    if judge is None or not run.info.judge_all:
        yield f"replies are read by the {run.info.parser} parser, not all by a judging model"
        return
    yield "the judge's rubric is in ecgeval's words"
    if PAPER_JUDGE not in judge["name"]:
        yield f"the judge is {judge['name']}, not {PAPER_JUDGE}"
