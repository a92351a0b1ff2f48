"""The settings that are sent with each call, and how they yield to a server that refuses them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ecgeval.models.user.secrets import KEY_LIKE
from ecgeval.support.errors import EcgevalError

# These are known to refuse a temperature, and to spell the token limit their own way.
_OPENAI_REASONERS = re.compile(r"gpt-5|o\d")
_OTHER_SPELLING = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NOT_KNOWN = re.compile(r"support|instead|deprecated|unknown|unrecogni|unexpected|extra", re.I)
_SYSTEM_PROMPTS = ("system", "system_prompt", "system_message", "instructions")


@dataclass(frozen=True)
class RequestFields:
    """A request's `fields`, of which the `chosen` ones are ecgeval's choice and not the user's.

    `detail` stands among them, though it is sent with the picture. `note` tells of any change.
    """

    fields: Mapping[str, Any]
    chosen: frozenset[str]
    note: str | None = None

    @classmethod
    def of(cls, model: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        is_reasoner = _OPENAI_REASONERS.match(model)
        defaults = {"temperature": None if is_reasoner else 0, "detail": "high", **defaults}
        fields, chosen = {"model": model, **defaults, **given}, defaults.keys() - given.keys()
        if "max_new_tokens" in fields:
            spelling = "max_completion_tokens" if is_reasoner else "max_tokens"
            chosen |= {spelling} - fields.keys()
            fields.setdefault(spelling, fields.pop("max_new_tokens"))
        fields = {key: value for key, value in fields.items() if value is not None}
        return cls(fields, frozenset(chosen & fields.keys()))

    def adjusted(self, refusal: str) -> Self | None:
        """Without the chosen setting that `refusal` names, or with its other spelling."""
        for key in sorted(self.chosen):
            # Not where the server merely echoes the request, or has a field of that name itself.
            if not re.search(rf"\b{re.escape(key)}\b(?!\\?['\"]\s*:)", refusal, re.IGNORECASE):
                continue
            fields = {name: value for name, value in self.fields.items() if name != key}
            if key not in _OTHER_SPELLING:
                change = f"The server refused {key}={self.fields[key]}, so it was left out."
            elif _NOT_KNOWN.search(refusal):
                fields[_OTHER_SPELLING[key]] = self.fields[key]
                change = f"The server refused {key}, so it was sent as {_OTHER_SPELLING[key]}."
            else:
                continue
            return type(self)(fields, self.chosen - {key}, f"{self.note or ''} {change}".strip())
        return None

    def brief(self) -> Self:
        """For a call whose reply is not read."""
        limits = dict.fromkeys(self.fields.keys() & _OTHER_SPELLING.keys(), 16)
        return type(self)({**self.fields, **limits}, frozenset())


def refuse_reserved(given: Mapping[str, Any], flag: str, key_name: str) -> None:
    """Refuse the options that must not, or only seem to, be a field of the request."""
    for key in filter(KEY_LIKE.fullmatch, _names_in(given)):
        raise EcgevalError(
            f"{flag} {key} would be written into the run folder",
            cure=f"Put the key in the environment variable {key_name}.",
        )
    for key in given:
        if key in ("messages", "stream", "n", "base_url"):
            raise EcgevalError(f"{flag} {key} is set by ecgeval itself", cure="Leave it out.")
        if key in _SYSTEM_PROMPTS:
            raise EcgevalError(
                f"{flag} {key} would not become the system prompt",
                cure="Leave it out, and give --system.",
            )


def _names_in(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        yield name
        if isinstance(value, Mapping):
            yield from _names_in(value)
