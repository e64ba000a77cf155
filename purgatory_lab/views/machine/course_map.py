"""A small machine to head a chapter: what came before, what comes now, and what is left."""

from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import Box, Group, Shape, Text
from purgatory_lab.views.drawing.vocabulary import arrow, listed

# Each part's chapters, its place, and what a click on it says.
_PARTS = {
    "Queue and handlers": ((1,), (96, 8, 150, 46), "A few threads take requests from one queue."),
    "Operation": ((2,), (490, 26, 94, 74), "A waiting request, which completes exactly once."),
    "Watcher lists": ((3,), (590, 26, 106, 74), "They find the requests that an event concerns."),
    "Timer": ((4, 5), (702, 26, 100, 74), "A timing wheel holds each request's deadline."),
    "Reaper": ((6,), (808, 26, 84, 74), "One thread expires requests, and purges the lists."),
    "The log": ((7,), (96, 62, 150, 46), "Records, and the high watermark that commits them."),
    "DelayedProduce": (
        (7,),
        (360, 26, 124, 35),
        "A produce, waiting for its records to be copied.",
    ),
    "DelayedFetch": ((8,), (360, 65, 124, 35), "A fetch, waiting for enough bytes."),
    "Wiring": ((9,), (266, 8, 66, 100), "It says which event checks which purgatory."),
}
_LATER = {  # what the chapters after Part I look at
    10: ("Queue and handlers", "DelayedProduce", "DelayedFetch"),
    11: ("Operation",),
    12: ("Queue and handlers", "Reaper"),
    13: ("Operation", "Watcher lists", "Timer", "Reaper", "DelayedFetch"),
    14: ("Watcher lists", "Timer", "DelayedProduce"),
    15: ("Operation", "Watcher lists", "Timer", "Reaper", "DelayedProduce", "DelayedFetch"),
    16: ("The log", "DelayedProduce", "Wiring"),
}


def course_map(chapter: int) -> Player:
    """The parts of earlier chapters have a solid edge, and this chapter's are blue."""
    if chapter not in range(1, max(_LATER) + 1):
        raise ValueError(f"the map is for chapters 1 to {max(_LATER)}, not {chapter!r}")
    now = _LATER.get(chapter) or [name for name, part in _PARTS.items() if chapter in part[0]]
    earlier = [name for name, part in _PARTS.items() if part[0][0] < chapter and name not in now]
    alt = f"A map of the broker. This chapter: {listed(now)}. Earlier chapters: {listed(earlier)}."
    film = Film("", alt, 116, _frame())
    for name, (chapters, (x, y, width, height), note) in _PARTS.items():
        box = Box(x, y, width, height, "paper", "soft", 6, dashed=True)
        colour, when = "soft", f"chapter{'s' * (len(chapters) > 1)} {', '.join(map(str, chapters))}"
        if name in now:
            box, colour, when = (
                Box(x, y, width, height, "parked", radius=6),
                "black",
                "this chapter",
            )
        elif name in earlier:
            box, colour = box._replace(stroke="ink", dashed=False), "ink"
        middle, level = x + width / 2, y + height / 2
        words = Text(middle, level - 7, name, "middle", colour, bold=True)
        film.backdrop.append(
            Group(name, (box, words, Text(middle, level + 8, when, "middle", colour, 11)))
        )
        film.notes[name] = f"{name}: {note[0].lower()}{note[1:]}"
    return Player(lambda: film)


def _frame() -> list[Shape]:
    return [
        Box(1, 8, 70, 100, "panel", "rule", 6),
        Text(36, 58, "Clients", "middle", bold=True),
        *arrow((72, 31), (95, 31), colour="soft"),
        *arrow((171, 54), (171, 62), colour="soft"),
        *(s for y in (31, 85) for s in arrow((247, y), (265, y), colour="soft")),
        Box(352, 2, 547, 106, "panel", "rule", 8),
        Text(360, 14, "The two purgatories", bold=True),
        *(s for y in (43, 82) for s in arrow((333, y), (359, y), colour="soft")),
    ]
