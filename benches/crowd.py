"""How many Skirmish clients one machine holds: crowd.py SKIRMISH [HZ:PLAYERS…]

SKIRMISH is a release build of that game. Its server and its bots share the machine. Each trial lets all bots join, and
then counts the late ticks and the bytes of twenty seconds. It exits with 1 if a tick was late.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

TRIALS = ["60:200", "20:1000"]
SECONDS = 20
# Whatever their number, the ships are as dense as 40 that all see one another.
VIEW_RANGE = 1000
SHIPS_IN_VIEW = 40

ARENA = """
world.tick = "{hertz}Hz"
view.entities = {view_range}
players.player = {{ scatter = {{ radius = {radius}, flat = true }}, ship = {{}}, hull.points = 1000000 }}
"""


def metrics(server: dict[str, str]) -> dict[str, float]:
    address = f"http://{server['address']}/metrics?key={server['key']}"
    with urllib.request.urlopen(address) as answer:
        lines = answer.read().decode().splitlines()
    pairs = (line.split() for line in lines if line.startswith("farwater_"))
    return {name.removeprefix("farwater_"): float(value) for name, value in pairs}


def measure(program: str, server: dict[str, str], hertz: int, players: int) -> bool:
    counts = ["--players", str(players), "--ticks", str(hertz * (SECONDS + 15))]
    command = [program, "bots", f"ws://{server['address']}", *counts, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bots:
        while metrics(server)["players"] < players and bots.poll() is None:
            time.sleep(0.2)
        time.sleep(5)
        before = metrics(server)
        time.sleep(SECONDS)
        after = metrics(server)
        report = json.loads(bots.communicate()[0].splitlines()[0])
    if bots.returncode:
        sys.exit(f"the bots have failed: {report}")
    change = {name: after[name] - before.get(name, 0) for name in after}
    ticks = change["tick_seconds_count"]
    print(
        f"{hertz} Hz, {players} clients: {change['late_ticks_total']:.0f} of {ticks:.0f} ticks late, "
        f"{1000 * change['tick_seconds_sum'] / ticks:.1f} ms a tick, {after['entities']:.0f} entities, "
        f"{change['sent_bytes_total'] / SECONDS / players:.0f} bytes a second to each, "
        f"{report['latency_p99_ms']:.0f} ms p99 from a command to its update",
        flush=True,
    )
    return change["late_ticks_total"] == 0


def trial(program: str, hertz: int, players: int) -> bool:
    # Ships are scattered over a disc, and a view is a box.
    radius = round(VIEW_RANGE * (4 * players / (3.14 * SHIPS_IN_VIEW)) ** 0.5)
    arena = ARENA.format(hertz=hertz, view_range=VIEW_RANGE, radius=radius)
    Path("arena.toml").write_text(arena)
    command = [program, "serve", "arena.toml", "--listen", "127.0.0.1:0", "--json"]
    command += ["--record", f"{hertz}-{players}.rec"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            first, second = (json.loads(server.stdout.readline()) for _ in range(2))
            return measure(program, first | second, hertz, players)
        finally:
            server.send_signal(signal.SIGTERM)


def main() -> None:
    program = str(Path(sys.argv[1]).resolve())
    trials = [map(int, text.split(":")) for text in sys.argv[2:] or TRIALS]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        held = [trial(program, hertz, players) for hertz, players in trials]
    sys.exit(not all(held))


main()
