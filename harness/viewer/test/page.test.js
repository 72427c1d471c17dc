// Drives pages in Chromium. FARWATER names the program, and CHROMIUM the browser.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const root = fileURLToPath(new URL("../../../", import.meta.url));
const farwater = process.env.FARWATER ?? join(root, "target/debug/farwater");
const harbour = join(root, "scenarios/sailing-harbour.toml");
const folder = mkdtempSync(join(tmpdir(), "farwater-viewer-"));
const problems = [];
let browser;
let pages = 0;

function scenario(name, text) {
  writeFileSync(join(folder, name), text);
  return name;
}

async function open(args, hash = "") {
  const file = join(folder, `${pages++}.html`);
  execFileSync(farwater, ["view", ...args, "-o", file], { cwd: folder, stdio: "pipe" });
  const page = await browser.newPage();
  await page.setViewport({ width: 1200, height: 800 });
  await page.setOfflineMode(true);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith("file:") || problems.push(request.url()));
  await page.goto(pathToFileURL(file).href + hash);
  await page.waitForSelector("body[data-ready]");
  const text = (selector) => page.$eval(selector, (it) => it.value || it.textContent);
  const texts = (selector) => page.$$eval(selector, (all) => all.map((it) => it.textContent));
  const box = await (await page.$("#map")).boundingBox();
  return { page, text, texts, box, middle: [box.x + box.width / 2, box.y + box.height / 2], bytes: statSync(file).size };
}

describe("the viewer", () => {
  before(async () => {
    const executablePath = process.env.CHROMIUM ?? "/usr/bin/chromium";
    // Chromium's sandbox does not start as root, which a container often is.
    const args = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    browser = await puppeteer.launch({ executablePath, pipe: true, args });
  });

  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  });

  it("loads offline, and scrubs, steps and plays", async () => {
    const { page, text } = await open([harbour], "#select=sloop");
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
    const { page, text, middle } = await open([harbour], "#tick=1&follow=sloop");
    await page.mouse.click(middle[0] - 300, middle[1] - 250);
    assert.equal(await text("#selected"), "World");
    await page.mouse.click(...middle);
    assert.equal(await text("#selected"), "sloop (#2)");
    await page.click("#follow");
    await page.$eval("#tick", (it) => ((it.value = "14"), it.dispatchEvent(new Event("change"))));
    await page.mouse.move(...middle);
    const [x, y] = (await text("#cursor")).match(/[\d.]+/g).map(Number);
    assert.ok(Math.abs(x - 17) < 0.1 && Math.abs(y - 10) < 0.1, `${x} ${y}`);
    const again = await open([harbour], await page.$eval("#link", (it) => it.hash));
    assert.equal(await again.text("#tick"), "14");
    assert.equal(await again.page.$eval("#follow", (it) => it.ariaPressed), "true");
  });

  it("filters events, and goes to one", async () => {
    const { page, text, texts } = await open([harbour]);
    const all = (await texts("#events li")).length;
    await page.click('#kinds input[name="> steer"]');
    assert.equal((await texts("#events li")).length, all - 3);
    await page.type("#filter", "GROUNDED");
    assert.deepEqual(await texts("#events li"), ['14 grounded { vessel = "sloop" }']);
    await page.click("#events li");
    assert.deepEqual([await text("#tick"), await text("#selected")], ["14", "sloop (#2)"]);
  });

  it("tells apart entities that are a millimetre from each other at 1e26", async () => {
    const far = scenario("far.toml", `ticks = 1
      spawn = [{ name = "a", position = [1e26, -1e26] }, { name = "b", position = ["100000000000000000000000000.001", -1e26] }]`);
    const { page, text, middle } = await open([far], "#follow=a");
    await page.mouse.move(...middle);
    for (let doubling = 0; doubling < 10; doubling++) await page.keyboard.press("+");
    const scale = Number((await page.$eval("#link", (it) => it.hash)).match(/_([^_&]+)&/)[1].replace("%2B", "+"));
    const apart = (0.001 * 2 ** 32) / scale;
    assert.ok(apart > 30 && apart < 300, String(apart));
    await page.mouse.click(middle[0] + apart, middle[1]);
    assert.equal(await text("#selected"), "b (#2)");
    assert.equal(await text("#parts"), "position[100000000000000000000000000.001, -100000000000000000000000000, 0]");
  });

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

  it("draws terrain, chunks, areas, borders and origins", async () => {
    const land = scenario("land.toml", `ticks = 8
      chunks = { load_radius = 1 }
      area = [{ name = "west", position = [-500, 0] }, { name = "east", position = [500, 0] }]
      border = [{ between = ["west", "east"] }]
      spawn = [{ name = "me", position = [-600, 0], velocity = [200, 0], observer = {}, origin.threshold = 300 }]`);
    const { page, texts } = await open([land], "#tick=5");
    const legend = await texts("#legend div");
    for (const name of ["grass", "chunk: active", "area: border", "border", "origin and its rebases", "trail"]) {
      assert.ok(legend.includes(name), `${name} in ${legend}`);
    }
    const greens = () => page.$eval("#map", (map) => {
      const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
      return data.filter((green, at) => at % 4 === 1 && green > data[at + 1] + 20 && green > data[at - 1] + 20).length;
    });
    const withTerrain = await greens();
    await page.click('#layers input[name="terrain"]');
    assert.ok(withTerrain > 20_000 && (await greens()) < withTerrain / 4);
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
    assert.deepEqual(await page.evaluate(() => [window.broken, document.images.length]), [null, 0]);
  });

  it("follows a server, for an operator alone", async (test) => {
    const token = (...args) => execFileSync(farwater, ["token", ...args, "--secret", "key"], { cwd: folder, stdio: "pipe" }).toString().trim();
    const [player, operator] = [token("ada"), token("boss", "--operator")];
    const args = ["serve", join(root, "scenarios/players-sea.toml"), "--listen", "127.0.0.1:0", "--speed", "6", "--secret", "key"];
    const server = spawn(farwater, args, { cwd: folder });
    test.after(() => server.kill());
    const address = String((await once(server.stdout, "data"))[0]).trim().split(" ").at(-1);
    const page = await browser.newPage();
    await page.setViewport({ width: 1200, height: 800 });
    page.on("pageerror", (error) => problems.push(error.message));
    await page.authenticate({ username: "", password: player });
    assert.equal((await page.goto(`http://${address}/`)).status(), 401);
    await page.authenticate({ username: "", password: operator });
    await page.goto(`http://${address}/`);
    await page.waitForSelector("body[data-ready]");
    const bots = spawn(farwater, ["bots", `ws://${address}`, "--players", "3", "--ticks", "1000", "--secret", "key"], { cwd: folder });
    test.after(() => bots.kill());
    const shows = (selector, part) =>
      page.waitForFunction((selector, part) => document.querySelector(selector).textContent.includes(part), {}, selector, part);
    await shows("#entities", "@bot-3/vessel");
    await shows("#events", "steer");
    await page.$$eval("#entities button", (all) => all.find((it) => it.textContent === "@bot-1/vessel").click());
    const first = await page.$eval("#parts dd", (it) => it.textContent);
    await page.waitForFunction((first) => document.querySelector("#parts dd").textContent !== first, {}, first);
    await shows("#legend", "chunk: active");

    await page.click("#back");
    const [held, end] = await page.evaluate(() => ["tick", "time"].map((id) => document.getElementById(id)).map((it) => it.value ?? it.textContent));
    await page.waitForFunction((end) => document.getElementById("time").textContent !== end, {}, end);
    assert.equal(await page.$eval("#tick", (it) => it.value), held);
    server.kill();
    await shows("#status", "the server does not answer");
  });

  it("follows a server without a secret from the link that it prints", async (test) => {
    const server = spawn(farwater, ["serve", join(root, "scenarios/players-sea.toml"), "--listen", "127.0.0.1:0", "--speed", "6"]);
    test.after(() => server.kill());
    let printed = "";
    while (!/key=.*\n/.test(printed)) printed += (await once(server.stdout, "data"))[0];
    const link = printed.trim().split(" ").at(-1);
    const page = await browser.newPage();
    page.on("pageerror", (error) => problems.push(error.message));
    assert.equal((await page.goto(link.split("?")[0])).status(), 401);
    await page.goto(link);
    await page.waitForFunction(() => document.querySelector("#status").textContent.includes("live"));
  });

  it("has raised no error and asked for no other file", () => assert.deepEqual(problems, []));
});
