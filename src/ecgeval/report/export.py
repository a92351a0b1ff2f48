"""A report's tables, figures and methods as files for a paper."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ecgeval.parallel import Workers, parallel_map
from ecgeval.report.blocks import Cards, Chart, Charts, Table
from ecgeval.report.cards import cards_table
from ecgeval.report.figures import DRAWN_TYPES, figure_files
from ecgeval.report.methods import methods
from ecgeval.report.runs import Run, open_runs
from ecgeval.report.sections import sections_of, simulation_notice
from ecgeval.report.table_formats import as_csv, as_latex, as_markdown, latex_text, markdown_text
from ecgeval.report.traversal import leaves
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import write_file
from ecgeval.support.progress import track
from ecgeval.support.text import read_text

log = logging.getLogger(__name__)

# Lists what an export wrote, so that the next one replaces those files and no others.
_INDEX = "exported.txt"
_LONGEST_NAME = 120
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\sloppy
\section*{Methods}
\input{methods}
\clearpage
"""


def export_runs(
    paths: Sequence[Path], out: Path, workers: Workers, *, with_figures: bool, with_quoted: bool
) -> list[Path]:
    runs, earlier = open_runs(paths, with_ecgs=False), _earlier_files(out)
    files = dict(_files(runs, workers, with_figures, with_quoted))
    if foreign := [name for name in files if name not in earlier and (out / name).exists()]:
        cure = "Give --out a new folder, so that nothing is overwritten."
        raise EcgevalError(
            "is in the way, and no export wrote it", source=out / foreign[0], cure=cure
        )
    for name in earlier - files.keys():
        (out / name).unlink(missing_ok=True)
    write_file(out / _INDEX, "".join(f"{name}\n" for name in files))
    for name, content in files.items():
        write_file(out / name, content)
    return [out / name for name in files]


def _earlier_files(out: Path) -> set[str]:
    if out.is_file():
        raise EcgevalError("is a file", source=out, cure="Give --out a folder.")
    names = read_text(out / _INDEX).splitlines() if (out / _INDEX).is_file() else []
    return {name for name in names if re.fullmatch(r"([a-z]+/)?[\w-]+\.[a-z]+", name)}


def _files(
    runs: Sequence[Run], workers: Workers, with_figures: bool, with_quoted: bool
) -> Iterator[tuple[str, str | bytes]]:
    inputs, charts, used = [], dict[str, tuple[Chart, str]](), Counter[str]()

    def stem(folder: str, view: str, title: str) -> str:
        words = title if title.lower().startswith(view) else f"{view} {title}"
        parts = re.findall(r"[a-z0-9]+", words.lower())
        used[name := f"{folder}/{'-'.join(parts)[:_LONGEST_NAME]}"] += 1
        return name + f"_{used[name]}" * (used[name] > 1)

    for section in sections_of(runs):
        own = [run for run in runs if run.benchmark.name == section.id] or runs
        notice = simulation_notice(own) or ""
        for block in leaves(section.blocks):
            if isinstance(block, Cards):
                block = replace(cards_table(block), is_ranked=True, notice=notice)
            if isinstance(block, Charts) and with_figures:
                for chart in filter(_can_be_drawn, block.charts):
                    charts[stem("figures", section.id, chart.title)] = chart, notice
            elif isinstance(block, Table):
                rows = [row for row in block.rows if with_quoted or row.kind != "quoted"]
                table = replace(block, rows=rows)
                name = stem("tables" if table.is_ranked else "details", section.id, table.title)
                yield f"{name}.csv", as_csv(table).encode("utf-8-sig", "backslashreplace")
                yield f"{name}.md", as_markdown(table)
                yield f"{name}.tex", as_latex(table)
                inputs += [rf"\input{{{name}}}"] * table.is_ranked
    drawn = parallel_map(lambda it: figure_files(*it), charts.values(), workers, chunk_size=4)
    for name, files in zip(charts, track(drawn, "Drawing figures", len(charts)), strict=True):
        yield from ((f"{name}.{kind}", content) for kind, content in files.items())
    paragraph, references = methods(runs)
    paragraphs = [paragraph, *(f"[{at}] {work}" for at, work in enumerate(references, 1))]
    yield "methods.md", "\n\n".join(map(markdown_text, paragraphs)) + "\n"
    yield "methods.tex", "\n\n".join(map(latex_text, paragraphs)) + "\n"
    # LaTeX holds back only so many tables at a time.
    lines = (line + "\n\\clearpage" * (at % 12 == 0) for at, line in enumerate(inputs, 1))
    yield "results.tex", _PREAMBLE + "\n".join([*lines, r"\end{document}", ""])


def _can_be_drawn(chart: Chart) -> bool:
    if others := {trace.get("type") for trace in chart.figure["data"]} - set(DRAWN_TYPES):
        kinds = ", ".join(map(str, others))
        log.warning("%s is left out, as a %s chart cannot be exported.", chart.title, kinds)
    return not others
