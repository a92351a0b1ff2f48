"""A solver that scores each option from its shortcut features, with boosted trees."""

from collections.abc import Hashable, Sequence

import numpy as np

from ecgeval.analysis.arrays import Floats, Ints
from ecgeval.benchmarks.reasoning.audit import shortcut_features
from ecgeval.benchmarks.reasoning.audit.blind_questions import BlindQuestion, Choice
from ecgeval.evaluation.audit import FOLDS

_TREES = 50
_SETTINGS = {"objective": "binary:logistic", "max_depth": 4, "eta": 0.2, "min_child_weight": 5}
# A group's rate starts from chance, with the weight of this many options.
_PRIOR = 3


class Learner:
    """For the questions of one stage, each of which is in one of the `folds`."""

    def __init__(self, questions: Sequence[BlindQuestion], folds: Sequence[int]) -> None:
        self._questions = questions
        counts = [len(question.options) for question in questions]
        self._ends = np.cumsum(counts)[:-1]
        self._fold = np.repeat(folds, counts)
        self._chance = 1 / np.repeat(counts, counts)
        self._is_right = np.array([option in q.right for q in questions for option in q.options])
        self._numbers = np.array(
            [row for q in questions for row in shortcut_features.numbers(q)], np.float32
        )
        keys = zip(*(row for q in questions for row in shortcut_features.groups(q)), strict=True)
        self._groups = list(map(_numbered, keys))

    def choices(self, held_out: int) -> list[Choice]:
        """An answer to every question, learnt from all folds but one."""
        import xgboost

        training = self._fold != held_out
        if not training.any():
            return [question.options[:1] for question in self._questions]
        rates = [self._excess_rate(group, held_out) for group in self._groups]
        features = np.column_stack([*rates, self._numbers])
        # An answer that was right more often is never less likely. Otherwise the trees would
        # learn that, in a balanced exam, an answer that is rare in the other folds is common here.
        rising = (1,) * len(rates) + (0,) * self._numbers.shape[1]
        model = xgboost.train(
            _SETTINGS | {"monotone_constraints": rising, "nthread": 1},
            xgboost.QuantileDMatrix(features[training], self._is_right[training], nthread=1),
            _TREES,
        )
        odds = np.split(model.inplace_predict(features), self._ends)
        return [_choice(*pair) for pair in zip(self._questions, odds, strict=True)]

    def _excess_rate(self, group: Ints, held_out: int) -> Floats:
        """How much oftener than chance each option's group is right, outside its own fold."""
        excess, count = np.zeros((2, group.max() + 1, FOLDS))
        np.add.at(excess, (group, self._fold), self._is_right - self._chance)
        np.add.at(count, (group, self._fold), 1)
        excess[:, held_out] = count[:, held_out] = 0
        others = [each.sum(axis=1)[group] - each[group, self._fold] for each in (excess, count)]
        return np.asarray(others[0] / (others[1] + _PRIOR))


def _numbered(keys: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _choice(question: BlindQuestion, odds: Floats) -> Choice:
    likely = np.flatnonzero(odds > 0.5) if question.is_multiple else ()
    return tuple(question.options[place] for place in (likely if len(likely) else [odds.argmax()]))
