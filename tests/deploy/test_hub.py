"""Several learners at once, on the JupyterHub configuration. `-s` prints their memory."""

import os
import re
import socket
import subprocess
import sys
import threading

import psutil
import pytest
from playwright.sync_api import expect

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.exercise import material
from tests.browser import PATIENCE_MS, new_page
from tests.notebooks.test_jupyterlab import run_menu, type_exercise
from tests.programs import kill_family, need

pytestmark = pytest.mark.slow

PASSWORD = "a password for the room"
LEARNERS = ("seat1", "seat2", "seat3")


def free_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def hub(tmp_path):
    need("configurable-http-proxy")
    url = free_url()
    environment = os.environ | {
        "PURGATORY_HUB_FOLDER": str(tmp_path),
        "PURGATORY_HUB_PASSWORD": PASSWORD,
        "PURGATORY_HUB_URL": url,
    }
    command = [
        *(sys.executable, "-m", "jupyterhub", "-f", material() / "deploy" / "jupyterhub_config.py"),
        f"--JupyterHub.hub_bind_url={free_url()}",
        f"--ConfigurableHTTPProxy.api_url={free_url()}",
    ]
    options = {"cwd": tmp_path, "env": environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **options) as process:
        try:
            assert any("JupyterHub is now running" in line for line in process.stderr)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield url, psutil.Process(process.pid)
        finally:
            kill_family(process)


def log_in(page, url, name, password):
    page.goto(url)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_label("Password").press("Enter")


def test_each_learner_gets_a_workspace_of_their_own(hub, tmp_path, cli):
    url, process = hub
    expect.set_options(timeout=PATIENCE_MS)
    with new_page() as stranger:
        for name, password in ("seat1", "a wrong password"), ("..", PASSWORD):
            log_in(stranger, url, name, password)
            expect(stranger.get_by_text("Invalid username or password")).to_be_visible()
        pages = [stranger.context.browser.new_page() for _ in LEARNERS]
        for page, name in zip(pages, LEARNERS, strict=True):
            page.set_default_timeout(PATIENCE_MS)
            log_in(page, url, name, PASSWORD)
        solution = exercises()["warm_up"].solution.read_text(encoding="utf-8")
        for page, answer in zip(pages, (solution, "wait_ms = max", None), strict=True):
            expect(page.get_by_text(re.compile(r"\| Idle"))).to_be_visible()
            if answer:
                type_exercise(page, "warm_up", answer)
            run_menu(page, "Run All Cells")
        for page, status in zip(pages, ("passed", "failed", "not started"), strict=True):
            expect(page.get_by_text(f"warm_up: {status}")).to_be_attached()
            expect(page.locator(".pl-title", has_text="Produces park for")).to_be_attached()
        for server in process.children():
            family = [server, *server.children(recursive=True)]
            print(server.name(), [member.memory_info().rss // 2**20 for member in family], "MiB")
    assert "1 stuck on warm_up" in cli("roster", tmp_path / "learners").stdout
