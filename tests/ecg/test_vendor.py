import base64
import sys

import numpy as np
import pytest

import ecgeval
from ecgeval.support.errors import RecordError
from tests.ecg.made import LEADS, assert_same, microvolts

SECRETS = ("Zyxw", "MRN-77123", "1951")


def save_muse(path, patient="MRN-77123", digits=None):
    def waveform(kind, digits):
        leads = "".join(
            f"<LeadData><LeadSampleCountTotal>{digits.shape[1]}</LeadSampleCountTotal>"
            "<LeadAmplitudeUnitsPerBit>1</LeadAmplitudeUnitsPerBit>"
            f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits><LeadID>{LEADS[row]}</LeadID>"
            f"<WaveFormData>{base64.b64encode(digits[row].astype('<i2')).decode()}</WaveFormData>"
            "</LeadData>"
            for row in (0, 1, *range(6, 12))
        )
        about = f"<WaveformType>{kind}</WaveformType><SampleBase>500</SampleBase>"
        return f"<Waveform>{about}{leads}</Waveform>"

    path.write_text(
        f"<RestingECG><PatientDemographics><PatientID>{patient}</PatientID>"
        "<PatientAge>93</PatientAge><AgeUnits>YEARS</AgeUnits><DateofBirth>02-03-1951</DateofBirth>"
        "<Gender>FEMALE</Gender><PatientLastName>Zyxw</PatientLastName></PatientDemographics>"
        f"{waveform('Median', microvolts(50, seed=1))}"
        f"{waveform('Rhythm', microvolts() if digits is None else digits)}</RestingECG>"
    )
    return path


def test_muse_gives_the_rhythm_strip_in_twelve_leads(tmp_path):
    assert_same(ecgeval.read(save_muse(tmp_path / "a.xml")))


def test_a_calibration_pulse_at_the_end_is_left_out(tmp_path):
    pulse = np.tile(np.repeat([0, 1000, 0], 40), (12, 1))
    ecg = ecgeval.read(save_muse(tmp_path / "a.xml", digits=np.hstack([microvolts(), pulse])))
    assert_same(ecg)
    assert ecg.warnings == ("calibration pulse left out: the last 120 samples",)


def test_the_patients_id_groups_records_and_reaches_no_output(tmp_path, cli):
    ids = {"a": "MRN-77123", "b": "MRN-2", "c": "MRN-77123", "d": "ANONYMOUS", "e": "0000"}
    for name, patient in ids.items():
        save_muse(tmp_path / f"{name}.xml", patient)
    (tmp_path / "f.xml").write_text((tmp_path / "a.xml").read_text()[:-50])
    records = list(ecgeval.open_dataset(tmp_path))
    a, b, c, d, e, f = (record.patient_id for record in records)
    assert a == c != b
    assert d is e is f is None
    assert (records[0].age, records[0].sex) == (90, "female")
    outcome = cli("data", "info", tmp_path, "--json")
    assert "f.xml: is truncated or corrupt" in outcome.err
    shown = f"{records}{records[0].read()}{outcome.out}{outcome.err}".replace(str(tmp_path), "")
    assert not any(secret in shown for secret in SECRETS)


def test_a_groups_name_tells_nothing_of_the_id(tmp_path):
    names = {
        ecgeval.open_dataset(save_muse(tmp_path / "a.xml", patient)).find("a").patient_id
        for patient in ("1", "2")
    }
    assert len(names) == 1


def test_other_xml_is_refused(tmp_path):
    (tmp_path / "a.xml").write_text("<html/>")
    with pytest.raises(RecordError, match="not an ECG"):
        ecgeval.read(tmp_path / "a.xml")


def test_without_the_extra_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ecgdatakit", None)
    with pytest.raises(ecgeval.EcgevalError, match=r"pip install '\.\[formats\]'"):
        ecgeval.read(save_muse(tmp_path / "a.xml"))


def test_the_three_examples_are_one_signal(test_data):
    first, *others = (ecgeval.read(path) for path in (test_data / "formats").glob("example.*"))
    assert len(others) == 2
    assert first.signal.shape == (12, 5000)
    for other in others:
        assert (other.rate, other.leads, other.warnings) == (500, first.leads, ())
        np.testing.assert_allclose(other.signal, first.signal, atol=1e-6, equal_nan=False)


def test_dicom_needs_no_extension(test_data, tmp_path):
    (tmp_path / "1.2.840.7").symlink_to(test_data / "formats/example.dcm")
    (record,) = ecgeval.open_dataset(tmp_path)
    assert (record.read().id, record.sex) == ("1.2.840.7", "male")


@pytest.mark.parametrize(
    ("name", "rate", "samples", "warnings"),
    [
        ("muse.xml", 500, 5000, []),
        ("sierra.xml", 500, 5300, ["calibration pulse left out"]),
        ("limb-leads.edf", 800, 37855, ["flat leads"]),
    ],
)
def test_real_exports(test_data, name, rate, samples, warnings):
    ecg = ecgeval.read(test_data / "formats" / name)
    assert (ecg.rate, ecg.signal.shape) == (rate, (12, samples))
    assert [warning.split(":")[0] for warning in ecg.warnings] == warnings
