"""Models whose behaviour is known."""

import numpy as np

from tests.edits.ruler import rate_bpm


class Constant:
    takes = "signal"

    def __init__(self, text="Yes"):
        self.text, self.calls = text, 0

    def reply(self, conversation):
        self.calls += 1
        return self.text


class RateOnly:
    """Whatever the question, it says yes if the heart is slow."""

    takes = "signal"

    def __init__(self, below_bpm=70):
        self.below_bpm = below_bpm

    def reply(self, conversation):
        return "Yes" if rate_bpm(conversation.signal) < self.below_bpm else "No"


class RateEncoder:
    def embed(self, ecgs):
        return np.array([[rate_bpm(ecg), 1.0] for ecg in ecgs])
