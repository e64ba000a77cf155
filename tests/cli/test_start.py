"""`start` and `doctor`, for a user whose Jupyter, environment and folders are their own."""

import json
import os
import re
import shutil
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from tornado.ioloop import IOLoop
from tornado.websocket import websocket_connect

from purgatory_lab.cli import lab
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace import progress
from tests.browser import jupyterlab

CASES = Path(__file__).with_name("jupyter")  # each is a user's own jupyter_server_config.py
CRASH = "import os; os._exit(7)"
MODULES = ("queue", "json", "jupyterlab", "ipykernel_launcher", "zmq", "numpy", "purgatory_lab")


class Server:
    def __init__(self, link):
        self.port, self.query = urlsplit(link).port, urlsplit(link).query

    def ask(self, path, method="GET", body=None, with_token=True):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request(method, f"{path}?{self.query * with_token}", body and json.dumps(body))
        with connection.getresponse() as reply:
            return reply.status, reply.read().decode()

    def talk(self, path, message, wanted):
        """Sends the message, and gives the first match in what comes back."""

        async def talk():
            socket = await websocket_connect(f"ws://127.0.0.1:{self.port}{path}?{self.query}")
            await socket.write_message(json.dumps(message))
            heard = ""
            while not (found := re.search(wanted, heard)):
                heard += await socket.read_message()
            socket.close()
            return found[0]

        loop = IOLoop(make_current=False)
        try:
            return loop.run_sync(talk, timeout=120)  # only a bound on a hang
        finally:
            loop.close()

    def run_cell(self, code):
        request = {"name": "python3", "path": "notebooks"}
        kernel = json.loads(self.ask("/api/kernels", "POST", request)[1])["id"]
        header = {"msg_id": "1", "msg_type": "execute_request", "session": "1", "version": "5.3"}
        message = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        message["content"] = {"code": code, "silent": False}
        return self.talk(f"/api/kernels/{kernel}/channels", message, r'"(text|evalue)": "[^"]*')

    def type_in_terminal(self, command):
        name = json.loads(self.ask("/api/terminals", "POST", {})[1])["name"]
        typed = ["stdin", f"{command}; echo status=$?\r"]
        return self.talk(f"/terminals/websocket/{name}", typed, r"status=\d+")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.fixture
def home(tmp_path, workspace, monkeypatch):
    """A user with everything set against the course."""
    home = tmp_path / "home"
    config, data = home / "JUPYTER_CONFIG_DIR", home / "JUPYTER_DATA_DIR"
    write(config / "jupyter_config.json", '{"ServerApp": {"base_url": "/elsewhere/"}}')
    for name in ("jupyter_lab_config.py", "jupyter_notebook_config.py"):
        write(config / name, CRASH)
    write(config / "labconfig/page_config.json", '{"disabledExtensions": {"anywidget": true}}')
    settings = "lab/user-settings/@jupyter-widgets/jupyterlab-manager/plugin.jupyterlab-settings"
    write(config / settings, '{"saveState": false}')
    write(data / "kernels/python3/kernel.json", '{"argv": ["false"], "display_name": "Other"}')
    write(data / "labextensions/other/package.json", "{ cut short")
    write(home / "IPYTHONDIR/profile_default/ipython_config.py", CRASH)
    write(home / "IPYTHONDIR/profile_default/startup/00.py", CRASH)
    write(home / "JUPYTER_RUNTIME_DIR", "a file, where a folder should be")
    write(home / "more/jupyter_server_config.py", CRASH)
    for name in MODULES:
        write(workspace.root / f"{name}.py", CRASH)
        write(workspace.root / "notebooks" / f"{name}.py", CRASH)
    write(workspace.root / "notebooks" / "my_helper.py", "ANSWER = 42")
    variables = {
        "JUPYTER_CONFIG_PATH": home / "more",
        "JUPYTER_PATH": data,
        "JUPYTER_TOKEN": "",
        "JUPYTER_PORT": "none",
        "JUPYTER_GATEWAY_URL": "not a URL",
        "JUPYTERLAB_DIR": home,
        "MPLBACKEND": "none such",
        "PYTHONSTARTUP": home / "more/jupyter_server_config.py",
        "PYTHONPATH": ".",
        "LC_ALL": "C",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return home


@pytest.mark.parametrize(
    "case", ["no-token", pytest.param("preferred-dir", marks=pytest.mark.slow)]
)
def test_the_course_opens_on_loopback_with_a_token_and_its_own_settings(workspace, home, case):
    shutil.copy(CASES / f"{case}.py.txt", home / "JUPYTER_CONFIG_DIR" / "jupyter_server_config.py")
    with jupyterlab(workspace.root, home) as link:
        server = Server(link)
        assert server.ask("/api/contents", with_token=False)[0] == 403
        opened = json.loads(server.ask(address := f"/api/contents/{chapters()[0]}")[1])
        assert server.ask(address, "PUT", opened)[0] == 200
        assert len([*workspace.cache.glob("typed/warm_up-*")]) == 1
        assert '"name": "anywidget"' in server.ask("/lab")[1]
        widgets = server.ask("/lab/api/settings/@jupyter-widgets/jupyterlab-manager:plugin")[1]
        assert json.loads(widgets)["schema"]["properties"]["saveState"]["default"] is True
        assert json.loads(widgets)["settings"] == {}
        code = "import matplotlib, numpy, my_helper; print(my_helper.ANSWER, 'é', end='')"
        assert server.run_cell(code) == r'"text": "42 \u00e9'
        if os.name != "nt":
            assert server.type_in_terminal("purgatory-lab hint warm_up") == "status=0"


def test_an_answer_that_cannot_be_checked_does_not_stop_the_course_opening(workspace, monkeypatch):
    def cannot(*_):
        raise CourseError("the check could not be done")

    monkeypatch.setattr(progress, "check_file", cannot)
    workspace.save(exercises()["gauges"], b"x = 1")
    assert lab.next_notebook(workspace) == chapters()[6]


@pytest.mark.slow
def test_doctor_names_a_server_that_cannot_start_and_a_damaged_notebook(workspace, tmp_path, cli):
    write(tmp_path / "libraries/jupyterlab.py", "raise ImportError('this is another jupyterlab')")
    write(workspace.root / chapters()[3], "")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "libraries")}
    done = cli("doctor", cwd=workspace.root, env=environment)
    assert (done.returncode, done.stdout.count("FAULT")) == (1, 2)
    for words in ("another jupyterlab", "Unset PYTHONPATH", f"{chapters()[3]} is damaged"):
        assert words in done.stdout
