// The page of a running server.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { describe, it } from "node:test";
import { farwater, folder, newTab, sample, scenario, useBrowser } from "./browser.js";

/** Starts a program that ends with the test. */
function start(test, args) {
  const child = spawn(farwater, args, { cwd: folder });
  test.after(() => child.kill("SIGKILL"));
  return child;
}

async function serve(test, file, { listen = "127.0.0.1:0", flags = [] } = {}) {
  const server = start(test, ["serve", file, "--listen", listen, "--speed", "6", ...flags]);
  let printed = "";
  while (!(flags.includes("--secret") ? /\n/ : /key=.*\n/).test(printed)) printed += (await once(server.stdout, "data"))[0];
  return { server, address: /listening on (\S+)/.exec(printed)[1], link: printed.trim().split(" ").at(-1) };
}

async function watch(link) {
  const tab = await newTab();
  await tab.page.goto(link);
  await tab.waitFor("#status", "live");
  return tab;
}

async function waitForFrames({ page, text }, count) {
  for (let seen = 0; seen < count; seen++) {
    await page.waitForFunction((time) => document.getElementById("time").textContent.split(",")[0] !== time, {}, (await text("#time")).split(",")[0]);
  }
}

/** One entity whose x is the tick. */
const RUNNER = 'ticks = 1\nworld.tick = "1s"\nspawn = [{ name = "runner", velocity = [1, 0] }]';

describe("a live page", () => {
  useBrowser();

  it("needs the key in the link that the server prints", async (test) => {
    const { link } = await serve(test, sample("players-sea"));
    assert.equal((await fetch(link.split("?")[0])).status, 401);
    assert.equal(await (await watch(link)).text("#title"), "players-sea.toml");
  });

  it("brings new players into view, and keeps its controls while frames come", async (test) => {
    const { link, address } = await serve(test, sample("players-sea"));
    const tab = await watch(link);
    const { page, text, waitFor } = tab;
    start(test, ["bots", `ws://${address}`, "--players", "3", "--ticks", "100000"]);
    await waitFor("#entities", "@bot-3/vessel");
    await waitFor("#legend", "vessel");
    await waitFor("#legend", "chunk: active");
    await waitForFrames(tab, 1);
    const places = [];
    for (const number of [1, 2, 3]) {
      await page.evaluate((name) => (location.hash = `select=${name}`), `@bot-${number}/vessel`);
      await waitFor("#selected", `@bot-${number}/vessel`);
      places.push((await text("#parts dd")).match(/-?[\d.]+/g).map(Number));
    }
    for (const [x, y] of places) assert.ok(await tab.shows(x, y), `${x} ${y}`);

    await page.click("#tick", { count: 3 });
    await page.keyboard.type("1");
    await waitForFrames(tab, 2);
    await page.keyboard.type("2");
    assert.equal(await text("#tick"), "12");
    await page.keyboard.press("Backspace");
    await page.keyboard.press("Backspace");

    await page.waitForFunction(() => document.querySelectorAll("#events li").length > 40);
    const list = await tab.box("#events");
    await page.mouse.move(list.x + 50, list.y + 30);
    await page.$eval("#events", (it) => (it.scrollTop = 0));
    await waitForFrames(tab, 2);
    assert.equal(await page.$eval("#events", (it) => it.scrollTop), 0);
    const [tick] = await page.evaluate((x, y) => document.elementFromPoint(x, y).closest("li").textContent.split(" "), list.x + 50, list.y + 30);
    await page.mouse.down();
    await waitForFrames(tab, 2);
    await page.mouse.up();
    assert.match(await text("#status"), /paused/);
    const shown = Number(await text("#tick"));
    assert.ok(shown >= Number(tick) && shown < Number(tick) + 30, `${shown} for ${tick}`);
  });

  it("says when it is held or the server is frozen, and Play catches up", async (test) => {
    const { link, server } = await serve(test, scenario("runner.toml", RUNNER));
    const tab = await watch(link);
    await waitForFrames(tab, 2);
    await tab.page.click("#back");
    const held = await tab.text("#tick");
    await waitForFrames(tab, 2);
    assert.equal(await tab.text("#status"), `paused on tick ${held}; Play catches up`);
    await tab.page.click("#play");
    assert.equal(await tab.text("#status"), "live");
    assert.ok(Number(await tab.text("#tick")) > Number(held) + 1);
    server.kill("SIGSTOP");
    await tab.waitFor("#status", "the server does not answer");
    server.kill("SIGCONT");
    await tab.waitFor("#status", "live");
  });

  it("keeps a held frame after it has left the last 600", async (test) => {
    const { link } = await serve(test, scenario("runner.toml", RUNNER));
    const tab = await watch(`${link}#select=runner`);
    await waitForFrames(tab, 2);
    await tab.page.click("#back");
    const held = await tab.text("#tick");
    // A server would take over two minutes to make so many frames, so one answer stands in for them.
    await tab.page.evaluate(() => {
      const real = window.fetch;
      window.fetch = async (...request) => {
        const [head, [frame]] = await (await real(...request)).json();
        if (!frame) return Response.json([head, []]);
        window.fetch = () => new Promise(() => {});
        return Response.json([head, Array.from({ length: 700 }, (_, at) => [{ ...frame[0], tick: frame[0].tick + at }, frame[1], []])]);
      };
    });
    await tab.waitFor("#notes", "keeps the last 600 frames");
    assert.equal(await tab.page.$eval("#scrub", (it) => it.max), "600");
    assert.deepEqual([await tab.text("#tick"), await tab.text("#parts dd")], [held, `[${held}, 0, 0]`]);
  });

  it("follows another run on the same address, for an operator alone", async (test) => {
    const token = (...args) => execFileSync(farwater, ["token", ...args, "--secret", "key"], { cwd: folder, stdio: "pipe" }).toString().trim();
    const [player, operator] = [token("ada"), token("boss", "--operator")];
    const flags = ["--secret", "key"];
    const { server, address } = await serve(test, sample("players-sea"), { flags });
    assert.equal((await fetch(`http://${address}/`, { headers: { authorization: `Bearer ${player}` } })).status, 401);
    const tab = await newTab();
    await tab.page.authenticate({ username: "boss", password: operator });
    await tab.page.goto(`http://${address}/`);
    await tab.waitFor("#status", "live");
    server.kill();
    await tab.waitFor("#status", "the server does not answer");
    const reloaded = tab.page.waitForNavigation();
    await serve(test, scenario("runner.toml", RUNNER), { listen: address, flags });
    await reloaded;
    await tab.waitFor("#title", "runner.toml");
    assert.deepEqual(await tab.texts("#entities button"), ["runner"]);
  });
});
