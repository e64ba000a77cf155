"""From answers to the text of a package, and from that text to running code.

`build` is the only way in which a learner's code joins ours. Checks and notebooks import what it
returns, `as_built` prints it, and `export` writes it. It needs only the standard library.
"""

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.loading import Program
from purgatory_lab.course.build.package import build

__all__ = ["Answer", "Program", "build"]
