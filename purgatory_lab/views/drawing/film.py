"""A picture through time. Python decides all that is drawn, and the browser only plays it."""

import textwrap
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

from purgatory_lab.views.drawing.shapes import (
    WIDTH,
    Box,
    Line,
    Look,
    Shape,
    Text,
    markup,
    palette_css,
    ungrouped,
)


class Sprite(NamedTuple):
    """Shapes that move as one. A sprite that keeps its name from frame to frame glides."""

    x: float
    y: float
    look: Look
    note: str = ""  # what a click on it says at this moment, before the film's own note
    degrees: float = 0


class Frame(NamedTuple):
    at_ms: float | None
    says: str


class Button(NamedTuple):
    label: str
    enabled: bool = True


@dataclass
class Scene:
    """One whole frame: what stands still, and what can move."""

    shapes: list[Shape] = field(default_factory=list)
    sprites: dict[str, Sprite] = field(default_factory=dict)

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes


@dataclass
class Film:
    """With no frames, it is a still of its backdrop."""

    title: str
    alt: str  # what kind of picture it is, for those who cannot see it
    height: float
    backdrop: list[Shape] = field(default_factory=list)
    caption: str = ""
    notes: dict[str, str] = field(default_factory=dict)  # what a click on a name says
    invitation: str = ""  # stands where a note will
    table: dict[str, str] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    tracks: dict[str, list[tuple[int, Sprite | None]]] = field(default_factory=dict)
    poster: int = -1  # the frame to show first
    buttons: list[Button] = field(default_factory=list)
    hidden: tuple[str, ...] = ()  # controls that do not apply yet
    scrubs: bool = True
    problem: str = ""  # why it goes no further
    remarks: list[str] = field(default_factory=list)  # to be read before the picture

    def put(self, name: str, sprite: Sprite | None) -> None:
        """Place a sprite, or remove it, from the frame that the next `cut` ends."""
        track, at = self.tracks.setdefault(name, []), len(self.frames)
        if track and track[-1][0] == at:
            track.pop()
        if sprite != (track[-1][1] if track else None):
            track.append((at, sprite))

    def cut(self, says: str, at_ms: float | None = None) -> None:
        self.frames.append(Frame(at_ms, says))

    def show(self, scene: Scene, says: str, at_ms: float | None = None) -> None:
        """Add a frame that has this scene, and nothing else."""
        sprites = {"": Sprite(0, 0, tuple(scene.shapes)), **scene.sprites}
        for name in {**self.tracks, **sprites}:
            self.put(name, sprites.get(name))
        self.cut(says, at_ms)

    def sprites(self, frame: int | None = None) -> dict[str, Sprite]:
        at = (self.poster if frame is None else frame) % max(1, len(self.frames))
        latest = {
            name: track[count - 1][1]
            for name, track in self.tracks.items()
            if (count := bisect_right(track, at, key=lambda change: change[0]))
        }
        return {name: sprite for name, sprite in latest.items() if sprite}

    def words(self, frame: int | None = None) -> list[str]:
        looks = (self.backdrop, *(sprite.look for sprite in self.sprites(frame).values()))
        return [s.text for look in looks for s in ungrouped(look) if isinstance(s, Text)]

    @property
    def says(self) -> str:
        return self.frames[self.poster].says if self.frames else ""

    @property
    def notices(self) -> list[str]:
        return [f"The picture stops here. {self.problem}"] * bool(self.problem) + self.remarks

    def as_data(self) -> dict[str, Any]:
        """What player.js reads. A look that comes again is sent once."""
        looks: dict[Look, int] = {}
        tracks = [
            [
                name,
                [
                    (at, round(s.x), round(s.y), looks.setdefault(s.look, len(looks)), *s[3:])
                    if s
                    else (at,)
                    for at, s in track
                ],
            ]
            for name, track in self.tracks.items()
        ]
        return vars(self) | {
            "width": WIDTH,
            "notice": "\n".join(self.notices),
            "backdrop": markup(self.backdrop),
            "tracks": tracks,
            "looks": [*map(markup, looks)],
            "table": [*self.table.items()],
            "poster": self.poster % max(1, len(self.frames)),
        }

    def page(self) -> tuple[list[Sprite], float]:
        """The poster with its title and captions, on white, and the height of it all."""
        above = _lines([self.title, *"\n".join(self.notices).split("\n")], 0, bold=True)
        top = 19 * len(above) + 8
        rows = [f"{name}: {value}" for name, value in self.table.items()]
        below = _lines([self.says, "; ".join(rows), self.caption], top + self.height + 4)
        height = top + self.height + 19 * len(below) + 10
        layers = [Sprite(0, 0, tuple(self.backdrop)), *self.sprites().values()]
        paper = Sprite(0, 0, (Box(-8, 0, WIDTH + 16, height, "paper"), *above, *below))
        return [paper, *(layer._replace(y=layer.y + top) for layer in layers)], height

    def still(self) -> str:
        layers, height = self.page()
        body = "\n".join(
            f'<g transform="translate({s.x:.0f} {s.y:.0f}) rotate({s.degrees:g})">'
            f"{markup(s.look)}</g>"
            for s in layers
        )
        size = f'width="{WIDTH + 16}" height="{height:.0f}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="pl-svg" role="img" {size} '
            f'viewBox="-8 0 {WIDTH + 16} {height:.0f}"><title>{escape(self.alt)}</title>\n'
            f"<style>{palette_css()}</style>\n{body}</svg>\n"
        )


def _lines(paragraphs: Iterable[str], top: float, bold: bool = False) -> list[Box | Line | Text]:
    lines = [line for text in paragraphs for line in textwrap.wrap(text, 100 if bold else 125)]
    size = 14 if bold else 13
    return [Text(0, top + 13 + 19 * n, line, size=size, bold=bold) for n, line in enumerate(lines)]
