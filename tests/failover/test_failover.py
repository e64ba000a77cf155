import re
from dataclasses import replace

import pytest

from purgatory_lab import HeapTimer, views
from purgatory_lab.broker import Error, Parts, ReplicaManager
from purgatory_lab.broker.replica import Replica
from purgatory_lab.course import my_parts, open_failure
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.workspace import progress
from purgatory_lab.failover import hunt, play, run_with_faults
from purgatory_lab.runs.settings import SettingsError
from tests.course.answers import save
from tools.conformance import failover, page

SAFE = {"acks": "all", "min.insync.replicas": 2, "unclean.leader.election.enable": False}
OURS = Parts(timer=HeapTimer)


@pytest.mark.parametrize(
    "seeds",
    [range(200), *(pytest.param(range(n, 10_000, 4), marks=pytest.mark.slow) for n in range(4))],
)
def test_safe_settings_lose_nothing(seeds):
    for seed in seeds:
        history = run_with_faults(SAFE | {"seed": seed})
        assert history.acknowledged and not history.lost and not history.vanished, seed
        assert history.log == sorted(set(history.log))


@pytest.mark.parametrize(
    "change", [{"acks": 1}, {"min.insync.replicas": 1}, {"unclean.leader.election.enable": "true"}]
)
def test_each_unsafe_setting_has_a_short_story_that_the_safe_ones_survive(change):
    story = hunt(SAFE | change)
    assert story.lost and len(story.steps) <= 6
    assert play(story.steps, SAFE | change).lost == story.lost
    assert not play(story.steps, SAFE).lost


class CutsAtTheMark(Replica):
    def cut_at(self, ask_leader):
        return self.high_watermark


class NeverCuts(Replica):
    def cut_at(self, ask_leader):
        return len(self.records)


class NeverWaits(ReplicaManager):
    def produce_outcome(self, key, required_offset):
        return Error.NONE


@pytest.mark.parametrize(
    "flaw", [{"replica": CutsAtTheMark}, {"replica": NeverCuts}, {"replica_manager": NeverWaits}]
)
def test_the_search_catches_a_flawed_part(flaw):
    story = hunt(SAFE, replace(OURS, **flaw))
    assert story.lost and len(story.steps) <= 8 and not play(story.steps, SAFE).lost


def test_a_seed_is_one_story_on_any_timer():
    first, second = (run_with_faults({"seed": 3}, parts) for parts in (OURS, Parts()))
    assert first == second != run_with_faults({"seed": 4})
    assert play(first.steps).news == first.news


@pytest.mark.parametrize("name", failover.STORIES)
def test_each_story_ends_as_it_did_on_real_brokers(name):
    row = f"| {name} | {failover.outcome(failover.on_the_model(name))} | The same |"
    assert row in page.PAGE.read_text(encoding="utf-8")


def test_a_replaced_leader_acknowledges_only_what_does_not_wait():
    steps = ["Pause 0", "Send", "Wait 1000 ms", "Resume 0"]
    assert play(steps, {"acks": 1}).lost == {1}
    assert play(steps).told == {1: Error.NOT_LEADER_OR_FOLLOWER}
    assert play(steps, {"acks": 0}).told == {}


def test_the_time_without_a_leader_and_the_wait_for_a_dead_follower_are_measured():
    assert play(["Crash 0", "Wait 1000 ms"], {"acks": 1}).unavailable_ms == 900 + 10
    assert play(["Send", "Wait 30 ms", "Crash 2", "Send"]).remote_times_ms == [20, 900 + 10]


def test_a_bad_setting_or_step_is_named():
    with pytest.raises(SettingsError, match="'ack' is not one of"):
        run_with_faults({"ack": 1})
    with pytest.raises(SettingsError, match="one of true, false"):
        run_with_faults({"unclean.leader.election.enable": "maybe"})
    with pytest.raises(ValueError, match="'Restart 0' cannot be done now"):
        play(["Restart 0"])


def test_chapter_sevens_picture_loses_the_last_record_only_without_the_wait():
    player = views.kill_the_leader()
    assert "Acknowledged: 1 and 2. Lost: record 2." in player.press(*player.tour).words()
    assert "Acknowledged: 1 and 2. None is lost." in player.set(acks="all").words()


def test_the_reader_sees_a_parked_produce_answered_when_leadership_moves():
    film = views.faults().press("Send", "Pause 0", "Wait 1000 ms", "Resume 0")
    assert "gets NOT_LEADER_OR_FOLLOWER for record 1" in " ".join(f.says for f in film.frames)


def test_a_check_runs_the_learners_broker_and_its_story_opens_in_the_picture(
    workspace, monkeypatch
):
    monkeypatch.chdir(workspace.root)
    save(workspace, "high_watermark")
    save(workspace, "produce_outcome", "return None", "return Error.NONE")  # which fails
    at_the_mark = "epoch, end = self.end_of(max…", "return self.high_watermark"
    save(workspace, "cut_at", *at_the_mark)
    message = progress.check(workspace, exercises()["cut_at"]).message
    assert re.search(r"(?s)at offset 0.*lost: record 1.*had your high_watermark\.", message)
    player = open_failure("cut_at")
    assert player.film.poster == 0 and any("Lost: record 1" in w for w in player.film.words(-1))
    assert not any("Lost" in words for words in player.press("Start again", "Send").words())

    save(workspace, "cut_at")
    assert "had your high_watermark." in progress.check(workspace, exercises()["cut_at"]).message
    assert not run_with_faults(SAFE, my_parts(16, timer="wheel")).lost
