"""Users' text stays text, keys stay secret, and files that are made to exhaust us are refused."""

import csv
import json
import shutil
import struct
import zlib

import pandas as pd
import pytest

import ecgeval
from tests.faults.commands import first_rows, run, words
from tests.faults.models import HOSTILE
from tests.faults.processes import last_words, python_job
from tests.models.chat.scripted_server import DROP, ScriptedServer, error
from tests.models.user.programs import program

KEY = "sk-made-up-0123456789abcdef"
HOSTILE_MODEL = "python/tests.faults.models:Hostile"


def assert_inert(folder, printed):
    """Nothing that was printed or written under `folder` can act, or holds the key."""
    assert not {"\x1b", "\x07"} & set(printed)
    assert KEY not in printed
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        assert not set(str(file.relative_to(folder))) & set("<>=\x1b ")
        content = file.read_bytes()
        if file.suffix == ".parquet":
            content = pd.read_parquet(file).to_csv().encode()
        assert KEY.encode() not in content, file
        if file.suffix == ".html":
            assert b"<script>alert(1)" not in content
        if file.suffix == ".csv":
            rows = csv.reader(content.decode().splitlines())
            assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.fixture(scope="module")
def hostile(inputs, tmp_path_factory):
    """The same inputs, with hostile file names, ids, patients, labels and reports."""
    folder = tmp_path_factory.mktemp("hostile")
    table = pd.read_csv(inputs["data"])
    for row, path in table["path"].items():
        header = inputs["data"].parent / path
        table.loc[row, "path"] = name = f"=1+1 <b>\x1b[2J..{row}.hea"
        shutil.copy(header, folder / name)
        if row:  # The first fails, so that its name is printed.
            shutil.copy(header.with_suffix(".dat"), folder)
    for column in ("patient_id", "report"):
        table[column] = HOSTILE + table[column].astype(str)
    label = "=1+1 ../../x <script>alert(1)</script>\x1b[2J"
    table["labels"] = [label if "af" in each.split(";") else "norm" for each in table["labels"]]
    table.to_csv(data := folder / "manifest.csv", index=False)
    return inputs | {"data": data, "few": first_rows(data), "label": label}


@pytest.mark.parametrize(
    "name", ["render", "embed", "data info", "images build", "reasoning build", "embeddings run"]
)
def test_ids_and_labels_stay_text(name, hostile, tmp_path):
    out = tmp_path / "one" / "two" / "out"
    command = [hostile["label"] if word == "af" else word for word in words(name, hostile, out)]
    status, *printed = run(word for word in command if word != "--json")
    assert status in (0, 1), printed
    assert all(out in file.parents for file in tmp_path.rglob("*") if file.is_file())
    assert_inert(out, "".join(printed))


@pytest.mark.parametrize("name", ["images run", "reasoning run", "counterfactual run"])
def test_replies_and_a_models_errors_stay_text_and_hold_no_key(name, inputs, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    status, *printed = run([*words(name, inputs, tmp_path, model=HOSTILE_MODEL), "--debug"])
    assert status == 1
    assert "<script>alert(1)</script>" in printed[1]
    assert_inert(tmp_path, "".join(printed))


@pytest.mark.parametrize(
    "given",
    [
        "--token='{}'",
        "--header 'Authorization: Bearer {}'",
        "http://me:{}@127.0.0.1/v1",
        "http://127.0.0.1/v1?key={}&x=1",
    ],
)
def test_a_key_in_a_command_is_hidden_when_the_program_repeats_it(given, tmp_path):
    key = f"{KEY}{zlib.crc32(given.encode())}"  # One that no other test has taught it.
    command = program(tmp_path, "sys.exit(str(sys.argv))")
    with ecgeval.get_chat_model(f"exec/{command} --weights large-one {given.format(key)}") as model:
        with pytest.raises(ecgeval.EcgevalError, match="last printed") as died:
            model.ask(ecgeval.Conversation((ecgeval.Turn("user", "Hello"),)))
        told = f"{died.value} {model.settings()}"
    assert KEY not in told
    assert "--weights large-one" in told


@pytest.mark.parametrize("response", [error(401, f"{KEY} is wrong"), error(400, KEY), DROP])
def test_a_key_in_an_address_is_hidden(response, inputs, tmp_path):
    with ScriptedServer([response]) as server:
        address = server.url.replace("//", f"//me:{KEY}@") + f"?key={KEY}"
        command = words("reasoning run", inputs, tmp_path, model="openai/m")
        command += ["--base-url", address, "--option", "retries=0", "--limit", 1]
        _, *printed = run([*command, "--option=takes=signal"])
    assert_inert(tmp_path, "".join(printed))
    assert server.calls


def test_a_traceback_holds_no_key(inputs, tmp_path):
    model = "python/tests.faults.models:unloadable"
    command = (*words("reasoning run", inputs, tmp_path, model=model), "--debug")
    with python_job("-m", "ecgeval", *command, OPENAI_API_KEY=KEY) as process:
        printed = last_words(process)
    assert "Traceback" in printed
    assert_inert(tmp_path, printed)


@pytest.mark.parametrize("depth", [600, 100_000])
@pytest.mark.parametrize(
    "command",
    [
        "reasoning score {file}",
        "reasoning audit {file}",
        "images score {file}",
        "images audit {file}",
        "images build {data} --task ecg-qa --questions {file} --out {out}",
        "embed {data} --model file/{file} --out {out}/e.parquet",
        "report {out} --out {out}/report.html",
    ],
)
def test_deeply_nested_json_is_refused(command, depth, inputs, tmp_path):
    nest = "[" * depth + "]" * depth
    keys = ("id", "metadata", "data", "conversations", "question", "settings", "text")
    file = tmp_path / "run.json"
    file.write_text("{" + ", ".join(f'"{key}": {nest}' for key in keys) + "}")
    status, _, errors = run(w.format(**inputs, file=file, out=tmp_path) for w in command.split())
    assert status == 2
    assert file.name in errors
    assert "unexpected" not in errors


def test_an_oversized_picture_fails_its_items_and_reaches_no_model(inputs, tmp_path):
    task = shutil.copytree(inputs["task"], tmp_path / "task")
    picture = min(task.rglob("*.png"))
    content = picture.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + content[24:29]
    huge = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    picture.write_bytes(huge)
    with ScriptedServer() as server:
        model = ("--model", "openai/m", "--base-url", server.url, "--json")
        status, printed, _ = run(["images", "run", task, *model, "--out", tmp_path / "run"])
    assert status == 1
    assert "pixels" in json.loads(printed)["failures"][0]["cause"]
    assert server.calls
    assert not any(huge in call.pictures for call in server.calls)
