from purgatory_lab.course import part_of


class ChooseLeader(part_of.Controller):
    def choose_leader(self) -> int | None:
        """Return the broker that should lead now, or None if none may.

        The controller calls it when the partition has no live leader, and acts on what it
        returns, so change nothing. The lesson says who has the best claim, and who has none.
        Between equal claims, take the broker that comes first in `self.replicas`.

            self.replicas         a list of the partition's brokers
            self.alive            the set of those that the controller can hear
            self.isr              a set; all of them are alive
            self.eligible         a set; they may be alive or not
            self.allows_unclean   unclean.leader.election.enable
        """
        raise NotImplementedError  # about 6 lines
