"""A user's tables: their columns, labels and faults."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ecgeval import EcgevalError, open_dataset
from ecgeval.datasets.open import open_labelled
from tests.datasets.made import make_ptbxl, save_challenge
from tests.ecg.made import assert_same, save_wfdb

TABLE = pd.DataFrame(
    {
        "File name": ["a", "b", "c"],
        "MRN": ["007", "007", "12"],
        "AFIB": ["yes", "No", "unknown"],
        "smoker": [True, False, True],
        "LVEF": [55.5, None, 30],
        "device": ["GE", "Philips", ""],
        "age": [49, 50, 81],
    }
)


@pytest.fixture
def opened(tmp_path):
    def open_text(text, **options):
        (tmp_path / "list.csv").write_text(text, "utf-8")
        return open_labelled(tmp_path / "list.csv", **options)

    return open_text


def workbook(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv", lambda path: TABLE.to_csv(path, sep=";", decimal=",")),
        ("t.csv.gz", lambda path: TABLE.to_csv(path, index=False)),
        ("t.xlsx", lambda path: TABLE.to_excel(path, startrow=1)),
        ("t.parquet", lambda path: TABLE.set_index("MRN").to_parquet(path)),
    ],
)
def test_every_column_is_kept_and_typed(tmp_path, caplog, name, save):
    save(tmp_path / name)
    dataset = open_dataset(tmp_path / name)
    assert [record.patient_id for record in dataset] == ["007", "007", "12"]
    assert dataset.label_names == ("AFIB", "smoker")
    assert dataset.find("c").labels == {"smoker": True}
    targets = dataset.targets(["af", "lvef", "age", "device=ge"])
    assert list(targets.kinds.values()) == ["label", "numeric", "numeric", "label"]
    expected = [[1, 55.5, 49, 1], [0, np.nan, 50, 0], [np.nan, 30, 81, np.nan]]
    np.testing.assert_array_equal(targets.values, expected)
    assert targets.match("Atrial fibrillation") == "af"
    assert dataset.targets(["all"]).names == ["AFIB", "smoker"]
    assert dataset.subgroup("age").tolist() == ["under 50", "50 to 69", "70 and over"]
    assert dataset.subgroup("smoker").tolist() == ["yes", "no", "yes"]
    assert dataset.subset(["b"]).subgroup("Device").to_dict() == {"b": "Philips"}
    assert "MRN as patient_id" in caplog.text
    assert "Not used unless named, as a subgroup: device" in caplog.text
    assert "no patient" not in caplog.text


def test_a_column_that_is_no_target_is_refused_with_the_cell_at_fault(opened):
    dataset = opened("id,ef,af\na,55,1\nb,<35,0\nc,60,maybe\n")
    with pytest.raises(EcgevalError, match="record b has '<35'"):
        dataset.targets(["ef"])
    with pytest.raises(EcgevalError, match="record c has 'maybe'"):
        dataset.targets(["af"])
    with pytest.raises(EcgevalError, match="unknown label or column 'eff'"):
        dataset.targets(["eff"])


@pytest.mark.parametrize(
    ("cells", "other", "values", "is_noted"),
    [
        ("1,200 85", "35.5", [1200, 85], False),
        ("1.200 85", "35,5", [1200, 85], False),
        ("1,200 850", "35,5", [1.2, 850], False),
        ("1.200 850", "35.5", [1.2, 850], False),
        ("1.200 850", "35", [1.2, 850], True),
        ("1,200 850", "35", [1200, 850], True),
        ("1,200 85", "35", [1.2, 85], True),
        ("1.200 8.500", "35", [1.2, 8.5], False),
        ("1,200 8,5", "35", [1.2, 8.5], False),
    ],
)
def test_other_columns_tell_thousands_from_decimals(opened, cells, other, values, is_noted):
    dataset = opened("id;bnp;ef\na;{};{other}\nb;{};\n".format(*cells.split(), other=other))
    assert dataset.column("bnp").tolist() == values
    assert (
        f"line 2: bnp holds {cells[:5]}, which is read as" in " ".join(dataset.notes)
    ) == is_noted


def test_only_numbers_show_the_decimal_mark(opened):
    assert opened('id,labels,k\na,"1,2",4.125\n').column("k").tolist() == [4.125]
    assert opened("id;age;bnp\na;54,5;4.125\n").column("bnp").tolist() == [4125]
    assert "bnp holds 1,200" in " ".join(opened("id;k;bnp\na;4.125;1,200\n").notes)


def test_a_workbooks_own_numbers_have_no_thousands_mark(tmp_path):
    rows = [["id", "k", "typed"], ["a", 4.125, "3,5"], ["b", 4, "2"]]
    assert open_labelled(workbook(tmp_path / "t.xlsx", rows)).column("k").tolist() == [4.125, 4]


def test_many_numbers_make_quartiles(opened):
    groups = opened("id,bmi\n" + "".join(f"r{n},{n + 20}\n" for n in range(20))).subgroup("bmi")
    assert groups.value_counts(sort=False).to_dict() == dict.fromkeys(
        ["20 to 24", "25 to 29", "30 to 34", "35 to 39"], 5
    )


def test_a_table_with_no_signals_and_no_ids(opened):
    dataset = opened("Gold standard\n1dAVb,ST\n0,1\n0,0\n1,0\n")
    assert (dataset.has_signals, dataset.has_ids, list(dataset.ids)) == (False, False, list("012"))
    assert dataset.label("first_degree_av_block").tolist() == [False, False, True]
    assert opened("exam_id,af\n7.0,1\n").ids.tolist() == ["7"]
    with pytest.raises(EcgevalError, match="names no signal"):
        dataset.find(0).read()
    with pytest.raises(EcgevalError, match="has no headings"):
        opened("0,1\n1,1\n")


def test_headings_may_stand_under_a_row_that_groups_them(opened):
    assert opened("Details,Truth,\nid,af,cd\na,1,0\n").label_names == ("af", "cd")


def test_columns_and_the_folder_can_be_named(tmp_path, caplog):
    save_wfdb(tmp_path / "ecgs/2024/17")
    (tmp_path / "list.csv").write_text("Aufnahme,Fall,Rate\n17,x,72\n")
    with pytest.raises(EcgevalError, match="--column path=HEADING"):
        open_dataset(tmp_path / "list.csv")
    columns = {"path": "aufnahme", "patient_id": "Fall", "rate": ""}
    (record,) = open_dataset(tmp_path / "list.csv", columns=columns, signals=tmp_path / "ecgs")
    assert (record.id, record.patient_id, record.rate) == ("17", "x", None)
    assert_same(record.read())
    with pytest.raises(EcgevalError, match=r"no column 'Falls'.*Aufnahme, Fall, Rate"):
        open_dataset(tmp_path / "list.csv", columns=columns | {"patient_id": "Falls"})
    with pytest.raises(EcgevalError, match="Did you mean 'patient_id'"):
        open_dataset(tmp_path / "list.csv", columns={"patient": "Fall"})
    open_dataset(tmp_path / "ecgs", columns=columns)
    assert "--column and --signals are not used" in caplog.text


@pytest.mark.parametrize("heading", ["patient_no", "MRN", "Pat. ID", "Subject number"])
def test_the_usual_headings_of_a_patient(opened, heading):
    assert [r.patient_id for r in opened(f"path,{heading}\na,松田\nb,2.0\n")] == ["松田", "2"]


def test_unknown_patients_are_warned_of(opened, caplog):
    opened("path,Fall\na,1\nb,1\n")
    assert "no patient is known for any record" in caplog.text


def test_a_stated_rate_wins_over_the_option(opened, caplog):
    dataset = opened("path,Sampling rate (Hz)\na.npy,250\nb.npy,\n", rate=500)
    assert [record.rate for record in dataset] == [250, 500]
    assert "--rate is not used for 1 record with a stated rate (250 Hz)" in caplog.text


@pytest.mark.parametrize(
    ("cell", "af", "cd"),
    [
        ("af cd", True, True),
        ("AF, cd", True, True),
        ("af + cd?", True, None),
        ("af/cd", None, None),
        ("af?", None, False),
        ("?AF; cd", None, True),
        ("Unknown", None, None),
        ("paroxysmal af", None, False),
    ],
)
def test_labels_written_freely_are_never_silently_negative(opened, caplog, cell, af, cd):
    labels = opened(f'path,labels\na,af\nb,cd\nc,"{cell}"\n').find("c").labels
    assert (labels.get("af"), labels.get("cd")) == (af, cd)
    assert "(line 4)" in caplog.text


def test_names_with_spaces_negations_and_lists(opened):
    dataset = opened("path,labels\na,ST/T change\nb,no af\nc,\"['af', 'my own']\"\nd,[]\n")
    assert dataset.label_names == ("af", "my own", "no af", "ST/T change")
    assert dataset.label("af").tolist() == [False, False, True, False]


def test_one_label_in_two_spellings(opened, tmp_path):
    assert opened("path,label\na,1\nb,1.0\nc,0\n").label("1").tolist() == [True, True, False]
    (tmp_path / "one.csv").write_text("path,labels\na,af\nb,\n")
    (tmp_path / "two.csv").write_text("path,labels\nc,AF\nd,\n")
    both = open_dataset([tmp_path / "one.csv", tmp_path / "two.csv"])
    assert (both.label_names, both.label("af").tolist()) == (("af",), [True, False, True, False])


def test_ids_that_excel_shortened_are_refused(opened):
    with pytest.raises(EcgevalError, match=r"line 3: the id 1\.23457E\+11 has lost digits"):
        opened("path,MRN\na,1\nb,1.23457E+11\n")
    assert opened("path,MRN\na,1.23456789012E+11\n").find("a").patient_id == "123456789012"


def test_merged_cells_count_for_each_row(tmp_path, caplog):
    rows = [["path", "patient", "labels"], ["a", "p1", "af"], ["b"], ["Ward 2"], ["c", "p2"]]
    dataset = open_dataset(workbook(tmp_path / "t.xlsx", rows, ["B2:B3", "C2:C3", "A4:C4"]))
    assert [(r.patient_id, r.labels["af"]) for r in dataset] == [
        ("p1", True),
        ("p1", True),
        ("p2", False),
    ]
    assert "merged cells" in caplog.text
    with pytest.raises(EcgevalError, match="line 2: the merged cells B2:C2"):
        open_dataset(workbook(tmp_path / "t.xlsx", rows, ["B2:C2"]))


def test_a_formula_with_no_stored_value_is_not_an_empty_cell(tmp_path, caplog):
    rows = [["path", "labels"], ["a", "af"], ["b", "=B2"]]
    with pytest.raises(EcgevalError, match="line 3: labels holds a formula with no stored value"):
        open_dataset(workbook(tmp_path / "t.xlsx", rows))
    dataset = open_dataset(workbook(tmp_path / "t.xlsx", [["path", "af"], ["a", 1], ["b", "=B2"]]))
    assert dataset.label("af").tolist() == [True, pd.NA]
    assert "line 3: af holds a formula" in caplog.text


def test_ptbxls_tasks(tmp_path):
    dataset = open_dataset(make_ptbxl(tmp_path / "ptbxl"))
    superclass = dataset.targets(["ptbxl:superclass"]).values
    assert list(superclass) == ["norm", "mi", "sttc", "cd", "hyp"]
    assert superclass.loc["00040_hr"].tolist() == [0, 1, 0, 1, 0]
    tasks = ("all", "diagnostic", "subclass", "form", "rhythm")
    assert [len(dataset.targets([f"ptbxl:{task}"]).names) for task in tasks] == [71, 44, 23, 19, 12]
    rhythm = dataset.targets(["ptbxl:rhythm"])
    assert rhythm.match("af") == "ptbxl:rhythm:AFIB"
    one = dataset.targets(["ptbxl:rhythm:AFIB"]).values.to_numpy().ravel()
    np.testing.assert_array_equal(one, [0, 1, np.nan])
    assert len(open_labelled(tmp_path / "ptbxl/ptbxl_database.csv")) == 4

    other = open_dataset(save_challenge(tmp_path / "E00001", "164873001"))
    assert other.targets(["ptbxl:superclass"]).values.iloc[0].tolist() == [0, 0, 0, 0, 1]
    with pytest.raises(EcgevalError, match="none of PTB-XL's statements"):
        other.targets(["ptbxl:form"])


def test_other_spellings_of_one_value(opened):
    dataset = opened("id,site,x,labels\n-,-,,\na,north,1.0e+00,af.\nb,NORTH.,０,ＡＦ\nc,north,0,\n")  # noqa: RUF001
    assert dataset.subgroup("site").tolist() == ["north"] * 3
    assert dataset.targets(["site=North."]).values.to_numpy().tolist() == [[1]] * 3
    assert dataset.targets(["x", "af"]).values.to_numpy().tolist() == [[1, 1], [0, 1], [0, 0]]


def test_a_label_column_of_zeros_and_ones_is_a_target_by_its_heading(opened):
    dataset = opened("id,label,smoker\na,0,1\nb,1,0\nc,illegible,0\n")
    np.testing.assert_array_equal(dataset.targets("label").values["label"], [0, 1, np.nan])
    with pytest.raises(EcgevalError, match="unknown label or column"):
        opened("id,label\na,1\nb,2\n").targets("label")


def test_patient_ids_that_look_alike_get_a_note_and_a_placeholder_is_no_patient(opened):
    dataset = opened("id,MRN\na,007\nb,7\nc,P1\nd,p1\ne,None\nf,not known\n")
    assert "007 and 7, P1 and p1 count as different patients" in " ".join(dataset.notes)
    assert "no patient is known for 2 records" in dataset.patient_notes[0]


def test_options_that_come_too_late_for_an_open_dataset_are_named(opened, caplog):
    open_dataset(opened("id,af\na,1\n"), rate=100, unit="mV")
    assert "is open already, so this is not used: rate, unit." in caplog.text


def test_an_array_of_labels_beside_a_stack_is_no_recording(tmp_path):
    for name, shape in (("X", (4, 12, 500)), ("y", 4), ("features", (4, 12)), ("one", (12, 500))):
        np.save(tmp_path / name, np.zeros(shape))
    dataset = open_dataset(tmp_path)
    assert sorted(dataset.ids) == ["X_0", "X_1", "X_2", "X_3", "one"]
    assert "y.npy is left out" in " ".join(dataset.notes)


def test_the_columns_of_a_table_are_described_each_time_that_it_is_opened(opened, caplog):
    for text in ("id,lvef\na,55\n", "id,lvef\na,55\n", "id,bmi\na,25\n"):
        opened(text)
    assert caplog.text.count("Columns used") == 3


def test_a_picture_is_no_hospital_export(opened):
    assert "machine_qt_ms" not in opened("path\na.jpg\n").column_names


def test_pictures_and_bare_names_are_found_in_a_linked_folder(tmp_path):
    for name in ("data/a.png", "data/.a.png", "data/a.overlay.png", "elsewhere/b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "data/more").symlink_to(tmp_path / "elsewhere")
    assert list(open_dataset(tmp_path / "data").ids) == ["a", "b"]
    (tmp_path / "list.csv").write_text("path\nb.png\n")
    (record,) = open_dataset(tmp_path / "list.csv", signals=tmp_path / "data")
    assert record.path == tmp_path / "data/more/b.png"
