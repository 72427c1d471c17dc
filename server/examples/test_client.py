"""Run client.py against a real server. FARWATER names the program."""

import os
import re
import subprocess
import sys
import time
import unittest
import urllib.request
from fractions import Fraction
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FARWATER = os.environ.get("FARWATER", str(ROOT / "target/debug/farwater"))
PATIENCE = 60  # Seconds. Only a failing test waits this long.


class ClientTest(unittest.TestCase):
    def serve(self, *options: str, world: str = "sea") -> None:
        command = [FARWATER, "serve", str(ROOT / f"scenarios/players-{world}.toml")]
        command += ["--listen", "127.0.0.1:0", "--speed", "10", *options]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.enterContext(server)
        self.addCleanup(server.kill)
        assert server.stdout is not None
        [self.address] = self.find(r"listening on (\S+)", server.stdout.readline())
        if "--secret" not in options:
            [self.key] = self.find(r"\?key=(\S+)", server.stdout.readline())

    def find(self, pattern: str, text: str) -> tuple[str, ...]:
        match = re.search(pattern, text)
        if match is None:
            self.fail(f"{pattern!r} is not in {text!r}")
        return match.groups()

    def client(self, *args: str, status: int = 0) -> str:
        result = subprocess.run(
            [sys.executable, str(HERE / "client.py"), f"ws://{self.address}", *args],
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        return result.stderr if status else result.stdout

    def metrics(self) -> dict[str, float]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://{self.address}/metrics?key={self.key}"
        with direct.open(url, timeout=PATIENCE) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return {s.name: s.value for f in families for s in f.samples if not s.labels}

    def check_voyage(self, origin: int) -> None:
        output = self.client("ada")

        # The client steers east at 1.5. Counting in ticks keeps the clock out of it.
        leg = self.find(r"sailed (\S+) east and (\S+) north in (\d+) ticks", output)
        east, north, ticks = map(Fraction, leg)
        self.assertGreaterEqual(ticks, 4)
        self.assertEqual((east, north), (Fraction(3, 2) * ticks, 0))

        # It starts within 400 tiles, and sails on until its stop arrives.
        x, y = map(int, self.find(r"stopped near (\S+), (\S+)", output))
        self.assertLess(abs(x - origin), 2000)
        self.assertIn(f"chunk [{x // 64}, {y // 64}] has 64x64 cells: ", output)
        counts = re.findall(r"(\d+) (?:water|grass|dirt|stone)", output)
        self.assertEqual(sum(map(int, counts)), 64 * 64)

        # Leaving takes a tick, which may come after the client has exited.
        deadline = time.monotonic() + PATIENCE
        while (metrics := self.metrics())["farwater_players"]:
            self.assertLess(time.monotonic(), deadline, "the player has not left")
            time.sleep(0.02)
        self.assertEqual(metrics["farwater_commands_total"], 2)  # Go and stop.
        self.assertEqual(metrics["farwater_refused_commands_total"], 0)

    def test_sails_at_zero(self) -> None:
        self.serve()
        self.check_voyage(0)

    def test_sails_where_floats_cannot(self) -> None:
        self.serve("--set", "players.vessel.position=[1e20,0]")
        self.check_voyage(10**20)

    def check_felling(self, origin: int) -> None:
        start = f"players.player.position=[{origin + 8},8]"
        self.serve("--set", start, world="forest")
        command = [sys.executable, str(HERE / "client.py"), f"ws://{self.address}"]
        ada = subprocess.Popen(
            [*command, "ada", "--trees"],
            env=os.environ | {"no_proxy": "127.0.0.1"},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enterContext(ada)
        self.addCleanup(ada.kill)
        assert ada.stdout is not None

        # Within 8 of a chunk's centre is just that chunk, which has 8 trees.
        trees = [ada.stdout.readline() for _ in range(8)]
        self.assertEqual(ada.stdout.readline(), f"8 trees are near {origin + 8}, 8\n")
        for tree in trees:
            x, y = self.find(r"^(?:oak|spruce) at (\d+), (\d+) is #\w{32}$", tree)
            self.assertEqual(((int(x) - origin) // 16, int(y) // 16), (0, 0))

        # Bob stands where she does, and fells the nearest.
        felled = trees[0].split(" is ")[0] + " was felled\n"
        self.assertIn(felled, self.client("bob", "--fell", f"--key={self.key}"))
        self.assertEqual(ada.wait(PATIENCE), 0)
        self.assertEqual(ada.stdout.read(), felled)
        self.assertIn("7 trees", self.client("bob", "--fell", f"--key={self.key}"))

    def test_sees_a_tree_felled(self) -> None:
        self.check_felling(0)

    def test_sees_a_tree_felled_where_floats_cannot(self) -> None:
        self.check_felling(10**20)

    def test_says_why_it_was_closed(self) -> None:
        self.serve()
        self.assertRegex(self.client("", status=1), r"^denied: \w")


if __name__ == "__main__":
    unittest.main()
