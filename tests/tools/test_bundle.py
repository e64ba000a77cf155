import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tasks import wanted_instead
from tests.programs import need, run
from tools import bundle
from tools.folders import claim

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def test_a_folder_that_holds_something_else_is_never_emptied(tmp_path):
    (tmp_path / "thesis").write_text("years")
    with pytest.raises(SystemExit, match="holds something else"):
        claim(tmp_path)
    assert (tmp_path / "thesis").read_text() == "years"


@pytest.mark.parametrize(
    ("system", "version", "words"),
    [
        ("win-arm64", (3, 13), "x64"),
        ("macosx-x86_64", (3, 14), "Python 3.13"),
        ("linux-x86_64", (3, 10), "from 3.11"),
        ("macosx-arm64", (3, 15), "to 3.14"),
    ],
)
def test_a_python_with_no_wheels_is_told_what_to_install(system, version, words):
    assert words in wanted_instead(system, version)
    assert wanted_instead("macosx-arm64", (3, 14)) == ""


@pytest.mark.slow
@pytest.mark.parametrize("platform", bundle.PLATFORMS)
def test_every_platform_resolves_to_wheels(platform):
    def resolves(python):
        if (platform, python) == ("macos-intel", "3.14"):
            with pytest.raises(SystemExit, match=r"Choose Python 3\.13"):
                bundle.resolve(platform, python)
            return
        requirements = bundle.resolve(platform, python)
        assert "numba==" in requirements
        assert ("pywinpty==" in requirements) == (platform == "windows")

    with ThreadPoolExecutor() as pool:  # most of the time goes on waiting for the index
        list(pool.map(resolves, bundle.PYTHONS))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it takes the network away with unshare")
def test_the_linux_bundle_installs_and_runs_with_no_network(tmp_path):
    stick, home = tmp_path / "a stick", tmp_path / "home"
    bundle.build(stick, ["linux"], [THIS_PYTHON])
    offline = [need("unshare"), "--map-root-user", "--net"]
    if subprocess.call([*offline, "true"]):
        pytest.skip("this machine does not allow a network namespace")
    assert "To open the course" in run(*offline, sys.executable, stick / "install.py", home)
    shutil.rmtree(stick)
    work = home / "workspace"
    shutil.copytree(work / "solutions", work / "exercises", dirs_exist_ok=True)
    command = [*offline, home / ".venv" / "bin" / "purgatory-lab"]
    (verdict,) = json.loads(run(*command, "check", "kernel_cancel", "--json", cwd=work))
    assert verdict["status"] == "passed"
    assert "RemoteTimeMs" in run(*command, "simulate", "--plot", "run.png", cwd=work)
