"""A chat model as a Python object. From this folder:

ecgeval reasoning run ptbxl --ecgs PTBXL --model python/chat_model:LongestOption --out run
"""

from ecgeval import Conversation


class LongestOption:
    """Never looks at the ECG. Put your own model in its place."""

    takes = "signal"  # or "picture" or "both"
    fingerprint = "longest-option-1"  # Change it whenever the model changes.
    trained_on = ()  # Such as ("ptbxl",), so that overlap with the test data is flagged.

    def reply(self, conversation: Conversation) -> str:
        # conversation.signal is an ecgeval.Ecg, or None under --control blind.
        question = conversation.turns[-1].text
        options = [line[2:] for line in question.splitlines() if line.startswith("- ")]
        return max(options, key=len, default="I cannot tell.")
