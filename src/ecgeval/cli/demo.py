"""`ecgeval demo`."""

from pathlib import Path
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options
from ecgeval.cli.output import say

app = typer.Typer()

_NEXT = """\
Every ECG in it is simulated. To go on with real data:

  ecgeval data get ptbxl data/ptbxl
  ecgeval data info data/ptbxl
  ecgeval analyze data/ptbxl --limit 3 --plot plots
  ecgeval predictions run data/ptbxl --fold 10 --model baseline/rules --out runs/labels
  ecgeval reasoning run ptbxl --ecgs data/ptbxl --model baseline/rules --limit 34 --out runs/rules
  ecgeval counterfactual run data/ptbxl --fold 10 --model baseline/rules --out runs/edits
  ecgeval embeddings run --model baseline/features --data ptbxl=data/ptbxl --label af --out runs/af
  ecgeval report runs/labels runs/rules runs/edits runs/af --out report.html

`ecgeval models` lists the models that you can put in their place."""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder to write into.")] = Path("ecgeval-demo"),
    jobs: options.Jobs = None,
) -> None:
    """Run every benchmark on simulated ECGs, and write a report."""
    report = ecgeval.demo(out, jobs=jobs)
    say(f"Open {report} in a browser.\n{_NEXT}")
