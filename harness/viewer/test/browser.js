// What the tests share. FARWATER names the program, BROWSER is chromium or firefox, and CHROMIUM or FIREFOX its path.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const root = fileURLToPath(new URL("../../../", import.meta.url));
export const farwater = process.env.FARWATER ?? join(root, "target/debug/farwater");
export const folder = mkdtempSync(join(tmpdir(), "farwater-viewer-"));
export const isFirefox = process.env.BROWSER === "firefox";
const STEPS = 2 ** 32;
const problems = [];
const tabs = [];
let browser;
let pages = 0;

/** Gives the tests of a suite a browser. A test fails if a page raises an error or asks for another file. */
export function useBrowser() {
  before(async () => {
    // Chromium's sandbox does not start as root, which a container often is.
    const args = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
    browser = await puppeteer.launch(isFirefox
      ? { browser: "firefox", executablePath: process.env.FIREFOX ?? "/usr/bin/firefox-esr" }
      : { executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", pipe: true, args });
  });
  afterEach(async () => {
    for (const tab of tabs.splice(0)) await tab.close();
    assert.deepEqual(problems.splice(0), []);
  });
  after(async () => {
    await browser.close();
    rmSync(folder, { recursive: true });
  });
}

/** The path of one of the repository's scenarios. */
export function sample(name) {
  return join(root, `scenarios/${name}.toml`);
}

export function scenario(name, text) {
  writeFileSync(join(folder, name), text);
  return name;
}

/** A blank tab, with the ways to read it. Places on the map are in units, and pixels are measured from its corner. */
export async function newTab() {
  const page = await browser.newPage();
  tabs.push(page);
  await page.setViewport({ width: 1280, height: 800 });
  page.on("pageerror", (error) => problems.push(error.message));
  const tab = {
    page,
    text: (selector) => page.$eval(selector, (it) => it.value || it.textContent),
    texts: (selector) => page.$$eval(selector, (all) => all.map((it) => it.textContent)),
    box: (selector) => page.$eval(selector, (it) => it.getBoundingClientRect().toJSON()),
    hash: () => page.$eval("#link", (it) => it.hash),
    link: async () => new URLSearchParams((await tab.hash()).slice(1)),
    waitFor: (selector, part) =>
      page.waitForFunction((selector, part) => document.querySelector(selector)?.textContent.includes(part), {}, selector, part),
    /** Clicks the first match that has this text, as a user does. */
    async clickText(selector, part) {
      const found = await page.evaluateHandle((selector, part) => [...document.querySelectorAll(selector)].find((it) => it.textContent.includes(part)), selector, part);
      await found.click();
    },
    async camera() {
      const [x, y, scale] = (await tab.link()).get("view").split("_").map((steps) => Number(steps) / STEPS);
      return { x, y, scale };
    },
    async pixelOf(x, y) {
      const [camera, { width, height }] = [await tab.camera(), await tab.box("#map")];
      return [width / 2 + (x - camera.x) / camera.scale, height / 2 - (y - camera.y) / camera.scale];
    },
    async shows(x, y) {
      const [[left, top], { width, height }] = [await tab.pixelOf(x, y), await tab.box("#map")];
      return left >= 0 && top >= 0 && left <= width && top <= height;
    },
    async colourAt(x, y) {
      const read = (map, [left, top]) => [...map.getContext("2d").getImageData(left, top, 1, 1).data.slice(0, 3)];
      return page.$eval("#map", read, await tab.pixelOf(x, y));
    },
    /** How many pixels of a canvas pass a test of their red, green and blue. */
    count: (passes, selector = "#map") => page.evaluate(`{
      const canvas = document.querySelector(${JSON.stringify(selector)});
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const passes = ${passes};
      let count = 0;
      for (let at = 0; at < data.length; at += 4) count += passes(data[at], data[at + 1], data[at + 2]);
      count;
    }`),
    async middle() {
      const { x, y, width, height } = await tab.box("#map");
      return [x + width / 2, y + height / 2];
    },
    async typeTick(tick) {
      await page.click("#tick", { count: 3 });
      await page.keyboard.type(`${tick}`);
      await page.keyboard.press("Enter");
    },
  };
  return tab;
}

/** Runs `farwater view`, and opens its page. */
export async function open(args, hash = "") {
  const file = join(folder, `${pages++}.html`);
  execFileSync(farwater, ["view", ...args, "-o", file], { cwd: folder, stdio: "pipe" });
  const tab = await newTab();
  tab.page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  tab.page.on("request", (request) => /^(file|data):/.test(request.url()) || problems.push(request.url()));
  await tab.page.goto(pathToFileURL(file).href + hash);
  await tab.page.waitForSelector("body[data-ready]");
  return { ...tab, bytes: statSync(file).size };
}
