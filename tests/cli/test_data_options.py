"""Every command and function that takes DATA takes the same options for reading it."""

import pytest
import typer

import ecgeval
from ecgeval.cli.main import app
from ecgeval.datasets.options import DataOptions
from tests.ecg.made import save_wfdb
from tests.released.interface import arguments_of


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


def test_the_options_come_together():
    flags = [{p.opts[0] for p in c.params} for c in commands(typer.main.get_command(app))]
    taking = [names for names in flags if names & {"--ecgs", "--rate"}]
    assert len(taking) >= 10
    together = {"--fold", "--rate", "--unit", "--column", "--signals"}
    assert all(together <= names for names in taking)


@pytest.mark.parametrize(
    "name",
    """open_dataset data_info analyze_records render_records embed run_embeddings build_reasoning
    run_reasoning dry_run_reasoning build_images run_images dry_run_images
    run_counterfactual""".split(),  # noqa: SIM905
)
def test_a_function_takes_them_all(name):
    assert set(DataOptions.__annotations__) <= set(arguments_of(getattr(ecgeval, name)))


def test_columns_and_signals_on_the_command_line(tmp_path, cli):
    for name in "ab":
        save_wfdb(tmp_path / "ecgs" / name)
    (table := tmp_path / "list.csv").write_text("ECG,Case no,remark\na,1,x\nb,1,y\n")
    named = ["--column", "path=ECG", "--column", "patient_id=Case no", "--jobs", "1", "--json"]
    info = cli("data", "info", table, *named, "--signals", tmp_path / "ecgs")
    assert (info.status, info.json["checked"], info.json["patients"]) == (0, 2, 1)
    uses = {"ECG": "path", "Case no": "patient_id", "remark": "text"}
    assert info.json["columns"] == {"list.csv": uses}
    drawn = cli(
        "render",
        table,
        *named,
        "--signals",
        tmp_path / "ecgs",
        "--out",
        tmp_path / "out",
        "--dpi",
        "50",
    )
    assert (drawn.status, len(list((tmp_path / "out").glob("*.png")))) == (0, 2)
    assert "Case no as patient_id" in drawn.err
    assert "has no heading" in cli("data", "info", table, "--column", "path").err
