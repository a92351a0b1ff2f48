"""A conversation as chat messages, for the models that take only pictures and text."""

import io
import logging
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pydantic import PositiveFloat

from ecgeval.ecg.value import Ecg
from ecgeval.models.chat.protocol import CallError, Conversation, Takes
from ecgeval.models.config import Options
from ecgeval.support.errors import RecordError

if TYPE_CHECKING:
    from PIL.Image import Image

log = logging.getLogger(__name__)

Message = TypeVar("Message")

_MEDIA_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


class MessageOptions(Options):
    takes: Takes = "picture"
    #: The rate in Hz at which a signal is written out as text.
    signal_rate: PositiveFloat = 100

    def model_post_init(self, context: Any) -> None:
        if "signal_rate" in self.model_fields_set and self.takes == "picture":
            log.warning("signal_rate has no effect without --option takes=signal or takes=both.")

    def input_settings(self) -> dict[str, Any]:
        return {} if self.takes == "picture" else {"signal_rate": self.signal_rate}


def chat_messages(
    conversation: Conversation, picture_part: Mapping[str, Any] | None, signal_rate: float
) -> list[dict[str, Any]]:
    """Each turn's role and list of parts. The ECG leads the first user turn."""
    # A question from a JSON file can hold half of a surrogate pair, which UTF-8 cannot carry.
    texts = [turn.text.encode(errors="replace").decode() for turn in conversation.turns]
    roles = [turn.role for turn in conversation.turns]
    first = roles.index("user")
    if conversation.signal is not None:
        texts[first] = f"{signal_text(conversation.signal, signal_rate)}\n\n{texts[first]}"
    parts: list[list[Mapping[str, Any]]] = [[{"type": "text", "text": text}] for text in texts]
    if picture_part is not None:
        parts[first].insert(0, picture_part)
    return [{"role": role, "content": part} for role, part in zip(roles, parts, strict=True)]


def with_examples(
    conversation: Conversation, messages_of: Callable[[Conversation], list[Message]]
) -> list[Message]:
    """The system prompt, each example, and then the conversation's own turns."""
    own = messages_of(conversation)
    start = [turn.role for turn in conversation.turns].index("user")
    examples = [message for each in conversation.examples for message in messages_of(each)]
    return [*own[:start], *examples, *own[start:]]


@lru_cache(maxsize=64)
def signal_text(ecg: Ecg, rate: float) -> str:
    """One line of whole microvolts for each lead. A missing sample is `?`."""
    rate = min(rate, ecg.rate)
    microvolts = np.rint(ecg.resampled(rate).signal * 1000).astype(int).astype(str)
    nearest = (np.arange(microvolts.shape[1]) * ecg.rate / rate).astype(int)
    missing = ~np.isfinite(ecg.signal.take(nearest, axis=1, mode="clip"))
    rows = zip(ecg.leads, np.where(missing, "?", microvolts), strict=True)
    lines = (f"{lead}: {' '.join(row)}" for lead, row in rows)
    return "\n".join([f"ECG samples in microvolts, {rate:g} a second:", *lines])


def web_picture(picture: bytes) -> tuple[str, bytes]:
    """A media type that servers accept, and the picture in it."""
    for mark, media_type in _MEDIA_TYPES.items():
        if picture.startswith(mark):
            return media_type, picture
    png = io.BytesIO()
    rgb_picture(picture).save(png, "PNG")
    return "image/png", png.getvalue()


def rgb_picture(picture: bytes) -> "Image":
    """The decoded picture, upright, with white behind whatever is transparent."""
    from ecgeval.rendering.encoding import open_picture
    from ecgeval.rendering.photos import upright

    try:
        return upright(open_picture(picture))
    except RecordError as error:
        raise CallError(f"the picture cannot be decoded ({error.cause})") from error
