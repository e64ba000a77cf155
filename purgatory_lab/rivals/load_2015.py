"""The load in the benchmark that was published with the 2015 redesign of Kafka's purgatory."""

import math
import random
import statistics
from collections.abc import Iterator

TIMEOUT_MS = 200
KEYS = (0, 1, 2)  # every request watches the same three

_QUARTILES_MS = {"few": (20, 60), "many": (200, 400)}  # the median and the 75th percentile


def latencies_ms(case: str) -> Iterator[float]:
    """How long each request waits for its event: log-normal, and the same on every call."""
    if case not in _QUARTILES_MS:
        raise ValueError(f'the case is "few" or "many" timeouts, not {case!r}')
    median_ms, upper_ms = _QUARTILES_MS[case]
    sigma = math.log(upper_ms / median_ms) / statistics.NormalDist().inv_cdf(0.75)
    dice = random.Random(0)
    while True:
        yield dice.lognormvariate(math.log(median_ms), sigma)
