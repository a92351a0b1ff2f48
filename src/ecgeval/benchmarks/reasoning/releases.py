"""The published case files: telling their releases apart, and fetching one from the Hub."""

from collections.abc import Iterator
from pathlib import Path

from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import file_digest

REPOSITORY = "Jwoo5/ECG-Reasoning-Benchmark"
SOURCES = ("ptbxl", "mimic_iv_ecg")
PAPER_RELEASE = "0.0.1"

# SHA-256 of each file's bytes and, where the file could be had, of its content.
_RELEASES = {
    "76334ba25ca12b4a9c6144b22a4772f5bf695a160179e846f1ba48359b228153": "0.0.1",
    "061eed6209eba5591ab336fe5f7d61c526e7778b40c87cab56e5af410a2d3f24": "0.0.1",
    "2d111938d3c96e5633cd0879631b19fe1ff46cae6335ac6411361e0747b994d1": "0.0.1",
    "82039ac449e1b2cb3c5ec787d602ecd9e6025bfbbf7a2604d79942d95363bbfb": "0.0.1",
    "353ddc413b68c751a0e2c5c44a11a182de4519e278c5ae49fe0bf089c674b39b": "0.0.2",
}


def release_of(sha256: str | None) -> str | None:
    return _RELEASES.get(sha256 or "")


def download(source: str, release: str | None = None) -> Path:
    """The source's newest file, or the newest in the Hub's history that is of `release`."""
    try:
        for file in _versions(source, with_history=release is not None):
            if release in (None, release_of(file_digest(file))):
                return file
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        cause = f"could not be fetched ({str(error).strip().partition(chr(10))[0]})"
    else:
        cause = f"has no {source} file" + (f" of release {release}" if release else "")
    raise EcgevalError(
        cause,
        source=f"huggingface.co/datasets/{REPOSITORY}",
        cure=f"Get data/{source}.jsonl from github.com/Jwoo5/ecg-reasoning-benchmark, and give "
        "its path.",
    )


def _versions(source: str, *, with_history: bool) -> Iterator[Path]:
    import huggingface_hub as hub

    def files_at(revision: str | None) -> list[Path]:
        patterns = [f"*{source}*.jsonl", f"*{source}*.parquet"]
        folder = Path(
            hub.snapshot_download(
                REPOSITORY, repo_type="dataset", revision=revision, allow_patterns=patterns
            )
        )
        for suffix in (".jsonl", ".parquet"):
            files = [f for f in folder.rglob(f"*{suffix}") if source in str(f.relative_to(folder))]
            # With a set in several pieces, one piece would pass for the whole.
            if len(files) == 1:
                return files
        return []

    yield from files_at(None)
    if with_history:
        for commit in hub.HfApi().list_repo_commits(REPOSITORY, repo_type="dataset")[1:]:
            yield from files_at(commit.commit_id)
