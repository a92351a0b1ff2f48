"""`inspect/PROVIDER/MODEL`: any provider that the Inspect library reaches.

Inspect carries each request once. Retries and what counts as an answer are as for `openai/`.
"""

import asyncio
import logging
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import httpx
from inspect_ai import model as inspect

from ecgeval.models.chat.protocol import Reply
from ecgeval.models.chat.server.address import Address
from ecgeval.models.chat.server.backend import ServerBackend
from ecgeval.models.chat.server.responses import ServerFault, read_response, unreachable
from ecgeval.models.config import JUDGE_KEY, ModelConfig
from ecgeval.models.user.objects import describe
from ecgeval.models.user.secrets import without_keys
from ecgeval.support.errors import EcgevalError, unknown_name

log = logging.getLogger(__name__)

_OF_A_PROVIDER = re.compile(r".*(API_?KEY|AUTH_TOKEN|BASE_URL)", re.IGNORECASE)
# These would hide faults, change the model, or give replies that are not fresh.
_WITHHELD_SETTINGS = {"max_retries", "max_connections", "fallback_models", "cache", "num_choices"}
_MESSAGES = {
    "system": inspect.ChatMessageSystem,
    "user": inspect.ChatMessageUser,
    "assistant": inspect.ChatMessageAssistant,
}


class _Warnings(logging.Handler):
    """Inspect drops a setting that a provider has withdrawn, and says so once, in its log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.by_module: defaultdict[str, set[str]] = defaultdict(set)
        logging.getLogger("inspect_ai.model").addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        log.warning("Inspect: %s", record.getMessage())
        self.by_module[record.name].add(without_keys(record.getMessage())[:300])


_WARNINGS = _Warnings()


@dataclass(frozen=True, repr=False)
class _Provider(Address):
    """`base_url` is empty where Inspect finds the address itself."""

    provider: str = ""

    def __post_init__(self) -> None:
        if self.base_url:
            super().__post_init__()

    def __str__(self) -> str:
        return super().__str__() if self.base_url else self.provider


class InspectBackend(ServerBackend):
    def __init__(self, name: str, config: ModelConfig) -> None:
        self._config = config
        super().__init__(name, config, name.removeprefix("inspect/"))
        known = [
            key for key in inspect.GenerateConfig.model_fields if key not in _WITHHELD_SETTINGS
        ]
        for key in self._options.model_extra or {}:
            if key not in (*known, "max_new_tokens", "model_args"):
                raise unknown_name("option", key, ["max_new_tokens", "model_args", *known])
        self._open_session()  # A missing key or package should show before the run.

    def _find_address(self, name: str, config: ModelConfig) -> Address:
        key_name = JUDGE_KEY if config.is_judge else "the provider's key variable"
        return _Provider(config.base_url or "", key_name, config.flag("base_url"), name)

    def _may_truncate(self) -> bool:
        return bool(self._config.base_url) or self.spec.startswith("inspect/ollama/")

    def _connect(self) -> "_InspectConnection":
        is_judge, fields = self._config.is_judge, self._first_request.fields
        try:
            with _without_providers() if is_judge else nullcontext():
                model = inspect.get_model(
                    fields["model"],
                    config=inspect.GenerateConfig(max_retries=0, max_connections=self.concurrency),
                    base_url=self._config.base_url,
                    api_key=os.environ.get(JUDGE_KEY) if is_judge else None,
                    memoize=False,
                    **fields.get("model_args", {}),
                )
            _generate_config(fields)
        except Exception as error:
            cause = re.sub(r"\[/?(bold|blue)\]", "", describe(error))
            cure = f"A judge's key is {JUDGE_KEY}, and its address --judge-base-url."
            raise EcgevalError(cause, source=self.name, cure=cure if is_judge else None) from error
        return _InspectConnection(model)


class _InspectConnection:
    """Inspect is asynchronous, so one thread runs its event loop for all calls."""

    def __init__(self, model: Any) -> None:
        self._model, self._loop = model, asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()

    def send(self, request: Mapping[str, Any]) -> Reply | ServerFault:
        messages = [_MESSAGES[each["role"]](content=_content(each)) for each in request["messages"]]
        call = self._model.generate(messages, config=_generate_config(request))
        try:
            output = asyncio.run_coroutine_threadsafe(call, self._loop).result()
        except Exception as error:
            return _fault(error)
        if output.error or not output.choices:
            return ServerFault("rejected", output.error or "the response holds no reply")
        if output.stop_reason == "model_length":
            return ServerFault("too long", output.completion)
        choice = {"message": {"content": output.completion}, "finish_reason": output.stop_reason}
        body = {"choices": [choice], "usage": _usage(output.usage)}
        outcome = read_response(httpx.Response(200, json=body))
        warnings = sorted(_WARNINGS.by_module[type(self._model.api).__module__].copy())
        if isinstance(outcome, Reply) and warnings:
            return replace(outcome, note=f"Inspect warned: {' '.join(warnings)}")
        return outcome

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            runner.run(self._model.api.aclose())


def _content(message: Mapping[str, Any]) -> Any:
    if isinstance(parts := message["content"], str):
        return parts
    picture, text = parts[0]["image_url"], inspect.ContentText(text=parts[1]["text"])
    return [inspect.ContentImage(image=picture["url"], detail=picture.get("detail", "auto")), text]


def _generate_config(request: Mapping[str, Any]) -> Any:
    settings = {key: request[key] for key in request if key in inspect.GenerateConfig.model_fields}
    if "max_completion_tokens" in request:
        settings["max_tokens"] = request["max_completion_tokens"]
    if form := request.get("response_format", {}).get("json_schema"):
        settings["response_schema"] = {**form, "json_schema": form["schema"]}
    return inspect.GenerateConfig(**settings)


def _usage(usage: Any) -> dict[str, int]:
    if usage is None:
        return {}
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return {"prompt_tokens": usage.input_tokens + cached, "completion_tokens": usage.output_tokens}


def _fault(error: BaseException) -> ServerFault:
    """What the provider answered, from among the errors that its package and Inspect wrap it in."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for cause in causes:
        response: Any = getattr(cause, "response", None)
        status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
        if isinstance(response, Mapping):  # Amazon's package.
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if isinstance(status, int) and status >= 400:
            text = getattr(cause, "provider_message", None) or str(cause)
            wait = {
                k: v for k, v in getattr(response, "headers", {}).items() if "retry" in k.lower()
            }
            fault = read_response(httpx.Response(status, text=text, headers=wait))
            assert isinstance(fault, ServerFault)
            return fault
    if any("Connect" in type(cause).__name__ for cause in causes):
        return unreachable(describe(causes[-1]))
    return ServerFault("broken", describe(causes[-1]))


@contextmanager
def _without_providers() -> Iterator[None]:
    """Hide the tested model's keys and addresses, which Inspect reads as it makes a client."""
    names = set(filter(_OF_A_PROVIDER.fullmatch, os.environ)) - {JUDGE_KEY}
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
