"""A traveller crosses twenty areas of 100 MiB on a live server that records: traveller.py FARWATER

It needs 4 GiB in the temporary folder. It exits with 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

AREAS = 20
ASSET_MIB = 100
# An area is 1,000 wide and takes four seconds to cross. It starts to load two seconds ahead.
SCENARIO = """
ticks = {ticks}
world.tick = "50ms"
streaming = {{ load_radius = 250, unload_radius = 260, lookahead = "1s", interval = "50ms", load_ticks = 38 }}
spawn = [{{ position = [-1000, 0], velocity = [250, 0], observer = {{}} }}]
"""
AREA = '[[area]]\nname = "a{n}"\nposition = [{x}, 0]\nassets = ["{n}.bin"]\n'


def write_world(folder: Path) -> int:
    """Writes the scenario and its assets, and returns its length in ticks."""
    ticks = 80 * (AREAS + 1)
    areas = "".join(AREA.format(n=n, x=1000 * n) for n in range(AREAS))
    (folder / "world.toml").write_text(SCENARIO.format(ticks=ticks) + areas)
    for n in range(AREAS):
        with open(folder / f"{n}.bin", "wb") as asset:
            asset.writelines(os.urandom(1 << 20) for _ in range(ASSET_MIB))
    os.sync()
    return ticks


def run(folder: Path, command: list[str]) -> tuple[dict[str, Any], float]:
    """Returns the fields of all lines that a command prints, and its peak memory in MiB."""
    process = subprocess.Popen([*command, "--json"], cwd=folder, stdout=subprocess.PIPE)
    assert process.stdout
    fields: dict[str, Any] = {}
    for line in process.stdout:
        fields.update(json.loads(line))
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} has failed")
    return fields, usage.ru_maxrss / 1024


def main() -> None:
    farwater = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ticks = write_world(folder)
        serve = [farwater, "serve", "world.toml", "--listen", "127.0.0.1:0"]
        # The second tick waits for the first area, and so takes as long as one load.
        one_load = ["--ticks", "3", "--speed", "1e6", "--set", "streaming.load_ticks=1"]
        load, _ = run(folder, [*serve, *one_load, "--record", "load.rec"])
        files = ["--record", "world.rec", "--store", "world.db"]
        live, live_mib = run(folder, [*serve, "--ticks", str(ticks), *files])
        replayed, replay_mib = run(folder, [farwater, "replay", "world.rec"])
        recording_mib = (folder / "world.rec").stat().st_size / (1 << 20)
    if replayed["hash"] != live["hash"]:
        sys.exit("the recording replays to another hash")
    print(f"one load {load['worst_ms']:.0f} ms")
    print(f"tick {live['worst_ms']:.1f} ms at worst, {live['p99_ms']:.1f} ms p99")
    print(f"{live['area_loads']} loads, {live['stalls']} stalls")
    print(f"memory {live_mib:.0f} MiB live, {replay_mib:.0f} MiB in the replay")
    print(f"recording {recording_mib:.0f} MiB")
    if live["worst_ms"] > load["worst_ms"] / 10 or live_mib > 3 * ASSET_MIB:
        sys.exit("a target is missed")


main()
