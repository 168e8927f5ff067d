// Keeps a page up to date. Every page also works without this.
"use strict";

const RETRY_SECONDS = 5;
const PATIENCE_MS = 20000;
// A button that has just appeared under a finger takes no tap.
const SETTLE_MS = 700;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
// Each rendering has a new idempotency key, which is no change.
const shapeOf = (region) => region.innerHTML.replace(/name="key" value="\w*"/g, "");
const planOf = (root) => root.querySelector("[data-plan]")?.dataset.plan;
const newsOf = (root) =>
  all("[data-news]", root).map((it) => (it.querySelector("h2") ?? it).textContent.trim());

const shapes = new Map(all("[data-region]").map((it) => [it.id, shapeOf(it)]));
const drafts = new Map();
const toggled = new Map();
let timer;

function warn(text) {
  const banner = document.getElementById("stale");
  if (banner.dataset.text === text) return;
  banner.dataset.text = text;
  if (!text) return banner.replaceChildren();
  const link = document.createElement("a");
  link.href = document.querySelector("[data-refresh]").dataset.from;
  link.textContent = "Load it again";
  banner.replaceChildren(`${text} `, link);
}

function replace(region, fresh) {
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  region.replaceChildren(...fresh.childNodes);
  for (const details of all("details[id]", region)) {
    details.open = toggled.get(details.id) ?? details.open;
  }
  for (const field of all("input, textarea", region)) {
    if (field.type === "radio") field.checked ||= drafts.get(field.id) === field.value;
    else if (drafts.has(field.id)) field.value = drafts.get(field.id);
  }
  if (focused) {
    const isSame = (it) => (focused.id ? it.id === focused.id : it.outerHTML === focused.outerHTML);
    region.tabIndex = -1;
    (all(focused.localName, region).find(isSame) ?? region).focus({ preventScroll: true });
  }
  region.classList.add("settling");
  setTimeout(() => region.classList.remove("settling"), SETTLE_MS);
}

function show(page) {
  const before = newsOf(document);
  for (const fresh of all("[data-region]", page)) {
    const [region, shape] = [document.getElementById(fresh.id), shapeOf(fresh)];
    if (region && shapes.get(fresh.id) !== shape) {
      shapes.set(fresh.id, shape);
      replace(region, fresh);
    }
  }
  document.title = page.title;
  const news = newsOf(document).filter((it) => !before.includes(it));
  if (news.length) document.getElementById("news").textContent = news.join(". ");
  letKeysScroll();
}

async function refresh(from) {
  if (document.hidden) return;
  try {
    const response = await fetch(from, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 401) return warn("Your login has ended, so this page is out of date.");
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    // Nobody may approve one plan after reading another.
    if (planOf(document) && planOf(page) && planOf(document) !== planOf(page)) {
      return warn("The run now waits with another plan, so this page is out of date.");
    }
    show(page);
    warn("");
    schedule();
  } catch {
    warn("lagbook does not answer, so this page may be out of date.");
    schedule(RETRY_SECONDS);
  }
}

function schedule(seconds) {
  clearTimeout(timer);
  const order = document.querySelector("[data-refresh]")?.dataset;
  if (order) timer = setTimeout(refresh, (seconds ?? order.refresh) * 1000, order.from);
}

function letKeysScroll() {
  for (const box of all(".scroll, pre")) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
}

document.addEventListener("input", ({ target }) => {
  all("input[type=radio]").forEach((it) => it.name === target.name && drafts.delete(it.id));
  if (target.id) drafts.set(target.id, target.value);
});
document.addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentElement;
  if (details) toggled.set(details.id, !details.open);
});
document.addEventListener("toggle", letKeysScroll, true);
document.addEventListener("visibilitychange", () => schedule(0));
letKeysScroll();
schedule();
