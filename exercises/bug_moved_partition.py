from purgatory_lab.broker import TopicPartition
from purgatory_lab.course import part_of


class Reassignment(part_of.ReplicaManager):
    """Mixed into the broker of chapter 9, with its `produce_purgatory` and `fetch_purgatory`."""

    def stop_replica(self, key: TopicPartition) -> None:
        """The controller has moved the partition to other brokers. Its caller holds no lock.

        After `forget_partition`, anything that asks about it gets NOT_LEADER_OR_FOLLOWER.
        """
        self.forget_partition(key)
