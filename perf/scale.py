"""How `analyze`, `render` and `embed` grow with the records, and shrink with a second process.

`ECGEVAL_PERF_RECORDS=400 python -m perf scale` is a quick trial. Start-up dominates it, so its
figures say nothing of the targets.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

import ecgeval
from perf.harness import Figure, real_data

_RECORDS = int(os.environ.get("ECGEVAL_PERF_RECORDS", 20_000))
_RATE_HZ, _SAMPLES, _LAST_START = 100, 300, 700
_SECONDS_BETWEEN_SAMPLES = 0.2


@dataclass(frozen=True)
class _Command:
    """`leads` keeps a record cheap. `compared_at` is the tenths of the records on which one
    process is set against two: enough that start-up, which two cannot halve, is a small part."""

    name: str
    options: str
    out: str
    leads: int
    compared_at: int


_COMMANDS = (
    _Command("analyze", "", "table.parquet", leads=2, compared_at=2),
    _Command("render", "--dpi 50", "pictures", leads=2, compared_at=10),
    _Command("embed", "--model baseline/delineator", "vectors.parquet", leads=12, compared_at=10),
)


@dataclass(frozen=True)
class _Cost:
    seconds: float
    megabytes: float


def measure() -> Iterator[Figure]:
    for leads, commands in itertools.groupby(_COMMANDS, lambda command: command.leads):
        with tempfile.TemporaryDirectory() as scratch:
            folders = _write_strips(Path(scratch), leads)
            for command in commands:
                yield from _figures(command, folders)


def _figures(command: _Command, folders: dict[int, Path]) -> Iterator[Figure]:
    _cost(command, min(folders[1].glob("*.hea")), 1)  # So that no timed run reads cold libraries.
    few, many = _cost(command, folders[1], 2), _cost(command, folders[10], 2)
    compared = folders[command.compared_at]
    one = _cost(command, compared, 1)
    two = many if compared == folders[10] else _cost(command, compared, 2)
    name = f"`{command.name} {command.options}".rstrip() + "`"
    sizes = f"{_RECORDS:,} records against {_RECORDS // 10:,}"
    method = (
        f"whole process, one run each, empty cache; distinct {_SAMPLES / _RATE_HZ:g} s strips of "
        f"PTB-XL, {command.leads} leads at {_RATE_HZ} Hz"
    )
    yield Figure(
        f"{name}: time for {sizes}",
        many.seconds / few.seconds,
        f"{many.seconds:.1f} s against {few.seconds:.1f} s with two workers; {method}",
        at_most=11,
    )
    yield Figure(
        f"{name}: peak memory for {sizes}",
        many.megabytes / few.megabytes,
        f"{many.megabytes:.0f} MB against {few.megabytes:.0f} MB resident in all of its "
        f"processes, sampled every {_SECONDS_BETWEEN_SAMPLES} s in the same runs",
        at_most=1.3,
    )
    yield Figure(
        f"{name}: speed of two processes against one",
        one.seconds / two.seconds,
        f"{two.seconds:.1f} s against {one.seconds:.1f} s for "
        f"{_RECORDS // 10 * command.compared_at:,} of the same strips, start-up included",
        at_least=1.7,
    )


def _write_strips(root: Path, leads: int) -> dict[int, Path]:
    """Nested folders, by the tenths that they hold. No two strips are equal, so no cache helps."""
    sources = ecgeval.open_dataset(real_data() / "ptbxl")
    starts_each = -(-_RECORDS // len(sources))
    strips = (
        replace(ecg, signal=ecg.signal[:leads, start : start + _SAMPLES], leads=ecg.leads[:leads])
        for ecg in (record.read().resampled(_RATE_HZ) for record in sources)
        for start in range(0, _LAST_START, -(-_LAST_START // starts_each))
    )
    folders = {1: root / "fifth" / "tenth", 2: root / "fifth", 10: root}
    for number, strip in zip(range(_RECORDS), itertools.islice(strips, _RECORDS), strict=True):
        ecgeval.write_wfdb(strip, folders.get(number % 10 + 1, root) / f"strip{number}")
    return folders


def _cost(command: _Command, data: Path, jobs: int) -> _Cost:
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        arguments = [command.name, str(data), *command.options.split(), "--jobs", str(jobs)]
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [sys.executable, "-m", "ecgeval", *arguments, "--out", Path(scratch, command.out)],
            env=os.environ | {"ECGEVAL_CACHE": str(Path(scratch, "cache"))},
            stdout=log,
            stderr=log,
        )
        while process.poll() is None:
            peak = max(peak, _resident_bytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_SAMPLES)
        seconds = time.perf_counter() - start
        log.seek(0)
        printed = log.read()
    # A strip may be too poor to use. Up to 20 such are each named, and do not move the figures.
    lost_a_few = process.returncode == 1 and " failed: " in printed and "failed too" not in printed
    if process.returncode and not lost_a_few:
        sys.exit(f"ecgeval {command.name} ended with status {process.returncode}:\n{printed}")
    return _Cost(seconds, peak / 1e6)


def _resident_bytes(pid: int) -> int:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
    return 0
