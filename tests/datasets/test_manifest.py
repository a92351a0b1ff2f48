import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecgeval
from ecgeval import EcgevalError, open_dataset
from tests.datasets.made import save_challenge
from tests.ecg.made import assert_same, microvolts, save_wfdb

TABLE = pd.DataFrame(
    {
        "path": ["ecgs/a", "ecgs/b.npy"],
        "patient_id": ["007", "12"],
        "labels": ["AF; Präexzitation", ""],
        "age": [61.5, None],
        "sex": ["F", "male"],
        "report": ['Rapid, "irregular"\nsee ward', ""],
        "rate": [None, 500],
        "unit": ["", "µV"],
    }
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    save_wfdb(folder / "ecgs/a")
    np.save(folder / "ecgs/b.npy", microvolts())
    return folder


def assert_is_the_table(path):
    dataset = open_dataset(path)
    a, b = dataset
    assert dataset.kind == "manifest"
    assert (a.id, a.patient_id, a.age, a.sex) == ("a", "007", 61.5, "female")
    assert (b.id, b.patient_id, b.age, b.sex, b.report) == ("b", "12", None, "male", None)
    assert a.report == TABLE["report"][0]
    assert (a.labels, b.labels) == (
        {"AF": True, "Präexzitation": True},
        {"AF": False, "Präexzitation": False},
    )
    assert dataset.label("af").tolist() == [True, False]
    assert_same(a.read())
    assert_same(b.read())


def opened(folder, text):
    (folder / "list.csv").write_text(text, "utf-8")
    return open_dataset(folder / "list.csv")


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Our study, 2024\n\n", "File: list\n"]),
    order=st.permutations(list(TABLE)),
    heading=st.sampled_from([str, str.upper, lambda name: f" {name.title().replace('_', ' ')}"]),
    index=st.booleans(),
)
def test_however_it_was_saved_the_records_are_the_same(
    folder, separator, decimal, encoding, line_end, title, order, heading, index
):
    text = TABLE[order].rename(columns=heading).to_csv(sep=separator, decimal=decimal, index=index)
    (folder / "saved.csv").write_bytes(f"{title}{text}\n".replace("\n", line_end).encode(encoding))
    assert_is_the_table(folder / "saved.csv")


def test_a_workbook(folder):
    TABLE.to_excel(folder / "list.xlsx", startrow=2, startcol=1, index=False)
    assert_is_the_table(folder / "list.xlsx")


@pytest.mark.parametrize(
    "path",
    [r"ecgs\a.hea", r".\ECGs\A.dat", r"C:\Users\me\study\ecgs\a", r"\\server\share\ecgs\a.hea"],
)
def test_windows_paths(folder, path):
    assert_same(opened(folder, f"path\n{path}\n").find("a").read())


def test_ids_folds_and_unknown_labels(folder, caplog):
    dataset = opened(folder, "id,path,fold,labels,sex\nx,ecgs/a,1.0,af,1\ny,ecgs/b.npy,2,NA,0\n")
    assert dataset.label("af").to_dict() == {"x": True, "y": None}
    assert [record.id for record in open_dataset(dataset, folds=[2])] == ["y"]
    assert "sex '0', '1' is taken as unknown" in caplog.text


def test_a_missing_file_is_named_and_the_others_go_on(folder):
    info = ecgeval.data_info(opened(folder, "path\necgs/a\necgs/a.hea\necgs/gone.npy\n"))
    assert (info.present, info.listed, info.rates) == (1, 2, {"500": 1})
    assert "gone.npy: cannot be read" in info.failures[0].cause
    assert info.notes == ("list.csv: 1 repeated row left out.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,labels\n", "lists no records"),
        ("path,labels\n,af\n", "line 2: the path is empty"),
        ("path;labels\necgs/a;af;cd\n", "line 2 has 3 cells under 2 headings"),
        ("path,labels\necgs/a,af\necgs/a,cd\n", "lines 2 and 3 say different things"),
        ('path,report\necgs/a,"cut\necgs/b.npy,x\n', "never closed"),
        ("path,rate\necgs/a,fast\n", "line 2: the rate 'fast' is not a number"),
        ("path,unit\necgs/a,kg\n", "line 2: 'kg' is not a unit"),
        ("path,fold\necgs/a,1.5\n", "not a whole number"),
        ("id,path\n1,ecgs/a\n1,ecgs/b.npy\n", "id 1 to several records"),
        ("path,labels,labels\necgs/a,af,cd\n", "two columns named labels"),
        ("record,labels\necgs/a,af\necgs/b,cd\n", "column named path"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(folder, text, message):
    with pytest.raises(EcgevalError, match=rf"list\.csv: .*{message}"):
        opened(folder, text)


@given(st.lists(st.sampled_from([*',;\n\n"\\/.~1 ', "ecgs/a", "C:", "nan", "é"]), max_size=20))
def test_any_rows_are_listed_or_refused_and_never_crash(folder, pieces):
    try:
        records = list(opened(folder, "path,labels,age,fold\n" + "".join(pieces)))
    except EcgevalError as error:
        assert "list.csv" in str(error)  # noqa: PT017
    else:
        assert len({record.id for record in records}) == len(records)


@pytest.mark.parametrize(
    ("path", "origin"),
    [
        ("records500/00000/00040_hr.hea", "ptbxl"),
        ("converted/00040_lr.npy", "ptbxl"),
        ("files/p1000/p10000032/s40000001/40000001.hea", "mimic_iv_ecg"),
        ("JS00001.hea", "chapman"),
        ("E00001", "georgia"),
        ("7", "ludb"),
        ("A0001", "manifest"),
        ("8", "manifest"),
    ],
)
def test_a_public_datasets_records_are_known_as_such_in_a_manifest(tmp_path, path, origin):
    save_challenge(tmp_path / "E00001", "426783006")
    save_wfdb(tmp_path / "7", comments=["<age>: 51", "<sex>: F", "<diagnoses>:"])
    save_wfdb(tmp_path / "A0001")
    save_wfdb(tmp_path / "8")
    (tmp_path / "mine.csv").write_text(f"path,labels\n{path},odd\n")
    dataset = open_dataset(tmp_path / "mine.csv")
    assert (dataset.origins, dataset.kind, dataset.label_names) == ((origin,), "manifest", ("odd",))
