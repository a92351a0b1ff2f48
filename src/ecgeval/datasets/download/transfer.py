"""Fetching one file over HTTP: with retries, from where it stopped, and checked."""

import hashlib
import netrc
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import tenacity
from httpx import HTTPStatusError

from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import naming
from ecgeval.support.progress import progress

# Takes the total in megabytes, and yields a function to call with each amount that arrives.
_Meter = Callable[[int], AbstractContextManager[Callable[[float], None]]]

_LONGEST_WAIT_S = 120
MEGABYTE = 1_000_000
# After so many misses in a row, the next server is asked first.
_MISSES_IN_A_ROW = 8


class RemoteFile(NamedTuple):
    """A file to fetch.

    `path` is relative to the target folder, and `address` to the dataset's address on a server.
    `checksum` reads `sha256:HEX` or `md5:HEX`.
    """

    path: str
    address: str
    checksum: str
    size: int | None = None


class _MissingError(RecordError):
    """The server says that it has no such file."""


class UnreachableError(RecordError):
    """The server kept failing, so the file may well be there."""


class Connection:
    """An HTTP client that threads share. It tries the dataset's `bases` in turn for each file."""

    def __init__(self, bases: Sequence[str], concurrency: int) -> None:
        self._misses = dict.fromkeys(bases, 0)
        self.stopping = threading.Event()
        self._client = httpx.Client(
            auth=_login(),
            follow_redirects=True,
            timeout=60,
            limits=httpx.Limits(max_connections=concurrency, max_keepalive_connections=concurrency),
            headers={"User-Agent": "ecgeval"},
        )

    def close(self) -> None:
        self.stopping.set()
        self._client.close()

    def fetch_list(self, address: str, target: Path, label: str) -> None:
        """Put a list of files at `target`, showing progress. It has no checksum of its own."""
        target.parent.mkdir(parents=True, exist_ok=True)
        part = _part_of(target)

        def attempt(url: str) -> None:
            # Few attempts, so that being offline shows at once.
            self._retrying(url, lambda: self._append(url, part, partial(progress, label)), 3)

        self._from_any(address, attempt, weight=_MISSES_IN_A_ROW)
        part.replace(target)

    def fetch(self, file: RemoteFile, target: Path, advance: Callable[[float], None]) -> None:
        """Put the file at `target`, which appears only when it is whole and right."""
        target.parent.mkdir(parents=True, exist_ok=True)
        part = _part_of(target)

        def attempt(url: str) -> None:
            for _ in range(2):  # What an earlier run left may be at fault, so start afresh once.
                self._retrying(
                    url, lambda: self._append(url, part, lambda _: nullcontext(advance)), 5
                )
                if matches(part, file.checksum):
                    return
                part.unlink()
            raise RecordError("its checksum is not the published one", cure="Try again later.")

        self._from_any(file.address, attempt)
        part.replace(target)

    def _from_any(self, address: str, attempt: Callable[[str], None], weight: int = 1) -> None:
        errors: list[EcgevalError] = []
        for base in sorted(self._misses, key=lambda base: self._misses[base] >= _MISSES_IN_A_ROW):
            try:
                attempt(base + address)
            except EcgevalError as error:
                self._misses[base] += weight
                errors.append(error)
                if self.stopping.is_set():
                    break
            else:
                self._misses[base] = 0
                return
        # Raise the most informative error. A bucket answers 403 even for a file that it lacks.
        raise max(
            errors, key=lambda e: (isinstance(e, RecordError), not isinstance(e, _MissingError))
        )

    def _append(self, url: str, part: Path, meter: _Meter) -> None:
        have = part.stat().st_size if part.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with self._stream(url, headers) as response:
            if have and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            resumes = response.status_code == httpx.codes.PARTIAL_CONTENT
            length = response.headers.get("Content-Length", "")
            megabytes = -(-int(length) // MEGABYTE) if length.isdecimal() else 0
            with (
                naming(part),
                part.open("ab" if resumes else "wb") as out,
                meter(megabytes) as advance,
            ):
                for chunk in response.iter_bytes():
                    if self.stopping.is_set():
                        raise RecordError("stopped")
                    out.write(chunk)
                    advance(len(chunk) / MEGABYTE)

    def _retrying(self, url: str, attempt: Callable[[], None], attempts: int) -> None:
        try:
            tenacity.Retrying(
                retry=tenacity.retry_if_exception_type(httpx.HTTPError),
                stop=tenacity.stop_after_attempt(attempts)
                | tenacity.stop_when_event_set(self.stopping),
                wait=_wait_s,
                reraise=True,
            )(attempt)
        except httpx.HTTPError as error:
            cause = f"cannot be fetched ({error or type(error).__name__})"
            cure = "Check the connection; the same command resumes."
            raise UnreachableError(cause, source=url, cure=cure) from error

    @contextmanager
    def _stream(self, url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
        with self._client.stream("GET", url, headers=headers) as response:
            status = response.status_code
            if status in (401, 403) or (response.history and "/login" in response.url.path):
                raise EcgevalError(
                    f"the server refused the request (HTTP {status})",
                    source=url,
                    cure="If the dataset's page asks for a login, use the wget command there; "
                    "ecgeval reads the folder that it makes.",
                )
            if status in (408, 429) or status >= 500:
                raise HTTPStatusError(f"HTTP {status}", request=response.request, response=response)
            if not response.is_success and not (status == 416 and "Range" in headers):
                raise _MissingError(f"the server answered HTTP {status}", source=url)
            yield response


def _part_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.part")


def _wait_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = isinstance(error, HTTPStatusError) and error.response.headers.get("Retry-After")
    if asked and asked.isdecimal():
        return min(int(asked), _LONGEST_WAIT_S)
    return tenacity.wait_exponential(0.5, 30, exp_base=4)(state)


def matches(path: Path, checksum: str) -> bool:
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return found.hexdigest() == expected.lower()


def _login() -> httpx.Auth | None:
    """For a private mirror. PhysioNet takes a password only from wget."""
    path = Path(os.environ.get("NETRC") or Path.home() / ".netrc")
    if not path.is_file():
        return None
    try:
        return httpx.NetRCAuth(str(path))
    except (netrc.NetrcParseError, UnicodeError):
        # The parser's own message may quote a password.
        raise EcgevalError(
            "cannot be read", source=path, cure="Write `machine HOST login NAME password PASSWORD`."
        ) from None
