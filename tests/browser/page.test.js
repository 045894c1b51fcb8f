// Uses the pages that `--html` writes, in Chromium. Build the command with `cargo build --release` first.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const root = resolve(import.meta.dirname, "../..");
const command = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "release/defeater");
const scratch = mkdtempSync(join(tmpdir(), "defeater-"));
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
const shipped = (name) => readFileSync(join(root, "scenarios", `${name}.toml`), "utf8");

after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** Any error on the page, and any request that it makes, fails the test. */
async function open(context, verb, scenario, ...options) {
  writeFileSync(join(scratch, "s.toml"), scenario);
  const { status, stderr } = spawnSync(command, [verb, "s.toml", "--html", "page.html", ...options], { cwd: scratch, encoding: "utf8" });
  assert.notEqual(status, 2, stderr);
  const [page, troubles] = [await browser.newPage(), []];
  page.on("pageerror", (error) => troubles.push(error.stack));
  page.on("request", (request) => request.isNavigationRequest() || troubles.push(request.url()));
  context.after(() => assert.deepEqual(troubles, []));
  await page.goto(`file://${join(scratch, "page.html")}`);
  return page;
}

test("a campaign has its findings, its graph and its windows, and each leads to a run", async (context) => {
  const page = await open(context, "test", shipped("imminent-danger"));
  assert.equal(await page.locator(".card").count(), 7);
  assert.deepEqual([await page.locator(".node").count(), await page.locator(".edge.covered").count()], [5, 6]);
  assert.equal(await page.locator(".node.abnormal text").textContent(), "▲ on_trial");
  const charge = page.locator(".windows tr", { has: page.getByText("charge", { exact: true }) }).getByRole("button");
  assert.deepEqual(await charge.allTextContents(), ["✕ disrupted (stuck)", "? unknown (missing)", "✕ disrupted (failed)"]);
  await charge.first().click();
  assert.match(await page.locator("aside").innerText(), /told not victim: nothing fires[^]*In[^]*in_danger[^]*Out\s+not menacing/);
  assert.deepEqual(await page.locator(".edge.taken text").allTextContents(), ["defend"]);
});

test("an attack can be followed from the keyboard, with what is believed beside what is true", async (context) => {
  const page = await open(context, "attack", shipped("water-tank"));
  await page.getByRole("button", { name: "Show run 2" }).focus();
  await page.keyboard.press("Enter");
  assert.match(await page.locator("aside").innerText(), /never_overflows is violated[^]*level = 110[^]*screen\s+level = 80/);
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowDown");
  assert.match(await page.locator("aside h3").innerText(), /^Step 2,/);
  assert.deepEqual(await page.locator(".heads title").allTextContents(), ["tank", "sensor", "plc", "screen"]);
  assert.equal(await page.locator(".message.meddled").count(), 3);
  assert.match(await page.locator(".plots figcaption").first().innerText(), /tank\.level\s+true\s+screen\.level/);
  await page.getByLabel("Only marked steps").check();
  await page.getByLabel("Agent or rule").selectOption("plc");
  assert.equal(await page.locator(".steps li").count(), 3);
});

test("a counterexample that never ends shows its loop", async (context) => {
  const scenario = `agents.a.fsm = { initial = "on", idle = ["on", "off"], transitions = [{ from = "on", to = "on", after = "1s" }, { from = "on", to = "off", after = "2s" }] }
properties.stops = { eventually = "a in off" }`;
  const page = await open(context, "verify", scenario);
  assert.match(await page.locator(".card").innerText(), /stops: violated[^]*again and again/);
  assert.match(await page.locator("#runs > h3").innerText(), /counterexample, which ends in a loop/);
  assert.equal(await page.locator(".edge.missed text").textContent(), "on_to_off");
});

test("the cases of a rule base have a lane for each rule", async (context) => {
  const page = await open(context, "rules", shipped("pump-diagnosis"));
  const rules = await page.locator(".node text").allTextContents();
  const lanes = await page.locator(".heads title").allTextContents();
  assert.ok(rules.some((rule) => rule.startsWith("✕")));
  assert.ok(lanes.some((lane) => rules.some((rule) => rule.endsWith(lane))));
});

test("a long run keeps its beginning and its end", async (context) => {
  const page = await open(context, "run", shipped("ping-pong"), "--set", "ROUNDS=20000");
  assert.match(await page.locator("aside").innerText(), /^Step 40003,[^]*finish → done/);
});

test("names that hold markup stay text", async (context) => {
  const name = `</script><img src=x onerror="document.title='owned'">]]>&amp;\\u001b[31m`.replaceAll('"', '\\"');
  const scenario = `name = "${name}"\nabout = "${name}"
agents."${name}".fsm = { initial = "${name}", transitions = [{ name = "${name}", from = "${name}", to = "end" }] }`;
  const page = await open(context, "test", scenario);
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.locator("h1").textContent(), /^<\/script><img src=x onerror=.*]]>&amp;/);
  assert.match(await page.locator(".card h3").first().textContent(), /<\/script><img/);
});

test("it is light or dark as the system is, until the reader says otherwise", async (context) => {
  const page = await open(context, "run", shipped("contract-net"), "--simulate");
  const paper = () => page.locator("body").evaluate((body) => body.computedStyleMap().get("background-color").toString());
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await page.getByRole("button", { name: "Light or dark" }).click();
  assert.equal(await paper(), light);
});
