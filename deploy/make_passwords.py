"""Gives each learner on Kubernetes a password: `python deploy/make_passwords.py FILE NAME...`.

FILE is for `helm --values`. Whoever is in it already keeps their password.
"""

import json
import os
import re
import secrets
import sys
from pathlib import Path


def main(file: str = "", *names: str) -> None:
    if not names:
        sys.exit("Usage: python deploy/make_passwords.py FILE NAME...")
    names = tuple(name.lower() for name in names)  # as JupyterHub does at login
    for name in names:
        if not re.fullmatch(r"\w[\w.@+-]*", name):
            sys.exit(f"{name!r} cannot be a name: use letters, digits and . @ + - _")
        if names.count(name) > 1:
            sys.exit(f"{name} is there twice. Give each learner a name of their own.")
    path, passwords = Path(file), {}
    if path.exists():
        try:
            passwords = json.loads(path.read_bytes())["hub"]["config"]["OwnPassword"]["passwords"]
        except (ValueError, KeyError, TypeError):
            sys.exit(f"{path} is not a file of passwords. It has not been changed.")
    passwords = {name: secrets.token_hex(8) for name in names} | passwords
    values = {"hub": {"config": {"OwnPassword": {"passwords": passwords}}}}
    os.umask(0o077)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(json.dumps(values, indent=2), encoding="utf-8")
    draft.replace(path)
    for name in names:
        print(f"{name}\t{passwords[name]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
