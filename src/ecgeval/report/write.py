"""A run folder as one HTML file."""

import logging
from pathlib import Path

from jinja2 import Environment

from ecgeval.results.run_folder import RunFolder
from ecgeval.support.files import write_file

log = logging.getLogger(__name__)

_PAGE = """<!doctype html><meta charset="utf-8"><title>ecgeval: {{ scores.benchmark }}</title>
<h1>{{ scores.benchmark }}</h1>{% for note in scores.notes %}<p>{{ note }}</p>{% endfor %}
<table>{% for score in scores.scores %}<tr><td>{{ score.metric }}<td>{{ score.by }}
<td>{{ "%.3f" % score.value }}<td>{{ score.low }} to {{ score.high }}{% endfor %}</table>"""


def write_run_report(path: Path) -> Path:
    """Write `report.html` into a run folder."""
    file, scores = path / "report.html", RunFolder.open(path).read_scores()
    write_file(file, Environment(autoescape=True).from_string(_PAGE).render(scores=scores))
    log.info("Report: %s", file)
    return file
