// What the map draws.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { open, sample, scenario, useBrowser } from "./browser.js";

const isGreen = (red, green, blue) => green > red + 20 && green > blue + 20;
const isBlue = (red, green, blue) => blue > red + 40 && blue > 80;

describe("the map", () => {
  useBrowser();

  it("tells apart entities that are a millimetre from each other at 1e26", async () => {
    const far = scenario("far.toml", `ticks = 1
      spawn = [{ name = "a", position = [1e26, -1e26] }, { name = "b", position = ["100000000000000000000000000.001", -1e26] }]`);
    const { page, text, ...tab } = await open([far], "#follow=a");
    const middle = await tab.middle();
    await page.mouse.move(...middle);
    for (let doubling = 0; doubling < 10; doubling++) await page.keyboard.press("+");
    const scale = (await tab.camera()).scale;
    const apart = 0.001 / scale;
    assert.ok(apart > 30 && apart < 300, String(apart));
    await page.mouse.click(middle[0] + apart, middle[1]);
    assert.equal(await text("#selected"), "b (#2)");
    assert.equal(await text("#parts"), "position[100000000000000000000000000.001, -100000000000000000000000000, 0]");
  });

  it("draws terrain, chunks, areas, borders and origins", async () => {
    const land = scenario("land.toml", `ticks = 8
      chunks = { load_radius = 1 }
      area = [{ name = "west", position = [-500, 0] }, { name = "east", position = [500, 0] }]
      border = [{ between = ["west", "east"] }]
      spawn = [{ name = "me", position = [-600, 0], velocity = [200, 0], observer = {}, origin.threshold = 300 }]`);
    const { page, texts, count } = await open([land], "#tick=5");
    const legend = await texts("#legend div");
    for (const name of ["grass", "chunk: active", "area: border", "border", "origin and its rebases", "trail"]) {
      assert.ok(legend.includes(name), `${name} in ${legend}`);
    }
    const withTerrain = await count(isGreen);
    await page.click('#layers input[name="terrain"]');
    assert.ok(withTerrain > 20_000 && (await count(isGreen)) < withTerrain / 4);
  });

  it("draws voxels and their edits, from above and in section", async () => {
    const { page, clickText, colourAt, text } = await open([sample("voxels-dig")], "#tick=3");
    const stone = await colourAt(30, -20);
    assert.ok(Math.min(...stone) > 100 && Math.max(...stone) - Math.min(...stone) < 20, `${stone}`);
    assert.ok(isBlue(...(await colourAt(63.5, 0.5))));
    assert.notDeepEqual(await colourAt(64.5, 7.5), stone);
    const [red, green, blue] = await colourAt(64.5, 20.5);
    assert.ok(red > 200 && green > 100 && green < 170 && blue < 30, `${[red, green, blue]}`);

    await page.select("#side", "south");
    await page.evaluate(() => (location.hash = location.hash.replace(/depth=[^&]*/, "depth=0")));
    await page.waitForFunction(() => document.getElementById("link").hash.includes("depth=0&"));
    assert.match(await text("#legend"), /section/);
    // An active region tints the sky, and the pit lies below it.
    await clickText("label", "chunks");
    const [sky, pit, water, ground] = await Promise.all([[30, 5], [62.5, -2], [62.5, -7], [30, -5]].map((place) => colourAt(...place)));
    assert.deepEqual(pit, sky);
    assert.ok(isBlue(...water) && !isBlue(...ground));
    assert.notDeepEqual(ground, sky);
  });

  it("opens on a coast", async () => {
    const { count } = await open([sample("planet-coast")]);
    assert.ok((await count(isBlue)) > 20_000);
    assert.ok((await count((red, green, blue) => green > blue + 20)) > 20_000);
  });

  it("draws a wall from the tick on which it is built", async () => {
    const { page, colourAt } = await open([sample("sailing-door")], "#tick=1");
    const floor = await colourAt(4.5, 0.2);
    assert.deepEqual(await colourAt(4, 0.2), floor);
    await page.click("#forward");
    const swatch = await page.$$eval("#legend div", (all) => all.find((it) => it.textContent === "wall").firstChild.style.background);
    assert.deepEqual([await colourAt(4, 0.2), await colourAt(4.5, 0.2)], [swatch.match(/\d+/g).map(Number), floor]);
  });

  it("shows each independent space, and enters one on a click", async () => {
    const { page, box, link, text, ...tab } = await open([sample("frames-independent")]);
    const map = await box("#map");
    await page.mouse.click(map.right - 90, map.bottom - 70);
    assert.equal((await link()).get("frame"), "crypt");
    const [left, top] = await tab.pixelOf(5, 5);
    await page.mouse.click(map.x + left, map.y + top);
    assert.match(await text("#selected"), /^ghoul/);
  });

  it("opens on areas that can be read, although the walker teleports away", async () => {
    const { camera, shows } = await open([sample("areas-states")]);
    assert.ok(100 / (await camera()).scale > 150);
    assert.ok((await shows(-50, -50)) && (await shows(150, 105)));
  });

  it("shows a walk on a moon as a straight walk", async () => {
    const { link, camera, count } = await open([sample("frames-solar-system")], "#tick=13&follow=walker");
    assert.equal((await link()).get("frame"), "moon");
    const { x, y, scale } = await camera();
    const walked = 0.0001 * 13 * 14 * 86_400;
    assert.ok(Math.abs(x - walked) < 0.01 && Math.abs(y) < 0.01, `${x} ${y}`);
    const trail = await count((red, green, blue) => blue > 90 && blue > green + 15 && green > red + 15 && blue < 190);
    assert.ok(walked / scale > 200 && trail > walked / scale && trail < 3 * (walked / scale), `${trail} for ${walked / scale}`);
  });

  it("looks from either side", async () => {
    const mast = scenario("mast.toml", 'ticks = 1\nspawn = [{ name = "top", position = [1, 2, 3] }]');
    const { page, camera } = await open([mast], "#follow=top");
    for (const [side, centre] of [["south", [1, 3]], ["east", [2, 3]], ["above", [1, 2]]]) {
      await page.select("#side", side);
      const { x, y } = await camera();
      assert.deepEqual([x, y], centre);
    }
  });

  it("keeps the coordinates under a resting pointer up to date", async () => {
    const boat = scenario("boat.toml", 'ticks = 3\nworld.tick = "1s"\nspawn = [{ name = "boat", velocity = [100, 0] }]');
    const { page, text, middle, camera } = await open([boat], "#follow=boat");
    await page.mouse.move(...(await middle()));
    await page.keyboard.press("ArrowRight");
    const [x] = (await text("#cursor")).match(/-?[\d.]+/g).map(Number);
    assert.ok(Math.abs(x - 100) < 2 * (await camera()).scale, `${x}`);
  });
});
