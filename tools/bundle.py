"""Builds a folder for a USB stick, from which the course installs with no network."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from purgatory_lab.course.exercise import material
from tasks import wanted_instead
from tools.folders import claim

PYTHONS = ("3.11", "3.12", "3.13", "3.14")


def _linux(machine: str) -> tuple[str, list[str]]:
    older = [f"manylinux_2_{minor}_{machine}" for minor in range(17, 29)]
    return f"{machine}-manylinux_2_28", [
        *older,
        f"manylinux2014_{machine}",
        f"manylinux1_{machine}",
    ]


# For each platform: uv's name for it, and the wheel tags that pip may take.
PLATFORMS = {
    "linux": _linux("x86_64"),
    "linux-arm": _linux("aarch64"),
    "windows": ("x86_64-pc-windows-msvc", ["win_amd64"]),
    "macos": ("aarch64-apple-darwin", ["macosx_13_0_arm64"]),
    "macos-intel": ("x86_64-apple-darwin", ["macosx_13_0_x86_64"]),
}


def resolve(platform: str, python: str) -> str:
    """Exact requirements, every one of which has a wheel there. pip cannot do this for another
    platform, because it judges environment markers by the machine that it runs on."""
    if instead := wanted_instead(PLATFORMS[platform][1][0], (3, int(python.partition(".")[2]))):
        sys.exit(f"There are no wheels for {platform} with Python {python}. Choose {instead}.")
    pins = ["--constraint", "constraints.txt"]
    target = ["--python-platform", PLATFORMS[platform][0], "--python-version", python]
    quiet = ["--quiet", "--no-header", "--no-annotate"]
    return _run(
        "uv", "pip", "compile", "pyproject.toml", "--only-binary=:all:", *pins, *target, *quiet
    )


def build(folder: Path, platforms: list[str], pythons: list[str]) -> None:
    wanted = {(name, python): resolve(name, python) for name in platforms for python in pythons}
    claim(folder)
    wheels = folder / "wheels"
    with tempfile.TemporaryDirectory() as built:
        _run("uv", "build", "--quiet", "--wheel", "--out-dir", built)
        shutil.copytree(built, wheels, ignore=shutil.ignore_patterns(".*"))
    for (platform, python), requirements in wanted.items():
        print(f"Downloading for {platform}, Python {python}", flush=True)
        listing = wheels / f"{platform}-{python}.txt"
        listing.write_text(requirements, encoding="utf-8")
        tags = [f"--platform={tag}" for tag in PLATFORMS[platform][1]]
        options = ["--no-deps", "--only-binary=:all:", f"--python-version={python}", *tags]
        _run("pip", "download", "--quiet", *options, "--dest", str(wheels), "-r", str(listing))
    shutil.copy(material() / "deploy" / "install_from_stick.py", folder / "install.py")


def _run(module: str, *arguments: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    done = subprocess.run(command, cwd=material(), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{module} failed: see above.")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser("make bundle", description=__doc__)
    parser.add_argument(
        "--platform", nargs="+", choices=PLATFORMS, default=["linux", "macos", "windows"]
    )
    parser.add_argument("--python", nargs="+", choices=PYTHONS, default=["3.13"])
    parser.add_argument("--out", type=Path, default=Path("bundle"), metavar="FOLDER")
    parser.add_argument("--no-site", action="store_true", help="leave out the reading copy")
    given = parser.parse_args()
    folder = given.out.resolve()
    build(folder, given.platform, given.python)
    if not given.no_site:
        _run("tools.site", str(folder / "site"))
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    print(f"{folder}: {size / 1e6:,.0f} MB. Copy it to a stick, and run install.py from there.")


if __name__ == "__main__":
    main()
