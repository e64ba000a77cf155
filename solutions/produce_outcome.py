from purgatory_lab.broker import Error
from purgatory_lab.course import part_of


class ProduceOutcome(part_of.Partition):
    def produce_outcome(self, required_offset: int) -> Error | None:
        """What this partition tells an acks=all producer, or None for "wait".

        A DelayedProduce asks, and the partition's lock is held. Its records end just before
        `required_offset`. The lesson's table has the three outcomes. You can read `self.is_leader`,
        `self.high_watermark.offset`, the set `self.isr`, and its floor, `self.min_isr`.
        """
        if not self.is_leader:
            return Error.NOT_LEADER_OR_FOLLOWER
        if self.high_watermark.offset < required_offset:
            return None
        if len(self.isr) < self.min_isr:
            return Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND
        return Error.NONE
