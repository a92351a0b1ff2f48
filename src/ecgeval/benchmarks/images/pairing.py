"""Setting two runs side by side."""

from dataclasses import replace

from ecgeval.benchmarks.images.store import read_asked
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder


def aligned(
    one: RunFolder, other: RunFolder, ours: list[Measure], theirs: list[Measure]
) -> tuple[list[Measure], list[Measure]]:
    """Name subsets and items so that equal names mean the same in both runs."""
    # Two builds of a task number their items alike, whichever ECGs they drew.
    records = {each.key: each.entry.record_id for each in read_asked(one)}
    renamed = {
        each.key: f"{each.key} of {record}"
        for each in read_asked(other)
        if (record := each.entry.record_id) and records.get(each.key) not in (None, record)
    }
    theirs = [replace(m, items=[renamed.get(item, item) for item in m.items]) for m in theirs]
    # A run of one subset leaves that key out.
    subsets = [[each["name"] for each in run.record.info["subsets"]] for run in (one, other)]
    if max(map(len, subsets)) > 1:
        ours, theirs = (
            [replace(measure, by={"subset": names[0], **measure.by}) for measure in side]
            for side, names in zip((ours, theirs), subsets, strict=True)
        )
    return ours, theirs
