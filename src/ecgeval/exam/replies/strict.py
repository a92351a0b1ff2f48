"""The strict reader: the option that a person would say the reply chose, or none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ecgeval.exam.questions import Question
from ecgeval.exam.replies.mentions import mentions_in, words_of
from ecgeval.exam.replies.plain import plain, without_thinking
from ecgeval.exam.replies.statements import Statement, statements_in

_MARKER = re.compile(
    r"(?<!incorrect )(?<!wrong )(?<!possible )"
    r"\b(?:(?P<final>final )?(?:answers?|conclusion|decision|choice|selection|response)"
    r"|(?:correct|best|right|chosen|selected|most \w+) (?:options?|one|criterion|range|segment))"
    r"(?: to [^.:\n]{1,40}?)?(?: (?:is|are|would be|should be)\b:?| ?[:=]| -(?= )|(?=\n))"
    r"|\bI(?: would| will|'d)? (?:choose|select|pick|say|answer|go with)\b:?",
    re.IGNORECASE,
)
# Past this, a reply is a model stuck in a loop. Its two ends are read.
_LONGEST_REPLY = 20_000
_FEWEST_WORDS_OF_A_SHORTENED_OPTION = 3


@dataclass(frozen=True)
class Reading:
    """The options chosen (`None`: unparsed), and the rule that decided."""

    choice: tuple[str, ...] | None
    rule: str

    def is_answer(self, answer: Iterable[str]) -> bool:
        return self.choice is not None and set(self.choice) == set(answer)


def read_reply(reply: str, question: Question) -> Reading:
    """Read a reply without knowing the answer. Each rule is described in docs/reasoning.md."""
    if choice := _copied(reply.strip(), question):
        return Reading(choice, "exact")
    text = readable(reply)
    if not text:
        return Reading(None, "empty")
    markers = _markers(text, question)
    reading = _read_marked(text, markers, question) if markers else _read(text, question)
    if reading.choice is None and (option := _shortened(text, question.options)):
        return Reading((option,), "shortened")
    return reading


def readable(reply: str) -> str:
    """The plain text that is read: no think blocks, and only the ends of a very long reply."""
    text = without_thinking(reply)
    if len(text) > _LONGEST_REPLY:
        head, tail = text[: _LONGEST_REPLY // 2], text[-_LONGEST_REPLY // 2 :]
        text = head.rpartition(" ")[0] + "\n\n" + tail.partition(" ")[2]
    return plain(text)


def affirmed_in(text: str, question: Question) -> set[str]:
    """Every option that free text, such as a report, names without denying or doubting it."""
    statements = statements_in(readable(text), question)
    return {
        option
        for statement in statements
        if statement.is_affirmed and statement.form != "letter"
        for option in statement.options
    }


def _copied(reply: str, question: Question) -> tuple[str, ...] | None:
    """The options of a reply that only copies them out. Most do, and this is far quicker."""
    if reply in question.options:
        return (reply,)
    bare = reply.removeprefix("Answer: ").removeprefix("- ").strip("*`").removesuffix(".")
    pieces = frozenset(bare.split(", ") if question.multiple else [bare])
    return _in_order(pieces, question) if pieces.issubset(question.options) else None


def _markers(text: str, question: Question) -> list[re.Match[str]]:
    """Phrases such as "Answer:", bar those that an option holds ("ventricular response")."""
    markers = list(_MARKER.finditer(text))
    options = [m for m in mentions_in(text, question) if m.form == "words"] if markers else []
    return [
        marker
        for marker in markers
        if not any(option.start <= marker.start() < option.end for option in options)
    ]


def _read_marked(text: str, markers: Sequence[re.Match[str]], question: Question) -> Reading:
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    marked = [
        (marker, _read(text[marker.end() : end].strip(), question, is_marked=True))
        for marker, end in zip(markers, ends, strict=True)
    ]
    finals = [reading for marker, reading in marked if marker["final"]]
    readings = finals[-1:] or [reading for _, reading in marked]
    choices = {reading.choice for reading in readings if reading.choice}
    if len(choices) == 1:
        return Reading(choices.pop(), "marked")
    if choices:
        return Reading(None, "conflicting")
    # What follows "the answer is" may be a reason, with the answer itself ahead of it.
    earlier = _read(text[: markers[0].start()].strip(), question)
    is_plain = earlier.rule in ("first", "own line") and not finals
    return earlier if is_plain else readings[-1]


def _read(text: str, question: Question, *, is_marked: bool = False) -> Reading:
    statements = statements_in(text, question)
    affirmed = [statement for statement in statements if statement.is_affirmed]
    if not question.multiple:
        # A copy of the whole list of options chooses nothing.
        affirmed = [s for s in affirmed if len(s.options) == 1 or s.options < {*question.options}]
    if not affirmed:
        return Reading(None, "no choice" if statements else "no option")
    if question.multiple:
        return _read_several(affirmed, question)
    placed = [(statement, rule) for statement in affirmed if (rule := _place(statement))]
    if is_marked and placed and placed[0][1] == "first":
        placed = placed[:1]
    if placed:
        return _agreed([statement for statement, _ in placed], placed[0][1], question)
    # A range that is not on offer is a figure in the reasoning, such as a normal range.
    named = [s for s in affirmed if s.is_whole_phrase and s.options <= {*question.options}]
    return _agreed(named, "only one named", question) if named else Reading(None, "no choice")


def _place(statement: Statement) -> str | None:
    """The place that makes a statement an answer, if it has one."""
    if not statement.starts_sentence:
        return None
    if statement.is_first and (statement.ends_sentence or statement.gives_reason):
        # A list that comments on each option in turn does not answer with its first item.
        return "first" if statement.ends_sentence or not statement.is_list_item else None
    if statement.is_last and statement.ends_sentence:
        return "last"
    return "own line" if statement.has_own_line else None


def _read_several(affirmed: Sequence[Statement], question: Question) -> Reading:
    complete = [(s, rule) for s in affirmed if s.ends_sentence and (rule := _place(s))]
    items = [statement for statement in affirmed if statement.is_list_item]
    if items and not any(s not in items for s, _ in complete):
        return Reading(_in_order(_union(items), question), "list")
    if complete:
        return _agreed([statement for statement, _ in complete], complete[0][1], question)
    if any(statement.form == "lead" for statement in affirmed):
        # Reasons name leads in passing, so leads count only if every list of them is the same.
        widest = max(affirmed, key=lambda statement: len(statement.options))
        if widest.options != _union(affirmed):
            return Reading(None, "conflicting")
    named = [s for s in affirmed if s.form != "letter" or s.is_whole_phrase]
    return (
        Reading(_in_order(_union(named), question), "named")
        if named
        else Reading(None, "no choice")
    )


def _agreed(statements: Sequence[Statement], rule: str, question: Question) -> Reading:
    choices = {statement.options for statement in statements}
    if len(choices) > 1:
        return Reading(None, "conflicting")
    choice = choices.pop()
    if len(choice) > 1 and not question.multiple:
        return Reading(None, "several")
    return Reading(_in_order(choice, question), rule)


def _union(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(option for statement in statements for option in statement.options)


def _in_order(choice: frozenset[str], question: Question) -> tuple[str, ...]:
    offered = [option for option in dict.fromkeys(question.options) if option in choice]
    return (*offered, *sorted(choice.difference(offered)))


def _shortened(text: str, options: Sequence[str]) -> str | None:
    """The one option of which the whole reply is more than the first half."""
    said = words_of(text)
    started = {option for option in options if words_of(plain(option))[: len(said)] == said}
    if len(started) != 1 or len(said) < _FEWEST_WORDS_OF_A_SHORTENED_OPTION:
        return None
    option = started.pop()
    return option if 2 * len(said) > len(words_of(option)) else None
