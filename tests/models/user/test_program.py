import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, suppress

import psutil
import pytest

from ecgeval import EcgevalError
from ecgeval.models.user.program import Hello, Program, RequestError
from tests.models.user.programs import HELLO, program


def ask(running, text="yes"):
    return running.call({"say": text}, "reply")


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_it_starts_again_in_the_folder_where_it_was_made(tmp_path):
    with chdir(tmp_path):
        running = Program(program(tmp_path, "answer['reply'] = os.getcwd()"))
    with closing(running):
        assert tmp_path.samefile(ask(running))


def test_the_hello_may_follow_noise(tmp_path):
    hello = {"ecgeval": 1, "takes": "both", "fingerprint": 3, "trained_on": "ptbxl"}
    start = f"print('Loading {{}}'); print(json.dumps({hello}))"
    with closing(Program(program(tmp_path, start=start))) as running:
        assert running.hello == Hello("both", "3", ("ptbxl",))


@pytest.mark.parametrize(
    "noise",
    [
        "print('Loading...')",
        "print('50%\\r', end='')",
        "print(line, end='')",
        "print(json.dumps(dict(id=request['id'] - 1, reply='late')))",
        "print(json.dumps(dict(log=dict(id=request['id'], reply='quoted'))))",
        "print(json.dumps(dict(reply='no id')), '[1]', 'null', sep='\\n')",
        "sys.stdout.buffer.write(bytes(range(256)))",
        "print('{\"a\":' * 5000)",
        "sys.stderr.write('x' * 2_000_000)",
    ],
)
def test_noise_is_never_taken_for_an_answer(tmp_path, noise):
    with closing(Program(program(tmp_path, noise))) as running:
        assert [ask(running, text) for text in ("é\n{}", "b")] == ["é\n{}", "b"]


@pytest.mark.parametrize("mishap", ["os._exit(3)", "os.kill(os.getpid(), 9)", "time.sleep(600)"])
def test_a_program_that_dies_or_hangs_once_is_started_again(tmp_path, mishap):
    command = program(tmp_path, f"first_time() and {mishap}")
    with closing(Program(command, timeout=2 if "sleep" in mishap else 60)) as running:
        assert ask(running) == "yes"


def test_a_request_that_always_kills_it_fails_alone_with_its_last_words(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    each = "assert request['say'] != 'poison', 'no memory ' + os.environ['OPENAI_API_KEY']"
    with closing(Program(program(tmp_path, each))) as running:
        with pytest.raises(RequestError, match=r"status 1.*AssertionError: no memory \[key\]"):
            ask(running, "poison")
        assert ask(running) == "yes"


def test_an_error_that_it_reports_fails_that_request_with_no_restart(tmp_path):
    each = (
        "answer['error'] = request['say'] == 'bad' and 'too noisy'; answer['reply'] = os.getpid()"
    )
    with closing(Program(program(tmp_path, each))) as running:
        pid = ask(running)
        with pytest.raises(RequestError, match="too noisy"):
            ask(running, "bad")
        assert ask(running) == pid


def test_one_that_stops_reading_cannot_block_a_large_request(tmp_path):
    command = program(tmp_path, start=f"{HELLO}; time.sleep(600)")
    with (
        closing(Program(command, timeout=0.2)) as running,
        pytest.raises(RequestError, match=r"no answer in 0\.2 s"),
    ):
        ask(running, "x" * 1_000_000)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("sys.exit('no weights')", "status 1 before its hello.*no weights"),
        ("""print('{"ecgeval": 2}')""", "version 2"),
    ],
)
def test_one_that_cannot_start_stops_the_run(tmp_path, start, message):
    with pytest.raises(EcgevalError, match=message) as raised:
        ask(Program(program(tmp_path, start=start)))
    assert not isinstance(raised.value, RequestError)


def test_one_that_never_says_hello_is_told_how(tmp_path):
    with pytest.raises(EcgevalError, match=r'no hello in.*{"ecgeval": 1}'):
        ask(Program(program(tmp_path, start=""), start_timeout=0.2))


def test_one_that_comes_back_as_another_model_stops_the_run(tmp_path):
    start = "print(json.dumps(dict(ecgeval=1, fingerprint=os.getpid())))"
    with pytest.raises(EcgevalError, match="another model"):
        ask(Program(program(tmp_path, "first_time() and sys.exit()", start)))


@pytest.mark.parametrize(
    ("command", "message"),
    [("", "names no program"), ("python 'a", "quotes"), ("./absent; true", "No shell is used")],
)
def test_a_bad_command_is_explained(command, message):
    with pytest.raises(EcgevalError, match=message):
        ask(Program(command))


def test_closing_ends_a_call_in_flight_and_whatever_the_program_started(tmp_path):
    each = (
        "if first_time(): helper = subprocess.Popen(['sleep', '600']); "
        "(here / f'{helper.pid}.pid').touch(); helper.wait()"
    )
    with closing(Program(program(tmp_path, each))) as running, ThreadPoolExecutor() as pool:
        call = pool.submit(ask, running)
        until(lambda: any(tmp_path.glob("*.pid")))
        running.close()
        assert isinstance(call.exception(30), RequestError)
        until(lambda: has_ended(int(next(tmp_path.glob("*.pid")).stem)))
        assert ask(running) == "yes"
