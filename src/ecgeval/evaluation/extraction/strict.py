"""The strict parser: an order of precedence over what a reply says about the options.

An explicit answer decides. Without one, the rules of `_PRECEDENCE` are tried in turn, and the
first that applies decides. A rule that finds two different answers leaves the reply unparsed:
a weaker rule never breaks the tie. docs/answer-extraction.md describes each step.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ecgeval.evaluation.extraction import cues
from ecgeval.evaluation.extraction.lead_lists import leads_named
from ecgeval.evaluation.extraction.mentions import is_more_needed, mentions_in, words_of
from ecgeval.evaluation.extraction.plain import plain, readable
from ecgeval.evaluation.extraction.statements import Statement, is_supposed, statements_in, union
from ecgeval.evaluation.questions import Question

_FEWEST_WORDS_OF_A_SHORTENED_OPTION = 3
# A shorter reply with no full stop is terse, and was not cut off.
_FEWEST_WORDS_OF_A_CUT_REPLY = 30


@dataclass(frozen=True)
class Extraction:
    """The options chosen (`None`: unparsed), and the rule that decided."""

    choice: tuple[str, ...] | None
    rule: str

    def is_answer(self, answer: Iterable[str]) -> bool:
        return self.choice is not None and set(self.choice) == set(answer)


_CONFLICTING = Extraction(None, "conflicting")
_UNFINISHED = Extraction(None, "unfinished")


def read_reply(reply: str, question: Question) -> Extraction:
    """Extract the answer from a reply, without knowing the right one."""
    if choice := _copied(reply.strip(), question):
        return Extraction(choice, "exact")
    return read_plain(readable(reply), question)


def read_plain(text: str, question: Question) -> Extraction:
    """`read_reply` for text that has been through `readable`."""
    if not text:
        return Extraction(None, "empty")
    found = _answer(text, question)
    # What follows a second thought replaces what came before, if it is a firm answer.
    if thoughts := list(cues.SECOND_THOUGHT.finditer(text)):
        retractions = [thought for thought in thoughts if thought["retracts"]]
        later = _answer(text[thoughts[-1].end() :].strip(), question)
        is_firm = later.rule in ("marked", "last", "first" if thoughts[-1]["retracts"] else "")
        if is_firm and later.choice != found.choice:
            return Extraction(later.choice, "corrected")
        if retractions and found.choice:
            since = _answer(text[retractions[-1].end() :].strip(), question)
            return found if since.choice == found.choice else Extraction(None, "retracted")
    return found if found.choice is not None else _shortened(text, question) or found


def affirmed_in(text: str, question: Question) -> set[str]:
    """Every option that free text, such as a report, names without denying or doubting it."""
    statements = statements_in(readable(text), question)
    return set(union(s for s in statements if s.form != "letter" and s.is_affirmed))


def _copied(reply: str, question: Question) -> tuple[str, ...] | None:
    """The options of a reply that only copies them out. Most do, and this is far quicker."""
    if reply in question.options:
        return (reply,)
    bare = reply.removeprefix("Answer: ").removeprefix("- ").strip("*`").removesuffix(".")
    if not question.multiple:
        return (bare,) if bare in question.options else None
    pieces = frozenset(bare.split(", "))
    return _in_order(pieces, question) if pieces.issubset(question.options) else None


def _answer(text: str, question: Question) -> Extraction:
    """The last final answer, or else the explicit answers if they agree, or else the rest."""
    marked = list(_explicit_answers(text, question))
    finals = [found for is_final, found in marked if is_final]
    answers = finals[-1:] or [found for _, found in marked]
    if choices := {found.choice for found in answers if found.choice is not None}:
        return Extraction(choices.pop(), "marked") if len(choices) == 1 else _CONFLICTING
    if finals or any(found.rule in ("several", "conflicting") for found in answers):
        return answers[-1]
    # After "Answer: I cannot tell", an option that is named in passing is no answer.
    return _Passage.of(text, question).answer(_PRECEDENCE[:-1] if marked else _PRECEDENCE)


def _explicit_answers(text: str, question: Question) -> Iterator[tuple[bool, Extraction]]:
    """What each marker such as "Answer:" announces, and whether it is called final."""
    markers = [m for m in cues.MARKER.finditer(text) if _is_marker(m, text, question)]
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        scope = cues.ANSWER_SCOPE.match(
            text, marker.end(), following.start() if following else len(text)
        )
        ends_reply = bool(scope and scope.end() == len(text))
        passage = _Passage.of(scope[0].strip() if scope else "", question, ends_reply=ends_reply)
        opening = next((s for s in passage.statements[:1] if s.opens_text and s.is_affirmed), None)
        # "The answer is" announces only an option, so "The answer is based on ..." is prose.
        if opening or marker["label"]:
            yield bool(marker["final"]), passage.answer((_opening, *_PRECEDENCE))


def _is_marker(marker: re.Match[str], text: str, question: Question) -> bool:
    """It is not one if it is supposed ("If so, the answer is"), or is a part of an option."""
    start = max(text.rfind("\n", 0, marker.start()) + 1, marker.start() - cues.LONGEST_SENTENCE)
    line, place = text[start : marker.end()], marker.start() - start
    return not is_supposed(line[:place].rpartition(". ")[2]) and not any(
        mention.form == "words" and mention.start <= place < mention.end
        for mention in mentions_in(line, question)
    )


@dataclass(frozen=True)
class _Passage:
    """A reply, or the part of it that a marker announces.

    `candidates` are the statements that could be its answer: those that affirm an option, bar
    background and a copy of the whole list. `is_cut_off` says that it stops in mid-sentence.
    """

    text: str
    question: Question
    statements: list[Statement]
    candidates: list[Statement]
    is_cut_off: bool

    @classmethod
    def of(cls, text: str, question: Question, *, ends_reply: bool = True) -> "_Passage":
        statements, options = statements_in(text, question), {*question.options}
        candidates = [s for s in statements if s.options and s.is_affirmed]
        if not question.multiple:
            candidates = [
                s
                for s in candidates
                if not s.is_background and (len(s.options) == 1 or s.options < options)
            ]
            # A range that is not on offer is a figure in the reasoning, if another is on offer.
            candidates = [s for s in candidates if s.options <= options] or candidates
        is_cut_off = ends_reply and _is_cut_off(text, statements, question)
        return cls(text, question, statements, candidates, is_cut_off)

    def answer(self, rules: Sequence["_Rule"]) -> Extraction:
        for rule in rules if self.candidates else ():
            if found := rule(self):
                return found
        is_other = not self.candidates and any(s.is_affirmed for s in self.statements)
        if self.question.multiple and is_other:
            return _UNFINISHED if self.is_cut_off else Extraction((), "other findings")
        return Extraction(None, "no choice" if self.statements else "no option")

    def agreed(self, statements: Sequence[Statement], rule: str) -> Extraction | None:
        """The answer that all of the statements give. `None` if there are no statements."""
        choices = {statement.options for statement in statements}
        if len(choices) != 1:
            return _CONFLICTING if choices else None
        return self.all_of(statements, rule)

    def all_of(self, statements: Sequence[Statement], rule: str) -> Extraction:
        choice = union(statements)
        if len(choice) > 1 and not self.question.multiple:
            return Extraction(None, "several")
        return Extraction(_in_order(choice, self.question), rule)

    @property
    def weighs_options(self) -> bool:
        return bool(cues.WEIGHS_OPTIONS.search(self.text))

    def is_put_off(self, verdict: Statement) -> bool:
        """As in "Yes, the PR is long, but further findings are required"."""
        end_of_line = verdict.mentions[-1].end + len(verdict.rest_of_line)
        return (verdict.form == "yes or no" and not verdict.ends_sentence) and any(
            any(map(is_more_needed, other.options)) and other.mentions[0].start < end_of_line
            for other in self.candidates
        )


def _is_cut_off(text: str, statements: Sequence[Statement], question: Question) -> bool:
    if len(text.split()) < _FEWEST_WORDS_OF_A_CUT_REPLY:
        return False
    last = next((s for s in statements[-1:] if s.mentions[-1].end == len(text)), None)
    if last and (last.starts_sentence or not question.multiple):
        return False  # It ends on an option, and no list of them can have been broken off.
    lines = [line for line in text.splitlines() if line]
    return not cues.FINISHED.fullmatch("\n".join(lines[-2:]))


def _opening(passage: _Passage) -> Extraction | None:
    """Straight after a marker, a bare answer decides, and what follows is its explanation."""
    first = passage.candidates[0]
    if first.place(passage.question) != "first" or passage.is_put_off(first):
        return None
    is_list = first.is_list_item and len(passage.candidates) > 1
    return None if is_list else passage.all_of([first], "first")


def _standing_alone(passage: _Passage) -> Extraction | None:
    """Options that open the reply, close it, or have a line to themselves."""
    question, candidates = passage.question, passage.candidates
    placed = {s: place for s in candidates if (place := s.place(question))}
    if question.multiple:
        # A finding in other words, or an item of a list, may be one of several.
        placed = {s: place for s, place in placed.items() if s.is_verbatim}
        if all(s.is_list_item for s in placed):
            return None
    # The lines of a walk through the options are headings, and not answers.
    elif len(union(s for s in candidates if s.is_commented_on and not s.is_list_item)) > 1:
        placed = {s: place for s, place in placed.items() if not s.is_commented_on}
    unlisted = {s: place for s, place in placed.items() if not s.is_list_item}
    is_walk = not question.multiple and len(union(placed.keys() - unlisted.keys())) > 1
    if is_walk and {*unlisted.values()} - {"own line"}:
        placed = unlisted
    are_headings = all(place == "own line" and not s.is_announced for s, place in placed.items())
    if not placed or (are_headings and passage.weighs_options):
        return None
    first, place = next(iter(placed.items()))
    if place != "first" and len(placed) == 1 and first.is_one_item_of_several:
        return None
    return _CONFLICTING if passage.is_put_off(first) else passage.agreed([*placed], place)


def _called_right(passage: _Passage) -> Extraction | None:
    """As in "B is correct"."""
    called = [s for s in passage.candidates if s.is_called_right]
    return None if passage.question.multiple else passage.agreed(called, "marked")


def _concluded(passage: _Passage) -> Extraction | None:
    """The last sentence that names an option draws a conclusion, as in "Therefore ..."."""
    last = passage.candidates[-1]
    sentence = [s for s in passage.candidates if s.sentence_start == last.sentence_start]
    if passage.question.multiple and last.form == "words":
        return passage.all_of(sentence, "concluded") if last.sums_up else None
    is_plain = sentence == [last] and last.is_whole_phrase and last.is_conclusion
    is_on_offer = last.options <= {*passage.question.options}
    return passage.all_of(sentence, "concluded") if is_plain and is_on_offer else None


def _named_in_prose(passage: _Passage) -> Extraction | None:
    """The one option that is affirmed anywhere or, where several may be right, all of them.

    This is the weakest evidence, so the prose must be finished, and be about this ECG.
    """
    named, rule = _all_named(passage) if passage.question.multiple else _one_named(passage)
    if not named:
        return _CONFLICTING if passage.question.multiple else None
    answers_at_once = named[0].is_first and not passage.question.multiple
    if passage.is_cut_off and not answers_at_once:
        return _UNFINISHED
    if union(named) != union(s for s in named if not s.is_in_general):
        return Extraction(None, "in general")
    return (passage.all_of if passage.question.multiple else passage.agreed)(named, rule)


def _one_named(passage: _Passage) -> tuple[list[Statement], str]:
    statements, candidates = passage.statements, passage.candidates
    options = {*passage.question.options}
    named = [s for s in candidates if s.is_whole_phrase and s.options <= options]
    rivals = [s for s in candidates if s.form == "words" and s.starts_sentence]
    repeats_question = any(s.names_alternatives and s.options == options for s in statements)
    is_a_list = all(s.is_one_item_of_several for s in named)
    is_choice = not (is_a_list or repeats_question or passage.weighs_options)
    return named + rivals if is_choice else [], "only one named"


def _all_named(passage: _Passage) -> tuple[list[Statement], str]:
    candidates = passage.candidates
    if any(statement.form == "lead" for statement in candidates):
        return leads_named(candidates, passage.question)
    if items := [statement for statement in candidates if statement.is_list_item]:
        return items, "list"
    return [s for s in candidates if s.form != "letter" or s.is_whole_phrase], "named"


_Rule: TypeAlias = Callable[[_Passage], Extraction | None]
_PRECEDENCE: tuple[_Rule, ...] = (_standing_alone, _called_right, _concluded, _named_in_prose)


def _in_order(choice: frozenset[str], question: Question) -> tuple[str, ...]:
    offered = [option for option in dict.fromkeys(question.options) if option in choice]
    return (*offered, *sorted(choice.difference(offered)))


def _shortened(text: str, question: Question) -> Extraction | None:
    """The one option of which the whole reply is more than the first half."""
    said = words_of(text)
    if len(said) < _FEWEST_WORDS_OF_A_SHORTENED_OPTION:
        return None
    started = {each for each in question.options if words_of(plain(each))[: len(said)] == said}
    is_most = len(started) == 1 and 2 * len(said) > len(words_of(*started))
    return Extraction((*started,), "shortened") if is_most else None
