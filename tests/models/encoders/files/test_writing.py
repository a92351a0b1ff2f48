"""`ecgeval embed`."""

import json
import signal
import subprocess
import sys

import pytest
from pyarrow import parquet

import ecgeval
from ecgeval import EcgevalError
from ecgeval.models.encoders.files import writer
from tests.models.encoders.cohort import Numbering, read_embeddings, write_cohort

EXPECTED = {f"r{n:03}": [n, 2 * n] for n in range(70)}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "e.parquet"


def embed(cohort, model, out):
    return ecgeval.embed(cohort, model, out=out, jobs=1, options={"batch_size": 8})


def interrupt(cohort, out, special=None, **arguments):
    """Leave a run that Ctrl-C ended after 48 records."""
    with pytest.raises(KeyboardInterrupt):
        embed(cohort, Numbering({**(special or {}), 50: KeyboardInterrupt()}, **arguments), out)


def test_it_writes_a_file_that_says_what_made_it_and_loads_again(cli, cohort, out, tmp_path):
    first = cli(
        *("embed", cohort, "--model", "baseline/random", "--out", out, "--jobs", 1, "--json"),
        *("--option", "pooling=max", "--trained-on", "ptbxl", "--limit", 9),
    )

    assert first.json == {"path": str(out), "count": 9, "width": 256, "failures": []}
    assert list(out.parent.iterdir()) == [out]
    about = json.loads(parquet.read_schema(out).metadata[b"ecgeval"])
    assert (about["format"], about["model"]["pooling"]) == (1, "max")
    assert ecgeval.get_encoder(f"file/{out}").trained_on == ("ptbxl",)
    copy = ecgeval.embed(cohort, f"file/{out}", out=tmp_path / "copy.parquet", jobs=1)
    assert read_embeddings(copy.path) == read_embeddings(out)
    assert len(copy.failures) == 61


def test_a_failed_record_is_named_and_the_status_is_1(cli, tmp_path, out):
    folder = write_cohort(tmp_path / "data", 3)
    (folder / "r001.dat").write_bytes(b"")

    outcome = cli("embed", folder, "--model", "baseline/random", "--out", out)

    assert outcome.status == 1
    assert "r001 failed" in outcome.err
    assert list(read_embeddings(out)) == ["r000", "r002"]


def test_when_every_record_fails_the_old_file_is_kept(cohort, out):
    embed(cohort, Numbering(), out)

    with pytest.raises(EcgevalError, match=r"no record could be embedded.*r000.*no GPU"):
        embed(cohort, Numbering(dict.fromkeys(range(70), OSError("no GPU"))), out)

    assert read_embeddings(out) == EXPECTED
    assert list(out.parent.iterdir()) == [out]


def test_an_output_that_would_mislead_or_destroy_is_refused(cohort, out):
    with pytest.raises(EcgevalError, match=r"End the name in \.parquet"):
        embed(cohort, Numbering(), out.with_suffix(".csv"))
    embed(cohort, Numbering(), out)
    with pytest.raises(EcgevalError, match="also the file that is read"):
        ecgeval.embed(cohort, f"file/{out}", out=out, limit=1)


def test_a_resumed_run_gives_the_same_bytes_without_repeating_work(cohort, out, monkeypatch):
    monkeypatch.setattr(writer, "_ROWS_IN_A_GROUP", 20)
    whole = embed(cohort, Numbering({3: OSError()}), out.with_name("whole.parquet"))
    interrupt(cohort, out, {3: OSError()})
    model = Numbering({3: OSError()})

    resumed = embed(cohort, model, out)

    assert out.read_bytes() == whole.path.read_bytes()
    assert resumed.failures == whole.failures
    assert len([number for number in model.seen if number < 48]) <= 9


def test_a_record_that_works_now_is_embedded_on_resuming(cohort, out):
    interrupt(cohort, out, {3: OSError()})

    assert embed(cohort, Numbering(), out).failures == ()
    assert read_embeddings(out) == EXPECTED


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({}, {"scale": 3}, "now gives another vector"),
        ({"fingerprint": "a"}, {"fingerprint": "a", "scale": 3}, "now gives another vector"),
        ({"fingerprint": "a"}, {"fingerprint": "b"}, "fingerprint was 'a' and is now 'b'"),
    ],
)
def test_a_retrained_model_does_not_resume(cohort, out, before, after, message):
    interrupt(cohort, out, **before)

    with pytest.raises(EcgevalError, match=message):
        embed(cohort, Numbering(**after), out)


def test_other_records_do_not_resume(cohort, out):
    interrupt(cohort, out)

    with pytest.raises(EcgevalError, match=r"other settings: [^;]*the records"):
        ecgeval.embed(cohort, Numbering(), out=out, limit=60)


@pytest.mark.parametrize("damage", [lambda b: b[:-40], lambda b: b.replace(b"r007", b"r008")])
def test_a_damaged_shard_is_made_again(cohort, out, damage):
    interrupt(cohort, out)
    shard = min(out.parent.glob("*.parts/*.parquet"))
    shard.write_bytes(damage(shard.read_bytes()))

    embed(cohort, Numbering(), out)

    assert read_embeddings(out) == EXPECTED


_KILLED_RUN = """
import os, signal, sys, ecgeval
from ecgeval.models.encoders.files import writer
from tests.models.encoders.cohort import Numbering, number_of
writer._SECONDS_BETWEEN_SHARDS = 0
Numbering.embed = lambda self, ecgs: [
    os.kill(os.getpid(), signal.SIGKILL) if n == 66 else [n, 2 * n] for n in map(number_of, ecgs)
]
ecgeval.embed(sys.argv[1], Numbering(), out=sys.argv[2], jobs=1)
"""


def test_work_survives_kill_9(cohort, out, request):
    killed = subprocess.run(
        [sys.executable, "-c", _KILLED_RUN, cohort, out], cwd=request.config.rootpath
    )
    assert killed.returncode == -signal.SIGKILL
    assert not out.exists()
    model = Numbering()

    embed(cohort, model, out)

    assert read_embeddings(out) == EXPECTED
    assert len(model.seen) == 8 + 6


def test_a_second_run_on_the_same_file_is_refused(cohort, out):
    refusals = []

    class Intruding(Numbering):
        def embed(self, ecgs):
            with pytest.raises(EcgevalError, match="in use") as refusal:
                embed(cohort, Numbering(), out)
            refusals.append(refusal)
            return super().embed(ecgs)

    embed(cohort, Intruding(), out)

    assert refusals
    assert read_embeddings(out) == EXPECTED
