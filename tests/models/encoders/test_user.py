"""`python/` and `exec/` encoders, and how names and options are read."""

import os
import shlex
import sys
import uuid
from pathlib import Path

import numpy as np
import pytest

import ecgeval
from ecgeval import EcgevalError
from ecgeval.api.encoders import get_encoders
from tests.models.encoders.cohort import Numbering, numbered_ecg, read_embeddings

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Write a module into a new current folder, and give its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(source):
        name = f"model_{uuid.uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(source)
        return name

    return write


def program(path):
    return f"exec/{shlex.join([sys.executable, str(path)])}"


def test_the_python_example(cli, cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    given = "--model", "python/encoder:BandPowers", "--jobs", 1
    outcome = cli("embed", cohort, *given, "--out", tmp_path / "e.parquet")

    assert outcome.status == 0
    assert "Wrote 70 embeddings of 60 values" in outcome.out


@pytest.mark.parametrize("jobs", [None, 2])
def test_the_program_example(cohort, tmp_path, jobs):
    out = tmp_path / "e.parquet"

    ecgeval.embed(cohort, program(EXAMPLES / "exec_encoder.py"), out=out, jobs=jobs)

    expected = [record.read().signal.std(axis=1) for record in ecgeval.open_dataset(cohort)]
    np.testing.assert_allclose(list(read_embeddings(out).values()), expected, rtol=1e-5)


_FRAGILE_PROGRAM = """
import base64, json, os, struct, sys
print('loading...\\n{"ecgeval": 1, "trained_on": "ptbxl"}')
for request in map(json.loads, sys.stdin):
    firsts = [struct.unpack_from("<f", base64.b64decode(e["samples"]))[0] for e in request["ecgs"]]
    numbers = [round(100 * first) for first in firsts]
    if 1 in numbers:
        os._exit(7)
    rows = [[float("nan") if number == 2 else number] for number in numbers]
    print(json.dumps({"id": request["id"], "embeddings": rows}))
"""


def test_a_program_that_dies_on_one_record_loses_only_that(tmp_path):
    (tmp_path / "model.py").write_text(_FRAGILE_PROGRAM)

    with ecgeval.get_encoder(program(tmp_path / "model.py")) as encoder:
        zero, died, nan, three = encoder.embed_each([numbered_ecg(n) for n in range(4)])

    assert (zero.tolist(), three.tolist()) == ([0], [3])
    assert "status 7" in died
    assert "NaN" in nan
    assert (encoder.trained_on, encoder.fingerprint()) == (("ptbxl",), None)


_TELLS_ITS_PROCESS = """
import os
class Model:
    fingerprint = {fingerprint}
    def __init__(self):
        with open({log!r}, "a") as log:
            print(os.getpid(), file=log)
    def embed(self, ecgs):
        return [[os.getpid()] for _ in ecgs]
"""


@pytest.mark.parametrize(
    ("fingerprint", "jobs", "runs_here"), [("'a'", 2, False), ("'a'", None, True), (None, 2, True)]
)
def test_copies_of_a_model_need_a_fingerprint_and_a_request(
    module, cohort, tmp_path, fingerprint, jobs, runs_here
):
    log, out = tmp_path / "loads.txt", tmp_path / "e.parquet"
    name = module(_TELLS_ITS_PROCESS.format(fingerprint=fingerprint, log=str(log)))

    ecgeval.embed(cohort, f"python/{name}:Model", out=out, jobs=jobs, options={"batch_size": 4})

    processes, loads = {row[0] for row in read_embeddings(out).values()}, log.read_text().split()
    assert (os.getpid() in processes) == runs_here
    assert len(loads) == len(set(loads))


def test_a_worker_whose_copy_differs_stops_the_run(module, cohort, tmp_path):
    name = module(_TELLS_ITS_PROCESS.format(fingerprint="os.getpid()", log=os.devnull))

    with pytest.raises(EcgevalError, match="on a worker"):
        ecgeval.embed(cohort, f"python/{name}:Model", out=tmp_path / "e.parquet", jobs=2)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("ecgfunder", {}, "Did you mean 'ecgfounder'"),
        ("ecg-jepa", {}, "two unrelated models"),
        ("baseline/rules", {}, "unknown encoder"),
        ("file/absent.csv", {}, "absent.csv: does not exist"),
        ("baseline/random", {"options": {"poling": "max"}}, "Choose from: pooling, seed"),
        ("baseline/random", {"options": {"pooling": "lst"}}, "'mean', 'max' or 'last'"),
        ("baseline/features", {"options": {"pooling": "max"}}, "It takes no options"),
        ("baseline/random", {"options": {"ecg-fm.pooling": "max"}}, "not in this run"),
        ("baseline/random", {"device": "cuda"}, "--device does not apply"),
        (object(), {}, "has no embed"),
    ],
)
def test_a_wrong_name_or_option_is_refused(name, arguments, message):
    with pytest.raises(EcgevalError, match=message):
        ecgeval.get_encoder(name, **arguments)


def test_shared_arguments_go_to_the_encoders_that_take_them():
    random, delineator, features, own = get_encoders(
        ["baseline/random", "baseline/delineator", "baseline/features", Numbering()],
        options={"baseline/random.pooling": "last", "pooling": "max", "batch_size": 3},
        trained_on=["georgia"],
    )

    assert (random.settings()["pooling"], delineator.settings()["pooling"]) == ("last", "max")
    assert (own.batch_size, own.trained_on) == (3, ("georgia",))
    assert (random.trained_on, features.trained_on) == ((), ("ludb", "ptbxl"))


def test_a_made_encoder_passes_through_unchanged():
    made = ecgeval.get_encoder(Numbering(), trained_on="ludb")

    assert ecgeval.get_encoder(made) is made
    assert ecgeval.get_encoder(made, trained_on=["ptbxl"]).trained_on == ("ludb", "ptbxl")
    assert made.trained_on == ("ludb",)
    with pytest.raises(EcgevalError, match="already made"):
        ecgeval.get_encoder(made, options={"batch_size": 2})


def test_only_published_encoders_need_pytorch(cli, cohort, tmp_path, monkeypatch):
    for name in [
        name for name in sys.modules if name.startswith("ecgeval.models.encoders.published.b")
    ]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)

    outcome = cli("embed", cohort, "--model", "ecg-fm:w.pt", "--out", tmp_path / "e.parquet")

    assert outcome.status == 2
    assert "ecg-fm needs the optional 'torch' packages" in outcome.err
