"""A model's outputs in a run folder's matrix, computing only the rows that it lacks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ecgeval.datasets.record import Record
from ecgeval.models.encoders.bulk import Transform, embed_records, require_unchanged
from ecgeval.models.encoders.protocol import EncoderBackend, Vector
from ecgeval.parallel import Workers
from ecgeval.results.matrix import MatrixStore, open_matrix
from ecgeval.results.resumable import resumable_stream
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import Failure


def fill_matrix(
    encoder: EncoderBackend,
    records: Sequence[Record],
    rows: Sequence[int],
    file: Path,
    workers: Workers,
    *,
    run: RunFolder,
    label: str,
    dataset: str | None = None,
    transform: Transform | None = None,
    use_cache: bool = True,
) -> dict[int, str]:
    """Fill these `rows` of a matrix that has one for each record, and say why any stays empty.

    It refuses to go on if the model no longer gives the rows that are there. If every row fails,
    no file is made. `embed_records` describes the last three arguments.
    """
    matrix = MatrixStore(file, len(records))
    if stored := [row for row in rows if matrix.has(row)]:
        stored = stored[:: max(len(stored) // 64, 1)]  # So that a large matrix is not read whole.
        sample, vectors = [records[row] for row in stored], open_matrix(file)[stored]
        require_unchanged(encoder, sample, vectors, run, transform)

    def embed(missing: Iterator[int]) -> Iterator[Vector | Failure]:
        return embed_records(
            encoder,
            [records[row] for row in missing],
            workers,
            run=run,
            dataset=dataset,
            transform=transform,
            use_cache=use_cache,
            width=open_matrix(file).shape[1] if file.exists() else None,
        )

    outcomes = zip(rows, resumable_stream(embed, rows, store=matrix, label=label), strict=True)
    return {row: outcome.cause for row, outcome in outcomes if isinstance(outcome, Failure)}
