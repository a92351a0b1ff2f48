"""Keeping keys out of text that comes from a server, a program or a user's code."""

import os
import re

_SECRET_NAME = re.compile(r"(API_?KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# Placeholders such as "EMPTY" are not keys, and hiding them would garble ordinary words.
_SHORTEST_KEY = 8


def without_keys(text: str) -> str:
    """`text` with the value of every environment variable that is named like a key hidden."""
    keys = {value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text
