import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from ecgeval.cli.main import main

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real ECGs, published cases and parity files."""
    folder = os.environ.get("ECGEVAL_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: ECGEVAL_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _keep_away_from_the_users_cache_and_keys(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ECGEVAL_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ECGEVAL_JUDGE_API_KEY"):
            patch.delenv(name, raising=False)
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `ecgeval ARGUMENTS...` in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run
