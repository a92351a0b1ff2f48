"""A table as CSV, Markdown and LaTeX."""

import csv
import io
import re
import string
import textwrap
from collections.abc import Callable, Iterator, Sequence

from ecgeval.report.blocks import Cell, Row, ScoreCell, Table
from ecgeval.report.tables import STANDING_MARKS, footnotes, written
from ecgeval.results.scores import CAUTION_MARK
from ecgeval.support.text import printable, spreadsheet_text

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    CAUTION_MARK: r"$^\dagger$",
    STANDING_MARKS["tied"]: r"$^\approx$",
    STANDING_MARKS["untested"]: r"$^\ddagger$",
    "²": "$^2$",
    "°": r"$^\circ$",
    "·": r"$\cdot$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "μ": r"$\mu$",
}
_HEADING_WIDTH, _TEXT_WIDTH = 15, 34
_AT_MOST_A_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def as_csv(table: Table) -> str:
    """In the units that the page shows, unrounded, with columns for each interval and count."""
    columns: list[list[object]] = []
    for index, title in enumerate(table.headings):
        cells, name = [row.cells[index] for row in table.rows], title.rstrip(" ↑↓")
        if not _has_scores(table, index):
            columns.append([name, *cells])
            continue
        names = (name, f"{name} low", f"{name} high", f"{name} n")
        columns += map(list, zip(names, *map(_numbers, cells), strict=True))
        for detail in ("standing", "caution"):
            if any(texts := [getattr(cell, detail, None) for cell in cells]):
                columns.append([f"{name} {detail}", *texts])
    if any(remarks := ["; ".join(_remarks(row, table)) for row in table.rows]):
        columns.append(["flags", *remarks])
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in zip(*columns, strict=True)
    )
    return text.getvalue()


def as_markdown(table: Table) -> str:
    """A pipe table, with the best in bold and the flags as footnotes."""

    def cell(content: Cell) -> str:
        if not isinstance(content, ScoreCell):
            return markdown_text(content or "")
        value, interval = written(content)
        value = f"**{value}**" if content.standing == "best" else value
        return f"{value} ({interval})" if interval else value

    rule = ["---:" if _has_scores(table, at) else "---" for at in range(len(table.headings))]
    rows, notes = _body(table, cell, markdown_text, "<sup>{}</sup>")
    head = list(map(markdown_text, table.headings))
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *rows))
    return "\n\n".join([f"**{markdown_text(table.title)}**", grid, *notes]) + "\n"


def as_latex(table: Table) -> str:
    """A `table` that needs the packages booktabs and graphicx, and shrinks to fit the line."""

    def cell(content: Cell) -> str:
        if not isinstance(content, ScoreCell):
            return _stacked(_wrapped(content or "", _TEXT_WIDTH), "l", "t")
        value, interval = map(latex_text, written(content))
        value = rf"\textbf{{{value}}}" if content.standing == "best" else value
        lines = [value, *[rf"{{\scriptsize ({interval})}}"] * bool(interval)]
        return _stacked([re.sub(r"-(?=\d)", "$-$", line) for line in lines], "r", "t")

    sides = ["r" if _has_scores(table, at) else "l" for at in range(len(table.headings))]
    head = [
        _stacked(_wrapped(heading, _HEADING_WIDTH), side, "b")
        for heading, side in zip(table.headings, sides, strict=True)
    ]
    rows, notes = _body(table, cell, latex_text, r"\textsuperscript{{{}}}")
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{latex_text(table.title)}}}",
        r"\smallskip",
        _AT_MOST_A_LINE,
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        " & ".join(head) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\ \addlinespace[3pt]" for cells in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip\raggedright\footnotesize",
        *(rf"{note}\par" for note in notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def _body(
    table: Table, cell: Callable[[Cell], str], text: Callable[[str], str], raised: str
) -> tuple[list[list[str]], list[str]]:
    """The rows, with a letter for each of their flags, and the notes beneath the table."""
    flags = list(dict.fromkeys(flag for row in table.rows for flag in row.flags))
    letters = dict(zip(flags, _letters(), strict=False))
    rows = []
    for row in table.rows:
        name, *others = row.cells
        first = cell(f"{name} (quoted)" if row.kind == "quoted" else name)
        marks = ",".join(sorted({letters[flag] for flag in row.flags}))
        rows.append([first + raised.format(marks) * bool(marks), *map(cell, others)])
    has_quoted = any(row.kind == "quoted" for row in table.rows)
    cells = (each for row in table.rows for each in row.cells)
    has_intervals = any(isinstance(each, ScoreCell) and each.low is not None for each in cells)
    about = [table.about, *["95% intervals are in brackets."] * has_intervals]
    notes = [table.notice, " ".join(about), *footnotes(table), table.quoted_caveat * has_quoted]
    flagged = [f"{raised.format(letter)} {text(flag)}" for flag, letter in letters.items()]
    return rows, [*(text(note) for note in notes if note.strip()), *flagged]


def _letters() -> Iterator[str]:
    yield from string.ascii_lowercase
    yield from (first + second for first in string.ascii_lowercase for second in _letters())


def _wrapped(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return list(map(latex_text, lines))


def _stacked(lines: Sequence[str], side: str, level: str) -> str:
    if len(lines) < 2:
        return "".join(lines)
    joined = r"\\".join(lines)
    return rf"\begin{{tabular}}[{level}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"


def _has_scores(table: Table, column: int) -> bool:
    return any(isinstance(row.cells[column], ScoreCell) for row in table.rows)


def _remarks(row: Row, table: Table) -> list[str]:
    return [*["quoted"] * (row.kind == "quoted"), *row.flags, *filter(None, [table.notice])]


def _numbers(cell: Cell) -> tuple[object, ...]:
    if not isinstance(cell, ScoreCell):
        return cell, None, None, None
    figures = (cell.value, cell.low, cell.high)
    scaled = (None if x is None else round(float(cell.info.scaled(x)), 10) for x in figures)
    return *scaled, cell.n or None
