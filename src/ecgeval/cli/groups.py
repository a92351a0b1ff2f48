"""Options that commands take together, each group as one typed parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ecgeval.cli import options as shared
from ecgeval.cli.options import Texts, repeatable
from ecgeval.cli.output import exit_on_failures, print_json
from ecgeval.support.errors import EcgevalError

if TYPE_CHECKING:
    from ecgeval.results.scores import Scores


class Group:
    """A dataclass of options. Each field is named as the keyword argument that it becomes."""

    def keywords(self) -> dict[str, Any]:
        return dict(vars(self))


def keywords(*groups: Group) -> dict[str, Any]:
    return {name: value for group in groups for name, value in group.keywords().items()}


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a `Group`, in that parameter's place."""
    flat: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if inspect.isclass(kind := parameter.annotation) and issubclass(kind, Group):
            groups[name] = kind
            flat += inspect.signature(kind).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in group.__dataclass_fields__})
        command(**given)

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    annotations = {each.name: each.annotation for each in flat}
    wrapper.__dict__["__signature__"], wrapper.__annotations__ = signature, annotations
    return wrapper


@dataclass
class Sample(Group):
    limit: Annotated[int | None, Option(min=1, help="Use only this many items.")] = None
    seed: shared.Seed = 0


@dataclass
class Workers(Group):
    jobs: shared.Jobs = None
    cluster: shared.Cluster = None


@dataclass
class Data(Group):
    """How to read DATA."""

    folds: Annotated[list[int] | None, repeatable("--fold", "Keep only this fold")] = None
    rate: Annotated[float | None, Option(help="Sampling rate in Hz of files that omit it.")] = None
    unit: Annotated[str | None, Option(help="Unit (mV, uV, V) of files that omit it.")] = None
    columns: shared.Column = None
    signals: Annotated[
        Path | None, Option(help="The folder, or the one file, that holds a table's signals.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"columns": shared.column_roles(self.columns)}


@dataclass
class Model(Group):
    """The settings that a model of any kind takes."""

    device: shared.Device = None
    options: shared.ModelOption = None
    trained_on: Annotated[
        Texts, repeatable("--trained-on", "A dataset that the model has seen")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"options": shared.key_values(self.options)}


@dataclass
class ChatModel(Model):
    base_url: Annotated[str | None, Option(help="Address of an openai/ model's server.")] = None
    concurrency: Annotated[int | None, Option(min=1, help="Calls in flight at once.")] = None


@dataclass
class Judge(Group):
    judge: Annotated[str | None, Option(help="A chat model that judges replies.")] = None
    judge_base_url: Annotated[
        str | None, Option(help="The judge's server. Its key is ECGEVAL_JUDGE_API_KEY.")
    ] = None
    judge_options: Annotated[
        Texts, repeatable("--judge-option", "A setting of the judge", "KEY=VALUE")
    ] = None

    def keywords(self) -> dict[str, Any]:
        options = shared.key_values(self.judge_options, "--judge-option")
        return vars(self) | {"judge_options": options}


@dataclass
class Prompt(Group):
    """What a chat model is sent, in a run or as training data."""

    prompts: Annotated[Path | None, Option(help="TOML or JSON that replaces prompts.")] = None
    system: Annotated[
        str | None, Option(help="A system prompt, in place of the benchmark's own.")
    ] = None
    max_side: Annotated[
        int | None, Option(metavar="PIXELS", help="Shrink each picture to this longer side.")
    ] = None


@dataclass
class Chat(Prompt):
    """The options of every chat run."""

    shots: Annotated[int, Option(min=0, help="Solved examples from other patients.")] = 0
    structured: Annotated[
        bool, Option("--structured", help="Send a JSON schema of each question's options.")
    ] = False
    repeats: Annotated[int, Option(min=1, help="Make every call this often.")] = 1
    max_calls: Annotated[
        int | None, Option(min=1, help="Stop after this many calls. The same command goes on.")
    ] = None
    part: Annotated[
        str | None, Option(metavar="train|test", help="Only the patients of this exported part.")
    ] = None
    seed: shared.Seed = 0
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Take one part; `score` joins them.")
    ] = None
    jobs: shared.Jobs = None


@dataclass
class Run(Group):
    """Where a chat run is kept, unless its calls are only to be counted."""

    out: Annotated[Path | None, Option(help="The run folder. The same command resumes it.")] = None
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the calls and show one conversation; ask nothing.")
    ] = False
    price: Annotated[
        tuple[float, float] | None,
        Option(metavar="IN OUT", help="Prices of a million tokens, for the cost in a dry run."),
    ] = None

    def __post_init__(self) -> None:
        if self.price and not self.dry_run:
            raise EcgevalError("--price is for a dry run", cure="Add --dry-run, or leave it out.")

    @property
    def folder(self) -> Path:
        if self.out is None:
            raise EcgevalError("a run needs a folder", cure="Give --out DIR.")
        return self.out


@dataclass
class Result(Group):
    """How scores are printed."""

    every: Annotated[bool, Option("--all", help="Print the other scores too.")] = False
    as_json: shared.Json = False

    def print(self, scores: "Scores", *sources: object) -> None:
        """`sources` are the run's folder, or else what was scored. Exits with 1 on failures."""
        if self.as_json:
            print_json(scores.model_dump())
        else:
            from ecgeval.cli.summary import print_summary  # Too slow to import for --help.

            print_summary(scores, sources, with_details=self.every)
        exit_on_failures(scores.failures)
