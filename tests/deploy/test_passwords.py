"""On Kubernetes, a password opens one learner's workspace and no other."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
import yaml
from traitlets.config import Config

from purgatory_lab.course.exercise import material
from tests.programs import run

SCRIPT = material() / "deploy" / "make_passwords.py"


def make(path, *names):
    return dict(line.split("\t") for line in run(sys.executable, SCRIPT, path, *names).splitlines())


def test_a_latecomer_changes_nobodys_password(tmp_path):
    path = tmp_path / "hub" / "passwords.json"
    first = make(path, "Ana", "ben")
    make(path, "cy")
    everyone = make(path, "ana", "ben", "cy")
    assert first.items() < everyone.items() and len(set(everyone.values())) == 3
    assert os.name == "nt" or path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "Usage"),
        (["a/b"], "cannot be a name"),
        (["ana", "Ana"], "twice"),
        (["ana"], "not a file"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(tmp_path, names, message):
    (path := tmp_path / "notes").write_text("mine")
    done = subprocess.run([sys.executable, SCRIPT, path, *names], capture_output=True, text=True)
    assert (done.returncode, message in done.stderr, path.read_text()) == (1, True, "mine")


@pytest.mark.slow  # only those have JupyterHub
def test_a_password_logs_in_its_own_learner_only(tmp_path):
    own = make(tmp_path / "passwords.json", "ana", "ben")
    values = yaml.safe_load((material() / "deploy" / "kubernetes-values.yaml").read_bytes())

    def logs_in_as(name, password, given):
        config = Config(given)
        for code in values["hub"]["extraConfig"].values():  # as the chart does
            exec(code, {"c": config})
        authenticator = config.JupyterHub.authenticator_class(config=config)
        form = {"username": name, "password": password}
        user = asyncio.run(authenticator.get_authenticated_user(None, form))
        return user and user["name"]

    given = json.loads((tmp_path / "passwords.json").read_bytes())["hub"]["config"]
    assert logs_in_as("Ana", own["ana"], given) == "ana"
    for name, password in ("ben", own["ana"]), ("cy", own["ana"]), ("cy", ""), ("ana", "é"):
        assert logs_in_as(name, password, given) is None
    assert logs_in_as("ana", own["ana"], {}) is None
