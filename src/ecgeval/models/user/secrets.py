"""Keeping keys out of text that comes from a server, a program or a user's code."""

import os
import re

_SECRET_NAME = re.compile(r"(API_?KEY|_KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_KEY_IN_A_COMMAND = re.compile(
    r"""(?:
        (?:api[-_]?key|access[-_]key|(?:--|[?&])key|token|secret|password|bearer)[=:\s]+['"]?
        | ://[^\s/:@]*:(?=[^\s/@]+@)  # the password of an address
    )(\w[^\s'"&@]*)""",
    re.IGNORECASE | re.VERBOSE,
)
#: The name of an option that holds a key.
KEY_LIKE = re.compile(
    r"(.*[_-])?(api_?key|key|token|secret|password|authorization|headers)", re.IGNORECASE
)
HIDDEN = "[key]"
# Placeholders such as "EMPTY" are not keys, and hiding them would garble ordinary words.
_SHORTEST_KEY = 8
#: A reply is scored, so only what cannot be a word of it is hidden there.
SHORTEST_KEY_IN_A_REPLY = 20

_keys_in_commands: list[str] = []


def command_without_keys(command: str) -> str:
    """Hide what a command gives as a key, as in `--api-key KEY`, and from now on in any text."""
    _keys_in_commands.extend({*_KEY_IN_A_COMMAND.findall(command)} - {*_keys_in_commands})
    return without_keys(command)


def without_keys(text: str, shortest: int = _SHORTEST_KEY) -> str:
    """`text` with the value of every environment variable that is named like a key hidden."""
    keys = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for key in sorted(keys.union(_keys_in_commands), key=len, reverse=True):
        if len(key) >= shortest:
            text = text.replace(key, HIDDEN)
    return text
