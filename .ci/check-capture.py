"""Checks a Tracy 0.15 capture of Skirmish's `dogfight.toml`: check-capture.py FILE TICKS

Tracy's own exporter is not packaged, so this reads the start of the file, as far as the count of each zone.
"""

import itertools
import struct
import sys
from pathlib import Path
from typing import Any

import zstandard


def unpack(packed: bytes) -> bytes:
    """The file is blocks with a length before each, which several zstd streams have written in turn."""
    assert packed[:5] == b"tr\xfdP\x01", "this is not a capture in zstd"
    streams = [zstandard.ZstdDecompressor().decompressobj() for _ in range(packed[5])]
    blocks: list[bytes] = []
    at = 6
    for stream in itertools.cycle(streams):
        if at == len(packed):
            break
        (length,) = struct.unpack_from("<I", packed, at)
        blocks.append(stream.decompress(packed[at + 4 : at + 4 + length]))
        at += 4 + length
    return b"".join(blocks)


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def fields(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def count(self) -> int:
        return int(self.fields("Q")[0])

    def rows(self, layout: str) -> list[tuple[Any, ...]]:
        return [self.fields(layout) for _ in range(self.count())]

    def text(self) -> str:
        return bytes(self.fields(f"{self.count()}s")[0]).decode()


def skip_header(reader: Reader) -> None:
    assert reader.fields("5s3B65x") == (b"tracy", 0, 15, 0), (
        "this is not of Tracy 0.15.0"
    )
    (is_on_demand,) = reader.fields("?")
    assert is_on_demand, "the client collects while nobody is connected"
    reader.text()  # The capture's name
    reader.text()  # The program's name
    reader.fields("16x")
    reader.text()  # The host
    for _package in range(reader.count()):
        reader.fields("I")
        for _die in range(reader.count()):
            reader.fields("I")
            for _core in range(reader.count()):
                reader.fields("I")
                reader.rows("I")
    reader.fields("28x")  # A crash


def main() -> None:
    reader = Reader(unpack(Path(sys.argv[1]).read_bytes()))
    ticks = int(sys.argv[2])
    skip_header(reader)
    assert reader.fields("QQ?") == (1, 0, True), "there is not just one set of frames"
    frames = len(reader.rows("qi"))
    assert reader.fields("QQ") == (0, 0), (
        "two lists that Farwater does not use are not empty"
    )
    strings = {reader.count(): reader.text() for _ in range(reader.count())}
    static_names = {strings[pointer] for _, pointer in reader.rows("QQ")}
    # The threads' names and numbers, and the source lines that are known at compile time.
    for layout in ["QQ", "QQQ", "Q", "Q", "Q35x", "Q"]:
        reader.rows(layout)
    texts = list(strings.values())
    sources = [
        (texts[name], texts[file], line)
        for name, file, line in reader.rows("Qx9xQxI4x")
    ]
    calls = {
        sources[-1 - number]: count for number, count in reader.rows("hQ") if number < 0
    }

    # Tracy makes up to three frames of its own on connecting.
    assert ticks <= frames <= ticks + 3, f"{frames} frames"
    # The tick is a zone `step`, and so is the system of physics.
    for zone, sources_of_zone in [("step", 2), ("accelerate", 1), ("resolve_hits", 1)]:
        counts = [count for (name, *_), count in calls.items() if name == zone]
        assert counts == [ticks] * sources_of_zone, f"{zone} has run {counts} times"
    for zone in ["accelerate", "resolve_hits", "fly"]:
        file, line = next((file, line) for name, file, line in calls if name == zone)
        source = Path(file).read_text().splitlines()[line - 1]
        assert zone in source, f"{file}:{line} does not register {zone}"
    missing = {"entities", "loaded chunks", "load queue", "stalls"} - static_names
    assert not missing, f"there is no plot of {missing}"
    print(f"{frames} frames and {sum(calls.values())} zones")


main()
