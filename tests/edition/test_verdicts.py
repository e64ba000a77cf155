"""Each answer gets the verdict in a browser that the desktop's tests require of it."""

import json

import pytest

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker import isolation
from purgatory_lab.course.checker.outcome import MAX_CHECK_S, MAX_MEMORY_BYTES, Outcome
from tests.browser import new_page
from tests.course.answers import ANSWERS, SAVED, edited

pytestmark = pytest.mark.slow

CHECK = """async ([script, ...job]) => {
    window.checker ??= new (await import(script)).Checker();
    return checker.check(...job);
}"""
ONLY_A_COMPILER_CAN_TELL = ("numba cannot compile", "Compiled: ", "is_live(", "in zip(", "`:=`")


@pytest.fixture
def check(host, monkeypatch, tmp_path):
    (course,) = host.folder.glob("course-*")
    with new_page() as page:
        page.goto(f"{host.url}/{course.name}/sizes.json")

        def isolated(exercise, path):
            files = json.dumps({str(path): path.read_text()})
            job = exercise.check.__module__, exercise.check.__name__, str(path), files
            script = f"{host.url}/{course.name}/checker.js"
            done = json.loads(page.evaluate(CHECK, [script, *job, MAX_MEMORY_BYTES, MAX_CHECK_S]))
            return Outcome(done["state"], done["stacks"], done["stoppedFor"])

        def check(name, text):
            (path := tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
            return isolation.check_file(exercises()[name], path)

        monkeypatch.setattr(isolation, "isolated", isolated)
        yield check


def answers():
    yield from ((name, edited(name), None) for name in exercises())
    yield from ((name, edited(name, *edits), told) for name, told, edits in ANSWERS if told)
    for path in (path for path in SAVED if path.parent.name != "right"):
        text = path.read_text(encoding="utf-8")
        yield path.stem.partition("--")[0], text, text.split("# It is told: ")[1].strip()


@pytest.mark.parametrize("third", range(3))
def test_every_solution_and_wrong_answer(check, third):
    differences = []
    for name, text, told in [*answers()][third::3]:
        verdict = check(name, text)
        if told is None or any(words in told for words in ONLY_A_COMPILER_CAN_TELL):
            is_same = (
                verdict.status == "passed" and verdict.is_partial == exercises()[name].is_kernel
            )
        else:
            is_same = verdict.status == "failed" and told in verdict.message
        differences += [(name, told, verdict.message)] * (not is_same)
    assert not differences, "\n".join(map(str, differences))


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("while True: pass", "It did not finish"),
        (
            "for _ in iter(int, 1): a = a, bytearray(9999)",
            "keeps growing",
        ),
    ],
)
def test_an_answer_that_runs_away_is_stopped_at_its_line(check, line, told):
    verdict = check("warm_up", f"def wait_ms(a, b):\n    {line}\n")
    assert told in verdict.message and verdict.message.endswith(line)
    assert check("warm_up", edited("warm_up")).status == "passed"
