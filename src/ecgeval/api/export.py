"""Tables, figures and a methods paragraph for a paper."""

from pathlib import Path

from ecgeval.api.benchmarks import Paths
from ecgeval.api.report import runs_in
from ecgeval.parallel import Workers
from ecgeval.report.export import export_runs
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath


def export(
    runs: Paths,
    *,
    out: StrPath,
    figures: bool = True,
    quoted: bool = False,
    jobs: int | None = None,
) -> list[Path]:
    """Write the tables and figures of a report as files, with no browser, and return their paths.

    `out/tables` gets the summary and the leaderboards, and `out/details` the other tables, each as
    CSV, Markdown and LaTeX. `out/figures` gets each chart as PDF and SVG. `methods.md` and
    `methods.tex` hold a methods paragraph, and `results.tex` is a document that inputs it and the
    leaderboards. A later export to the same folder replaces these files, and touches no others.

    Args:
        runs: Finished run folders of any of the benchmarks, or folders that hold them.
        out: The folder to write to.
        figures: Whether to draw the figures, which take most of the time.
        quoted: Whether to add the figures that the benchmarks' papers report, marked as quoted.
        jobs: Local processes that draw the figures. The default is one for each core.

    Example:
        `ecgeval.export(["runs/a", "runs/b"], out="paper")`, and then `pdflatex results` in `paper`.
    """
    if not (paths := runs_in(runs)):
        raise EcgevalError("there is nothing to export", cure="Give one or more run folders.")
    return export_runs(paths, Path(out), Workers(jobs), with_figures=figures, with_quoted=quoted)
