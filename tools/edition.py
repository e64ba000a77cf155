"""Builds the browser edition: JupyterLite, with a Python that has the course in it.

`python -m tools.edition FOLDER` builds it alone. Everything that it loads is in that folder.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from purgatory_lab.course.exercise import PACKAGE, material

PYODIDE = "314.0.8"
_PYTHON = ["--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"]
# These two are compiled, and the versions in constraints.txt have no wheel for a browser.
_NUMPY, _RPDS = "numpy==2.6.0", "rpds-py==2026.12.2"
_CHECKER_NEEDS = ("webencodings",)
_KERNEL_NEEDS = (
    *("ipython", "asttokens", "executing", "ipython-pygments-lexers", "matplotlib-inline"),
    *("prompt-toolkit", "pure-eval", "pygments", "stack-data", "traitlets", "wcwidth"),
    *("anywidget", "comm", "ipywidgets", "psygnal", "typing-extensions", "prometheus-client"),
    *("nbformat", "attrs", "fastjsonschema", "jsonschema", "jsonschema-specifications"),
    *("jupyter-core", "platformdirs", "referencing", "micropip"),
)
_RUNTIME = ("pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
_EXTENSIONS = ("@jupyterlite/pyodide-kernel-extension", "@jupyter-widgets", "anywidget")
_INSTALLED = Path(sys.prefix, "share", "jupyter", "labextensions")
_SCRIPTS = Path(__file__).with_name("site_assets") / "edition"
_NOT_SERVED = (
    "A chapter cannot run from a folder. In the site's folder, run "
    "python -m http.server --bind 127.0.0.1 and open http://127.0.0.1:8000"
)
_KERNEL_PLUGIN = f"{_EXTENSIONS[0]}:kernel"
# The page itself may come from a browser's cache, so it names no version. It asks the host which
# one is there, and JupyterLite then finds that same answer in the cache. If the host is away, the
# cached version opens, so that a learner can still save their work.
_GATE = f"""if (location.protocol === 'file:') return alert({json.dumps(_NOT_SERVED)});
    const site = new URL('../jupyter-lite.json', location);
    const reply = await fetch(site, {{ cache: 'no-cache' }}).catch(() => fetch(site));
    const plugins = (await reply.json())['jupyter-config-data'].litePluginSettings;
    const kernel = new URL(plugins['{_KERNEL_PLUGIN}'].pyodideUrl, site);
    if (!(await (await import(new URL('page.js', kernel))).ready())) return;
"""
_LAB_SETTINGS = PACKAGE / "cli" / "lab_settings" / "overrides.json"


def build(target: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        course, scratch = Path(temporary, "course"), Path(temporary)
        shutil.copytree(_SCRIPTS, course)
        _add_pyodide(course / "pyodide", scratch)
        _add_packages(course, scratch)
        first = [*(f"pyodide/{name}" for name in _RUNTIME), "course.zip", "kernel.zip"]
        sizes = {name: (course / name).stat().st_size for name in first}
        (course / "sizes.json").write_text(json.dumps(sizes), encoding="utf-8")
        # Named for what it holds, so that no browser mixes two versions, and each sees a new one.
        contents = b"".join(data for _, data in _files_in(course))
        name = f"course-{hashlib.sha256(contents).hexdigest()[:12]}"
        _add_jupyterlite(scratch / "site", scratch / "lite", name)
        shutil.copytree(course, scratch / "site" / name)
        shutil.copytree(scratch / "site", target, dirs_exist_ok=True)


def _add_pyodide(folder: Path, scratch: Path) -> None:
    if not (npm := shutil.which("npm")):
        sys.exit("The browser edition gets its Python with npm. Install Node.js, and try again.")
    _run(npm, "pack", "--silent", f"pyodide@{PYODIDE}", "--pack-destination", scratch)
    with tarfile.open(scratch / f"pyodide-{PYODIDE}.tgz") as archive:
        archive.extractall(scratch, filter="data")
    folder.mkdir()
    for name in _RUNTIME:
        shutil.copy(scratch / "package" / name, folder)
    shutil.copy(scratch / "package" / "pyodide.mjs", folder / "pyodide.js")
    lock = json.loads((scratch / "package" / "pyodide-lock.json").read_bytes())
    (folder / "pyodide-lock.json").write_text(json.dumps(lock | {"packages": {}}), encoding="utf-8")


def _add_packages(course: Path, scratch: Path) -> None:
    pins: list[str | Path] = ["--constraint", material() / "constraints.txt"]
    lites = (_INSTALLED / _EXTENSIONS[0]).glob("static/pypi/*.whl")
    wanted: list[tuple[str, list[str | Path]]] = [
        ("course", [*pins, *_CHECKER_NEEDS]),
        ("kernel", [*pins, *_KERNEL_NEEDS]),
        ("kernel", [_RPDS, *(path for path in lites if "widgets" not in path.name)]),
        ("numpy", [_NUMPY]),
    ]
    ours = scratch / "course.site" / PACKAGE.name
    shutil.copytree(PACKAGE, ours)
    for name in ("notebooks", "exercises", "solutions"):
        shutil.copytree(material() / name, ours / "_material" / name, dirs_exist_ok=True)
    for name, packages in wanted:
        options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", *_PYTHON]
        folder = scratch / f"{name}.site"
        _run(sys.executable, "-m", "pip", "install", *options, "--target", folder, *packages)
        with zipfile.ZipFile(course / f"{name}.zip", "w") as archive:
            for path, data in _files_in(folder):
                if _is_needed(path):
                    archive.writestr(zipfile.ZipInfo(path), data, zipfile.ZIP_DEFLATED)


def _is_needed(path: str) -> bool:
    """pip's records name the folder that it installed into."""
    is_test = "/tests/" in path and not path.startswith(PACKAGE.name)
    is_a_record = path.endswith(("/RECORD", "/direct_url.json", ".pyi"))
    return not (is_test or is_a_record or path.startswith(("bin/", "share/", "etc/")))


def _files_in(folder: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not {"__pycache__", ".ipynb_checkpoints"} & {*path.parts}:
            yield path.relative_to(folder).as_posix(), path.read_bytes()


def _add_jupyterlite(site: Path, lite: Path, course: str) -> None:
    ready = ["micropip", "piplite", "ipykernel", "comm", "pyodide-kernel", "jedi", "ipython"]
    kernel = {
        "pyodideUrl": f"./{course}/kernel.js",
        "disablePyPIFallback": True,
        "loadPyodideOptions": {"packages": ready},
    }
    page = {
        "appName": "Purgatory Lab",
        "contentsStorageName": "Purgatory Lab",
        "exposeAppInBrowser": True,
        # A link opens one chapter, and not every notebook that another tab has open.
        "enableMemoryStorage": True,
        "workspacesStorageDrivers": ["memoryStorageDriver"],
        "litePluginSettings": {_KERNEL_PLUGIN: kernel},
        # A page that is served to a room over plain HTTP may have no service worker.
        "disabledExtensions": [
            "@jupyterlite/application-extension:service-worker-manager",
            "@jupyterlab/logconsole-extension",
        ],
    }
    settings = json.loads(_LAB_SETTINGS.read_bytes())
    settings["@jupyterlab/docmanager-extension:plugin"] = {"autosaveInterval": 5}
    lite.mkdir()
    for name, value in {
        "jupyter-lite.json": {"jupyter-lite-schema-version": 0, "jupyter-config-data": page},
        "overrides.json": settings,
    }.items():
        (lite / name).write_text(json.dumps(value), encoding="utf-8")
    options = ["--apps=lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    _run(sys.executable, "-m", "jupyterlite_core", "build", *options, "--output-dir", site, at=lite)
    index, start = site / "lab" / "index.html", "await import(\n"
    before, found, after = index.read_text(encoding="utf-8").partition(start)
    if not found:
        sys.exit("JupyterLite's page has changed: it no longer starts in the way that is expected.")
    index.write_text(before + _GATE + start + after, encoding="utf-8")


def _run(*command: str | Path, at: Path | None = None) -> None:
    done = subprocess.run(command, cwd=at, capture_output=True, errors="replace")
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nThe browser edition could not be built: see above.")


if __name__ == "__main__":
    build(Path(sys.argv[1]).resolve())
