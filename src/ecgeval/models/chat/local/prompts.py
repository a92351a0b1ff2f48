"""From a conversation to a model's input tensors."""

import copy
import inspect
import re
from abc import ABC, abstractmethod
from typing import Any

from PIL.Image import Image

from ecgeval.models.chat.local.options import LocalOptions
from ecgeval.models.chat.messages import chat_messages, rgb_picture, with_examples
from ecgeval.models.chat.protocol import Conversation
from ecgeval.support.errors import EcgevalError, unknown_name


class Prompter(ABC):
    """Decodes, resizes and tiles a picture once, however many calls show it."""

    def __init__(self, processor: Any, options: LocalOptions, source: str) -> None:
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self._processor, self._options = processor, options
        self._picture: bytes | None = None
        self._image: Image | None = None
        self._pixels = _CachedImageProcessor(getattr(processor, "image_processor", None))
        if self._pixels.wrapped is not None and not options.trust_remote_code:
            processor.image_processor = self._pixels
        self._source = source

        given = options.model_extra or {}
        known = getattr(getattr(self._pixels, "valid_kwargs", None), "__annotations__", {})
        template_names = _names_in(getattr(processor, "chat_template", None))
        self._picture_options = {key: given[key] for key in given if key in known}
        self._template_options = {key: given[key] for key in given if key not in known}
        for key in (key for key in self._template_options if key not in template_names):
            raise unknown_name("option", key, [*LocalOptions.model_fields, *known], source)

    def inputs(self, conversation: Conversation) -> dict[str, Any]:
        picture = conversation.picture
        if picture is not None and self._pixels.wrapped is None:
            raise EcgevalError(
                "takes no pictures",
                source=self._source,
                cure="Choose a vision model, or add --option takes=signal to send the ECG as text.",
            )
        if conversation.examples:
            self._picture = self._image = self._pixels.result = None
            try:
                return dict(self._encode_with_examples(conversation))
            finally:
                self._pixels.result = None
        if picture != self._picture or not self._options.reuse:
            self._image = None if picture is None else rgb_picture(picture)
            self._picture, self._pixels.result = picture, None
        part = None if picture is None else {"type": "image", "image": self._image}
        messages = chat_messages(conversation, part, self._options.signal_rate)
        return dict(self._encode(messages, self._image))

    def _encode_with_examples(self, conversation: Conversation) -> Any:
        cause = "takes one ECG in a conversation"
        raise EcgevalError(cause, source=self._source, cure="Leave out --shots.")

    @abstractmethod
    def _encode(self, messages: list[dict[str, Any]], image: Image | None) -> Any: ...


class TemplatePrompter(Prompter):
    """Uses the checkpoint's own chat template."""

    def __init__(self, processor: Any, options: LocalOptions, source: str) -> None:
        super().__init__(processor, options, source)
        # Hulu-Med's processor, like VideoLLaMA's, applies its template itself.
        self._takes_messages = "conversation" in inspect.signature(processor.__call__).parameters
        if not (self._takes_messages or getattr(processor, "chat_template", None)):
            raise EcgevalError(
                "has no chat template",
                source=source,
                cure="Use the model's instruction-tuned version, or wrap it as python/MODULE:NAME.",
            )

    def _encode(self, messages: list[dict[str, Any]], image: Image | None) -> Any:
        if self._takes_messages:
            template = {"add_generation_prompt": True, **self._template_options}
            return self._encode_by_processor(messages, image, template)
        return self._encode_by_template(messages, [] if image is None else [image])

    def _encode_with_examples(self, conversation: Conversation) -> Any:
        if self._takes_messages:
            return super()._encode_with_examples(conversation)

        def messages_of(each: Conversation) -> list[dict[str, Any]]:
            part = None if each.picture is None else {"type": "image"}
            return chat_messages(each, part, self._options.signal_rate)

        pictures = [each.picture for each in (*conversation.examples, conversation)]
        images = [rgb_picture(picture) for picture in pictures if picture is not None]
        return self._encode_by_template(with_examples(conversation, messages_of), images)

    def _encode_by_template(self, messages: list[dict[str, Any]], images: list[Image]) -> Any:
        template = {"add_generation_prompt": True, **self._template_options}
        if self._pixels.wrapped is None:
            messages = [{**each, "content": each["content"][0]["text"]} for each in messages]
        text = self._processor.apply_chat_template(messages, tokenize=False, **template)
        start = self.tokenizer.bos_token
        return self._processor(
            text=[text],
            add_special_tokens=not (start and text.startswith(start)),
            return_tensors="pt",
            **({"images": images, **self._picture_options} if images else {}),
        )

    def _encode_by_processor(
        self, messages: list[dict[str, Any]], image: Image | None, template: dict[str, Any]
    ) -> Any:
        for message in messages:
            if message["content"][0]["type"] == "image":
                message["content"][0] = {"type": "image", "image": [image]}
        settings = {"add_system_prompt": True, **template, **self._picture_options}
        inputs = self._processor(conversation=messages, return_tensors="pt", **settings)
        return {"modals": ["text"], **inputs} if image is None else inputs


class _CachedImageProcessor:
    """Stands in for an image processor, and repeats its result until that is cleared."""

    def __init__(self, wrapped: Any) -> None:
        self.wrapped = wrapped
        self.result: Any = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.wrapped, name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.result is None:
            self.result = self.wrapped(*arguments, **keywords)
        return copy.copy(self.result)  # Processors take keys out of what they are given.


def _names_in(template: object) -> set[str]:
    """The words in a template's code, among which are the variables that it reads."""
    code = re.findall(r"\{[{%].*?[%}]\}", str(template), re.DOTALL)
    return set(re.findall(r"\w+", " ".join(code)))
