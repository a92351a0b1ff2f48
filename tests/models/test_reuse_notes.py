"""Wherever an encoder's or a predictor's stored outputs are reused, the run's reader is told."""

import pytest

from tests.benchmarks.embeddings.planted import Disease, write_hospital

NOTE = "from an earlier command were reused. {} of them were checked against fresh ones."


class Model(Disease):
    fingerprint, labels = "1", ("af",)

    def predict(self, ecgs):
        return self.embed(ecgs)[:, 0] > 2.5


@pytest.mark.parametrize(
    "command",
    [
        "embeddings run --size 10 --splits 2 --probe logistic --map none --skip readouts "
        "--skip separability --skip shap --skip efficiency --data",
        "predictions run",
        "train --mode linear --no-test",
    ],
    ids=lambda command: command.split()[0],
)
def test_the_terminal_and_the_report_say_so_and_the_scores_stay(
    command, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("ECGEVAL_CACHE", str(tmp_path / "cache"))
    data = write_hospital(tmp_path / "data", 0, patients=20)

    def run(out):
        model = f"python/{__name__}:Model"
        given = "--model", model, "--label", "af", "--jobs", 1, "--out", tmp_path / out
        printed = cli(*command.split(), data, *given).out
        return printed, *((tmp_path / out / n).read_text() for n in ("report.html", "scores.json"))

    (*first, scores), cached = run("first"), run("cached")
    assert not any("were reused" in text for text in first)
    assert [NOTE.format(3) in cached[0], NOTE.format(3) in cached[1], cached[2]] == [1, 1, scores]
    if "train" not in command:  # A finished training embeds nothing.
        printed, report, again = run("first")
        assert [NOTE.format(8) in printed, NOTE.format(8) in report, again] == [1, 1, scores]
