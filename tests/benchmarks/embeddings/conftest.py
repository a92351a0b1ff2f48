import pytest

from ecgeval import open_dataset
from tests.benchmarks.embeddings.planted import write_hospital


@pytest.fixture(scope="session")
def hospitals(tmp_path_factory):
    """Three hospitals of 60 patients, half of them with AF. Tests must not change them."""
    root = tmp_path_factory.mktemp("hospitals")
    names = ("north", "south", "east")
    return {name: write_hospital(root / name, number) for number, name in enumerate(names)}


@pytest.fixture(scope="session")
def two(hospitals):
    return {name: open_dataset(hospitals[name]) for name in ("north", "south")}


@pytest.fixture(scope="session")
def north(two):
    return {"north": two["north"]}


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """As `two`, with 20 patients in each."""
    root, names = tmp_path_factory.mktemp("small"), ("north", "south")
    return {n: open_dataset(write_hospital(root / n, names.index(n), patients=20)) for n in names}
