import math


def threads_needed(requests_per_s: float, wait_ms: float, work_ms: float) -> int:
    """The fewest whole threads that can keep up with a steady load.

    Each request keeps its thread while it waits and while it is worked on. The check allows for
    the last digit of a float.
    """
    raise NotImplementedError  # about 2 lines
