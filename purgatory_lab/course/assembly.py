"""Mixes answers into the library's classes. Checks and notebooks both get their parts here."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.delayed_delete import DelayedDeleteRecords
from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.broker.delayed_group import (
    DelayedHeartbeat,
    DelayedJoin,
    DelayedSync,
    InitialDelayedJoin,
)
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.broker.partition import Partition
from purgatory_lab.broker.parts import Parts
from purgatory_lab.broker.replica_manager import ReplicaManager
from purgatory_lab.course.catalogue import Exercise, exercises
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.timers import HeapTimer, NumbaWheelTimer, WheelTimer, kernels
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels

Answers = Mapping[str, Any]  # an exercise's name: the class or function that its file defines

_LIBRARY: dict[str, type] = {
    "operation": DelayedOperation,
    "watchers": WatcherLists,
    "purgatory": DelayedOperationPurgatory,
    "wheel": WheelTimer,
    "reaper": Reaper,
    "partition": Partition,
    "produce": DelayedProduce,
    "fetch": DelayedFetch,
    "broker": ReplicaManager,
    "delete": DelayedDeleteRecords,
    "join": DelayedJoin,
    "initial join": InitialDelayedJoin,
    "sync": DelayedSync,
    "heartbeat": DelayedHeartbeat,
    "coordinator": GroupCoordinator,
}


def assemble(answers: Answers, timer: str = "numba") -> Parts:
    """The library's parts, with each of these answers in place of the library's own.

    `timer` is "heap", "wheel" or "numba".
    """

    def mixed(part: str, *also: type, **attributes: type) -> Any:
        mixins = [answers[name] for name in answers if exercises()[name].part == part]
        bases = (*mixins, _LIBRARY[part], *also)
        return type(_LIBRARY[part].__name__, bases, {"__module__": __name__, **attributes})

    operation = mixed("operation")
    timers: dict[str, Callable[[], Any]] = {
        "heap": HeapTimer,
        "wheel": mixed("wheel"),
        "numba": partial(NumbaWheelTimer, kernels=kernels_from(answers)),
    }
    return Parts(
        operation=operation,
        purgatory=mixed(
            "purgatory", watchers_class=mixed("watchers"), reaper_class=mixed("reaper")
        ),
        timer=timers[timer],
        replica_manager=mixed(
            "broker",
            partition_class=mixed("partition"),
            produce_class=mixed("produce", operation),
            fetch_class=mixed("fetch", operation),
            delete_class=mixed("delete", operation),
        ),
        coordinator=mixed(
            "coordinator",
            join_class=mixed("join", operation),
            initial_join_class=mixed("initial join", operation),
            sync_class=mixed("sync", operation),
            heartbeat_class=mixed("heartbeat", operation),
        ),
    )


def kernels_from(answers: Answers) -> Kernels:
    """The four kernels, uncompiled, even if an answer carries its own @njit."""
    chosen: dict[str, Any] = {
        exercises()[name].methods[0]: getattr(answer, "py_func", answer)
        for name, answer in answers.items()
        if exercises()[name].part == "kernels"
    }
    return uncompiled_kernels()._replace(**chosen)


def disable_library(exercise: Exercise, patch: Callable[[Any, str, Any], None] = setattr) -> None:
    """Make the library's own answer raise, so that nothing can pass by leaning on it."""
    if exercise.part == "kernels":
        patch(kernels, exercise.defines, _refusal(exercise.defines))
    elif exercise.part:
        owner = _LIBRARY[exercise.part]
        for method in exercise.methods:
            refusal = _refusal(method)
            is_property = isinstance(vars(owner)[method], property)
            patch(owner, method, property(refusal) if is_property else refusal)


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(f"the library's {name} is switched off here: this one is yours to write")

    return refuse
