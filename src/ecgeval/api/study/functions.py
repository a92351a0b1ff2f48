"""A benchmark's Python function, and the keys that a study may give it."""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

import ecgeval
from ecgeval.api.benchmarks import ChatOptions, run_benchmark
from ecgeval.evaluation.benchmark import Benchmark, benchmark_names, find_benchmark
from ecgeval.evaluation.chat_benchmark import ChatBenchmark
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError, unknown_name

#: The keys that take names from `[data]`.
DATA_KEYS = ("data", "ecgs", "tuning_data")
# The study's own keys say these.
_SET_ELSEWHERE = {
    **dict.fromkeys(("model", "kind", "base_url", "concurrency"), "[models]"),
    **dict.fromkeys(("device", "options", "trained_on"), "[models]"),
    "out": "`out`, at the top",
}


@dataclass(frozen=True)
class BenchmarkFunction:
    """`data_key` is its first argument, and `keys` are all of them, each with its type."""

    benchmark: Benchmark
    call: Callable[..., Scores]
    data_key: str
    model_key: str
    keys: Mapping[str, Any]
    required: frozenset[str]

    @classmethod
    def of(cls, name: str) -> Self:
        benchmark = find_benchmark(name)
        if not benchmark.kinds:
            others = [each for each in benchmark_names() if each != name]
            raise EcgevalError(f"{name} takes no model", cure=f"Choose from: {', '.join(others)}.")
        if f"run_{name}" in ecgeval.__all__:  # type: ignore[attr-defined]
            call = getattr(ecgeval, f"run_{name}")
            keys, required = _arguments(call)
        elif isinstance(benchmark, ChatBenchmark):
            call = functools.partial(run_benchmark, name)
            (keys, _), (own, required) = _arguments(call), _arguments(benchmark.task, skipped=2)
            keys |= ChatOptions.__annotations__ | own
        else:
            call, (keys, required) = benchmark.run, _arguments(benchmark.run)
        model_key = "models" if "models" in keys else "model"
        data_key = next(iter(keys))
        return cls(
            benchmark, call, data_key, model_key, keys, required - {model_key, "out", "seed"}
        )

    def check_key(self, key: str, value: object) -> None:
        if key in _SET_ELSEWHERE:
            raise EcgevalError("does not belong here", cure=f"Give it in {_SET_ELSEWHERE[key]}.")
        if key not in self.keys:
            raise unknown_name("key", key, (k for k in self.keys if k not in _SET_ELSEWHERE))
        kind: Any = str | list[str] if key in DATA_KEYS else self.keys[key]
        # A type that pydantic cannot check is left to the function.
        with suppress(PydanticUserError, TypeError, NameError):
            try:
                config = ConfigDict(arbitrary_types_allowed=True)
                TypeAdapter(kind, config=config).validate_python(value, strict=True)
            except ValidationError as error:
                cure = f"{error.errors()[0]['msg']}."
                raise EcgevalError(f"cannot be {value!r:.60}", cure=cure) from error


def _arguments(
    function: Callable[..., object], skipped: int = 0
) -> tuple[dict[str, Any], frozenset[str]]:
    """Each argument's type, with `**options: Unpack[...]` spelt out, and the required ones."""
    keys: dict[str, Any] = {}
    required: set[str] = set()
    for parameter in list(inspect.signature(function).parameters.values())[skipped:]:
        if parameter.kind is parameter.VAR_KEYWORD:
            for options in typing.get_args(parameter.annotation):
                keys |= getattr(options, "__annotations__", {})
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            is_typed = parameter.annotation is not parameter.empty
            keys[parameter.name] = parameter.annotation if is_typed else Any
            required |= {parameter.name} if parameter.default is parameter.empty else set()
    return keys, frozenset(required)
