"""Join a Farwater server, and sail east or look at trees. See docs/protocol.md."""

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
TREES = {"spruce", "oak", "small_tree"}
NEAR = 8  # Along each axis.


def point(texts: list[str]) -> list[Fraction]:
    # Floats lose whole tiles far from zero, and the text only rounds to the value.
    return [Fraction(round(Fraction(text) * 2**32), 2**32) for text in texts]


def exact(thing: Any) -> Any:
    return thing | {"position": point(thing["position"])}


def name_of(key: dict[str, list[int | str]]) -> str:
    [(kind, place)] = key.items()
    return f"{kind} {[int(along) for along in place]}"


class Client:
    def __init__(self, socket: ClientConnection, hello: dict[str, Any]) -> None:
        self.socket = socket
        self.world: str | None = None  # A vessel's id, or None for the root.
        self.vessels: dict[int, Any] = {}
        self.players: dict[str | None, dict[int, Any]] = {}  # By world, then index.
        self.chunks: dict[str, Any] = {}  # By the name of the key.
        self.objects: dict[str, dict[str, Any]] = {}  # By chunk, then id.
        self.asked: set[str] = set()  # The chunks that we wait for.
        self.send("hello", {"version": 1} | hello)
        welcome = self.receive("welcome")
        self.me, self.tick, self.done = welcome["player"], 0, int(welcome["done"])
        self.done_before = self.done
        self.chunk_size = welcome["chunk_size"]
        self.send("watch", {})  # The chunks in view now come unasked, with their props.

    def send(self, kind: str, value: object) -> None:
        with suppress(ConnectionClosed):  # The next read will say why.
            self.socket.send(json.dumps({kind: value}))

    def receive(self, *wanted: str) -> Any:
        while True:
            [(kind, value)] = json.loads(self.socket.recv()).items()
            is_refusal = kind == "no_chunk" and name_of(value["key"]) in self.asked
            if kind == "closed" or is_refusal:
                sys.exit(f"{value.get('code', kind)}: {value['reason']}")
            if kind == "update":  # Each builds on the last, so none may be skipped.
                self.tick, self.done = int(value["tick"]), int(value["done"])
                for number, reason in value["refused"]:
                    if int(number) > self.done_before:  # Not one from an earlier run.
                        sys.exit(f"command {number} refused: {reason}")
                for message in value["messages"]:
                    self.apply(*message.popitem())
            else:
                self.apply_to_chunks(kind, value)
            if kind in wanted:
                return value

    def apply_to_chunks(self, kind: str, value: Any) -> None:
        if kind in ("chunk", "seen_chunk"):  # It may replace a coarser copy.
            chunk = value.get("chunk", value)
            cells = [kind for count, kind in chunk["kinds"] for _ in range(count)]
            more = {"cells": cells, "detail": value.get("detail", "high")}
            self.chunks[name_of(chunk["key"])] = chunk | more
        elif kind == "edit":
            chunk = self.chunks[name_of(value["key"])]
            for first, count, cell, elevation in value["runs"]:
                chunk["cells"][first : first + count] = [cell] * count
                chunk["elevations"][first : first + count] = [elevation] * count
        elif kind in ("out_of_view", "no_chunk"):  # One in view may fail to be made.
            name = name_of(value.get("key", value))
            self.chunks.pop(name, None)
            self.objects.pop(name, None)
        elif kind in ("objects", "object_changes"):
            name, origin = name_of(value["key"]), point(value["origin"])
            if kind == "objects" and name in self.chunks:
                self.objects[name] = {}
            if name not in self.objects:  # They belong to a chunk that has failed.
                return
            for gone in value["removed"]:
                del self.objects[name][gone]
            for new, index, offset in value["placed"]:
                position = [a + b for a, b in zip(origin, point(offset), strict=True)]
                thing = {"kind": value["kinds"][index], "position": position}
                self.objects[name][new] = thing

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

    def position(self) -> Any:
        ashore = self.players.get(None, {}).values()
        me = next((player for player in ashore if player["id"] == self.me), None)
        return (me or self.vessel())["position"]

    def chunk_at(self, x: Fraction, y: Fraction) -> list[int]:
        if self.chunk_size is None:
            sys.exit("this world has no tiles")
        return [at // Fraction(self.chunk_size) for at in (x, y)]

    def ask_for(self, key: dict[str, Any]) -> Any:
        self.asked.add(name_of(key))
        self.send("chunk", key)
        self.receive("chunk")
        self.asked.remove(name_of(key))
        return self.chunks[name_of(key)]

    def trees(self) -> dict[str, Any]:
        things = (item for chunk in self.objects.values() for item in chunk.items())
        return {key: thing for key, thing in things if thing["kind"] in TREES}

    def steer(self, **value: object) -> None:
        self.command("steer", value | {"vessel": self.vessel()["id"]})

    def command(self, name: str, value: object) -> None:
        number = self.done + 1  # Enough, as only one command is ever in flight.
        self.send("command", {"number": number, "name": name, "value": value})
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
    key = client.chunk_at(x, y)
    chunk = client.ask_for({"tiles": key})  # For every cell, however far it is.
    cells = Counter(chunk["cells"])
    kinds = ", ".join(f"{n} {TILES.get(k, k)}" for k, n in cells.most_common())
    print(f"chunk {key} has {chunk['size'][0]}x{chunk['size'][1]} cells: {kinds}")


def describe(tree: Any) -> str:
    x, y, _ = tree["position"]
    return f"{tree['kind']} at {x // 1}, {y // 1}"


def watch_trees(client: Client, fell: bool) -> None:
    client.receive("update")
    x, y, _ = client.position()
    west, south = client.chunk_at(x - NEAR, y - NEAR)
    east, north = client.chunk_at(x + NEAR, y + NEAR)
    for row in range(south, north + 1):
        for column in range(west, east + 1):
            key: dict[str, list[int | str]] = {"tiles": [column, row]}
            for _ in range(20):  # A chunk beyond the view never comes.
                if name_of(key) not in client.objects:
                    client.receive("update")

    def away(tree: Any) -> Any:
        return max(abs(tree["position"][0] - x), abs(tree["position"][1] - y))

    trees = sorted(client.trees().items(), key=lambda item: away(item[1]))
    near = {entity: tree for entity, tree in trees if away(tree) <= NEAR}
    for entity, tree in near.items():
        print(f"{describe(tree)} is {entity}")
    print(f"{len(near)} trees are near {x // 1}, {y // 1}", flush=True)
    if not near:
        return
    if fell:
        client.command("despawn", {"entity": next(iter(near))})
    while not (felled := near.keys() - client.trees().keys()):
        client.receive("object_changes")
    for entity in felled:
        print(f"{describe(near[entity])} was felled")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", metavar="ws://ADDRESS")
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--token", help="for a server with a secret; replaces NAME")
    parser.add_argument("--key", help="the server's key, to be its operator")
    parser.add_argument("--trees", action="store_true", help="wait for a tree to fall")
    parser.add_argument("--fell", action="store_true", help="fell one, as an operator")
    args = parser.parse_args()
    hello = {"token": args.token} if args.token else {"player": args.name}
    if args.key:
        hello |= {"token": args.key, "operator": True}
    try:
        with connect(args.url) as socket:  # Its close frame leaves the game at once.
            client = Client(socket, hello)
            if args.trees or args.fell:
                watch_trees(client, args.fell)
            else:
                sail(client)
    except (OSError, WebSocketException) as error:
        sys.exit(f"{args.url}: {error}")
