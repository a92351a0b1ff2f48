import pytest

MODEL = "python/tests.benchmarks.embeddings.planted:{}"
QUICK = ["--probe", "logistic", "--map", "none", "--skip", "readouts", "--jobs", 1]


@pytest.fixture
def command(cli, hospitals, tmp_path):
    def run(*more, model="Disease", name="north"):
        given = ["--model", MODEL.format(model), "--data", f"{name}={hospitals['north']}"]
        return cli(
            "embeddings", "run", *given, "--label", "af", "--out", tmp_path / "run", *QUICK, *more
        )

    return run


def test_a_run_prints_a_summary_or_json_and_can_be_scored_again(cli, command, tmp_path):
    printed = command("--all", name="<b>../\x1b[2J")
    assert printed.status == 0
    assert "1.00 (0.87 to 1.00)" in printed.out
    assert "\x1b" not in printed.out + printed.err
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert (tmp_path / "run" / "report.html").exists()
    result = command("--json", name="<b>../\x1b[2J").json
    assert result["benchmark"] == "embeddings"
    assert {"f1", "auroc", "label_knn"} <= {s["metric"] for s in result["scores"] if not s["by"]}
    assert cli("embeddings", "score", tmp_path / "run", "--json", "--jobs", 1).json == result


def test_a_failed_record_gives_status_one(command):
    printed = command("--skip", "separability", model="Fragile")
    assert printed.status == 1
    assert "north/r0_0 failed" in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--probe", "forrest"], "Did you mean 'forest'?"),
        (["--label", "afbi"], "unknown label 'afbi'"),
        (["--size", 51], "even number"),
        (["--splits", 1], "Give 2 or more"),
        (["--seed", 2**32], "Give less than 4294967296"),
        (["--map", "isomap"], "unknown map"),
        (["--skip", "everything"], "unknown part"),
        (["--data", "north=elsewhere"], "two datasets are called 'north'"),
        (["--data", "south="], "Write --data NAME=DATA"),
        (["--data", "south=nowhere"], "does not exist"),
        (["--fold", 3], "has no folds"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(command, tmp_path, arguments, message):
    printed = command(*arguments)
    assert (printed.status, printed.out) == (2, "")
    assert message in printed.err
    assert not (tmp_path / "run").exists()
