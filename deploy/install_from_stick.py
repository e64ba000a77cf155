"""Installs Purgatory Lab from this folder, with no network: `python install.py [FOLDER]`.

It goes in FOLDER, or in purgatory-lab in your home folder. Running it again keeps your work.
"""

import os
import platform
import subprocess
import sys
import sysconfig
from pathlib import Path

WHEELS = Path(__file__).resolve().parent / "wheels"


def this_computer() -> str:
    arm = platform.machine().lower() in ("arm64", "aarch64")
    systems = {"Windows": "windows", "Darwin": "macos" if arm else "macos-intel"}
    system = systems.get(platform.system(), "linux-arm" if arm else "linux")
    return f"{system}-{sys.version_info.major}.{sys.version_info.minor}"


def run(*command: object) -> None:
    if subprocess.call([*map(str, command)]):
        sys.exit("The install failed: see above. Nothing of yours has been changed.")


def main(folder: str = "~/purgatory-lab") -> None:
    if sysconfig.get_platform() in ("win-arm64", "win32"):
        sys.exit("Install the 64-bit Intel (x64) build of Python, which also runs on ARM.")
    listing = WHEELS / f"{this_computer()}.txt"
    if not listing.exists():
        offered = ", ".join(sorted(path.stem for path in WHEELS.glob("*.txt")))
        sys.exit(
            f"This is {this_computer()}, and the stick has only: {offered}. Use such a Python."
        )
    home = Path(folder).expanduser().resolve()
    scripts = home / ".venv" / ("Scripts" if os.name == "nt" else "bin")
    print(f"Installing into {home}. This takes a few minutes.", flush=True)
    run(sys.executable, "-m", "venv", home / ".venv")
    offline = ["--quiet", "--no-index", "--no-deps", "--force-reinstall", "--find-links", WHEELS]
    run(scripts / "python", "-m", "pip", "install", *offline, "-r", listing, "purgatory-lab")
    run(scripts / "purgatory-lab", "init", home / "workspace")
    call = "& " if os.name == "nt" else ""  # PowerShell's way to run a quoted path
    print("You can take the stick out. To open the course, run:")
    print(f'  {call}"{scripts / "purgatory-lab"}" start "{home / "workspace"}"')


if __name__ == "__main__":
    main(*sys.argv[1:2])
