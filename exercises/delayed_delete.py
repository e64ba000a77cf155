from purgatory_lab.broker import DeleteResult, Error, PartitionError
from purgatory_lab.course import part_of


class Delete(part_of.DelayedDeleteRecords):
    """`self.targets` is a dict from each key to the offset that it must reach.
    `self.results` has a DeleteResult for each key that is settled, and never loses one.
    It may start with keys that were refused on arrival, and those are not in `targets`.
    """

    def try_complete(self) -> bool:
        """Settle the pending partitions that can be. Complete if none is left.

        The purgatory calls it with `self.lock` held. `self.broker.low_watermark(key)` returns
        the lowest log start among the replicas, or raises a PartitionError that has an `error`.

            DeleteResult(Error.NONE, low_watermark)   it has reached the target
            DeleteResult(error)                       it raised
        """
        raise NotImplementedError  # about 9 lines
