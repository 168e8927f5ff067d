// Two people on phones: the first proposes the fix of an incident, and the second approves it.
// Arguments: the ticket's link, and their accounts. It prints the post-mortem that they download.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const [link, proposer, approver] = process.argv.slice(2);
const { origin } = new URL(link);
const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find(existsSync);
assert(executablePath, "this test needs Chromium on the PATH");
const quiet = "gpu quic background-networking component-update sync".split(" ");
const args = ["--no-first-run", ...quiet.map((it) => `--disable-${it}`)];
const browser = await chromium.launch({ executablePath, args });
const [pages, faults] = [[], []];

async function openLinkAs(account, options) {
  const viewport = { width: 360, height: 740 };
  const context = await browser.newContext({ viewport, isMobile: true, hasTouch: true, ...options });
  context.setDefaultTimeout(240_000);
  const page = await context.newPage();
  pages.push(page);
  // A breach of the content security policy is an error on the console.
  const note = (text) => page.url().startsWith(origin) && faults.push(`${page.url()}: ${text}`);
  page.on("console", (it) => !it.location().url.endsWith("/favicon.ico") && note(it.text()));
  page.on("pageerror", note);
  await page.goto(link);
  await page.getByLabel("Account").fill(account);
  await tap(page, "button", "Log in");
  await page.waitForURL(link);
  return page;
}

const tap = (page, role, name) => page.getByRole(role, { name, exact: true }).tap();

async function sees(page, text) {
  await page.getByText(text).filter({ visible: true }).first().waitFor();
  await page.waitForLoadState();
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert(width <= 360, `${page.url()} scrolls sideways, to ${width} px`);
}

try {
  const first = await openLinkAs(proposer, { colorScheme: "dark" });
  await sees(first, "No consumers in");
  await tap(first, "button", "Propose the fix");
  await sees(first, "someone else must approve it");
  assert.equal(await first.getByRole("button", { name: "Approve" }).count(), 0);
  await first.getByLabel("What did you do or find?").fill("Half a note");
  let loads = 0;
  first.on("load", () => loads++);

  // The second needs no script to approve.
  const second = await openLinkAs(approver, { javaScriptEnabled: false });
  await sees(second, "A plan needs your approval");
  await tap(second, "link", "Read the plan");
  await sees(second, "Approve this plan?");
  await second.getByLabel("Your reason").fill("The password is back.");
  await tap(second, "button", "Approve");

  await sees(first, "The fix worked");
  assert.equal(loads, 0);
  assert.equal(await first.getByLabel("What did you do or find?").inputValue(), "Half a note");
  assert.match(await first.getByRole("status").textContent(), /The fix worked/);
  await sees(second, "The fix worked");

  await tap(first, "link", "Its incident");
  await first.getByRole("img", { name: "Total lag" }).waitFor();
  await tap(first, "link", "Read it");
  await sees(first, "Post-mortem draft");
  const download = first.waitForEvent("download");
  await tap(first, "link", "Download Markdown");
  process.stdout.write(readFileSync(await (await download).path()));
  for (const [name, text] of [
    ["Now", "Nothing waits for you"],
    ["Incidents", "Filters"],
    ["Runs", "Applied"],
    ["Groups", "Your groups"],
    ["Runbooks", "These change nothing"],
    ["Reset offsets", "Start the run"],
  ]) {
    await tap(first, "link", name);
    await sees(first, text);
  }
  assert.deepEqual(faults, []);
} catch (error) {
  for (const page of pages) console.error(page.url(), await page.innerText("body"));
  throw error;
} finally {
  await browser.close();
}
