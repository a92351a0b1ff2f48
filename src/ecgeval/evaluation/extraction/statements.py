"""Statements: lists of mentions, each with what its sentence does with it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ecgeval.evaluation.extraction import cues
from ecgeval.evaluation.extraction.mentions import Mention, is_more_needed, mentions_in
from ecgeval.evaluation.questions import Question

_FARTHEST_HEADING = 12
_FILLER = "_"


@dataclass(frozen=True, eq=False)
class Statement:
    """A list of one or more mentions, with the rest of its sentence on either side.

    `heading` is the line that ends in a colon and introduces it, if one does. `before`,
    `inside` and `after` have each mention masked by underscores.
    """

    mentions: tuple[Mention, ...]
    inside: str
    before: str
    after: str
    rest_of_line: str
    heading: str
    starts_line: bool
    is_first: bool
    is_last: bool
    sentence_start: int
    is_in_denied_list: bool
    is_beside_an_item: bool

    @cached_property
    def options(self) -> frozenset[str]:
        named = {option for mention in self.mentions for option in mention.options}
        if any(map(is_more_needed, named)):
            # In "No, further findings are required" the no means "not yet".
            return frozenset(option for option in named if option.lower() != "no")
        return frozenset(named)

    @property
    def form(self) -> str:
        return self.mentions[-1].form

    @cached_property
    def _clause(self) -> str:
        """What precedes the statement in its own clause."""
        start = cues.CLAUSE_START.match(self.before)
        clause = self.before[start.end() if start else 0 :]
        # "Further findings are required" is a clause in itself, so an "and" ends the one before.
        return clause.rpartition(" and ")[2] if self._asks_for_more else clause

    @property
    def _asks_for_more(self) -> bool:
        return self.form == "words" and any(map(is_more_needed, self.options))

    @cached_property
    def is_affirmed(self) -> bool:
        """Neither denied, nor doubted, nor asked, nor supposed."""
        if (
            self.is_in_denied_list
            or is_negated(self._clause)
            or is_hedged(self._clause)
            or is_supposed(self.before)
            or cues.HEDGED_AFTERWARDS.match(self.after)
            or (
                self.is_list_item
                and not self.is_announced
                and cues.DENYING_HEADING.search(self.heading)
            )
            or (self.form == "lead" and cues.LEAD_IN_PASSING.search(self._clause))
        ):
            return False
        if self.names_alternatives:
            return False
        if self.form == "yes or no" and self.after.startswith((",", " -", ":", " (")):
            return not cues.CALLED_WRONG.match(self.after)
        return not cues.DENIED_AFTERWARDS.match(self.after) and not (
            self.form == "lead" and cues.LEAD_DENIED_AFTERWARDS.match(self.after)
        )

    def place(self, question: Question) -> str | None:
        """Where it stands by itself, as an answer does: `first`, `last` or on its `own line`."""
        if not self.starts_sentence:
            return None
        # After one of several options, a comma may bring another and not a reason.
        reason = cues.ONLY_REASON_FOLLOWS if question.multiple else cues.REASON_FOLLOWS
        if self.is_first and (self.ends_sentence or reason.match(self.after)):
            # A list that comments on each option in turn does not answer with its first item.
            return "first" if self.ends_sentence or not self.is_list_item else None
        if self.is_last and self.ends_sentence:
            return "last"
        return "own line" if self.has_own_line else None

    @property
    def opens_text(self) -> bool:
        return self.is_first and self.starts_sentence

    @property
    def is_verbatim(self) -> bool:
        """Each of its options is called by its own text, and not only by an alias."""
        return self.options <= {o for m in self.mentions if not m.is_alias for o in m.options}

    @cached_property
    def starts_sentence(self) -> bool:
        return bool(cues.LEAD_IN.fullmatch(self.before))

    @property
    def ends_sentence(self) -> bool:
        return bool(cues.NOTHING_MORE.fullmatch(self.after))

    @property
    def gives_reason(self) -> bool:
        return bool(cues.REASON_FOLLOWS.match(self.after))

    @property
    def is_list_item(self) -> bool:
        return bool(cues.ITEM_START.fullmatch(self.before))

    @property
    def is_one_item_of_several(self) -> bool:
        """The other items may be options too, in other words or cut short."""
        return self.is_list_item and self.is_beside_an_item

    @property
    def has_own_line(self) -> bool:
        return self.starts_line and bool(cues.NOTHING_MORE.fullmatch(self.rest_of_line))

    @property
    def is_announced(self) -> bool:
        """It stands under a line such as "The criterion to evaluate is:"."""
        return self.heading.endswith(" is:")

    @property
    def is_commented_on(self) -> bool:
        """It opens a line such as "Lead V1: a small r wave"."""
        return self.starts_line and self.starts_sentence and bool(cues.COMMENT.match(self.after))

    @property
    def comment(self) -> str:
        """What is said of it, up to the clause of the next mention."""
        rest = self.rest_of_line if self.is_commented_on else self.after
        own = cues.NEXT_MENTION.split(rest, maxsplit=1)[0]
        return "" if self.ends_sentence else own.strip(" :-.")

    @property
    def is_called_right(self) -> bool:
        return self.starts_sentence and bool(cues.CALLED_RIGHT.match(self.after))

    @property
    def sums_up(self) -> bool:
        """Its sentence opens with "Therefore", "In conclusion" or the like."""
        return bool(cues.SUMS_UP.match(self.before or self.heading))

    @property
    def is_conclusion(self) -> bool:
        """It ends a sentence such as "Therefore the P wave lies in ..."."""
        closes_reply = self.is_last and cues.DRAWS_CONCLUSION.search(self.before)
        return self.ends_sentence and (self.sums_up or bool(closes_reply))

    @property
    def is_background(self) -> bool:
        """It recalls an earlier step or a normal range, or is a premise or the lesser lead."""
        if self.form == "lead":
            return bool(cues.LESSER.match(self.after))
        if self.form == "range" and cues.PREMISE.match(self.after):
            return True
        return self.form in cues.BACKGROUND and bool(
            cues.BACKGROUND[self.form].search(self._clause)
        )

    @property
    def names_alternatives(self) -> bool:
        """It leaves the choice open, as in "Say NORM or ABNORMAL"."""
        return len(self.options) > 1 and bool(re.search(r"\bn?or\b", self.inside, re.IGNORECASE))

    @property
    def is_in_general(self) -> bool:
        """It tells what the option is or does as a rule, and not that this ECG has it."""
        return bool(
            cues.IN_GENERAL_BEFORE.search(self.before) or cues.IN_GENERAL_AFTER.match(self.after)
        )

    @property
    def is_whole_phrase(self) -> bool:
        """Not a part of some other phrase, as "PR prolongation" is of "no true PR prolongation"."""
        if self.form == "yes or no":
            # Short of the end, "Dropped beats: no" is one check among others.
            is_a_check = cues.CHECK.search(self.before) and not self.is_last
            is_set_off = bool(cues.SET_OFF.search(self.before)) and not is_a_check
            return is_set_off and (self.ends_sentence or self.gives_reason)
        if self.form == "letter":
            return (self.starts_sentence or self.before.endswith(("is ", "be "))) and (
                self.ends_sentence or self.gives_reason
            )
        if self.form == "words" and not self._asks_for_more and self.is_verbatim:
            is_whole = cues.WORD_BEFORE.search(self.before) and cues.WORD_AFTER.match(self.after)
            return bool(is_whole) and not cues.LAST_OF_SEVERAL.search(self.before)
        return True


def union(statements: Iterable[Statement]) -> frozenset[str]:
    return frozenset(option for statement in statements for option in statement.options)


def is_negated(words: str) -> bool:
    return bool(cues.NEGATION.search(words))


def is_hedged(words: str) -> bool:
    return bool(cues.HEDGE.search(words))


def is_supposed(sentence_so_far: str) -> bool:
    """Whether what follows hangs on an "if", or is somebody else's answer or an earlier one."""
    return bool(cues.SUPPOSITION.search(sentence_so_far))


def statements_in(text: str, question: Question) -> list[Statement]:
    """The statements in plain text, in order."""
    mentions = mentions_in(text, question)
    # An option's own "without" or full stop must not be taken for the sentence's.
    letters = list(text)
    for mention in mentions:
        letters[mention.start : mention.end] = _FILLER * (mention.end - mention.start)
    masked = "".join(letters)
    if question.multiple and (wanted := cues.WANTED_ABSENT.search(question.text)):
        # Asked for complexes without Q waves, "no Q wave" denies nothing.
        absent = cues.regex(rf"\b(?:without|no|lacks?) (?:an? |any )?{wanted[1]}")
        masked = absent.sub(lambda match: "x" * len(match[0]), masked)
    denials = [range(*match.span()) for match in cues.DENIED_LIST.finditer(masked)]
    inline: list[list[Mention]] = []
    for mention in mentions:
        if inline and _joins_inline(inline[-1][-1], mention, masked):
            inline[-1].append(mention)
        else:
            inline.append([mention])
    statements: list[Statement] = []
    for group in inline:
        statement = _statement(tuple(group), masked, denials)
        if statements and _joins_across_lines(statements[-1], statement, masked):
            statement = _statement(statements.pop().mentions + statement.mentions, masked, denials)
        statements.append(statement)
    return statements


def _joins_inline(earlier: Mention, later: Mention, masked: str) -> bool:
    joiner = cues.INLINE_JOINER
    if earlier.form == "letter" and later.form != "letter":
        joiner = cues.AFTER_LETTER
    elif earlier.form == "yes or no" and any(map(is_more_needed, later.options)):
        return bool(
            re.fullmatch(r"[ ,.;:\-\n]*(?:but |as |because )?", masked[earlier.end : later.start])
        )
    elif later.form in ("range", "lead") and masked.endswith("(", earlier.end, later.start):
        return False  # An aside, as in "210-220 ms (above 200 ms)".
    return bool(joiner.fullmatch(masked, earlier.end, later.start))


def _joins_across_lines(earlier: Statement, later: Statement, masked: str) -> bool:
    gap = (earlier.mentions[-1].end, later.mentions[0].start)
    is_next = cues.LINE_JOINER.fullmatch(masked, *gap)
    return bool(is_next) and earlier.is_affirmed and later.ends_sentence


def _statement(mentions: tuple[Mention, ...], masked: str, denials: list[range]) -> Statement:
    start, end = mentions[0].start, mentions[-1].end
    line_start = masked.rfind("\n", 0, start) + 1
    bullet = cues.ITEM_START.match(masked, line_start, start)
    near, far = max(line_start, start - cues.LONGEST_SENTENCE), end + cues.LONGEST_SENTENCE
    earlier = cues.SENTENCE_START.match(masked, max(bullet.end() if bullet else 0, near), start)
    sentence_start = earlier.end() if earlier else near
    sentence_end = cues.SENTENCE_END.search(masked, end, far)
    stop = sentence_end.start() if sentence_end else len(masked)
    above, below = masked[:line_start].rstrip(), masked[end:far].partition("\n")[2].lstrip()
    neighbours = (above.rpartition("\n")[2], below)
    return Statement(
        mentions=mentions,
        inside=masked[start:end],
        before=masked[sentence_start:start],
        after=masked[end:stop],
        rest_of_line=masked[end:far].partition("\n")[0],
        heading=_heading(masked[:line_start]) if not earlier else "",
        starts_line=not earlier,
        is_first=not re.search(r"\w", masked[:sentence_start]),
        is_last=not re.search(r"\w", masked[stop:]),
        sentence_start=sentence_start,
        is_beside_an_item=bool(bullet and any(map(cues.ITEM_START.match, neighbours))),
        is_in_denied_list=any(start in denial for denial in denials),
    )


def _heading(earlier_lines: str) -> str:
    """The last clause of the line that ends in a colon, just above a run of list items."""
    for line in reversed(earlier_lines.rsplit("\n", _FARTHEST_HEADING)[1 - _FARTHEST_HEADING :]):
        if line and not cues.ITEM_START.match(line):
            return re.split(r"[.,;] ", line)[-1] if line.endswith(":") else ""
    return ""
