import base64
import io
import itertools
import json
import threading
import zipfile
from dataclasses import replace

import pytest
import tenacity

import ecgeval
from ecgeval import EcgevalError
from ecgeval.datasets.catalogue import DATASETS
from ecgeval.datasets.download import file_lists
from tests.datasets.host import Host
from tests.datasets.made import make_code15, make_mimic, make_ptbxl

LUDB = "ludb/1.0.1"
FILES = {"data/1.dat": bytes(range(200)), "data/2.dat": b"second", "read me.txt": b"hello"}


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(tenacity, "wait_exponential", lambda *_, **__: tenacity.wait_none())
    with Host() as host:
        host.publish_physionet(LUDB, FILES)
        yield host
        host.shutdown()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def get(host, out):
    return lambda name="ludb", **how: ecgeval.get_data(name, out, mirror=host.url, **how)


def files_in(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def save_cases(path, source, ids):
    asked = {"question": "?", "options": ["Yes", "No"], "answer": "Yes"}
    loop = {"criterion_selection": asked, "finding": asked, "grounding": [], "decision": asked}
    data = {"initial_diagnostic_question": asked, "reasoning": [loop]}
    about = {"data_source": source, "target_dx": "first_degree_av_block", "dx_label": True}
    cases = [
        {"metadata": about | {"id": n, "ecg_id": id}, "data": data} for n, id in enumerate(ids)
    ]
    path.write_text("\n".join(map(json.dumps, cases)))
    return path


def test_the_command_shows_the_licence_and_fetches_only_what_is_wrong_or_absent(host, out, cli):
    first = cli("data", "get", "LUDB", out, "--mirror", host.url)
    assert (first.status, files_in(out)) == (0, FILES)
    assert "Licence: Open Data Commons Attribution" in first.err
    (out / "data/2.dat").write_bytes(b"SECOND")
    host.requests.clear()
    again = cli("data", "get", "ludb", out, "--mirror", host.url, "--json").json
    assert (again["fetched"], again["kept"], files_in(out)) == (1, 2, FILES)
    assert host.requests == [("2.dat", None)]


def test_files_are_fetched_at_the_same_time(host, get):
    host.meeting = threading.Barrier(2)
    assert get(concurrency=2).fetched == 3
    assert not host.meeting.broken


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_transfer_goes_on_from_where_it_stopped(host, get, out, honours_ranges):
    host.honours_ranges, host.faults["1.dat"] = honours_ranges, iter([503, "cut", 429])
    assert (get().failures, files_in(out)) == ((), FILES)
    assert ("1.dat", "bytes=100-") in host.requests


@pytest.mark.parametrize("left", [FILES["data/1.dat"][:50], FILES["data/1.dat"], b"junk"], ids=len)
def test_what_a_killed_run_left_is_used_if_it_is_right(host, get, out, left):
    (out / "data").mkdir(parents=True)
    (out / "data/.1.dat.part").write_bytes(left)
    assert (get().failures, files_in(out)) == ((), FILES)
    assert (("1.dat", None) in host.requests) == (left == b"junk")
    assert not list(out.rglob("*.part"))


def test_a_wrong_or_absent_file_is_named_and_not_kept(host, out, cli):
    host.files[f"/files/{LUDB}/data/1.dat"] = b"changed"
    del host.files[f"/files/{LUDB}/data/2.dat"]
    outcome = cli("data", "get", "ludb", out, "--mirror", host.url)
    assert (outcome.status, list(files_in(out))) == (1, ["read me.txt"])
    assert "data/1.dat failed: its checksum" in outcome.err
    assert "HTTP 404" in outcome.err


def test_a_server_that_is_down_ends_the_run(host, get):
    files = {f"{number}.dat": b"x" for number in range(60)}
    host.publish_physionet(LUDB, files)
    host.faults = {name: itertools.repeat(503) for name in files}
    with pytest.raises(EcgevalError, match=r"HTTP 503.*resumes"):
        get(concurrency=1)
    assert ("59.dat", None) not in host.requests


def test_a_login_comes_from_netrc_and_goes_to_its_own_host_only(host, get, out, tmp_path):
    (tmp_path / "netrc").write_text("machine example.org login me password secret")
    assert get().failures == ()
    host.login = "Basic " + base64.b64encode(b"me:secret").decode()
    (out / "read me.txt").unlink()
    with pytest.raises(EcgevalError, match=r"refused the request.*wget") as refusal:
        get()
    assert "netrc" not in refusal.value.cure
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret")
    assert (get().fetched, get().kept) == (1, 3)
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me secret")
    with pytest.raises(EcgevalError, match="netrc: cannot be read") as caught:
        get()
    assert "secret" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize("path", ["../x", "data/../../x", "{tmp}/x", "..\\x", "C:x", "link/x"])
def test_a_listed_path_may_not_leave_the_folder(host, get, out, tmp_path, path):
    out.mkdir()
    (out / "link").symlink_to(tmp_path)
    host.publish_physionet(LUDB, FILES | {path.format(tmp=tmp_path): b"x"})
    with pytest.raises(EcgevalError, match="would leave"):
        get()
    assert sorted(path.name for path in [*tmp_path.iterdir(), *out.iterdir()]) == ["link", "out"]


def test_a_page_in_place_of_the_listing_is_refused(host, get):
    host.files[f"/files/{LUDB}/SHA256SUMS.txt"] = b"<html>Sign in</html>"
    with pytest.raises(EcgevalError, match="not a list of files"):
        get()


def test_for_cases_fetches_their_ptbxl_records_at_500_hz(host, get, out, tmp_path):
    host.publish_physionet("ptb-xl/1.0.3", files_in(make_ptbxl(tmp_path / "all")))
    done = get("ptbxl", cases=save_cases(tmp_path / "cases.jsonl", "ptbxl", ["1", "1", "99"]))
    assert [record.id for record in ecgeval.open_dataset(out)] == ["00001_hr"]
    assert (done.fetched, [failure.id for failure in done.failures]) == (3, ["99"])


def test_for_cases_fetches_their_mimic_studies(host, get, out, tmp_path):
    host.publish_physionet("mimic-iv-ecg/1.0", files_in(make_mimic(tmp_path / "all")))
    cases = save_cases(tmp_path / "cases.jsonl", "mimic_iv_ecg", ["40000002"])
    assert get("mimic-iv-ecg", cases=cases).fetched == 3
    assert [record.id for record in ecgeval.open_dataset(out)] == ["40000002"]
    with pytest.raises(EcgevalError, match="no case from ptbxl, only from mimic_iv_ecg"):
        get("ptbxl", cases=cases)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("chapman", "01/JS00001.hea"), ("ningbo", "20/JS20000.hea"), ("georgia", "g1/E00001.hea")],
)
def test_a_cohort_is_taken_out_of_its_project(host, get, out, name, expected):
    both = ["LICENSE.txt", "01/JS00001.hea", "20/JS20000.hea", "20/RECORDS"]
    challenge = ["LICENSE.txt", "training/georgia/g1/E00001.hea", "training/ptb/g1/S0001.hea"]
    host.publish_physionet("ecg-arrhythmia/1.0.0", dict.fromkeys(both, b"x"))
    host.publish_physionet("challenge-2021/1.0.3", dict.fromkeys(challenge, b"x"))
    get(name)
    assert set(files_in(out)) == {"LICENSE.txt", expected}


def test_zenodos_archives_are_unpacked_and_fetched_once(host, get, out, tmp_path):
    files = files_in(make_code15(tmp_path / "all"))
    part = zipped({"exams_part0.hdf5": files["exams_part0.hdf5"]})
    host.publish_zenodo("4916206", {"exams.csv": files["exams.csv"], "exams_part0.zip": part})
    assert (get("code15").fetched, files_in(out)) == (2, files)
    assert get("code15").kept == 2
    (out / "exams_part0.hdf5").unlink()
    assert (get("code15").fetched, files_in(out)) == (1, files)


def test_an_archives_paths_may_not_leave_the_folder(host, get, tmp_path):
    host.publish_zenodo("4916206", {"exams_part0.zip": zipped({"../x": b"x"})})
    with pytest.raises(EcgevalError, match="would leave"):
        get("code15")
    assert not (tmp_path / "x").exists()


def test_an_unknown_dataset_is_refused(get):
    with pytest.raises(EcgevalError, match="Choose from: ptbxl"):
        get("ptb")


def as_bucket(host):
    host.files = {path.removeprefix("/files"): data for path, data in host.files.items()}


def test_a_mirror_may_be_laid_out_like_the_bucket(host, get, out):
    as_bucket(host)
    assert (get().failures, files_in(out)) == ((), FILES)
    assert len(host.requests) == len(FILES) + 2


@pytest.mark.parametrize(("lacking", "from_site"), [("", 0), ("2.dat", 1), ("/", 4)])
def test_the_bucket_is_tried_first(host, out, monkeypatch, lacking, from_site):
    with Host() as bucket:
        bucket.files = {k: v for k, v in host.files.items() if not lacking or lacking not in k}
        as_bucket(bucket)
        monkeypatch.setattr(file_lists, "BUCKET", bucket.url)
        monkeypatch.setattr(file_lists, "PHYSIONET", host.url)
        monkeypatch.setitem(DATASETS, "ludb", replace(DATASETS["ludb"], host=host.url))
        done = ecgeval.get_data("ludb", out)
        bucket.shutdown()
    assert (done.failures, files_in(out), len(host.requests)) == ((), FILES, from_site)


def test_the_list_of_checksums_resumes_and_is_fetched_once(host, get):
    host.faults["SHA256SUMS.txt"] = iter(["cut"])
    assert get().fetched == 3
    assert get().kept == 3
    half = len(host.files[f"/files/{LUDB}/SHA256SUMS.txt"]) // 2
    asked = [part for name, part in host.requests if name == "SHA256SUMS.txt"]
    assert asked == [None, f"bytes={half}-"]
