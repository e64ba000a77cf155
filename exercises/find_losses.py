from purgatory_lab.broker import Error


def find_losses(
    told: dict[int, Error], read: list[int], log: list[int]
) -> tuple[set[int], set[int]]:
    """Return two sets of record ids: those that are lost, and those that vanished.

    A record is lost if the producer was promised that it is stored, and the log lacks it.
    It has vanished if the consumer read it, and the log lacks it. One record can be both.
    Leave the arguments as they are.

        told   the answer to each produce that got one, by the record's id
        read   the ids that the consumer read, some of them perhaps twice
        log    the ids in the leader's log, once the faults are over
    """
    raise NotImplementedError  # about 2 lines
