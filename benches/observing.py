"""What `why`, `profile`, the viewer and Tracy cost: observing.py FOLDER [NAME…]

FOLDER is that of a release build with `farwater` and Skirmish's example `faulty`. For `tracy`, the build needs that
feature and `tracy-capture` must be on the path. It exits with 1 if a target is missed.
"""

import json
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BUILD = Path(sys.argv[1]).resolve()
FARWATER = str(BUILD / "farwater")
SEA = str(Path(__file__).resolve().parents[1] / "scenarios/players-sea.toml")
Fields = dict[str, Any]

# Eight turrets fire at twenty ships, which outlast the hour.
HOUR = """
ticks = 216000
world.tick = "60Hz"
sectors = {}
spawn = [
    { name = "station", frame = {}, spin.period = "20s" },
    { count = 8, parent = "station", scatter.radius = 50, turret = {} },
    { count = 19, scatter.radius = 350, ship = {}, hull.points = 100000000 },
    { name = "miner", position = [0, 300, 0], ship.ore = 30, hull.points = 100000000 },
]
"""


def fields_of(output: str) -> Fields:
    return {
        key: it for line in output.splitlines() for key, it in json.loads(line).items()
    }


def run(*command: str) -> tuple[Fields, float]:
    """Returns the fields of all lines that a command prints, and the seconds that it took."""
    began = time.perf_counter()
    done = subprocess.run(
        [*command, "--json"], check=True, stdout=subprocess.PIPE, text=True
    )
    return fields_of(done.stdout), time.perf_counter() - began


@contextmanager
def serve(*flags: str) -> Iterator[Fields]:
    """Yields the fields of a server's first lines, and adds those of the rest once it has stopped."""
    command = [FARWATER, "serve", *flags, "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            fields = fields_of(server.stdout.readline() + server.stdout.readline())
            fields["pid"] = server.pid
            yield fields
        finally:
            server.send_signal(signal.SIGTERM)
        fields.update(fields_of(server.stdout.read()))


def play(server: Fields, players: int, ticks: int) -> None:
    counts = ["--players", str(players), "--ticks", str(ticks)]
    command = [FARWATER, "bots", f"ws://{server['address']}", *counts]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def why() -> tuple[float, float, str]:
    faulty = str(BUILD / "examples/faulty")
    Path("hour.toml").write_text(HOUR)
    subprocess.run(
        [faulty, "run", "hour.toml", "--record", "hour.rec"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    _, replay = run(faulty, "replay", "hour.rec", "--from", "0")
    answer, seconds = run(
        faulty, "why", "hour.rec", "--entity", "miner", "--field", "ship.ore"
    )
    writer = answer["changes"][0]["by"]
    if writer["name"] != "spill" or not writer["file"].endswith("faulty.rs"):
        sys.exit(f"`why` has blamed {writer}")
    return seconds / replay, 0.1, f"{seconds:.2f} s against a replay of {replay:.1f} s"


def profile() -> tuple[float, float, str]:
    with serve(
        SEA, "--speed", "30", "--record", "sea.rec", "--store", "sea.db"
    ) as server:
        play(server, 40, 1000)
    replayed = run(FARWATER, "profile", "sea.rec")[0]["tick"]["mean_us"] / 1000
    live = server["mean_ms"]
    return (
        abs(replayed / live - 1),
        0.25,
        f"{replayed:.2f} ms against {live:.2f} ms live",
    )


def watch(server: Fields, stop: threading.Event, ticks: list[int]) -> None:
    """Asks for frames as the live page does, and keeps their ticks."""
    while not stop.wait(0.2):
        after = f"&after={ticks[-1]}" if ticks else ""
        address = f"http://{server['address']}/frames?key={server['key']}{after}"
        with urllib.request.urlopen(address) as answer:
            ticks.extend(frame[0]["tick"] for frame in json.load(answer)[1])


def slowest_tick(is_watched: bool) -> float:
    stop = threading.Event()
    ticks: list[int] = []
    with serve(SEA, "--speed", "4") as server:
        page = threading.Thread(target=watch, args=(server, stop, ticks))
        if is_watched:
            page.start()
        play(server, 400, 80)
        stop.set()
        if is_watched:
            page.join()
    if is_watched and len(ticks) < 10:
        sys.exit("the live page has had too few frames")
    return float(server["worst_ms"])


def live_page() -> tuple[float, float, str]:
    rounds = [(slowest_tick(True), slowest_tick(False)) for _ in range(5)]
    watched, alone = map(statistics.median, zip(*rounds))
    return (
        watched / alone - 1,
        0.1,
        f"{watched:.1f} ms against {alone:.1f} ms with no page",
    )


def view() -> tuple[float, float, str]:
    def seconds(scale: int) -> float:
        areas = [
            f'{{ name = "a{n}", position = [{1000 * n}, 0] }}'
            for n in range(2000 * scale)
        ]
        walker = "spawn = [{ velocity = [100, 0], observer = {} }]"
        Path("areas.toml").write_text(
            f"ticks = {500 * scale}\n{walker}\narea = [{','.join(areas)}]"
        )
        return min(
            run(FARWATER, "view", "areas.toml", "-o", "areas.html")[1] for _ in range(5)
        )

    small, large = seconds(1), seconds(4)
    return (
        large / small,
        5,
        f"{large:.2f} s for four times the areas and ticks of {small:.2f} s",
    )


def tracy() -> tuple[float, float, str]:
    def resident_at(tick: int) -> int:
        address = f"http://{server['address']}/metrics?key={server['key']}"
        while True:
            with urllib.request.urlopen(address) as answer:
                lines = answer.read().decode().splitlines()
            if any(
                it.startswith("farwater_tick ") and float(it.split()[1]) >= tick
                for it in lines
            ):
                pages = int(Path(f"/proc/{server['pid']}/statm").read_text().split()[1])
                return pages * os.sysconf("SC_PAGE_SIZE") // 1024
            time.sleep(0.2)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = os.environ["TRACY_PORT"] = str(free.getsockname()[1])
    program = shutil.which("tracy-capture") or "iree-tracy-capture"
    with serve(SEA, "--speed", "1e6") as server:
        early, late = resident_at(100_000), resident_at(1_100_000)
        command = [
            program,
            "-a",
            "127.0.0.1",
            "-p",
            port,
            "-s",
            "1",
            "-o",
            "late.tracy",
        ]
        printed = subprocess.run(
            command, check=True, stdout=subprocess.PIPE, text=True
        ).stdout
    zones = int(printed.split("Zones: ")[-1].split()[0].replace(",", ""))
    if zones < 1000:
        sys.exit(f"the capture has only {zones} zones")
    return (
        late / early,
        1.05,
        f"{late} KiB a million ticks after {early} KiB; then {zones} zones",
    )


MEASURES: dict[str, Callable[[], tuple[float, float, str]]] = {
    "why": why,
    "profile": profile,
    "live-page": live_page,
    "view": view,
    "tracy": tracy,
}


def main() -> None:
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or MEASURES:
            ratio, most, detail = MEASURES[name]()
            missed |= ratio > most
            verdict = "MISSED" if ratio > most else "met"
            print(
                f"{name} {ratio:.3f} (at most {most}: {verdict}) {detail}", flush=True
            )
    sys.exit(missed)


main()
