"""Join a Farwater server, sail east and look at the tiles. See docs/protocol.md."""

import argparse
import json
import sys
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from typing import Any

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

EAST = 1536
TILES = {0: "water", 1: "grass", 2: "dirt", 3: "stone"}


def exact(thing: Any) -> Any:
    # Floats lose whole tiles far from zero, and the text only rounds to the value.
    steps = [round(Fraction(text) * 2**32) for text in thing["position"]]
    return thing | {"position": [Fraction(n, 2**32) for n in steps]}


class Client:
    def __init__(self, socket: ClientConnection, hello: dict[str, Any]) -> None:
        self.socket = socket
        self.world: str | None = None  # A vessel's id, or None for the root.
        self.vessels: dict[int, Any] = {}
        self.players: dict[str | None, dict[int, Any]] = {}  # By world, then index.
        self.send("hello", {"version": 1} | hello)
        welcome = self.receive("welcome")
        self.me, self.tick, self.done = welcome["player"], 0, int(welcome["done"])
        self.done_before = self.done
        self.chunk_size = welcome["chunk_size"]

    def send(self, kind: str, value: object) -> None:
        with suppress(ConnectionClosed):  # The next read will say why.
            self.socket.send(json.dumps({kind: value}))

    def receive(self, wanted: str) -> Any:
        while True:
            [(kind, value)] = json.loads(self.socket.recv()).items()
            if kind in ("closed", "no_chunk"):
                sys.exit(f"{value.get('code', kind)}: {value['reason']}")
            if kind == "update":  # Each builds on the last, so none may be skipped.
                self.tick, self.done = int(value["tick"]), int(value["done"])
                for number, reason in value["refused"]:
                    if int(number) > self.done_before:  # Not one from an earlier run.
                        sys.exit(f"command {number} refused: {reason}")
                for message in value["messages"]:
                    self.apply(*message.popitem())
            if kind == wanted:
                return value

    def apply(self, kind: str, value: Any) -> None:
        if kind == "world":
            self.world = value["vessel"]
        elif kind in ("vessels", "players"):
            here = self.players.setdefault(self.world, {})
            things = self.vessels if kind == "vessels" else here
            for index in value.get("removed", []):
                self.players.pop(things.pop(index)["id"], None)  # A deck goes too.
            things.update((i, exact(new)) for i, new in value.get("added", []))
            for index, step in value.get("moved", []):
                if kind == "vessels":
                    things[index] |= exact(step)
                else:
                    things[index]["position"][0] += step[0]
                    things[index]["position"][1] += step[1]
            things.update((i, exact(new)) for i, new in value.get("teleported", []))

    def vessel(self) -> Any:
        for vessel in self.vessels.values():
            crew = self.players.get(vessel["id"], {}).values()
            if any(player["id"] == self.me for player in crew):
                return vessel
        sys.exit("not aboard a vessel")

    def steer(self, **value: object) -> None:
        number = self.done + 1  # Enough, as only one command is ever in flight.
        value["vessel"] = self.vessel()["id"]
        self.send("command", {"number": number, "name": "steer", "value": value})
        while self.done < number:
            self.receive("update")


def sail(client: Client) -> None:
    client.receive("update")
    client.steer(heading=EAST, speed="1.5")
    while client.vessel()["angle"] != EAST:  # A turn takes several ticks.
        client.receive("update")
    start, (x0, y0, _) = client.tick, client.vessel()["position"]
    while client.tick < start + 4:  # An update may cover more than one tick.
        client.receive("update")
    ticks, (x, y, _) = client.tick - start, client.vessel()["position"]
    print(f"sailed {x - x0} east and {y - y0} north in {ticks} ticks")
    client.steer(speed=0)  # So that the chunk is still in range when we ask.
    x, y, _ = client.vessel()["position"]
    print(f"stopped near {x // 1}, {y // 1}")
    if client.chunk_size is None:
        sys.exit("this world has no tiles")
    key = [at // Fraction(client.chunk_size) for at in (x, y)]
    client.send("chunk", {"tiles": key})
    chunk = client.receive("chunk")
    cells = Counter(kind for count, kind in chunk["kinds"] for _ in range(count))
    kinds = ", ".join(f"{n} {TILES.get(k, k)}" for k, n in cells.most_common())
    print(f"chunk {key} has {chunk['size'][0]}x{chunk['size'][1]} cells: {kinds}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", metavar="ws://ADDRESS")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--token", help="for a server with a secret; replaces NAME")
    args = parser.parse_args()
    hello = {"token": args.token} if args.token else {"player": args.name}
    try:
        with connect(args.url) as socket:  # Its close frame leaves the game at once.
            sail(Client(socket, hello))
    except (OSError, WebSocketException) as error:
        sys.exit(f"{args.url}: {error}")
