"""Joining runs into one report."""

import logging
from pathlib import Path

from ecgeval.api.benchmarks import Paths, as_paths
from ecgeval.report.write import write_page
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath
from ecgeval.support.text import counted, some_of

log = logging.getLogger(__name__)


def write_report(
    runs: Paths,
    *,
    out: StrPath,
    ecgs: bool = True,
    anonymous: bool = False,
    notice: str | None = None,
) -> Path:
    """Write one HTML file, which works offline, from any finished runs.

    Args:
        runs: Run folders of any of the benchmarks, or folders that hold them, such as a study's.
        out: The file to write, whose name ends in `.html`.
        ecgs: Whether to show a sample of the ECGs. Without them the report holds no picture and
            no signal, though it still names records by their ids.
        anonymous: Also number the records in place of their ids, and leave out all free text:
            questions, replies, notes and settings. The names of models, datasets and labels stay.
        notice: A line to stand above everything else.

    Example:
        `ecgeval.write_report(["runs/a", "runs/b"], out="report.html")`
    """
    paths = runs_in(runs)
    if not paths:
        raise EcgevalError("there is nothing to report on", cure="Give one or more run folders.")
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise EcgevalError("is not a page's name", source=out, cure="End --out in .html.")
    return write_page(paths, Path(out), with_ecgs=ecgs, is_anonymous=anonymous, notice=notice)


def runs_in(folders: Paths) -> list[Path]:
    """The given runs. A folder that is not a run stands for the finished runs beneath it."""
    runs = []
    for folder in as_paths(folders):
        found = [] if RunFolder.exists_at(folder) else sorted(folder.rglob("run.json"))
        # A training run holds the run of its test part, whose scores are its own.
        found = [file for file in found if not RunFolder.exists_at(file.parent.parent)]
        finished = [file.parent for file in found if file.with_name("scores.json").exists()]
        if not finished:  # Opening it gives the run, or the reason why there is none.
            runs.append(found[0].parent if found else folder)
            continue
        log.info("%s holds %s.", folder, counted(len(finished), "finished run"))
        if others := [str(file.parent) for file in found if file.parent not in finished]:
            log.warning("Left out, for lack of scores: %s.", some_of(others))
        runs += finished
    return runs
