"""The commands of `python -m validation`. Each prints a Markdown table."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from ecgeval.support.errors import EcgevalError
from validation import diagnoses, reasoning, trees

app = typer.Typer(help="Measure the analyser on held-out patients.", pretty_exceptions_enable=False)

Ptbxl = Annotated[Path, typer.Argument(help="PTB-XL's folder.")]
Folds = Annotated[list[int], typer.Option("--fold", help="Folds 1 to 8 were tuned on.")]


@app.command("diagnoses")
def diagnoses_command(ptbxl: Ptbxl, folds: Folds = [10]) -> None:  # noqa: B006
    """All 18 diagnoses against the cardiologists' labels."""
    _print(diagnoses.table(ptbxl, folds))


@app.command("reasoning")
def reasoning_command(cases: Path, ptbxl: Ptbxl, folds: Folds = [9, 10]) -> None:  # noqa: B006
    """`baseline/rules` on the published PTB-XL cases."""
    _print(reasoning.table(cases, ptbxl, folds))


@app.command("trees")
def trees_command(cases: list[Path]) -> None:
    """Whether the trees give each published label from the case's own findings."""
    _print(trees.table(cases))


def _print(lines: Iterable[str]) -> None:
    try:
        print("\n".join(lines))
    except EcgevalError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    app(prog_name="python -m validation")
