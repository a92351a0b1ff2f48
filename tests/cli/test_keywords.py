"""A command hands its function only keywords that it takes, and the two agree on each default."""

import pytest

import ecgeval
from tests.released.interface import REQUIRED, UNSTATED, arguments_of

CHAT = "--model baseline/random --out o"
COMMANDS = {
    "analyze d": "analyze_records",
    "data info d": "data_info",
    "digitize d --out o": "digitize_pictures",
    "embed d --model m --out o": "embed",
    "render d --out o": "render_records",
    "train d --model m --out o --label af --mode linear": "train",
    "embeddings run --data d --model m --out o --label af": "run_embeddings",
    "predictions run d --model m --out o": "run_predictions",
    "predictions score f": "score_predictions",
    "images build d --task verify --out o": "build_images",
    f"images run d {CHAT}": "run_images",
    f"images run d {CHAT} --dry-run": "dry_run_images",
    "images score r": "score_images",
    "reasoning build d --out o": "build_reasoning",
    f"reasoning run c --ecgs d {CHAT}": "run_reasoning",
    f"reasoning run c --ecgs d {CHAT} --dry-run": "dry_run_reasoning",
    "reasoning score r": "score_reasoning",
    f"counterfactual run d {CHAT}": "run_counterfactual",
    f"counterfactual run d {CHAT} --dry-run": "dry_run_counterfactual",
}


@pytest.mark.parametrize(("command", "function"), COMMANDS.items(), ids=COMMANDS.values())
def test_a_command_and_its_function_agree(command, function, cli, monkeypatch):
    arguments, given = arguments_of(getattr(ecgeval, function)), {}

    def record(*_, **keywords):
        given.update(keywords)
        raise ecgeval.EcgevalError("recorded")

    monkeypatch.setattr(ecgeval, function, record)
    assert "recorded" in cli(*command.split()).err
    assert given.keys() <= arguments.keys()
    given.pop("on_record", None)
    stated = [name for name in given if arguments[name][1] not in (REQUIRED, UNSTATED)]
    assert {n: given[n] or None for n in stated} == {n: arguments[n][1] or None for n in stated}


def test_a_dry_run_is_refused_for_a_model_that_takes_no_calls(cli):
    outcome = cli("counterfactual", "run", "d", *CHAT.split(), "--kind", "encoder", "--dry-run")
    assert (outcome.status, "calls to a chat model" in outcome.err) == (2, True)
