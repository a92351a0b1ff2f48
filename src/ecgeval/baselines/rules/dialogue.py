"""A conversation as questions and answers, with the analysis of its ECG."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, TypeAlias

from ecgeval.analysis.result import Analysis
from ecgeval.baselines.rules.position import PastQuestion, Position, position_of
from ecgeval.evaluation.prompts import question_in
from ecgeval.evaluation.questions import Question
from ecgeval.models.chat.protocol import Conversation

# Every call of a case repeats the turns before it.
_question_in = lru_cache(maxsize=1024)(question_in)


@dataclass(frozen=True)
class Context:
    """All that the model knows.

    `analysis` is `None` if it was shown no signal, and `position` if no diagnosis was named.
    """

    question: Question
    history: tuple[PastQuestion, ...]
    analysis: Analysis | None
    position: Position | None

    @classmethod
    def of(cls, conversation: Conversation, analysis: Analysis | None) -> Self:
        history = tuple(
            PastQuestion(_question_in(asked.text).text, answered.text.strip())
            for asked, answered in itertools.pairwise(conversation.turns)
            if (asked.role, answered.role) == ("user", "assistant")
        )
        question = _question_in(conversation.turns[-1].text)
        return cls(question, history, analysis, position_of(history, question.text))

    def yes_or_no(self, answer: bool | None) -> str:
        """The option that says so. What cannot be told has not been seen, so it is a no."""
        word = "Yes" if answer else "No"
        return next((each for each in self.question.options if each.lower() == word.lower()), word)


#: Gives the reply, or `None` if the question is not of its kind.
Answerer: TypeAlias = Callable[[Context], str | None]
