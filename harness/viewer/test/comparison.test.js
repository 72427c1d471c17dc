// Pages of two runs.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { open, scenario, useBrowser } from "./browser.js";

function compare(first, second, hash) {
  return open([scenario("a.toml", first), "--against", scenario("b.toml", second)], hash);
}

describe("a comparison", () => {
  useBrowser();

  it("opens a comparison at the first difference, even in a thinned run", async () => {
    const text = (speed) => `ticks = 9000
      spawn = [{ name = "twin" }, { name = "boat", vessel = {} }]
      at = [{ tick = 4321, steer = { vessel = "boat", speed = ${speed} } }]`;
    const view = await open([scenario("a.toml", text(1)), "--against", scenario("b.toml", text(2))]);
    assert.equal(await view.text("#tick"), "4321");
    assert.equal(await view.text("#selected"), "boat (#2)");
    assert.match(await view.text("#difference"), /tick 4321:[^]*"boat".*vessel\.speed: 1 in a\.toml, 2 in b\.toml/);
    assert.equal((await view.texts("#parts .other"))[0], "[0, -2, 0] in b.toml");
    assert.match(await view.text("#legend"), /in b\.toml/);
    assert.match(await view.text("#notes"), /Thinned to one tick in 5/);
    const stretch = await open(["a.toml", "--from", "4400", "--to", "4410"], "#tick=4403&select=boat");
    assert.deepEqual([await stretch.text("#notes"), await stretch.text("#tick")], ["", "4403"]);
    assert.match(await stretch.text("#parts"), /^position\[0, -83, 0\]/);
  });

  it("drops a run from the comparison once it has ended", async () => {
    const text = (ticks) => `ticks = ${ticks}\nspawn = [{ name = "a", velocity = [5, 0] }]`;
    const view = await open([scenario("s.toml", text(5)), "--against", scenario("l.toml", text(10))], "#tick=9&select=a");
    assert.match(await view.text("#notes"), /s\.toml ends on tick 5/);
    assert.match(await view.text("#parts"), /^position\[27, 0, 0\]velocity/);
  });

  it("shows a course that differs", async () => {
    const text = (north) => `ticks = 2
      spawn = [{ name = "boat", vessel = {} }]
      at = [{ tick = 1, sail_to = { vessel = "boat", position = [0, ${north}] } }]`;
    const { texts } = await compare(text(-50), text(-60));
    assert.ok((await texts("#parts dt")).includes("course"));
    // The first tick has covered 4 of the 60.
    assert.match((await texts("#parts .other")).join(), /remaining = \[0, -56, 0\].* in b\.toml/);
  });

  it("pairs entities by name, lists equal events once and marks the others", async () => {
    const text = (extra, speed) => `ticks = 3
      spawn = [${extra}{ name = "sloop", vessel = {} }]
      at = [{ tick = 1, steer = { vessel = "sloop", speed = 1 } }, { tick = 2, steer = { vessel = "sloop", speed = ${speed} } }]`;
    const view = await compare(text("", 2), text('{ name = "kraken", position = [90, 0] }, ', 3), "#tick=1");
    await view.clickText("#entities button", "sloop");
    assert.match(await view.text("#selected"), /^sloop/);
    assert.deepEqual(await view.texts("#parts .other"), []);
    const events = (await view.texts("#events li")).map((event) => `${event[0]}${/ only in .*/.exec(event) ?? ""}`);
    assert.deepEqual(events, ["1", "2 only in a.toml", "2 only in b.toml"]);
  });

  it("draws the ground of either run, and outlines where they differ", async () => {
    const text = (row) => `ticks = 1\nmap = [{ rows = ["${row}"] }]\nspawn = [{ name = "buoy" }]`;
    const { page, colourAt, text: read } = await compare(text("...."), text("..#."));
    assert.match(await read("#legend"), /ground that differs/);
    const floor = await colourAt(3.5, 0.5);
    assert.deepEqual(await colourAt(2.5, 0.5), floor);
    await page.select("#ground", "1");
    assert.notDeepEqual(await colourAt(2.5, 0.5), floor);
  });

  it("plots a number for both runs, exactly at 1e24", async () => {
    const text = (speed) => `ticks = 4\nworld.tick = "1s"\nspawn = [{ name = "a", position = [1e24, 0], velocity = [${speed}, 0] }]`;
    const { page, count, box, ...view } = await compare(text(0.25), text(-0.25), "#tick=2&select=a");
    await page.click('#parts button[name="position[0]"]');
    const [above, below] = ["1" + "0".repeat(24), "9".repeat(24)];
    assert.equal(await view.text("figcaption span"), `position[0] = ${above}.5 in a.toml, ${below}.5 in b.toml (from ${below} to ${above.slice(0, -1)}1)`);
    const { x, y, width } = await box("figure canvas");
    assert.ok((await count((red, _, blue) => blue > red + 100, "figure canvas")) > width);
    assert.ok((await count((red, _, blue) => red > blue + 100, "figure canvas")) > width / 2);
    await page.mouse.click(x + 0.75 * width, y + 5);
    assert.equal(await view.text("#tick"), "3");
  });
});
