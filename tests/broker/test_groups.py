import pytest

from purgatory_lab import ManualClock
from purgatory_lab.broker import Error, Parts, coordinator
from purgatory_lab.broker.group import JoinRequest
from purgatory_lab.runs.trace import Doing
from purgatory_lab.sim import simulate
from purgatory_lab.views import rebalance_run


class Bench:
    def __init__(self):
        self.clock = ManualClock()
        self.groups = Parts().new_coordinator(self.clock)

    def wait(self, duration_ms, *beating):
        for _ in range(duration_ms // 1000):
            self.clock.advance(1000)
            self.groups.rebalance_purgatory.advance_clock()
            self.groups.heartbeat_purgatory.advance_clock()
            for member_id in beating:
                self.groups.heartbeat("g", member_id, self.groups.groups["g"].generation)

    def join(self, member_id="", group_id="g", session_ms=10_000, **options):
        results = []
        self.groups.join(
            JoinRequest(group_id, member_id, session_ms, 20_000, **options), results.append
        )
        return results

    def sync(self, member_id, generation=1, **assignments):
        results = []
        shares = {name.replace("_", "-"): share for name, share in assignments.items()}
        self.groups.sync("g", member_id, generation, shares, lambda *result: results.append(result))
        return results


@pytest.fixture
def bench():
    """member-1 and member-2 have just been told of generation 1."""
    made = Bench()
    leader, other = made.join(), made.join()
    made.wait(6000)
    assert (list(leader[0].members), other[0].members) == (["member-1", "member-2"], {})
    return made


def test_a_sync_waits_for_the_leaders_assignments(bench):
    early = bench.sync("member-2")
    assert early == []
    assert bench.sync("member-1", member_1=b"a", member_2=b"b") == [(Error.NONE, b"a")]
    assert early == [(Error.NONE, b"b")]
    assert (
        bench.groups.rebalance_purgatory.num_delayed,
        bench.groups.heartbeat_purgatory.num_delayed,
    ) == (0, 2)


def test_a_member_that_beats_but_never_syncs_is_evicted_at_the_rebalance_timeout(bench):
    waiting = bench.sync("member-2")
    bench.wait(19_000, "member-1")
    assert waiting == []
    bench.wait(1000, "member-1")
    assert waiting == [(Error.REBALANCE_IN_PROGRESS, b"")]
    assert list(bench.groups.groups["g"].members) == ["member-2"]


def test_a_join_ends_when_all_are_back_or_goes_on_without_the_rest(bench):
    newcomer, leader = bench.join(), bench.join("member-1")
    assert bench.groups.heartbeat("g", "member-2", 1) is Error.REBALANCE_IN_PROGRESS
    bench.wait(19_000, "member-2")
    assert newcomer == []
    bench.wait(1000)
    assert (leader[0].generation, list(leader[0].members)) == (2, ["member-1", "member-3"])
    assert bench.groups.heartbeat("g", "member-2", 1) is Error.UNKNOWN_MEMBER_ID
    assert bench.groups.commit("g", "member-1", 1, {}) is Error.ILLEGAL_GENERATION
    bench.groups.leave("g", "member-1")
    assert bench.join("member-3")[0].generation == 3


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"member_id": "stranger"}, Error.UNKNOWN_MEMBER_ID),
        ({"group_id": ""}, Error.INVALID_GROUP_ID),
        ({"session_ms": 10}, Error.INVALID_SESSION_TIMEOUT),
        ({"member_id": "member-2", "protocols": {"other": b""}}, Error.INCONSISTENT_GROUP_PROTOCOL),
        ({}, Error.GROUP_MAX_SIZE_REACHED),
        ({"group_id": "another"}, Error.POLICY_VIOLATION),
    ],
)
def test_a_join_that_cannot_be_is_refused_at_once(bench, monkeypatch, options, error):
    monkeypatch.setattr(coordinator, "MAX_MEMBERS", 2)
    monkeypatch.setattr(coordinator, "MAX_GROUPS", 1)
    assert [result.error for result in bench.join(**options)] == [error]
    assert bench.groups.heartbeat("g", "member-1", 1) is Error.NONE


def test_in_a_simulation_a_crash_is_found_one_session_after_the_last_heartbeat():
    run = rebalance_run(session_ms=20_000, heartbeat_ms=1000)
    (eviction,) = (event for event in run.trace.group_events if event.doing is Doing.EVICTED)
    assert (eviction.member, 39_000 < eviction.at_ms <= 40_002) == (0, True)
    gauges = run.report()["purgatories"]["Heartbeat"]
    assert (gauges["NumDelayedOperations"], gauges["expired"]) == ({"last": 2, "max": 3}, 1)
    assert run.trace.group_events[-1].generation == 2


@pytest.mark.parametrize(("lag_ms", "error"), [(0, "NONE"), (10**6, "REQUEST_TIMED_OUT")])
def test_in_a_simulation_a_deletion_waits_for_a_follower_even_outside_the_isr(lag_ms, error):
    settings = {"duration.ms": 6000, "delete.records.ms": 3000, "request.timeout.ms": 2000}
    report = simulate(
        settings | {"follower.lag.ms": lag_ms, "replica.lag.time.max.ms": 1000}
    ).report()
    assert [deletion["error"] for deletion in report["deletions"]] == [error]
    assert report["purgatories"]["DeleteRecords"]["NumDelayedOperations"] == {"last": 0, "max": 1}
