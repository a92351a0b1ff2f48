"""A model's settings, and the check that lets none of them be ignored."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ecgeval.support.errors import EcgevalError, unknown_name

JUDGE_KEY = "ECGEVAL_JUDGE_API_KEY"
_OF_A_MODELS_SERVER = re.compile(r".*API_?KEY|OPENAI_BASE_URL", re.IGNORECASE)


def _split(names: object) -> object:
    is_text = isinstance(names, str | int)
    return [name.strip() for name in str(names).split(",")] if is_text else names


#: A list of names, or one text with commas between them.
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_split), Field(min_length=1)]


@dataclass(frozen=True)
class ModelConfig:
    """All that a user says about a model beside its name. `get_chat_model` explains the fields."""

    base_url: str | None = None
    concurrency: int | None = None
    device: str | None = None
    options: Mapping[str, Any] | None = None
    trained_on: Sequence[str] | None = None
    is_judge: bool = False

    def __post_init__(self) -> None:
        if self.concurrency is not None and self.concurrency < 1:
            raise EcgevalError(f"the concurrency is {self.concurrency}", cure="Give 1 or more.")

    def flag(self, setting: str) -> str:
        """The command-line option that gives a field, for messages."""
        return f"--{'judge-' * self.is_judge}{setting.removesuffix('s').replace('_', '-')}"

    @property
    def withheld(self) -> set[str]:
        """The environment variables that are the other party's: the judge's, or the model's."""
        if not self.is_judge:
            return {JUDGE_KEY}
        return set(filter(_OF_A_MODELS_SERVER.fullmatch, os.environ)) - {JUDGE_KEY}


class Options(BaseModel):
    """Each subclass lists one back end's `--option` keys as its fields. This one has none."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, given: Mapping[str, Any] | None, model: str) -> Self:
        try:
            return cls.model_validate(dict(given or {}))
        except ValidationError as error:
            # A misspelt option also leaves the right one missing.
            first = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        key = first["loc"][0]
        if first["type"] == "missing":
            raise EcgevalError(f"needs --option {key}=VALUE, which has no default", source=model)
        if first["type"] == "extra_forbidden":
            if cls.model_fields:
                raise unknown_name("option", key, cls.model_fields, model)
            raise EcgevalError(f"unknown option {key!r}", source=model, cure="It takes no options.")
        cause = f"the option {key} cannot be {first['input']!r:.80}"
        raise EcgevalError(cause, source=model, cure=f"{_sentence(first['msg'])}.")


def _sentence(message: str) -> str:
    message = message.removeprefix("Value error, ")
    return message[0].upper() + message[1:]
