import functools
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecgeval
from ecgeval.models.encoders.bulk import embed_records, require_unchanged
from ecgeval.models.encoders.cache import VectorCache
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError, Failure, RecordError
from tests.models.encoders.cohort import Numbering, number_of, numbered_ecg, write_cohort


@functools.cache
def records_of(data):
    return list(ecgeval.open_dataset(data))


def embedded(model, data, workers=None, options=None, **arguments):
    encoder = ecgeval.get_encoder(model, options=options)
    outcomes = embed_records(encoder, records_of(data), workers or Workers(), **arguments)
    return [each if isinstance(each, Failure) else each.tolist() for each in outcomes]


@pytest.mark.parametrize("bad", [0, 40])
@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ([1, np.nan], "NaN or infinity in 1 of 2"),
        ([1, 1e300], "NaN or infinity in 1 of 2"),
        ([1, None], "NaN or infinity in 1 of 2"),
        ([1, 2, 3], "ragged output: 3 values, where other records have 2"),
        ([[1, 2], [3, 4]], "shape (2, 2)"),
        ([], "shape (0,)"),
        (["one", "two"], "other than a row of numbers"),
        (RuntimeError("too noisy"), "raised RuntimeError: too noisy"),
        (SystemExit(3), "raised SystemExit"),
    ],
)
def test_a_bad_output_is_named_with_its_record_and_the_rest_go_on(cohort, bad, output, cause):
    outcomes = embedded(Numbering({bad: output}), cohort)

    failure = outcomes.pop(bad)
    assert failure.id == f"r{bad:03}"
    assert cause in failure.cause
    assert outcomes == [[n, 2 * n] for n in range(70) if n != bad]


def test_an_unreadable_record_is_named(tmp_path):
    folder = write_cohort(tmp_path / "data", 3)
    (folder / "r001.dat").write_bytes(b"")

    first, failure, last = embedded(Numbering(), folder)

    assert (first, failure.id, last) == ([0, 0], "r001", [2, 4])


def test_rows_are_never_given_to_the_wrong_record_when_one_is_dropped(cohort):
    class Dropping:
        def embed(self, ecgs):
            return np.array([[number_of(ecg)] for ecg in ecgs if number_of(ecg) != 5])

    outcomes = embedded(Dropping(), cohort)

    assert "0 rows for a batch of 1" in outcomes.pop(5).cause
    assert outcomes == [[n] for n in range(70) if n != 5]


@pytest.mark.parametrize("form", [np.squeeze, pd.DataFrame, iter, tuple, np.ndarray.tolist])
@pytest.mark.parametrize("count", [1, 3])
def test_the_usual_forms_of_a_matrix_are_taken(form, count):
    class Model:
        def embed(self, ecgs):
            return form(np.array([[number_of(ecg), 7.0] for ecg in ecgs]))

    vectors = ecgeval.get_encoder(Model).embed([numbered_ecg(n) for n in range(count)])

    assert vectors.dtype == np.float32
    assert vectors.tolist() == [[n, 7] for n in range(count)]


def test_a_users_encoder_sees_no_id_and_cannot_print_among_the_results(capsys):
    class Prying:
        def embed(self, ecgs):
            print([(ecg.id, ecg.warnings) for ecg in ecgs])
            return np.ones((len(ecgs), 1))

    ecgeval.get_encoder(Prying()).embed([replace(numbered_ecg(1, "af_1"), warnings=("af_1",))])

    assert capsys.readouterr() == ("", "[('', ())]\n")


def test_embed_names_the_ecg_that_fails():
    ecgs = [numbered_ecg(n, f"ecg{n}") for n in range(3)]
    with pytest.raises(RecordError, match=r"ecg2: .*ragged"):
        ecgeval.get_encoder(Numbering({2: [1]})).embed(ecgs)


@given(st.integers(1, 12), st.sets(st.integers(0, 9)))
def test_any_batching_blames_exactly_the_bad_ecgs(batch_size, bad):
    model = Numbering(dict.fromkeys(bad, KeyError()))
    encoder = ecgeval.get_encoder(model, options={"batch_size": batch_size})

    outcomes = encoder.embed_each([numbered_ecg(n) for n in range(10)])

    assert [None if isinstance(each, str) else each[0] for each in outcomes] == [
        None if n in bad else n for n in range(10)
    ]


def test_the_cache_goes_by_signal_and_fingerprint(cohort, tmp_path):
    first, again, retrained = (Numbering(fingerprint=mark) for mark in ("a", "a", "b"))
    renamed = write_cohort(tmp_path / "copy", [f"other{n:03}" for n in range(72)])

    expected = embedded(first, cohort)

    assert embedded(again, renamed)[:70] == expected
    assert again.seen == [0, 15, 31, 70, 71]  # Three are checks.
    embedded(retrained, cohort)
    assert len(retrained.seen) == 70


@pytest.mark.parametrize("change", [{"rate": 200}, {"leads": tuple("abcdefghijkl")}])
def test_the_cache_goes_by_what_the_transform_gives(cohort, change):
    model = Numbering(fingerprint="a")
    embedded(model, cohort)

    embedded(model, cohort, transform=lambda ecg: replace(ecg, **change))

    assert len(model.seen) == 140


def test_nothing_is_cached_without_a_fingerprint_or_when_asked_not_to(cohort, cache):
    embedded(Numbering(), cohort)
    embedded(Numbering(fingerprint="a"), cohort, use_cache=False)

    assert embedded(Numbering(scale=3), cohort)[1] == [1, 3]
    assert not list(cache.rglob("*.sqlite"))


def test_two_encoders_with_one_fingerprint_do_not_share_vectors(cohort, caplog):
    records = list(ecgeval.open_dataset(cohort))

    def second_values(scale, part):
        encoder = ecgeval.get_encoder(Numbering(fingerprint="a", scale=scale))
        return [vector[1] for vector in embed_records(encoder, part, Workers())]

    # Each fills a part of the cache, so that the first hits of the last run are its own.
    second_values(2, records[:66])
    second_values(3, records[66:])

    with caplog.at_level("INFO"):
        assert second_values(2, records) == [2 * n for n in range(70)]
    assert "Reused 66 embeddings" in caplog.text
    assert "so 4 were computed again" in caplog.text
    assert second_values(3, records) == [3 * n for n in range(70)]


def test_a_cache_whose_rows_name_no_writer_is_reused_after_a_check(cohort, cache):
    expected = embedded(Numbering(fingerprint="a"), cohort)
    with closing(sqlite3.connect(next(cache.rglob("*.sqlite")))) as database, database:
        database.execute("UPDATE vectors SET crc = crc & 0xFFFFFFFF")
    model = Numbering(fingerprint="a")

    assert embedded(model, cohort) == expected
    assert len(model.seen) == 3


def test_a_failure_is_not_cached(cohort):
    embedded(Numbering({3: [1], 4: [np.nan, 0]}, fingerprint="a"), cohort)
    mended = Numbering(fingerprint="a")

    assert embedded(mended, cohort)[3:5] == [[3, 6], [4, 8]]
    assert mended.seen == [0, 16, 31, 3, 4]  # Three are checks.


def test_a_damaged_vector_is_computed_again(cohort, cache):
    expected = embedded(Numbering(fingerprint="a"), cohort)
    with closing(sqlite3.connect(next(cache.rglob("*.sqlite")))) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(8) WHERE rowid = 9")
    model = Numbering(fingerprint="a")

    assert embedded(model, cohort) == expected
    assert model.seen == [0, 16, 31, 8]  # Three are checks.


def test_a_cache_that_cannot_be_used_costs_only_a_warning(cohort, cache, caplog, monkeypatch):
    expected = embedded(Numbering(fingerprint="a"), cohort)
    file = next(cache.rglob("*.sqlite"))
    file.write_bytes(b"not a database" * 100)

    assert embedded(Numbering(fingerprint="a"), cohort) == expected
    monkeypatch.setenv("ECGEVAL_CACHE", str(file))
    assert embedded(Numbering(fingerprint="a"), cohort) == expected
    assert caplog.text.count("not cached") == 2


_WRITER = """
import itertools, sys, numpy as np
from ecgeval.models.encoders.cache import VectorCache
cache = VectorCache("model", "a")
for batch in itertools.count(int(sys.argv[1]), 2):
    cache.put([(b"%d %d" % (batch, row), np.full(999, batch, np.float32)) for row in range(20)])
    print(batch, flush=True)
"""


def test_the_cache_survives_two_writers_that_are_killed():
    writers = [
        subprocess.Popen([sys.executable, "-c", _WRITER, str(first)], stdout=subprocess.PIPE)
        for first in (0, 1)
    ]
    committed = []
    for writer in writers:
        with writer:
            committed += [int(writer.stdout.readline()) for _ in range(10)]
            writer.kill()

    cache = VectorCache("model", "a")
    for batch in range(max(committed) + 20):
        found = cache.get([b"%d %d" % (batch, row) for row in range(20)])
        assert len(found) in ((20,) if batch in committed else (0, 20))
        assert all((hit.vector == batch).all() for hit in found.values())


def test_vectors_are_the_same_for_any_number_of_workers(cohort):
    alone = embedded("baseline/random", cohort, use_cache=False)

    assert embedded("baseline/random", cohort, Workers(2)) == alone
    assert embedded("baseline/random", cohort, Workers(2)) == alone


def test_a_retrained_model_without_a_fingerprint_is_noticed(cohort, tmp_path):
    records = list(ecgeval.open_dataset(cohort))
    stored = np.array(embedded(Numbering(), cohort), np.float32)

    with ecgeval.RunFolder.start(tmp_path / "run", "embed", {}) as run:
        require_unchanged(ecgeval.get_encoder(Numbering(scale=2.00001)), records, stored, run)
    for changed in (Numbering(scale=2.01), Numbering({69: OSError()}), Numbering({0: [1, 2, 3]})):
        with pytest.raises(EcgevalError, match=r"run: holds embeddings of .*, which now"):
            require_unchanged(ecgeval.get_encoder(changed), records, stored, run)
