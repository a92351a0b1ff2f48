"""What the back ends of every kind of model share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias

from ecgeval.models.config import Options

Kind: TypeAlias = Literal["chat", "encoder", "predictor"]


class Backend:
    """A model as the benchmarks see it. The registry makes one from `(model, ModelConfig)`."""

    kind: ClassVar[Kind]
    options_type: ClassVar[type[Options]] = Options
    name: str
    #: Kinds of dataset (`Dataset.kind`) that it was trained on.
    trained_on: tuple[str, ...] = ()
    #: The `--option`s that the registry made it with. They may hold a key.
    given_options: Mapping[str, Any] = {}
    _spec: str | None = None

    @property
    def spec(self) -> str:
        """Its name in full, where `name` may be the short one of `--model NAME=SPEC`."""
        return self._spec or self.name

    @classmethod
    def option_names(cls, model: Any) -> Collection[str]:
        """The `--option` keys that `model` takes, known before it is loaded."""
        return cls.options_type.model_fields

    def settings(self) -> Mapping[str, Any]:
        """What decides the outputs, as JSON and with no key. A run resumes only if it is equal."""
        return {"name": self.name, **({"spec": self._spec} if self._spec else {})}

    def fingerprint(self) -> str | None:
        """Changes whenever the outputs would. With `None`, nothing is cached across runs."""
        return None

    def close(self) -> None:
        """Free what is held, and make calls in flight give up. A later call starts afresh."""

    def also_trained_on(self, datasets: Sequence[str]) -> Self:
        """A copy that shares the loaded model, and is declared to have seen these datasets too."""
        return self._copy(trained_on=tuple(dict.fromkeys([*self.trained_on, *datasets])))

    def renamed(self, name: str) -> Self:
        """A copy that shares the loaded model, with a short name for tables."""
        return self._copy(name=name, _spec=self.spec)

    def _copy(self, **changes: object) -> Self:
        twin = object.__new__(type(self))  # `copy.copy` would drop what is not sent to workers.
        vars(twin).update(vars(self), **changes)
        return twin

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
