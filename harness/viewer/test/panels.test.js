// The timeline, the lists, the link and the layout.

import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { open, sample, scenario, useBrowser } from "./browser.js";

describe("the panels", () => {
  useBrowser();

  it("scrubs, steps and plays", async () => {
    const { page, text } = await open([sample("sailing-harbour")], "#select=sloop");
    assert.equal(await text("#title"), "sailing-harbour.toml");
    assert.match(await text("#parts"), /^position\[3, 0, 0\]/);
    const bar = await (await page.$("#scrub")).boundingBox();
    await page.mouse.click(bar.x + (bar.width * 9) / 15, bar.y + bar.height / 2);
    assert.equal(await text("#tick"), "9");
    assert.match(await text("#parts"), /^position\[9, 10, 0\]/);
    await page.click("#back");
    await page.keyboard.press("ArrowLeft");
    assert.equal(await text("#tick"), "7");
    await page.select("#speed", "60");
    await page.click("#play");
    await page.waitForFunction(() => document.getElementById("tick").value === "15");
    assert.equal(await text("#play"), "Play");
  });

  it("selects by a click, follows, and links to a tick", async () => {
    const { page, text, ...tab } = await open([sample("sailing-harbour")], "#tick=1&follow=sloop");
    const middle = await tab.middle();
    await page.mouse.click(middle[0] - 300, middle[1] - 250);
    assert.equal(await text("#selected"), "World");
    await page.mouse.click(...middle);
    assert.equal(await text("#selected"), "sloop (#2)");
    await page.click("#follow");
    await page.$eval("#tick", (it) => ((it.value = "14"), it.dispatchEvent(new Event("change"))));
    await page.mouse.move(...middle);
    const [x, y] = (await text("#cursor")).match(/[\d.]+/g).map(Number);
    assert.ok(Math.abs(x - 17) < 0.1 && Math.abs(y - 10) < 0.1, `${x} ${y}`);
    const again = await open([sample("sailing-harbour")], await page.$eval("#link", (it) => it.hash));
    assert.equal(await again.text("#tick"), "14");
    assert.equal(await again.page.$eval("#follow", (it) => it.ariaPressed), "true");
  });

  it("filters events, and goes to one", async () => {
    const { page, text, texts } = await open([sample("sailing-harbour")]);
    const all = (await texts("#events li")).length;
    await page.click('#kinds input[name="> steer"]');
    assert.equal((await texts("#events li")).length, all - 3);
    await page.type("#filter", "GROUNDED");
    assert.deepEqual(await texts("#events li"), ['14 grounded { vessel = "sloop" }']);
    await page.click("#events li button");
    assert.deepEqual([await text("#tick"), await text("#selected")], ["14", "sloop (#2)"]);
  });

  it("goes to an event's own tick and place in a thinned run, and steps back from there", async () => {
    const { page, text, clickText, camera } = await open([sample("voyage")]);
    await clickText("#events button", "2503 rebased");
    assert.equal(await text("#tick"), "2503");
    const [, north] = (await text("#parts dd")).match(/[\d.]+/g).map(Number);
    assert.ok(north > 10_000 && Math.abs((await camera()).y - north) < 1);
    await page.focus("#tick");
    await page.keyboard.press("ArrowDown");
    assert.equal(await text("#tick"), "2502");
    await page.keyboard.press("ArrowDown");
    assert.equal(await text("#tick"), "2499");
  });

  it("reaches every event, and searches kinds that are not ticked", async () => {
    const { page, text, texts, clickText } = await open([sample("voyage")]);
    const total = Number(/chunk \(([\d,]+)\)/.exec(await text("#kinds"))[1].replace(",", ""));
    await page.type("#filter", "chunk {");
    while ((await texts("#events > button")).some((label) => label.endsWith("later"))) await clickText("#events > button", "later");
    assert.ok(total > 200);
    assert.equal((await texts("#events li")).length, total);

    const spawns = Array.from({ length: 100 }, (_, number) => `{ tick = 1, spawn.name = "n${number}" }`);
    const busy = await open([scenario("busy.toml", `ticks = 2\nat = [${spawns}]`)]);
    await busy.clickText("#events button", '"n99"');
    assert.match(await busy.text("#selected"), /^n99/);
  });

  it("keeps the tick and the layers in the address, and reports an unknown entity", async () => {
    const { page, text } = await open([sample("voyage")], "#follow=kraken");
    assert.equal(await text("#notice"), "This page has no entity named kraken.");
    await page.click('#layers input[name="trails"]');
    await page.click("#play");
    await page.waitForFunction(() => Number(/tick=(\d+)/.exec(location.hash)[1]) > 100);
    await page.click("#play");
    await page.waitForFunction(() => location.hash.startsWith(`#tick=${document.getElementById("tick").value}&`));
    const tick = await text("#tick");
    const again = await open([sample("voyage")], await page.evaluate(() => location.hash));
    assert.equal(await again.text("#tick"), tick);
    assert.deepEqual(await again.page.$$eval("#layers input:not(:checked)", (all) => all.map((it) => it.name)), ["trails"]);
  });

  it("works from the keyboard", async () => {
    const { page, text, typeTick } = await open([sample("sailing-harbour")]);
    await typeTick(3);
    assert.equal(await text("#tick"), "3");
    await page.keyboard.press(" ");
    assert.equal(await text("#play"), "Pause");
    await page.keyboard.press(" ");

    await page.type("#find", "sloop");
    await page.keyboard.press("Tab");
    await page.keyboard.press(" ");
    assert.deepEqual([await text("#selected"), await text("#play")], ["sloop (#2)", "Play"]);
    await page.type("#filter", "grounded");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    assert.equal(await text("#tick"), "14");
  });

  it("has a whole layout in small windows, with an entity whose id has 32 digits", async () => {
    const late = scenario("late.toml", "ticks = 2\nat = [{ tick = 1, spawn = { vessel = {} } }]");
    const { page, box, clickText } = await open([late], "#tick=2");
    await clickText("#entities button", "vessel");
    assert.match(await page.$eval("#selected", (it) => it.title), /^#[0-9a-f]{31,32}$/);
    for (const [width, height] of [[900, 800], [1366, 620], [640, 400]]) {
      await page.setViewport({ width, height });
      const [follow, legend, map, events, aside, footer] = await Promise.all(["#follow", "#legend", "#map", "#events", "aside", "footer"].map(box));
      assert.ok(follow.height < 30 && follow.right <= width, "the button is on one line");
      assert.ok(legend.top >= map.bottom && map.height > 150, "the legend is beside the map");
      assert.ok(events.height >= 150);
      assert.ok(aside.bottom <= footer.top && footer.bottom <= height);
    }
  });

  it("opens on the tick and the entity that the command names", async () => {
    const { text } = await open([sample("voyage"), "--tick", "1234", "--entity", "ship"]);
    assert.deepEqual([await text("#tick"), await text("#selected")], ["1234", "ship (#1)"]);
  });

  it("keeps a crowd within its size, and says so", async () => {
    const crowd = scenario("crowd.toml", `ticks = 24
      spawn = [{ count = 20000, scatter = { radius = 500, speed = 3 } }, { name = "queen" }]
      at = [{ tick = 3, spawn = { vessel = {} } }]`);
    const { text, texts, bytes } = await open([crowd, "--max-mb", "1"], "#tick=24");
    assert.ok(bytes <= 1e6);
    assert.match(await text("#notes"), /Thinned to one tick in \d+, .* 1 MB.*Of up to 20002 entities/);
    assert.equal((await texts("#entities button"))[0], "queen");
    assert.match(await text("#legend"), /vessel/);
  });

  it("shows hostile names as text", async () => {
    const name = "</script><img src=x onerror=window.broken=true>";
    const file = scenario("<b>x.toml", `ticks = 2
      area = [{ name = "${name}" }]
      spawn = [{ name = "${name}", observer = {} }]
      at = [{ tick = 1, teleport = { entity = "${name}", position = [1, 1] } }]`);
    const { page, text, texts } = await open([file]);
    await page.click("#entities button");
    assert.deepEqual([await text("#title"), await text("#selected")], [file, `${name} (#1)`]);
    assert.ok((await texts("#events li")).every((event) => event.includes(name)));
    assert.deepEqual(await page.evaluate(() => ["broken" in window, document.images.length]), [false, 0]);
  });
});
