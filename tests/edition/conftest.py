import os

import pytest

from tests.edition.pages import hosted


@pytest.fixture(scope="session")
def edition(tmp_path_factory, worker_id):
    """It is built once, for all of pytest's processes."""
    from filelock import FileLock

    from tools.edition import build

    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "edition"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            build(folder)
            # The older a file, the longer a browser keeps it without asking the host again.
            for path in folder.rglob("*"):
                os.utime(path, (10**9, 10**9))
    return folder


@pytest.fixture
def host(edition):
    with hosted(edition) as made:
        yield made
