"""Reading text however it was saved, and keeping a user's text inert when it is shown."""

import codecs
import re
from pathlib import Path

from ecgeval.support.errors import EcgevalError

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def encoding_of(content: bytes) -> str:
    """The encoding of a text file: by its mark, else UTF-16, UTF-8 or Windows-1252."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:512]
    even_zeros, odd_zeros = head[::2].count(0), head[1::2].count(0)
    if abs(even_zeros - odd_zeros) > len(head) / 4:
        return "utf-16-be" if even_zeros > odd_zeros else "utf-16-le"
    try:
        content.decode()
    except UnicodeDecodeError as error:
        # A file that was cut off inside a character is still UTF-8.
        is_cut_off = error.reason == "unexpected end of data"
        return "utf-8" if is_cut_off and not content[: error.start].isascii() else "cp1252"
    return "utf-8"


def decode(content: bytes) -> str:
    """Text with no byte-order mark and with `\\n` at each line's end."""
    text = content.decode(encoding_of(content), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    """A user's file, or an error that says why it cannot be read."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise EcgevalError(
            f"cannot be read ({error.strerror})", source=path, cure="Check the path."
        ) from error


def read_text(path: Path) -> str:
    """A user's text file, whatever its encoding and line ends."""
    return decode(read_bytes(path))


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


def counted(count: int, noun: str) -> str:
    """`1 case`, `3,084 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
