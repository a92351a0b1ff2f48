"""Every long command, with small inputs, and what counts as its result."""

import hashlib
import io
from contextlib import redirect_stderr, redirect_stdout

import pandas as pd
from PIL import Image

from ecgeval.cli.main import main
from ecgeval.support.files import file_digest

_GUESSER = "python/tests.faults.models:Guesser"
_LEAN = "--size 20 --splits 2 --probe logistic --map none --skip readouts --skip shap"

COMMANDS = {
    "analyze": "analyze {data} --limit 17 --out {out}/table.csv --jobs {jobs}",
    "render": "render {data} --limit 12 --dpi 50 --out {out} --jobs {jobs}",
    "embed": "embed {data} --model baseline/random --no-cache --out {out}/e.parquet --jobs {jobs}",
    "data get": "data get ludb {out} --mirror {host}",
    "data info": "data info {data} --json --jobs {jobs}",
    "images build": "images build {few} --task verify --limit 6 --dpi 50 --out {out} --jobs {jobs}",
    "images run": "images run {task} --model {model} --out {out}",
    "reasoning build": "reasoning build {few} --out {out}/cases.jsonl --jobs {jobs}",
    "reasoning run": "reasoning run {cases} --ecgs {ecgs} --model {model} --out {out} "
    "--jobs {jobs}",
    "embeddings run": "embeddings run --model baseline/random --data north={data} --label af "
    f"{_LEAN} --out {{out}} --jobs {{jobs}}",
    "counterfactual run": "counterfactual run {data} --limit 3 --edit rate --model {model} "
    "--out {out} --jobs {jobs}",
}


def first_rows(manifest):
    """A manifest of fewer records, for the commands that analyse all of theirs."""
    few = manifest.with_name("few.csv")
    pd.read_csv(manifest).head(10).to_csv(few, index=False)
    return few


def words(name, inputs, out, jobs=1, model=_GUESSER):
    given = {**inputs, "out": out, "jobs": jobs, "model": model}
    return [word.format(**given) for word in COMMANDS[name].split()]


def run(arguments):
    """The status, standard output and standard error of a command that runs in this process."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        return main(list(map(str, arguments))), out.getvalue(), err.getvalue()


def result(name, inputs, out, *more):
    """Run a command to its end. What it gives must not depend on what happened on the way."""
    return result_of(name, out, *run([*words(name, inputs, out), *more]))


def result_of(name, out, status, printed, errors):
    assert status == 0, errors
    if name == "data info":
        return printed
    files = {file.relative_to(out).as_posix(): file for file in out.rglob("*") if file.is_file()}
    return {
        place: None if _varies_between_runs(file) else _content_digest(file)
        for place, file in files.items()
        if not place.endswith(".lock")
    }


def _content_digest(file):
    """A PNG goes by its pixels, as the compressor's bytes can differ from thread to thread."""
    if file.suffix != ".png":
        return file_digest(file)
    with Image.open(file) as image:
        pixels = hashlib.sha256(image.convert("RGBA").tobytes()).hexdigest()
        return image.size, image.mode, image.info, pixels


def is_journal(file):
    """Whether it grows a line at a time. The other files are written whole."""
    return file.suffix == ".jsonl" and file.stem not in ("cases", "metadata", "questions")


def _varies_between_runs(file):
    """These hold the time, or entries in the order of their arrival."""
    return is_journal(file) or file.name in ("run.json", "report.html")
