"""What a reader may set, and the times that are fixed."""

from collections.abc import Mapping
from dataclasses import dataclass

from purgatory_lab.broker.messages import ACKS_ALL
from purgatory_lab.runs.settings import RULES, Rule, SettingsError

# Each is a tenth of Kafka's default, so that a run has few idle fetches in it.
SESSION_MS = 900  # broker.session.timeout.ms
LAG_LIMIT_MS = 3000  # replica.lag.time.max.ms
REQUEST_TIMEOUT_MS = 3000  # request.timeout.ms

HOP_MS, SLOW_HOP_MS = 10, 200  # between two brokers, or from the controller to one
BACK_OFF_MS = 100

_UNCLEAN = "unclean.leader.election.enable"
_RULES = {name: RULES[name] for name in ("seed", "acks", "min.insync.replicas")} | {
    _UNCLEAN: Rule("broker", "", words={"true": True, "false": False})
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    acks: int = ACKS_ALL
    min_insync_replicas: int = 2
    unclean_leader_election_enable: bool = False

    def __str__(self) -> str:
        return (
            f"acks={'all' if self.acks == ACKS_ALL else self.acks}, "
            f"min.insync.replicas={self.min_insync_replicas}, "
            f"{_UNCLEAN}={str(self.unclean_leader_election_enable).lower()}"
        )


Given = Mapping[str, object] | Settings | None


def read(given: Given) -> Settings:
    if isinstance(given, Settings):
        return given
    values = {}
    for name, value in (given or {}).items():
        if name not in _RULES:
            raise SettingsError(f"{name!r} is not one of these settings: {', '.join(_RULES)}.")
        values[name.replace(".", "_")] = _RULES[name].parse(name, value)
    return Settings(**values)
