from purgatory_lab.broker import TopicPartition
from purgatory_lab.course import part_of


class WakeUps(part_of.ReplicaManager):
    """The broker calls these after an event on a partition, holding no lock.

    Call `check_and_complete(key)` on `self.produce_purgatory`, on `self.fetch_purgatory`, or
    on both: on each one in which the event might complete something, and on no other.
    """

    def after_append(self, key: TopicPartition, high_watermark_rose: bool) -> None:
        """The log has grown. If the mark rose too, records have been committed."""
        if high_watermark_rose:
            self.produce_purgatory.check_and_complete(key)
        self.fetch_purgatory.check_and_complete(key)

    def after_high_watermark_rose(self, key: TopicPartition) -> None:
        """A follower's fetch or an ISR shrink has committed records."""
        self.fetch_purgatory.check_and_complete(key)
        self.produce_purgatory.check_and_complete(key)

    def after_leadership_lost(self, key: TopicPartition) -> None:
        """Another broker leads the partition now."""
        self.produce_purgatory.check_and_complete(key)
        self.fetch_purgatory.check_and_complete(key)
