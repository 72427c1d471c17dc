"""Measures three area servers on a throwaway PostgreSQL: cluster.py FARWATER SKIRMISH [NAME...]

It needs `websockets`, and runs on Linux. It exits with 1 if a target is missed.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

FARWATER, SKIRMISH = (str(Path(program).resolve()) for program in sys.argv[1:3])
STRAITS = (
    Path(__file__).resolve().parent.parent / "examples/skirmish/scenarios/straits.toml"
)
POSTGRES = os.environ.get("POSTGRES_BIN") or max(
    Path("/usr/lib/postgresql").glob("*/bin")
)
# PostgreSQL refuses to run as root.
OWNER = "nobody" if os.getuid() == 0 else None


@dataclass
class Cluster:
    """A database, a scenario, and the nodes that have been started on them."""

    folder: Path
    url: str
    program: str
    nodes: dict[str, subprocess.Popen[str]] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)

    def sql(self, query: str) -> str:
        command = [f"{POSTGRES}/psql", "-XAtc", query, self.url]
        return subprocess.run(
            command, capture_output=True, text=True, check=False
        ).stdout.strip()

    def start(self, name: str, *flags: str) -> None:
        command = [
            self.program,
            "serve",
            "world.toml",
            "--store",
            self.url,
            "--node",
            name,
        ]
        command += ["--listen", "127.0.0.1:0", "--threads", "1", *flags]
        node = subprocess.Popen(
            command,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert node.stdout
        self.nodes[name] = node
        self.addresses[name] = (
            node.stdout.readline().strip().replace("listening on ", "ws://")
        )

    def wait_until_even(self) -> None:
        """Waits until the nodes have equal shares of the areas, and every area has ticked since."""
        shares = "SELECT count(*) FROM farwater.areas GROUP BY owner HAVING owner IS NOT NULL"
        total = int(self.sql("SELECT count(*) FROM farwater.areas"))
        while True:
            counts = [int(line) for line in self.sql(shares).split()]
            is_shared = len(counts) == len(self.nodes) and sum(counts) == total
            if is_shared and max(counts) <= min(counts) + 1:
                break
            time.sleep(0.05)
        first = self.ticks("max")
        while self.ticks("min") <= first:
            time.sleep(0.02)

    def ticks(self, aggregate: str) -> int:
        return int(self.sql(f"SELECT {aggregate}(tick) FROM farwater.areas"))

    def rate(self, aggregate: str, seconds: float) -> float:
        first = self.ticks(aggregate)
        began = time.monotonic()
        time.sleep(seconds)
        return (self.ticks(aggregate) - first) / (time.monotonic() - began)


@contextmanager
def cluster(scenario: str, program: str = FARWATER) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        folder = Path(name)
        (folder / "world.toml").write_text(scenario)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if OWNER:
            subprocess.run(["chown", OWNER, name], check=True)

        def postgres(tool: str, *arguments: str) -> None:
            command = [f"{POSTGRES}/{tool}", "-D", "data", *arguments]
            subprocess.run(
                command, cwd=folder, user=OWNER, stdout=subprocess.DEVNULL, check=True
            )

        postgres("initdb", "-U", "farwater", "-A", "trust", "--no-sync")
        options = (
            f"-c listen_addresses=127.0.0.1 -p {port} -k '' -c max_connections=300"
        )
        postgres("pg_ctl", "-w", "-l", "log", "-o", options, "start")
        made = Cluster(
            folder, f"postgres://farwater@127.0.0.1:{port}/postgres", program
        )
        try:
            yield made
        finally:
            for node in made.nodes.values():
                node.kill()
                node.wait()
            postgres("pg_ctl", "-m", "immediate", "stop")


def areas(count: int) -> str:
    """Areas in a row, each 1,000 wide."""
    return "".join(
        f'[[area]]\nname = "a{n}"\nposition = [{1000 * n}, 0]\n' for n in range(count)
    )


@dataclass
class Player:
    """A client that follows its player, and notes when each update comes."""

    name: str
    url: str
    updates: list[float] = field(default_factory=list)

    def listen(self) -> None:
        with suppress(WebSocketException, OSError):
            while True:
                with connect(self.url) as link:
                    link.send(
                        json.dumps({"hello": {"version": 1, "player": self.name}})
                    )
                    while "closed" not in (message := json.loads(link.recv())):
                        self.updates.append(time.monotonic())
                if not message["closed"].get("url"):
                    return
                self.url = message["closed"]["url"]


def pause() -> bool:
    """The longest wait for an update among the other nodes' players, over a whole take-over."""
    borders = "".join(f'[[border]]\nbetween = ["a{n}", "a{n + 1}"]\n' for n in range(5))
    players = "".join(
        f'[[spawn]]\nname = "@p{n}"\nposition = [{1000 * n}, 0]\n' for n in range(6)
    )
    crowd = "[[spawn]]\ncount = 6000\nposition = [2500, 0]\n"
    crowd += "scatter = { radius = 3000, speed = 20, flat = true }\n"
    scenario = 'world.tick = "50ms"\n' + areas(6) + borders + players + crowd
    worst = 0.0
    for fault in (signal.SIGKILL, signal.SIGSTOP):
        gaps = []
        for victim in "abc":
            with cluster(scenario) as world:
                for name in "abc":
                    world.start(name)
                world.wait_until_even()
                clients = [Player(f"p{n}", world.addresses["a"]) for n in range(6)]
                for client in clients:
                    threading.Thread(target=client.listen, daemon=True).start()
                time.sleep(2)
                others = [it for it in clients if it.url != world.addresses[victim]]
                began = time.monotonic()
                world.nodes[victim].send_signal(fault)
                time.sleep(5)
                while (
                    world.sql(
                        "SELECT bool_and(coalesce(slack, 1) = 0) FROM farwater.areas"
                    )
                    != "t"
                ):
                    time.sleep(0.1)
                ended = time.monotonic()
                times = [
                    [began, *(t for t in it.updates if began < t < ended), ended]
                    for it in others
                ]
                gaps.append(max(b - a for each in times for a, b in pairwise(each)))
        print(
            f"pause after {fault.name}: "
            + ", ".join(f"{gap:.2f}" for gap in gaps)
            + " s"
        )
        worst = max(worst, *gaps)
    return worst <= 0.5


def commits() -> bool:
    """Area-ticks a second, with empty areas that run as fast as they can."""
    rates = {}
    for count in (6, 48, 192, 256):
        with cluster(areas(count)) as world:
            for name in "abc":
                world.start(name, "--speed", "1000000", "--limit", "heartbeat_ms=3000")
            world.wait_until_even()
            rates[count] = world.rate("sum", 10)
        print(f"commits of {count} areas: {rates[count]:.0f} a second")
    return rates[256] >= rates[48]


def start() -> bool:
    """A node with four areas of 25,000 entities, in a world of four areas and in one of sixteen."""
    crowd = "[[spawn]]\ncount = 25000\nposition = [{}, 0]\nscatter = {{ radius = 400, flat = true }}\n"
    figures = []
    for count in (4, 16):
        with cluster(
            areas(count) + "".join(crowd.format(1000 * n) for n in range(count))
        ) as world:
            world.start("maker", "--speed", "10", "--ticks", "2")
            world.nodes.pop("maker").wait()
            for name in "abc"[: count // 4 - 1]:
                world.start(name, "--speed", "10")
            if world.nodes:
                world.wait_until_even()
            began = time.monotonic()
            world.start("new", "--speed", "10")
            world.wait_until_even()
            seconds = time.monotonic() - began
            status = Path(f"/proc/{world.nodes['new'].pid}/status").read_text()
            peak_mib = int(status.split("VmHWM:")[1].split()[0]) / 1024
        print(
            f"start among {count} areas: {seconds:.1f} s to its first ticks, {peak_mib:.0f} MiB"
        )
        figures.append(peak_mib)
    return figures[1] <= 1.25 * figures[0]


def skirmish() -> bool:
    """Skirmish on three nodes at 20 Hz, with bots that fly and shoot across the borders."""
    with cluster(STRAITS.read_text(), SKIRMISH) as world, ExitStack() as stack:
        for name in "abc":
            world.start(name)
        world.wait_until_even()
        command = [
            SKIRMISH,
            "bots",
            world.addresses["a"],
            "--players",
            "60",
            "--ticks",
            "100000",
        ]
        bots = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        stack.callback(bots.kill)
        time.sleep(3)
        rate = world.rate("min", 20)
        bots.send_signal(signal.SIGINT)
        print(
            f"skirmish with 60 bots: {rate:.1f} ticks a second\n{bots.communicate()[0]}",
            end="",
        )
    return rate >= 19.9 and bots.returncode in (0, 130, -signal.SIGINT)


def main() -> None:
    trials: dict[str, Callable[[], bool]] = {
        it.__name__: it for it in (pause, commits, start, skirmish)
    }
    missed = [name for name in sys.argv[3:] or trials if not trials[name]()]
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


main()
