"""Chapter 16."""

import copy
from collections.abc import Iterable, Sequence

from purgatory_lab.broker import Error
from purgatory_lab.broker.controller import Controller
from purgatory_lab.broker.replica import Record, Replica
from purgatory_lab.course.catalogue.hunting import lose_nothing
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, exercise
from purgatory_lab.failover.history import find_losses

_OK, _LATE = Error.NONE, Error.REQUEST_TIMED_OUT
_ERRORS = (
    *(_OK, _OK, _LATE, Error.NOT_LEADER_OR_FOLLOWER, Error.NOT_ENOUGH_REPLICAS),
    *(Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND, Error.NETWORK_EXCEPTION, Error.LEADER_NOT_AVAILABLE),
)


@exercise(
    "The judge",
    Piece(
        "find_losses",
        find_losses,
        find_losses="""Return two sets of record ids: those that are lost, and those that vanished.

        A record is lost if the producer was promised that it is stored, and the log lacks it.
        It has vanished if the consumer read it, and the log lacks it. One record can be both.
        Leave the arguments as they are.

            told   the answer to each produce that got one, by the record's id
            read   the ids that the consumer read, some of them perhaps twice
            log    the ids in the leader's log, once the faults are over
        """,
    ),
    hints=[
        "A produce timed out, and its record is gone. Was a promise broken? And if the consumer "
        "had read that record?",
        "Only `Error.NONE` is a promise. Make a set of those ids, and take the log's away.",
    ],
)
def check_find_losses(judge: Judge) -> None:
    unsure = "An error promises nothing, whichever error it is."
    for told, read, log, lost, vanished, ask in (
        ({1: _OK, 2: _OK}, [1, 2], [1, 2], (), (), "Everything is there."),
        ({1: _OK, 2: _OK}, [1], [1], (2,), (), "Record 2 was promised, and never read."),
        ({1: _OK, 2: _OK}, [1], [1, 2], (), (), "A record that is not read yet is not missing."),
        ({1: _OK, 2: _LATE}, [1], [1], (), (), unsure),
        ({1: Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND}, [], [], (), (), unsure),
        ({1: _LATE}, [1], [1], (), (), "A produce that timed out may still be committed."),
        ({1: _LATE}, [1], [], (), (1,), "Does it matter to the consumer what the producer heard?"),
        ({}, [1], [], (), (1,), "A record can be read although its produce got no answer."),
        ({1: _OK, 2: _OK, 3: _OK}, [1, 1], [2, 3], (1,), (1,), "One record can be both."),
    ):
        judge.scenario(_history(told, read, log))
        wanted: tuple[set[int], set[int]] = set(lost), set(vanished)
        judge.expect("(lost, vanished) to be", _judged(judge, told, read, log), wanted, ask)
    judge.compare(_any_history)


def _history(told: dict[int, Error], read: Sequence[int], log: Sequence[int]) -> str:
    return f"The producer was told {told}. The consumer read {read}. The log holds {log}."


def _judged(judge: Judge, *given: object) -> object:
    found = judge.answer(*(copies := copy.deepcopy(given)))
    judge.expect("the arguments left as", copies, given)
    return tuple(found) if isinstance(found, list) else found


def _any_history(judge: Judge, case: Case) -> None:
    ids = range(1, case.number(1, 12) + 1)
    told = {record: case.pick(*_ERRORS) for record in sorted(case.some(ids))}
    read, log = sorted(case.some(ids)) + case.some(ids), sorted(case.some(ids))
    case.tell(_history(told, read, log))
    case.see("(lost, vanished) to be", _judged(judge, told, read, log))


@exercise(
    "Choose a leader",
    Piece(
        "ChooseLeader",
        Controller,
        choose_leader="""Return the broker that should lead now, or None if none may.

        The controller calls it when the partition has no live leader, and acts on what it
        returns, so change nothing. The lesson says who has the best claim, and who has none.
        Between equal claims, take the broker that comes first in `self.replicas`.

            self.replicas         a list of the partition's brokers
            self.alive            the set of those that the controller can hear
            self.isr              a set; all of them are alive
            self.eligible         a set; they may be alive or not
            self.allows_unclean   unclean.leader.election.enable
        """,
    ),
    hints=[
        "A member of the ISR and an eligible broker both have every committed record. Which of "
        "them may have more? And what may any other broker lack?",
        "There are three groups, in order of their claim. In each, go through `self.replicas`, "
        "and return the first member that is alive. The third group needs permission.",
    ],
    in_own_broker=True,
)
def check_choose_leader(judge: Judge) -> None:
    def expect(wanted: int | None, ask: str, *state: Iterable[int], unclean: bool = False) -> None:
        judge.scenario(_election(controller := _controller(judge, *state, unclean=unclean)))
        judge.expect("the leader to be", _chosen(judge, controller), wanted, ask)

    order = 0, 1, 2
    expect(1, "Both are in the ISR. Which comes first?", order, {1, 2}, {1, 2}, ())
    expect(2, "Broker 2 has every committed record. Is broker 0 alive?", order, {2}, (), {0, 2})
    lose_nothing(judge, "Could the broker that was chosen have lacked a committed record?")
    expect(0, "Broker 0 is a broker like any other.", order, {0, 2}, {0, 2}, ())
    expect(2, "Take the order of self.replicas.", (0, 2, 1), {1, 2}, {1, 2}, ())
    expect(2, "The ISR's claim is the better one.", order, {1, 2}, {2}, {1})
    expect(2, "An eligible broker has every committed record.", order, {1, 2}, (), {0, 2})
    expect(None, "Nobody who has the committed records is alive.", order, {1}, (), {0, 2})
    last = "An unclean election is the last resort."
    expect(2, last, order, {1, 2}, {2}, (), unclean=True)
    expect(2, last, order, {1, 2}, (), {0, 2}, unclean=True)
    expect(1, "Any live broker will do now.", order, {1}, (), {0, 2}, unclean=True)
    expect(None, "Nobody is alive.", order, (), (), {0, 2}, unclean=True)
    judge.compare(_any_election, 300)


def _controller(judge: Judge, *state: Iterable[int], unclean: bool) -> Controller:
    replicas, *groups = state
    controller: Controller = judge.built(Controller)([*replicas], 2, unclean)
    controller.alive, controller.isr, controller.eligible = map(set, groups)
    controller.leader = None
    return controller


def _election(controller: Controller) -> str:
    return (
        f"The replicas are {controller.replicas}, of which {sorted(controller.alive)} are alive. "
        f"The ISR is {sorted(controller.isr)}, and {sorted(controller.eligible)} are eligible. "
        f"Unclean elections are {'on' if controller.allows_unclean else 'off'}."
    )


def _chosen(judge: Judge, controller: Controller) -> int | None:
    before = copy.deepcopy(vars(controller))
    leader = controller.choose_leader()
    for name, value in before.items():
        judge.expect_attribute(controller, name, value, "Choose, and change nothing.")
    return leader


def _any_election(judge: Judge, case: Case) -> None:
    replicas = case.some(range(5), at_least=case.pick(1, 3, 5))
    alive = case.some(replicas)
    isr = case.some(alive)[: case.pick(0, 1, 5)]
    eligible = case.some([replica for replica in replicas if replica not in isr])
    controller = _controller(judge, replicas, alive, isr, eligible, unclean=case.one_in(2))
    case.tell(_election(controller))
    ask = "The ISR, then the eligible, then anyone if that is allowed: each in the replicas' order."
    case.see("the leader to be", _chosen(judge, controller), ask)


@exercise(
    "Where a follower cuts its log",
    Piece(
        "CutAt",
        Replica,
        cut_at="""Return the offset from which this follower drops its records.

        It is called before the first fetch from a new leader, and after a restart. The follower
        must keep exactly the records that the leader has too. The caller cuts, so change nothing.

            self.epochs           a list: the epoch of the record at each offset of this log
            self.high_watermark   the latest that this broker has heard of
            self.end_of(epoch)    (the latest epoch in this log that is not above that one,
                                  the offset at which its records end), or else (-1, 0)
            ask_leader(epoch)     the same, of the leader's log; ask as often as you need
        """,
    ),
    hints=[
        "Ask the leader about the epoch of your last record. If it answers with that same epoch, "
        "you both have records of it, from the same offset on. Who has fewer?",
        "If it answers with an earlier epoch, it never had any record of the epochs in between. "
        "So all of yours from those epochs must go. Is what is left sure to be right?",
        "Loop. `self.end_of` of the leader's epoch gives what is left, and its last epoch. Ask "
        "again, until the two epochs are the same or nothing is left.",
    ],
    in_own_broker=True,
)
def check_cut_at(judge: Judge) -> None:
    def expect(own: list[int], mark: int, leaders: list[int], wanted: int, ask: str) -> None:
        judge.scenario(_logs(own, mark, leaders))
        judge.expect("a cut at", _cut(judge, own, mark, leaders), wanted, ask)

    expect([], 0, [0, 0], 0, "The follower has no records.")
    expect([0, 0], 2, [0, 0, 1], 2, "The leader has both of the follower's records.")
    lose_nothing(judge, "Who cut what, and who did not? What did each follower know at the time?")
    expect([0, 0, 0], 1, [0, 0, 0], 3, "The leader has them all, whatever the mark says.")
    expect([0, 0, 0], 1, [0, 0, 1, 1], 2, "Where does epoch 0 end in the leader's log?")
    expect([0], 1, [0, 0, 0], 1, "Can a cut be past the follower's own log end?")
    expect([0, 0], 0, [1], 0, "The leader has nothing of epoch 0.")
    again = "The leader never had the follower's last epoch. Which epoch do they both have?"
    expect([0, 2, 2], 1, [0, 0, 1, 3], 1, again)
    expect([0, 0, 2, 4], 1, [0, 1, 3, 5], 1, f"{again} It may take several questions.")
    unclean = "After an unclean election, even a committed record can be missing at the leader."
    expect([0, 0, 0], 3, [0, 1], 1, unclean)
    judge.compare(_any_logs, 300)


def _logs(own: list[int], mark: int, leaders: list[int]) -> str:
    return (
        f"The follower's records have the epochs {own}, and its high watermark is {mark}. "
        f"The leader's have {leaders}."
    )


def _cut(judge: Judge, own: list[int], mark: int, leaders: list[int]) -> object:
    follower, leader = judge.built(Replica)(), Replica()
    follower.records, leader.records = (
        [Record(100, id=1000 * epoch + offset, epoch=epoch) for offset, epoch in enumerate(epochs)]
        for epochs in (own, leaders)
    )
    follower.high_watermark = mark
    end = follower.cut_at(leader.end_of)
    for name, value in {"epochs": own, "high_watermark": mark}.items():
        judge.expect_attribute(follower, name, value, "Return the offset, and change nothing.")
    return end


def _any_logs(judge: Judge, case: Case) -> None:
    """They agree up to some epoch, of which either may have more. No later one is in both."""
    shared = [epoch for epoch in range(case.pick(0, 1, 2, 3)) for _ in range(case.number(0, 4))]
    own, leaders = [*shared], [*shared]
    for epoch in range(max(shared, default=0), case.number(3, 12)):
        case.pick(own, leaders).extend([epoch] * case.number(0, 3))
    mark = case.number(0, len(own))
    case.tell(_logs(own, mark, leaders))
    ask = "Keep all that both logs have, and nothing else."
    case.see("a cut at", _cut(judge, own, mark, leaders), ask)
