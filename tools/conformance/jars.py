"""The pinned Kafka release, from Maven Central."""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
VERSION = re.findall(r"<kafka.version>(.*)<", (HERE / "pom.xml").read_text(encoding="utf-8"))[0]


@functools.cache
def _jars() -> list[str]:
    maven = shutil.which("mvn")
    if maven is None or shutil.which("javac") is None:
        sys.exit("This needs a JDK, version 17 or later, and Maven: javac and mvn on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "classpath")
        goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
        subprocess.run([maven, "-q", "-B", "-f", HERE / "pom.xml", *goal], check=True)
        return listing.read_text(encoding="utf-8").split(os.pathsep)


def exporter() -> str:
    return next(jar for jar in _jars() if "javaagent" in jar)


def classpath(*extra: Path) -> str:
    return os.pathsep.join([*map(str, extra), *(jar for jar in _jars() if jar != exporter())])


def java(main: str, *arguments: object, options: tuple[str, ...] = ()) -> list[str]:
    """The command that runs one of Kafka's programs, in a small and quick-starting JVM."""
    small = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    return ["java", *small, *options, "-cp", classpath(), main, *map(str, arguments)]
