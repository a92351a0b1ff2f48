import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from ecgeval.cli.main import main

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--require-all-files",
        action="store_true",
        help="Fail if a test file under tests/ is not collected.",
    )


def pytest_configure(config):
    # Under xdist, only the main process hears of every test.
    if config.getoption("--require-all-files") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_RequireAllFiles())


class _RequireAllFiles:
    """Pytest passes over some names of files and folders in silence."""

    def __init__(self):
        self.collected, self.missed = set(), []

    def pytest_runtest_logreport(self, report):
        self.collected.add(report.nodeid.partition("::")[0])

    def pytest_collectreport(self, report):
        if report.skipped:
            self.collected.add(report.nodeid)

    def pytest_sessionfinish(self, session):
        if session.exitstatus != pytest.ExitCode.OK:
            return  # It may have stopped early.
        root = session.config.rootpath
        files = {
            file.relative_to(root).as_posix()
            for file in root.glob("tests/**/*.py")
            if file.name.startswith("test_") or _has_tests(file)
        }
        if missed := sorted(files - self.collected):
            self.missed, session.exitstatus = missed, pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for file in self.missed:
            terminalreporter.write_line(f"NOT COLLECTED {file}", red=True)


def _has_tests(file):
    # A fixture is no test, whatever its name.
    source = re.sub(r"@pytest\.fixture.*\ndef ", "", file.read_text("utf-8"))
    return re.search(r"^(def test_|class Test)", source, re.MULTILINE)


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


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """Each pytest worker has one core. Threads that share it spin, and make a test far slower."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    with threadpool_limits(1):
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
