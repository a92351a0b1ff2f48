"""Run folders as one HTML file that needs no network."""

import base64
import functools
import gzip
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

import ecgeval
from ecgeval.report import charts, tables
from ecgeval.report.anonymous import anonymous
from ecgeval.report.blocks import Chart, ScoreCell, Section, Table, Viewer
from ecgeval.report.media import clipped
from ecgeval.report.runs import open_runs
from ecgeval.report.sections import sections_of, simulation_notice
from ecgeval.report.table_formats import as_csv, as_latex
from ecgeval.support.files import safe_name, write_file

log = logging.getLogger(__name__)


def write_run_report(path: Path) -> Path:
    """Write `report.html` into a run folder."""
    return write_page([path], path / "report.html")


def write_page(
    paths: Sequence[Path],
    file: Path,
    *,
    with_ecgs: bool = True,
    is_anonymous: bool = False,
    notice: str | None = None,
) -> Path:
    runs = open_runs(paths, with_ecgs=with_ecgs and not is_anonymous)
    sections, simulated = sections_of(runs), simulation_notice(runs)
    if is_anonymous:
        sections = anonymous(sections, runs)
    else:
        sections.append(Section("runs", "Runs and settings", [run.provenance() for run in runs]))
    html = _template().render(
        sections=sections,
        media=runs[0].media,
        data=_Data(),
        notices=list(filter(None, [notice, simulated])),
        is_anonymous=is_anonymous,
        version=ecgeval.__version__,
    )
    write_file(file, html)
    log.info("Report: %s", file)
    return file


@dataclass
class _Data:
    """What the page's script needs. The template adds to it, and refers to it by number."""

    parts: list[Any] = field(default_factory=list)
    #: Each text of the viewers, once. Questions and options repeat thousands of times.
    texts: dict[str, int] = field(default_factory=dict)
    has_charts: bool = False

    def add_chart(self, chart: Chart) -> int:
        self.has_charts = True
        return self._add(chart.figure)

    def add_table(self, table: Table) -> int:
        """A download holds the quoted rows only while the page shows them."""
        ours = replace(table, rows=[row for row in table.rows if row.kind != "quoted"])
        versions = [ours] if len(ours.rows) == len(table.rows) else [ours, table]
        return self._add([{"csv": as_csv(each), "tex": as_latex(each)} for each in versions])

    def add_viewer(self, viewer: Viewer) -> int:
        exhibits = [
            {
                "title": exhibit.title,
                "facets": [
                    self._numbered(*([values] if isinstance(values, str) else values))
                    for values in exhibit.facets
                ],
                "picture": exhibit.picture,
                "signal": exhibit.signal,
                "whyNoEcg": self._numbered(exhibit.why_no_ecg)[0],
                "facts": self._numbered(*exhibit.facts),
                "exchanges": [
                    [
                        self._numbered(e.label, e.question, e.reply, e.reading),
                        self._numbered(e.true_marks, e.chosen_marks),
                        *(self._numbered(*texts) for texts in (e.options, e.answer, e.choice)),
                        e.is_right,
                    ]
                    for e in exhibit.exchanges
                ],
            }
            for exhibit in viewer.exhibits
        ]
        return self._add({"facets": viewer.facets, "exhibits": exhibits})

    def _add(self, part: object) -> int:
        self.parts.append(part)
        return len(self.parts) - 1

    def _numbered(self, *texts: str) -> list[int]:
        return [self.texts.setdefault(clipped(text), len(self.texts)) for text in texts]


@functools.cache
def _packed_plotly() -> str:
    """Gzip makes it a third of its size, and the page inflates it."""
    script = resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()
    return base64.b64encode(gzip.compress(script, compresslevel=5, mtime=0)).decode()


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ecgeval.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests["score"] = lambda cell: isinstance(cell, ScoreCell)
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        written=tables.written,
        chance=tables.chance_of,
        metrics=tables.metrics_in,
        footnotes=tables.footnotes,
        cautions=charts.cautions_of,
        file_name=safe_name,
    )
    environment.globals["packed_plotly"] = _packed_plotly
    return environment.get_template("page.html")
