"""The published cases, on real PTB-XL records."""

import json
from types import SimpleNamespace

import huggingface_hub
import pandas as pd
import pytest

import ecgeval
from ecgeval.benchmarks.reasoning.case_files import load_cases
from ecgeval.evaluation.extraction.strict import read_reply
from tests.benchmarks.reasoning.made_up import Recorder, make_case, write_lines


@pytest.fixture(scope="module")
def published(test_data):
    return test_data / "reasoning/ptbxl.jsonl"


def test_every_published_option_is_read_in_any_markup(published):
    file = load_cases(published)
    assert (len(file.cases), file.release) == (3084, "0.0.1")
    assert sum(len(case.steps) for case in file.cases) == 34_145
    questions = (step.question for case in file.cases[::25] for step in case.steps)
    for question in {repr(each): each for each in questions}.values():
        for option in question.options:
            for markup in ("**{}**.", "Answer: {}\n\nI am fairly sure."):
                assert read_reply(markup.format(option), question).choice == (option,)


def test_smolvlm_answers_a_real_case(test_data, published, cli, tmp_path):
    # This seed draws a case of only six questions.
    outcome = cli(
        *("reasoning", "run", published, "--ecgs", test_data / "ptbxl", "--skip-missing"),
        *("--model", "hf/HuggingFaceTB/SmolVLM-256M-Instruct", "--limit", 1, "--seed", 19),
        *("--option", "do_image_splitting=false", "--option", "max_new_tokens=6"),
        *("--out", tmp_path, "--json"),
    )
    assert outcome.status == 0
    counts = outcome.json["counts"]
    assert (counts["items"], counts["missing"], counts["failed"]) == (1, 721, 0)
    assert counts["unparsed"] < counts["calls"]
    assert pd.read_parquet(tmp_path / "items.parquet").reply.str.strip().all()
    assert "data:image/" in (tmp_path / "report.html").read_text()


def test_the_papers_protocol(test_data, published, tmp_path, caplog):
    judge = Recorder(lambda turn: '{"correct": true}', fingerprint=None)
    scores = ecgeval.run_reasoning(
        published,
        ecgs=test_data / "ptbxl",
        model=Recorder(lambda turn: "Yes", "picture"),
        out=tmp_path,
        protocol="paper",
        judge=judge,
        folds=[10],
        limit=1,
        skip_missing=True,
    )
    run = json.loads((tmp_path / "run.json").read_text())
    assert run["settings"]["layout"] == "ecg-plot"
    assert run["info"]["cases_file_sha256"].startswith("76334ba2")
    assert scores.counts["judged"] == scores.counts["calls"]
    assert scores.get("completion").value == 1
    assert "the prompts are in ecgeval's words" in run["info"]["differences_from_paper"]
    assert caplog.text.count("100 Hz") == scores.counts["at_100_hz"] == 1


def test_another_datasets_record_40_is_not_ptbxls(test_data, published, tmp_path):
    rows = map(json.loads, published.read_text().splitlines())
    # LUDB has records with these numbers too.
    cases = [row for row in rows if int(row["metadata"]["ecg_id"]) <= 200]
    ludb = ecgeval.open_dataset(test_data / "ludb")
    assert any(ludb.find(str(case["metadata"]["ecg_id"])) for case in cases)
    published = write_lines(tmp_path / "cases.jsonl", cases)
    with pytest.raises(ecgeval.EcgevalError, match="none of the cases"):
        ecgeval.dry_run_reasoning(published, ecgs=ludb, model="baseline/random", skip_missing=True)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The Hub's client, answering from folders: `None` is the newest revision."""
    revisions = {None: tmp_path / "new", "old": tmp_path / "old"}
    for folder in revisions.values():
        (folder / "data").mkdir(parents=True)
    write_lines(revisions[None] / "data/ptbxl.jsonl", [make_case(0)])
    commits = [SimpleNamespace(commit_id=name) for name in ("new", "old")]
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda *_, revision, **__: revisions[revision]
    )
    monkeypatch.setattr(huggingface_hub.HfApi, "list_repo_commits", lambda *_, **__: commits)
    return revisions


def test_a_name_fetches_the_newest_file(hub):
    assert len(load_cases("ptbxl").cases) == 1
    with pytest.raises(ecgeval.EcgevalError, match="has no mimic_iv_ecg file"):
        load_cases("mimic_iv_ecg")
    with pytest.raises(ecgeval.EcgevalError, match=r"no ptbxl file of release 0\.0\.1"):
        load_cases("ptbxl", release="0.0.1")


def test_the_papers_release_is_found_in_the_hubs_history(hub, published):
    (hub["old"] / "data/ptbxl.jsonl").symlink_to(published)
    assert len(load_cases("ptbxl", release="0.0.1").cases) == 3084
