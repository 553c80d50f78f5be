import math
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import psutil
import pytest

from cognee_memd.search import embedder, model, ranking
from cognee_memd.store import vectors
from tests.harness import DECISION, QUESTION, REASON, Home, wait_for

IN_CACHE = "hub" / model.folder().relative_to(model.cache())
needs_runtime = pytest.mark.skipif(not model.runnable(), reason="onnxruntime is not installed")


class Hub(BaseHTTPRequestHandler):
    """Serves the files in `server.folder` as Hugging Face does, or refuses if there is none."""

    def do_HEAD(self):
        self.server.requests += 1
        if self.server.folder is None:
            self.send_error(403)
            return b""
        body = (self.server.folder / self.path.partition(f"{model.REVISION}/")[2]).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{len(body)}"')
        self.send_header("X-Repo-Commit", model.REVISION)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests = None, 0
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def embeddings(home):
    return home.call("import.progress")


@pytest.mark.model
def test_the_daemon_fetches_the_model_when_first_needed(tmp_path, hub, model_env):
    hub.folder = Path(model_env["HF_HOME"], IN_CACHE)
    with Home(tmp_path, **hub.env) as home:
        daemon = psutil.Process(home.start().pid)
        assert home.json("search", "anything") == []
        assert (embeddings(home)["state"], hub.requests) == ("missing", 0)

        home.chat().turn(DECISION)
        wait_for(lambda: not embeddings(home)["waiting"], 100)

        assert embeddings(home)["state"] == "ready"
        assert (tmp_path / ".cache/huggingface" / IN_CACHE / model.WEIGHTS).exists()
        assert daemon.children() == []


@pytest.fixture
def restarted(tmp_path, model_env):
    """A daemon that is not started yet, whose turns are all embedded."""
    with Home(tmp_path, **model_env) as home:
        home.start_forked()
        home.chat().turn(DECISION)
        home.wait_for_model()
        home.kill()
        yield home


@pytest.mark.model
def test_a_session_start_loads_the_model(restarted):
    restarted.start_forked()
    assert not embeddings(restarted)["loaded"]

    restarted.chat().send("SessionStart", source="startup")

    wait_for(lambda: embeddings(restarted)["loaded"], 100)


@pytest.mark.model
@pytest.mark.anyio
async def test_keywords_answer_a_prompt_while_the_model_loads(memory, monkeypatch):
    began, may_finish, load = threading.Event(), threading.Event(), embedder.load

    def load_slowly():
        began.set()
        may_finish.wait()
        return load()

    monkeypatch.setattr(embedder, "load", load_slowly)
    monkeypatch.setattr(ranking, "MODEL_PATIENCE_SECONDS", math.inf)  # so any wait is for good
    try:
        turn = await memory.add(DECISION)
        await anyio.to_thread.run_sync(began.wait)
        with anyio.fail_after(30):
            assert await memory.injected(QUESTION) == [turn]
        assert not (await memory.ranker.progress()).loaded
    finally:
        may_finish.set()

    assert await memory.found(QUESTION) == [turn]  # a search that was asked for does wait
    assert (await memory.ranker.progress()).loaded


@needs_runtime
def test_a_failed_fetch_is_reported_once_and_keywords_serve(tmp_path, hub):
    with Home(tmp_path, **hub.env) as home:
        home.start()
        home.chat().turn(DECISION)
        wait_for(lambda: "embedding-model" in home.problems(), 100)
        asked = hub.requests

        assert REASON in home.chat().turn(QUESTION)
        assert (embeddings(home)["state"], hub.requests) == ("missing", asked)


@pytest.mark.parametrize(
    ("setting", "state"),
    [
        ({"HF_HUB_OFFLINE": "1"}, "missing" if model.runnable() else "unsupported"),
        ({"COGNEE_EMBEDDINGS": "false"}, "off"),
    ],
)
def test_nothing_is_fetched_against_the_users_wish(tmp_path, hub, setting, state):
    with Home(tmp_path, **hub.env | setting) as home:
        home.start()
        home.chat().turn(DECISION)

        assert home.json("search", QUESTION)
        assert (embeddings(home)["state"], hub.requests, home.problems()) == (state, 0, [])


@needs_runtime
def test_a_damaged_model_is_reported_and_keywords_serve(cold_home):
    for name in (model.WEIGHTS, model.TOKENIZER):
        file = cold_home.path / ".cache/huggingface" / IN_CACHE / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("cut short")
    cold_home.start()
    cold_home.chat().turn(DECISION)
    wait_for(lambda: "embedding-model" in cold_home.problems())

    assert REASON in cold_home.json("search", QUESTION)[0]["text"]
    assert embeddings(cold_home)["state"] == "missing"


def test_without_onnxruntime_keywords_serve_and_setup_and_status_say_so(tmp_path, hub):
    hidden = (
        "import sys; sys.modules['onnxruntime'] = None; from cognee_memd import cli; cli.main()"
    )
    with Home(tmp_path, **hub.env) as home:
        home.spawn(sys.executable, "-c", hidden, "serve")
        home.wait_until_up()
        home.chat().turn(DECISION)
        wait_for(lambda: REASON in home.chat().prompt(QUESTION))
        setup = [sys.executable, "-c", hidden, "setup", "--yes", "--host", "cursor"]

        assert "Recall is by keywords" in subprocess.check_output(setup, env=home.env, text=True)
        assert "keywords only (onnxruntime is not installed" in home.cli("status").stdout
        assert (embeddings(home)["state"], hub.requests, home.problems()) == ("unsupported", 0, [])


def test_the_fetch_command_says_why_it_failed(cold_home):
    done = subprocess.run(model.FETCH, env=cold_home.env, capture_output=True, text=True)

    assert (done.returncode, "HF_HUB_OFFLINE" in done.stderr) == (1, True)


@pytest.mark.anyio
async def test_the_newest_turns_wait_least_and_a_changed_turn_gets_no_stale_vector(memory):
    new = await memory.add("newer", at=2e9)
    await memory.add("older", at=1e9)
    batch = await memory.store.read(vectors.waiting, model.NAME, 2)
    assert [each.source.text.said for each in batch] == [["newer"], ["older"]]

    await memory.forget(new)
    made = {turn.change: vectors.Embedding(b"\1" * 384, b"\1" * 48) for turn in batch}
    await memory.store.write(vectors.save, model.NAME, made)

    assert await stored_vectors(memory) == [(new + 1, model.NAME, 384)]


@pytest.mark.model
@pytest.mark.anyio
async def test_another_models_vectors_are_made_again(memory):
    texts = ["Cache pages in Redis", "Replace the Redis page cache with SQLite", "Paint it blue"]
    added = [await memory.add(text) for text in texts]
    batch = await memory.store.read(vectors.waiting, model.NAME, 3)
    foreign = {turn.change: vectors.Embedding(b"\1" * 7, b"\1") for turn in batch}
    await memory.store.write(vectors.save, "another model", foreign)
    assert (await memory.found("redis cache"))[0] in added[:2]

    await memory.embedded()

    assert await stored_vectors(memory) == [(turn, model.NAME, 384) for turn in added]


async def stored_vectors(memory):
    query = (
        "SELECT turn, model, length(vectors) FROM turn_vectors JOIN indexed_turns USING (turn)"
        " ORDER BY turn"
    )
    return await memory.store.read(lambda db: list(map(tuple, db.execute(query))))
