"""How many small slips in the solutions do the checks catch? `python -m tools.mutants [NAME...]`

Cosmic Ray's operators make the mutants. One that survives counts against the checks, unless
equivalent_mutants.toml says why it cannot behave differently.
"""

import ast
import difflib
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cosmic_ray import plugins
from cosmic_ray.mutating import mutate_code

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.exercise import Exercise

GOAL = 0.95


@dataclass(frozen=True)
class Mutant:
    exercise: Exercise
    source: str

    @property
    def change(self) -> str:
        original = self.exercise.solution.read_text(encoding="utf-8")
        lines = difflib.ndiff(original.splitlines(), self.source.splitlines())
        return " ".join(line[2:].strip() for line in lines if line.startswith("+ "))

    def survives(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"{self.exercise.name}.py"
            path.write_text(self.source, encoding="utf-8")
            return check_file(self.exercise, path).status is Status.PASSED


def mutants_of(exercise: Exercise) -> Iterator[Mutant]:
    source = exercise.solution.read_text(encoding="utf-8")
    seen = {_behaviour(source)}
    for name in plugins.operator_names():
        operator = plugins.get_operator(name)
        if operator.arguments():  # it has to be told what to replace
            continue
        occurrence = 0
        while (mutated := mutate_code(source, operator(), occurrence)) is not None:
            occurrence += 1
            if (behaviour := _behaviour(mutated)) not in seen:
                seen.add(behaviour)
                yield Mutant(exercise, mutated)


def _behaviour(source: str) -> str:
    """The code without its annotations, in which a changed `|` changes nothing that runs."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.dump(tree)


def main(names: list[str]) -> int:
    listed = Path(__file__).with_name("equivalent_mutants.toml").read_text(encoding="utf-8")
    equivalent = tomllib.loads(listed)
    # A blank page's solution is the same code again.
    names = names or [name for name, exercise in exercises().items() if not exercise.page]
    mutants = [mutant for name in names for mutant in mutants_of(exercises()[name])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(Mutant.survives, mutants))
    survivors = [mutant for mutant, survived in zip(mutants, outcomes, strict=True) if survived]
    missed = [m for m in survivors if m.change not in equivalent.get(m.exercise.name, ())]
    for mutant in missed:
        print(f"missed in {mutant.exercise.name}: {mutant.change}")
    rejected = len(mutants) - len(survivors)
    score = rejected / (rejected + len(missed))
    print(
        f"{len(mutants)} mutants: {rejected} rejected, {len(missed)} missed, "
        f"{len(survivors) - len(missed)} equivalent. Score {score:.1%}, goal {GOAL:.0%}."
    )
    return int(score < GOAL)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
