"""Chapter 15: whatever keeps the contract runs the broker, serves clients, and is exported."""

import inspect
import sys
from pathlib import Path

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.notebook.mine import parts_of
from purgatory_lab.course.project.export import export
from purgatory_lab.server import Server
from purgatory_lab.sim import simulate
from purgatory_lab.views import dashboard
from tests.course.test_export import WITHOUT_THE_COURSE, run_on
from tests.programs import run
from tools.raw_client import RawClient, batch, fetch_frame, produce_frame

RIGHT = Path(__file__).with_name("saved") / "right"
HOMES = {
    "blank_wheel": "timers/wheel.py",
    "blank_purgatory": "purgatory/purgatory.py",
    "blank_requests": "broker/delayed_requests.py",
}
SETTINGS = {"duration.ms": 3000, "partitions": 3, "follower.lag.ms": 40, "fetch.min.bytes": 4000}


def write_pages(workspace, design, names=HOMES):
    for name in names:
        exercise = exercises()[name]
        path = exercise.solution if design == "ours" else RIGHT / f"{name}--{design}.py"
        workspace.save(exercise, path.read_bytes())


def whose(parts):
    return " ".join(parts.credit.lines)


def answers(parts=None):
    """All that a client can see. How many dead entries there are is the design's own business."""
    return simulate(SETTINGS, parts).report()["requests"]


DESIGNS = sorted(path.stem.partition("--")[2] for path in RIGHT.glob("blank_wheel--*"))


@pytest.fixture(params=["ours", *(pytest.param(d, marks=pytest.mark.slow) for d in DESIGNS)])
def pages(request, all_solved):
    write_pages(all_solved, request.param)
    return all_solved


def test_pages_run_the_simulation_and_the_dashboard(pages):
    parts = parts_of(pages, 15)
    assert all(name in whose(parts) for name in HOMES) and "force_complete" not in whose(parts)
    assert inspect.getfile(parts.purgatory.check_and_complete).endswith("blank_purgatory.py")
    assert answers(parts) == answers()
    assert "Fetch purgatory" in dashboard(parts)._repr_mimebundle_()["image/svg+xml"]


def test_earlier_chapters_keep_the_step_answers(all_solved):
    parts = parts_of(all_solved, 9)
    assert "force_complete" in whose(parts) and "blank" not in whose(parts)
    assert inspect.getfile(parts.purgatory.check_and_complete).endswith("check_and_complete.py")


def test_a_page_that_fails_is_left_out_and_named(solved):
    solved.save(exercises()["blank_wheel"], b"class WheelTimer:\n    pass\n")
    parts = parts_of(solved, 15)
    assert "Left out until it passes: blank_wheel" in whose(parts)
    assert "kernel_place" in whose(parts)


def test_pages_serve_a_real_client_by_event_and_by_their_own_reaper(pages):
    with Server({}, parts_of(pages)) as server:
        port = int(server.address.rpartition(":")[2])
        producer = RawClient(port)
        producer.create("t")
        assert not RawClient(port).send(fetch_frame(wait_ms=20)).fetched().records
        consumer = RawClient(port).send(fetch_frame(wait_ms=600_000))
        assert producer.send(produce_frame(batch(b"hello"))).produced().error_code == 0
        assert b"hello" in consumer.fetched().records


@pytest.mark.slow
def test_an_export_of_pages_passes_its_tests_and_runs_as_they_do(pages, tmp_path):
    export(pages, project := tmp_path / "project")
    for name, home in HOMES.items():
        last_line = (pages.root / exercises()[name].file).read_text().splitlines()[-1]
        assert last_line in (project / "my_purgatory" / home).read_text()
    assert not (project / "my_purgatory/purgatory/watchers.py").exists()
    run(sys.executable, "-c", WITHOUT_THE_COURSE, cwd=project)
    assert run(sys.executable, "example.py", cwd=project).count("is answered: NONE") == 3
    mine = run_on(sys.executable, "purgatory_lab.course", "wheel", pages.root)
    assert run_on(sys.executable, "my_purgatory", "wheel", project) == mine


@pytest.mark.slow
@pytest.mark.parametrize("name", HOMES)
def test_one_page_alone_works_among_the_steps(solved, tmp_path, name):
    write_pages(solved, "ours", [name])
    assert answers(parts_of(solved, 15)) == answers()
    export(solved, project := tmp_path / "project")
    run(sys.executable, "-c", WITHOUT_THE_COURSE, cwd=project)
