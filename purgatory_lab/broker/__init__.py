"""The leader's side of Produce and Fetch. It does no I/O and reads only the clock it is given."""

from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.broker.log import Batch, Log, Position
from purgatory_lab.broker.messages import (
    DeleteResult,
    Error,
    FetchPartition,
    FetchRequest,
    PartitionError,
    ProduceRequest,
    ProduceResult,
    TopicPartition,
)
from purgatory_lab.broker.parts import Parts
from purgatory_lab.broker.replica_manager import ReplicaManager

__all__ = [
    "Batch",
    "BrokerConfig",
    "DeleteResult",
    "Error",
    "FetchPartition",
    "FetchRequest",
    "Log",
    "PartitionError",
    "Parts",
    "Position",
    "ProduceRequest",
    "ProduceResult",
    "ReplicaManager",
    "TopicPartition",
]
