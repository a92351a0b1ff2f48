"""Users' models for the fault tests."""

import os
import zlib


class Guesser:
    """Picks an option by the words of the question and the signal, so its scores are uneven."""

    takes, fingerprint = "signal", "guesser"

    def reply(self, conversation):
        turn = conversation.turns[-1].text
        options = [line[2:] for line in turn.splitlines() if line.startswith("- ")] or ["Yes", "No"]
        lot = zlib.crc32(turn.encode() + conversation.signal.signal.tobytes())
        return options[lot % len(options)]


HOSTILE = "=1+1 ../../x <script>alert(1)</script> \x1b]0;title\x07\x1b[2J [red]"


class Hostile:
    """Replies with `HOSTILE`, and raises with it and with a key now and then."""

    takes, fingerprint, calls = "signal", "hostile", 0

    def reply(self, conversation):
        self.calls += 1
        if self.calls == 2:
            raise RuntimeError(f"{HOSTILE} {os.environ.get('OPENAI_API_KEY')}")
        return HOSTILE


def unloadable():
    raise RuntimeError(f"the service refused {os.environ['OPENAI_API_KEY']}")
