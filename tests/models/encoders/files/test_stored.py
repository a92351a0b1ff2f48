"""`file/` encoders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import ecgeval
from ecgeval import EcgevalError
from ecgeval.datasets.record import Record
from ecgeval.models.encoders.bulk import embed_records
from ecgeval.parallel import Workers
from ecgeval.support.errors import Failure
from tests.models.encoders.cohort import numbered_ecg

IDS = ["b7", "007", "é 1"]
MATRIX = np.array([[0.5, -1.25, 3], [1.125, 2e-5, -4], [7, 8, 1234.5]], np.float32)
WIDE = pd.DataFrame(MATRIX, pd.Index(IDS, name="id")).add_prefix("e")
LISTS = pd.DataFrame({"Record ID": IDS, "embedding": MATRIX.tolist()})


def looked_up(encoder, ids, dataset=None, source="folder"):
    encoder = ecgeval.get_encoder(f"file/{encoder}" if isinstance(encoder, Path) else encoder)
    records = [Record(id, Path(f"/{dataset}/{id}"), source=source) for id in ids]
    outcomes = embed_records(encoder, records, Workers(), dataset=dataset)
    return [each.cause if isinstance(each, Failure) else each.tolist() for each in outcomes]


def written(folder, text, name="e.csv"):
    (folder / name).write_text(text)
    return folder / name


def _npy_with_ids(path):
    np.save(path, MATRIX)
    path.with_suffix(".ids.txt").write_text("id\r\n" + "\r\n".join(IDS), "utf-8-sig")


def _file_for_each_record(path):
    path.mkdir()
    for id, vector in zip(IDS, MATRIX, strict=True):
        np.save(path / f"{id}.npy", vector[None])


SAVERS = {
    "wide.csv": WIDE.to_csv,
    "german.csv": lambda p: WIDE.to_csv(p, sep=";", decimal=",", encoding="cp1252"),
    "unicode.txt": lambda p: WIDE.to_csv(p, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "titled.csv": lambda p: p.write_text(f"Vectors by record\n\n{WIDE.to_csv()}\nend of table\n"),
    "headless.csv": lambda p: WIDE.to_csv(p, header=False),
    "unnamed.csv": pd.DataFrame(MATRIX, IDS).to_csv,
    "shuffled.csv": WIDE[["e2", "e0", "e1"]].to_csv,
    "indexed.csv": WIDE.reset_index().to_csv,
    "labelled.csv": WIDE.assign(label=[0, 1, 1], age=50, fold10=1).to_csv,
    "lists.csv": LISTS.to_csv,
    "semicolons.csv": LISTS.set_index([["af;cd"] * 3]).to_csv,
    "spaced.csv": LISTS.assign(embedding=[" ".join(map(str, row)) for row in MATRIX]).to_csv,
    "arrays.csv": LISTS.assign(embedding=list(MATRIX)).to_csv,
    "wide.parquet": WIDE.assign(label=[0, 1, 1]).to_parquet,
    "unnamed.parquet": WIDE.rename_axis(None).to_parquet,
    "lists.parquet": LISTS.to_parquet,
    "named.npz": lambda p: np.savez(p, ids=IDS, embeddings=MATRIX, labels=[0, 1, 1]),
    "bytes.npz": lambda p: np.savez_compressed(p, names=[id.encode() for id in IDS], z=MATRIX),
    "by_id.npz": lambda p: np.savez(p, **dict(zip(IDS, MATRIX, strict=True))),
    "matrix.npy": _npy_with_ids,
    "folder": _file_for_each_record,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_way_of_saving_gives_the_same_vectors(name, tmp_path):
    SAVERS[name](tmp_path / name)

    assert looked_up(tmp_path / name, IDS[::-1]) == MATRIX[::-1].tolist()


@given(
    st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), (" ", ".")]),
)
def test_any_float_survives_csv(tmp_path_factory, values, marks):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    table = pd.DataFrame([values], pd.Index(["a"], name="id")).add_prefix("e")
    table.to_csv(path, sep=marks[0], decimal=marks[1])

    assert looked_up(path, ["a"]) == [values]


def test_columns_that_are_left_out_are_named(tmp_path, caplog):
    SAVERS["labelled.csv"](tmp_path / "e.csv")

    looked_up(tmp_path / "e.csv", [])

    assert "not taken as dimensions: label, age, fold10" in caplog.text


def test_a_bad_row_fails_only_its_record(tmp_path):
    rows = 'a,"[1,2]"\nb,"[1,nan]"\nc,[1]\nd,"[3,4]"\nd,"[3,4]"\ne,"[5,6]"\ne,"[5,7]"\n'

    a, b, c, d, e, f = looked_up(written(tmp_path, f"id,embedding\n{rows}"), "abcdef")

    assert (a, d) == ([1, 2], [3, 4])
    assert ["NaN" in b, "ragged" in c, "2 different rows" in e, "no row" in f] == [True] * 4


@pytest.mark.parametrize(
    ("saved", "record", "fits"),
    [
        ("40", "00040_hr", True),
        ("40.0", "00040_lr", True),
        ("records500/00000/00040_hr.hea", "00040_hr", True),
        (r"C:\data\site\a.xml", "site/a", True),
        ("a", "site/a", True),
        ("e\u0301", "é", True),
        ("other/a", "site/a", False),
        ("A0040", "A40", False),
    ],
)
def test_ids_match_across_spellings_but_not_across_records(tmp_path, saved, record, fits):
    [outcome] = looked_up(written(tmp_path, f"id,e0,e1\n{saved},1,2\n"), [record])

    assert (outcome == [1, 2]) == fits


def test_a_row_is_never_given_to_records_of_two_datasets(tmp_path):
    path = written(tmp_path, "id,e0\n1,5\n")
    encoder = ecgeval.get_encoder(f"file/{path}")
    assert looked_up(encoder, ["1"], "north") == looked_up(encoder, ["1"], "north") == [[5]]

    with pytest.raises(EcgevalError, match=r"fits two records.*`dataset` column"):
        looked_up(encoder, ["1"], "south")


def test_datasets_are_told_apart_by_a_column_or_by_file_names(tmp_path):
    column = written(tmp_path, "dataset,id,e0\nNorth,1,5\nsouth,1,6\n")
    (folder := tmp_path / "folder").mkdir()
    written(folder, "id,e0\n1,5\n", "north.csv")
    written(folder, "id,e0\n1,6\n", "south.csv")

    for path in (column, folder):
        assert looked_up(path, ["1"], "north") + looked_up(path, ["1"], "south") == [[5], [6]]
        with pytest.raises(EcgevalError, match=r"'east'.*north, south"):
            looked_up(path, ["1"], "east")


def test_our_file_of_one_public_dataset_does_not_answer_for_another(tmp_path):
    path, about = tmp_path / "e.parquet", {"ecgeval": '{"format": 1, "kinds": ["ptbxl"]}'}
    parquet.write_table(pa.table({"id": ["00001_hr"], "embedding": [[5.0]]}, metadata=about), path)

    assert looked_up(path, ["00001_hr"], source="ptbxl") == [[5]]
    assert "no row" in looked_up(path, ["1"], source="ludb")[0]


REFUSED = {
    "row_numbers.csv": (pd.DataFrame(MATRIX).to_csv, "which record"),
    "bare.csv": (lambda p: np.savetxt(p, MATRIX, delimiter=","), "which record"),
    "words.csv": (lambda p: p.write_text("id,qt,label\na,400,1\n"), "which columns"),
    "typo.csv": (lambda p: p.write_text("id,e0,e1\na,1,2\nb,1,2x\n"), "line 3 holds '2x'"),
    "marks.csv": (lambda p: p.write_text("id;e0;e1\na;0,5;1\nb;2,325;100\n"), "line 3 .*'2,325'"),
    "mixed.csv": (lambda p: p.write_text("id;e0;e1\na;0,5;-2.325\n"), "group thousands"),
    "long.csv": (lambda p: p.write_text("id,e0,e1\na,1,2\nb,1,2,3\n"), "line 3 has 4 cells"),
    "printed.csv": (LISTS.assign(embedding=[np.ones(1024)] * 3).to_csv, "shortened"),
    "empty.csv": (Path.touch, "holds no table"),
    "headings.csv": (lambda p: p.write_text("id,e0,e1\n"), "holds no table"),
    "bare.npy": (lambda p: np.save(p, MATRIX), "bare.ids.txt"),
    "short.npz": (lambda p: np.savez(p, ids=IDS[:2], embeddings=MATRIX), "for 2 ids"),
    "pickled.npz": (lambda p: np.savez(p, ids=np.array(IDS, object), x=MATRIX), "never loaded"),
    "cut.npz": (lambda p: p.write_bytes(b"PK\x03\x04 and no more"), "not a whole NumPy file"),
    "cut.parquet": (lambda p: p.write_bytes(LISTS.to_parquet()[:99]), "not a Parquet table"),
    "newer.parquet": (
        lambda p: parquet.write_table(
            pa.table({"id": []}, metadata={"ecgeval": '{"format":2}'}), p
        ),
        "Upgrade ecgeval",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_would_need_a_guess_is_refused(name, tmp_path):
    save, message = REFUSED[name]
    save(tmp_path / name)

    with pytest.raises(EcgevalError, match=message) as refusal:
        ecgeval.get_encoder(f"file/{tmp_path / name}")

    assert str(refusal.value).count(str(tmp_path / name)) == 1


def test_the_fingerprint_of_a_matrix_follows_its_ids(tmp_path):
    np.save(tmp_path / "e.npy", MATRIX)
    fingerprints = set()
    for ids in ("a\nb\nc", "b\na\nc"):
        written(tmp_path, ids, "e.ids.txt")
        fingerprints.add(ecgeval.get_encoder(f"file/{tmp_path}/e.npy").fingerprint())

    assert len(fingerprints) == 2


def test_it_cannot_embed_a_signal_and_its_fingerprint_follows_the_file(tmp_path):
    first, second = (
        ecgeval.get_encoder(f"file/{written(tmp_path, text)}") for text in ("a,5,5", "a,5,6")
    )

    assert first.fingerprint() != second.fingerprint()
    with pytest.raises(EcgevalError, match="cannot embed a signal"):
        first.embed([numbered_ecg(1)])
