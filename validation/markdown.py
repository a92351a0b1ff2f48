"""Figures as rows of a Markdown table."""

from ecgeval.results.scores import Score


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n|{'---|' * len(cells)}"


def with_interval(score: Score | None, digits: int = 2) -> str:
    if score is None:
        return "none"
    interval = "" if score.low is None else f" ({score.low:.{digits}f}–{score.high:.{digits}f})"
    return f"{score.value:.{digits}f}{interval}"
