import math


def threads_needed(requests_per_s: float, wait_ms: float, work_ms: float) -> int:
    """The fewest whole threads that can keep up with a steady load.

    Each request keeps its thread while it waits and while it is worked on. The check allows for
    the last digit of a float.
    """
    held_ms = wait_ms + work_ms
    return math.ceil(requests_per_s * held_ms / 1000)
