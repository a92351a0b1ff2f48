"""Mentions gathered into lists, each with what its sentence does with it."""

import re
from dataclasses import dataclass
from functools import cached_property

from ecgeval.exam.questions import Question
from ecgeval.exam.replies.mentions import Mention, is_more_needed, mentions_in


def _regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_BULLET = r"(?:- ?|\d+[.)] )"
_INLINE_JOINER = _regex(
    r"(?: ?\([^()\n]*\))?(?:[ ,;/&+()\[\]]|(?<=[,;] )-|\b(?:and|or|nor|as well as|also)\b)*"
)
_AFTER_LETTER = _regex(r"[ .:()\-]*")
_LINE_JOINER = _regex(rf"(?: ?\([^()\n]*\))?[.,;)\]]*(?: and)?(?:\n{_BULLET}?|\n+{_BULLET}|\. )")
_SENTENCE_START = _regex(r"(?s).*(?:\n|[.!?] )")
_SENTENCE_END = _regex(r"\n|[.!](?: |$)|$")
_CLAUSE_START = _regex(
    r"(?s).*(?:[;:]| - |\b(?:but|however|although|while|whereas|so|therefore|thus|hence|because)\b"
    r"|,(?! ?$| (?:or|nor) (?:an? )?$)(?![^,]*, (?:or |nor )?$))"
)
_NEGATION = _regex(
    r"\b(?:no(?!,)|not(?! only)|never|neither|nor|without|absence of|lack of|lacks|except|"
    r"excluding|excludes?|rather than|instead of|unlike|rul(?:es?|ing) out|negative for|free of|"
    r"cannot|incorrect|wrong)\b|n't\b"
)
_DENIED_AFTERWARDS = _regex(
    r"[ :,)\]\-(]*(?:(?:however|though|which|this|that),? )?"
    r"(?:(?:is|are|was|were|does|do|did|would|should|can|could)(?: not\b|n't)|cannot\b"
    r"|(?:is |are |was |were |can be |would be )?"
    r"(?:absent|incorrect|wrong|excluded|ruled out|unlikely|irrelevant|false)\b"
    r"|not (?:present|seen|observed|found|detected|correct|relevant|involved)\b)"
    r"| ?[:(\-] ?(?:no|none|negative)\)?$"
)
_LEAD_DENIED_AFTERWARDS = _regex(
    r"[ :)\-(]*(?:(?:is|are|looks?|appears?) )?(?:normal|unremarkable)\b"
    r"| (?:shows?|has|have) (?:no|none|a normal|normal)\b| lacks?\b| ?[:(\-] ?(?:no|not)\b"
)
_HEDGE = _regex(
    r"\b(?:whether|if|either|maybe|perhaps|might|may be|could be|unsure|unclear|uncertain|"
    r"consider(?:ing)?|options? (?:are|include))\b"
)
_HEDGED_AFTERWARDS = _regex(r"[^,;:]*\?| (?:or|and) (?:no|not|maybe|perhaps)\b| ?/")
_LEAD_IN = _regex(
    rf"{_BULLET}?(?:[ ,:(\[]|\b(?:so|thus|therefore|hence|then|well|overall|actually|"
    r"in (?:conclusion|summary|short)|it is|it's|that is|the|in|both|only|assistant)\b)*"
)
_NOTHING_MORE = _regex(r"(?: ?\([^()]*\))?(?: only)?[ .!,;)\]]*")
_REASON_FOLLOWS = _regex(
    r" ?[,;:(]| - | (?:because|since|as|given|due to|based on|which|it|there|this|the|i)\b"
    r"| (?:is|are|would be) (?:the )?(?:correct|right|best|answer|most)\b"
)
_WORD_BEFORE = _regex(
    r"(?:^|[^\w\s-] ?|- |\b(?:is|are|be|the|an?|for|with|evaluate|assess|check|examine|measure|"
    r"shows?|showing|indicates?|suggests?|demonstrates?|has|of|in|at|within|into|range|segment|"
    r"option|criterion|so|therefore|thus|hence|but|and|that) )$"
)
_WORD_AFTER = _regex(
    r"$| ?[^\w\s]| (?:is|are|should|would|must|needs|has|because|since|as|which|that|to|on|"
    r"based|given|due|range|segment|shows?|contains?|here|best|but|and|rather|instead)\b"
)
_SET_OFF = _regex(r"(?:^|[,;] |(?<!^)- |\b(?:so|therefore|thus|hence|is|be) |^[^-\d].*: )$")
_ITEM_START = _regex(_BULLET)
_FILLER = "_"


@dataclass(frozen=True)
class Statement:
    """A list of one or more mentions, with the rest of its sentence on either side."""

    mentions: tuple[Mention, ...]
    inside: str
    before: str
    after: str
    is_first: bool
    is_last: bool
    has_own_line: bool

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
    def is_affirmed(self) -> bool:
        """Neither denied, nor doubted, nor asked."""
        start = _CLAUSE_START.match(self.before)
        clause = self.before[start.end() if start else 0 :]
        if (
            _NEGATION.search(clause)
            or _HEDGE.search(clause)
            or _HEDGED_AFTERWARDS.match(self.after)
        ):
            return False
        if len(self.options) > 1 and re.search(r"\bn?or\b", self.inside, re.IGNORECASE):
            return False
        if self.form == "yes or no" and self.after.startswith((",", " -", ":")):
            return True
        return not _DENIED_AFTERWARDS.match(self.after) and not (
            self.form == "lead" and _LEAD_DENIED_AFTERWARDS.match(self.after)
        )

    @property
    def starts_sentence(self) -> bool:
        return bool(_LEAD_IN.fullmatch(self.before))

    @property
    def ends_sentence(self) -> bool:
        return bool(_NOTHING_MORE.fullmatch(self.after))

    @property
    def gives_reason(self) -> bool:
        return bool(_REASON_FOLLOWS.match(self.after))

    @property
    def is_list_item(self) -> bool:
        return bool(_ITEM_START.fullmatch(self.before))

    @property
    def is_whole_phrase(self) -> bool:
        """Not a part of some other phrase, as "PR prolongation" is of "no true PR prolongation"."""
        if self.form == "yes or no":
            is_set_off = bool(_SET_OFF.search(self.before))
            return is_set_off and (self.ends_sentence or self.gives_reason)
        if self.form == "letter":
            return (self.starts_sentence or self.before.endswith(("is ", "be "))) and (
                self.ends_sentence or self.gives_reason
            )
        if self.form == "words":
            return bool(_WORD_BEFORE.search(self.before) and _WORD_AFTER.match(self.after))
        return True


def statements_in(text: str, question: Question) -> list[Statement]:
    """The statements in plain text, in order."""
    mentions = mentions_in(text, question)
    # An option's own "without" or full stop must not be taken for the sentence's.
    letters = list(text)
    for mention in mentions:
        letters[mention.start : mention.end] = _FILLER * (mention.end - mention.start)
    masked = "".join(letters)
    inline: list[list[Mention]] = []
    for mention in mentions:
        if inline and _joins_inline(inline[-1][-1], mention, masked):
            inline[-1].append(mention)
        else:
            inline.append([mention])
    statements: list[Statement] = []
    for group in inline:
        statement = _statement(tuple(group), masked)
        if statements and _joins_across_lines(statements[-1], statement, masked):
            statement = _statement(statements.pop().mentions + statement.mentions, masked)
        statements.append(statement)
    return statements


def _joins_inline(earlier: Mention, later: Mention, masked: str) -> bool:
    joiner = _INLINE_JOINER
    if earlier.form == "letter" and later.form != "letter":
        joiner = _AFTER_LETTER
    elif earlier.form == "yes or no" and is_more_needed(later.options[0]):
        return bool(
            re.fullmatch(r"[ ,.;:\-\n]*(?:but |as |because )?", masked[earlier.end : later.start])
        )
    return bool(joiner.fullmatch(masked, earlier.end, later.start))


def _joins_across_lines(earlier: Statement, later: Statement, masked: str) -> bool:
    gap = (earlier.mentions[-1].end, later.mentions[0].start)
    is_list = earlier.is_affirmed and later.ends_sentence
    return is_list and bool(_LINE_JOINER.fullmatch(masked, *gap))


def _statement(mentions: tuple[Mention, ...], masked: str) -> Statement:
    start, end = mentions[0].start, mentions[-1].end
    line_start = masked.rfind("\n", 0, start) + 1
    bullet = _ITEM_START.match(masked, line_start, start)
    earlier = _SENTENCE_START.match(masked, bullet.end() if bullet else line_start, start)
    sentence_start = earlier.end() if earlier else line_start
    sentence_end = _SENTENCE_END.search(masked, end)
    stop = sentence_end.start() if sentence_end else len(masked)
    rest_of_line = masked[end:].partition("\n")[0]
    return Statement(
        mentions=mentions,
        inside=masked[start:end],
        before=masked[sentence_start:start],
        after=masked[end:stop],
        is_first=not re.search(r"\w", masked[:sentence_start]),
        is_last=not re.search(r"\w", masked[stop:]),
        has_own_line=not earlier and bool(_NOTHING_MORE.fullmatch(rest_of_line)),
    )
