"""Seeded faults, against an answer inside the learner's own broker."""

from purgatory_lab.course.build import Answer, Program
from purgatory_lab.course.build.parts import parts_from
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.judge import Judge, Wrong
from purgatory_lab.failover import hunt, play
from purgatory_lab.failover.settings import Settings

_SEEDS = 200


def lose_nothing(judge: Judge, ask: str) -> None:
    files = {each: judge.given.company / f"{each.name}.py" for each in exercises().values()}
    company = [Answer(each, path) for each, path in files.items() if path.is_file()]
    parts = parts_from(Program([*company, judge.given]), "wheel")
    whose = "Its broker was the library's."
    if company:
        whose = f"Its broker had your {', '.join(each.exercise.name for each in company)}."
    safe = Settings()
    story = hunt(safe, parts, _SEEDS, lambda n: judge.scenario(f"The faults of seed {n}.", 15))
    if story:
        judge.scenario(f"The settings are safe: {safe}. Yet this story loses a record.")
        judge.monitor.lost_records(play(story.steps, safe, parts), parts)
        raise Wrong(f"\n{story}", ask=f"{ask}\n\nA search found it. {whose}")
    judge.remark = f" A search of {_SEEDS} seeds lost no record. {whose}"
