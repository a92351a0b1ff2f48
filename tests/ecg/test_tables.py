import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecgeval
from ecgeval.ecg.leads import standard_name
from ecgeval.support.errors import RecordError
from tests.ecg.made import LEADS, assert_same, microvolts

FRAME = pd.DataFrame(microvolts().T / 1000, columns=LEADS)
WHOLE = pd.DataFrame(microvolts().T, columns=LEADS)
SECONDS = np.arange(300) / 500
PLAIN = FRAME.to_csv(index=False)
HEADER, BODY = PLAIN.split("\n", 1)


def read(folder, text, encoding="utf-8", **described):
    path = folder / "ecg.csv"
    path.write_bytes(text.encode(encoding))
    return ecgeval.read(path, **described)


def with_first(name, values, frame=FRAME, **how):
    return pd.concat([pd.Series(values, name=name), frame], axis=1).to_csv(index=False, **how)


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    title=st.sampled_from(["", "Resting ECG, ward 3\n\n", "Patient;12\n2024\n", "# lead II\n"]),
    order=st.permutations(range(12)),
    spelling=st.sampled_from(["{}", "lead {}", " Lead_{} ", "{} (mV)", "ECG {} [mV]", "{}_mV"]),
    index=st.booleans(),
)
def test_however_it_was_saved_the_signal_is_the_same(
    tmp_path_factory, separator, decimal, encoding, line_end, title, order, spelling, index
):
    frame = FRAME.iloc[:, order].rename(columns=lambda lead: spelling.format(lead.upper()))
    text = title + frame.to_csv(sep=separator, decimal=decimal, index=index)
    folder = tmp_path_factory.mktemp("saved")
    ecg = read(folder, text.replace("\n", line_end), encoding, rate=500, unit="mV")
    assert_same(ecg)
    assert ecg.warnings == ()


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(PLAIN.replace(",", "   "), id="spaces"),
        pytest.param(PLAIN.replace("\n", ",\n"), id="trailing separator"),
        pytest.param(PLAIN.replace("\n", "\n,,,\n"), id="rows of separators"),
        pytest.param(PLAIN.replace("-", "−"), id="typographic minus"),
        pytest.param(f"sep=,\n{PLAIN}End of export\n", id="title and footer"),
        pytest.param(f"# {PLAIN}", id="savetxt header"),
        pytest.param(PLAIN.replace("I,II,III", "DI,DII,DIII"), id="DII"),
        pytest.param(FRAME.to_csv(index_label=False), id="R's row names"),
        pytest.param(FRAME.iloc[:, ::-1].add_prefix("raw_").to_csv(), id="longer headings"),
        pytest.param(FRAME.iloc[:, ::-1].add_suffix(" (adc)").to_csv(), id="other brackets"),
        pytest.param(FRAME.iloc[:, ::-1].T.to_csv(header=False), id="leads in rows"),
        pytest.param(FRAME.T.to_csv(), id="leads in rows below numbers"),
        pytest.param(FRAME.drop(columns=LEADS[2:6]).to_csv(), id="eight leads"),
        pytest.param(FRAME.assign(note="ok").to_csv(), id="column of text"),
    ],
)
def test_other_shapes_with_lead_names(tmp_path, text):
    assert_same(read(tmp_path, text, rate=500, unit="mV"))


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(BODY, id="bare"),
        pytest.param(pd.DataFrame(FRAME.to_numpy()).to_csv(), id="pandas"),
        pytest.param(pd.DataFrame(FRAME.to_numpy()).to_csv(index=False), id="pandas, no index"),
        pytest.param(",".join(f"V{n}" for n in range(1, 13)) + "\n" + BODY, id="R's V1 to V12"),
        pytest.param(with_first("t", SECONDS, header=False), id="time"),
        pytest.param(FRAME.T.to_csv(header=False, index=False), id="leads in rows"),
        pytest.param(FRAME.to_csv(header=False, index=False, sep=";", decimal=","), id="European"),
    ],
)
def test_unnamed_leads_are_taken_in_the_usual_order_with_a_warning(tmp_path, text):
    ecg = read(tmp_path, text, rate=500, unit="mV")
    assert_same(ecg)
    assert ecg.warnings == ("lead order assumed: the file names no leads",)


def test_unnamed_augmented_leads_are_placed_by_their_sums_as_in_an_array(tmp_path):
    text = FRAME.iloc[:, [0, 1, 2, 3, 5, 4, *range(6, 12)]].to_csv(header=False, index=False)
    ecg = read(tmp_path, text, rate=500, unit="mV")
    assert_same(ecg)
    assert "aVR, aVF, aVL" in ecg.warnings[0]


@pytest.mark.parametrize("heading", ["{} (uV)", "{} [µV]", "{}_uV", "{} (U V)", "{} (microvolts)"])
def test_the_unit_is_read_from_the_headings(tmp_path, heading):
    assert_same(read(tmp_path, WHOLE.rename(columns=heading.format).to_csv(), rate=500))


def test_rate_and_unit_are_read_from_a_units_row_or_the_title(tmp_path):
    header, body = with_first("time", SECONDS * 1000, WHOLE).split("\n", 1)
    assert_same(read(tmp_path, f"{header}\nms{',µV' * 12}\n{body}", "cp1252"))
    title = "Heart rate: 72\nSampling rate: 500 Hz\nUnit,uV\n"
    assert_same(read(tmp_path, title + WHOLE.to_csv(index=False)))


@pytest.mark.parametrize(("mark", "separator"), [(",", ";"), (".", ";"), (" ", ";"), ("'", ",")])
def test_thousands_are_not_taken_for_decimals(tmp_path, mark, separator):
    text = WHOLE.map(lambda n: f"{n:,}".replace(",", mark)).to_csv(index=False, sep=separator)
    assert_same(read(tmp_path, text, rate=500, unit="uV"))


def test_one_lead_with_decimal_commas(tmp_path):
    ecg = read(tmp_path, "II\n0,125\n-1,250\n0,5\n", rate=500, unit="mV")
    assert ecg.signal.tolist() == [[0.125, -1.25, 0.5]]


@pytest.mark.parametrize(
    ("heading", "times", "rate"),
    [
        ("time", SECONDS, 500),
        ("Time", np.arange(300) * 2, 500),
        ("t [ms]", np.arange(300), 1000),
        ("time (min)", np.arange(300) / 6000, 100),
        ("time_s", (np.arange(300) / 360).round(3), 360),
        ("Elapsed time", [f"0:{s:06.3f}" for s in SECONDS], 500),
        ("timestamp", pd.date_range("2024-01-01", periods=300, freq="4ms"), 250),
        ("timestamp", [f"14/03/2024 09:30:{s:06.3f}" for s in SECONDS], 500),
        ("timestamp", [f"14 Mar 2024 09:30:{s:06.3f}" for s in SECONDS], 500),
    ],
)
def test_the_rate_is_read_from_a_time_column(tmp_path, heading, times, rate):
    assert read(tmp_path, with_first(heading, times), unit="mV").rate == rate


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        with_first("time", np.arange(300)),
        with_first("", np.arange(300) * 2),
        with_first("time", np.delete(np.arange(301) / 500, 100)),
    ],
    ids=["no time", "steps of one", "every other row number", "a dropped row"],
)
def test_a_rate_is_never_guessed(tmp_path, text):
    with pytest.raises(RecordError, match=r"Give --rate \(in Hz\)\.$"):
        read(tmp_path, text, unit="mV")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("", "line 4 has no time"), ("about 0.004", "line 4 has no time"), ("0.006", "uneven time")],
)
def test_a_time_column_that_gives_no_rate_says_why(tmp_path, cell, cause):
    text = with_first("time", [*SECONDS[:2], cell, *SECONDS[3:]])
    with pytest.raises(RecordError, match=cause):
        read(tmp_path, text, unit="mV")
    assert cause in read(tmp_path, text, unit="mV", rate=500).warnings[0]


def test_a_row_with_only_its_timestamp_is_a_missing_sample(tmp_path):
    cells = ["", "0.1", "", "0.3", ""]
    rows = (f"2024-03-14 09:30:00.00{2 * n},{cell}\n" for n, cell in enumerate(cells))
    ecg = read(tmp_path, "timestamp,II (mV)\n" + "".join(rows))
    np.testing.assert_allclose(ecg.signal, [[np.nan, 0.1, np.nan, 0.3, np.nan]])
    assert ecg.rate == 500


def test_a_unit_is_never_guessed(tmp_path):
    with pytest.raises(RecordError, match="Give --unit"):
        read(tmp_path, PLAIN, rate=500)
    with pytest.raises(ecgeval.EcgevalError, match="not a unit of voltage"):
        read(tmp_path, PLAIN, rate=500, unit="mmHg")


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!", "inf"])
@pytest.mark.parametrize("header", [f"{HEADER}\n", ""], ids=["named", "bare"])
def test_a_missing_sample_keeps_its_place(tmp_path, header, cell):
    ecg = read(tmp_path, header + cell + BODY[BODY.index(",") :], rate=500, unit="mV")
    assert ecg.signal.shape == (12, 300)
    assert np.argwhere(np.isnan(ecg.signal)).tolist() == [[0, 0]]
    assert "missing samples: 1 in I" in ecg.warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN[:-30], "line 301 has . cells, not 12"),
        (HEADER + "\n" + BODY.replace(".", ","), "line 2 has 24 cells"),
        (f"{HEADER}\nabout {BODY}", "line 2 holds 'about"),
        (f"about {BODY}", "line 1 holds 'about"),
        (PLAIN + PLAIN, "in the middle of the samples|no table"),
        (with_first("time", SECONDS[::-1]), "time runs backwards at line 3"),
        (PLAIN.replace("V6", "V5"), "lead V5 twice"),
        (FRAME.iloc[:, :7].to_csv(header=False, index=False), "7 channels with no lead names"),
        (HEADER, "no table of samples"),
        ("", "is empty"),
        ("\x01\0\0\x02" * 20, "is not text"),
        (f"{HEADER}\n\0{BODY}", "line 2 holds a NUL"),
    ],
    ids=lambda value: value[:20] if len(value) < 50 else "",
)
def test_a_table_that_cannot_be_trusted_is_refused(tmp_path, text, message):
    with pytest.raises(RecordError, match=message):
        read(tmp_path, text, rate=500, unit="mV")


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(101_000_000)
    with pytest.raises(RecordError, match="101 MB, over the limit of 100 MB"):
        ecgeval.read(tmp_path / "huge.csv")


@given(
    st.lists(st.sampled_from([*',;\t\n\n"# -.01', "II", "V1", "time", "mV", "1e999"]), max_size=40)
)
def test_any_text_is_read_or_refused_and_never_crashes(tmp_path_factory, pieces):
    try:
        ecg = read(tmp_path_factory.mktemp("any"), "".join(pieces), rate=500, unit="mV")
    except RecordError as error:
        assert error.cure  # noqa: PT017
    else:
        assert np.isfinite(ecg.signal).any()


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "ecg.xlsx") as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="ECG", startrow=2, index=False)
    assert_same(ecgeval.read(tmp_path / "ecg.xlsx", rate=500, unit="mV"))


@pytest.mark.parametrize("name", ["-aVR", "V4R", "MLII", "lead 2", "V7", "ECG 1", "id", ""])
def test_other_leads_are_not_taken_for_standard_ones(name):
    assert standard_name(name) is None


def test_real_tables(test_data):
    limb = ecgeval.read(test_data / "formats/limb-leads.csv", rate=800, unit="uV")
    assert (limb.leads, limb.signal.shape) == (tuple(LEADS[:6]), (6, 37855))
    assert "missing leads: V1, V2, V3, V4, V5, V6" in limb.warnings
    bare = ecgeval.read(test_data / "formats/no-header-microvolts.csv", rate=500, unit="uV")
    assert bare.signal.shape == (12, 5000)
    assert bare.signal[0, 0] == np.float32(-0.16533)


def test_title_lines_that_state_two_rates_settle_nothing(tmp_path):
    table = pd.DataFrame(microvolts().T, columns=LEADS).to_csv(index=False)
    file = tmp_path / "a.csv"
    file.write_text(f"Original sampling rate: 1000 Hz\nSampling rate: 500 Hz\nUnit: uV\n{table}")
    with pytest.raises(ecgeval.EcgevalError, match="--rate"):
        ecgeval.read(file)
    assert_same(ecgeval.read(file, rate=500))


def test_title_lines_count_above_leads_in_rows_too(tmp_path):
    table = pd.DataFrame(microvolts(), index=LEADS).to_csv(header=False)
    (tmp_path / "a.csv").write_text(f"Sampling rate: 500 Hz\nUnit: uV\n{table}")
    assert_same(ecgeval.read(tmp_path / "a.csv"))
