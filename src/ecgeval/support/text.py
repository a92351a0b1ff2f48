"""Reading text however it was saved, and keeping a user's text inert when it is shown."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from ecgeval.support.errors import EcgevalError

# Each with a penalty, as a short file fits several equally well and `µV` must not become Japanese.
_ENCODINGS = {
    "utf_8": 0, "utf_16": 0.1, "utf_32": 0.2, "cp1252": 0.3, "cp932": 0.4, "gb18030": 0.5,
    "cp949": 0.6, "latin_1": 0.7, "cp1251": 1,
}  # fmt: skip
_WIDE_ENCODINGS = {"utf_16": 0, "utf_32": 0.1, "utf_16_le": 0.2, "utf_16_be": 0.3}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def encoding_of(content: bytes) -> str:
    """The encoding of a text file, which may have been cut off inside a character."""
    is_wide = content[:512].count(0) > len(content[:512]) / 4
    with suppress(UnicodeDecodeError):
        text, length = codecs.utf_8_decode(content, "strict", False)
        if not is_wide and (length == len(content) or not text.isascii()):
            return "utf_8"
    from charset_normalizer import from_bytes

    penalty = _WIDE_ENCODINGS if is_wide else _ENCODINGS
    matches = from_bytes(content + b"\n" * (len(content) % 2), cp_isolation=[*penalty], threshold=9)
    chaos = {name: match.chaos for match in matches for name in match.could_be_from_charset}
    return min(chaos, key=lambda name: chaos[name] + penalty[name], default="utf_8")


def decode(content: bytes) -> str:
    """Text with no byte-order mark and with `\\n` at each line's end."""
    text = content.decode(encoding_of(content), errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """A user's text file, whatever its encoding and line ends."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise EcgevalError(
            f"cannot be read ({error.strerror})", source=path, cure="Check the path."
        ) from error


def printable(text: object) -> str:
    """Text that cannot steer a terminal: control characters are spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula or text.startswith(("\t", "\r")) else text


def some_of(names: list[str], shown: int = 5) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def in_words(name: str) -> str:
    """One of our snake_case names, for people."""
    return name.replace("_av_", "_AV_").replace("_", " ")


def counted(count: int, noun: str) -> str:
    """`1 case`, `3,084 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
