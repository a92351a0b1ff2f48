import pytest

from tests.benchmarks.embeddings.planted import write_hospital


@pytest.fixture(scope="session")
def hospitals(tmp_path_factory):
    """Three hospitals of 60 patients, half of them with AF. Tests must not change them."""
    root = tmp_path_factory.mktemp("hospitals")
    names = ("north", "south", "east")
    return {name: write_hospital(root / name, number) for number, name in enumerate(names)}


@pytest.fixture
def north(hospitals):
    return {"north": hospitals["north"]}


@pytest.fixture
def two(hospitals):
    return {name: hospitals[name] for name in ("north", "south")}
