// The server says only that the page is out of date. The page then fetches itself, so nothing is missed or doubled.

import { keepingFocus } from "./focus.js";
import { morph } from "./morph.js";
import { untilStill } from "./steady.js";

const MIN_INTERVAL_MS = 250;
const main = document.querySelector("main");
const root = document.documentElement;
let stream, fetching, queued, fetchedAt = Date.now();

// Resolves once the page is at least as recent as this call.
export function refresh() {
  if (!fetching) return (fetching = load().finally(() => (fetching = null)));
  return (queued ??= fetching.then(() => ((queued = null), refresh())));
}

// Changes parameters of this page, with no reload. An empty one is dropped.
export function show(parameters) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(null, "", url);
  return refresh();
}

async function load() {
  const url = new URL(location);
  // A ticket that ends would otherwise switch to its evidence while its transcript is being read.
  if (main.dataset.tab) url.searchParams.set("tab", main.dataset.tab);
  try {
    const response = await fetch(url, { headers: { Accept: "text/html", "X-Refresh": "1" } });
    if (response.status === 401) return location.reload();
    root.toggleAttribute("data-offline", !response.ok);
    if (!response.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await untilStill();
    const atEnd = [...autoScrolled()].filter((list) => list.scrollHeight - list.scrollTop - list.clientHeight < 40);
    main.dispatchEvent(new Event("beforeupdate"));
    keepingFocus(() => morph(main, page.querySelector("main")));
    main.dispatchEvent(new Event("afterupdate"));
    document.title = page.title;
    atEnd.forEach(scrollToEnd);
  } catch {
    root.toggleAttribute("data-offline", true);
  } finally {
    fetchedAt = Date.now();
    listen();
  }
}

// A browser has six connections to a host, so a hidden tab holds none.
function listen() {
  const subject = !document.hidden && main.dataset.live;
  if (!subject || stream?.readyState === EventSource.CLOSED) {
    stream?.close();
    stream = null;
  }
  if (!subject || stream) return;
  let timer;
  stream = new EventSource(`/live/${subject}`);
  stream.onmessage = ({ data }) => {
    root.removeAttribute("data-offline");
    if (data === main.dataset.stamp || timer) return;
    timer = setTimeout(() => ((timer = null), refresh()), fetchedAt + MIN_INTERVAL_MS - Date.now());
  };
  stream.onerror = () => root.toggleAttribute("data-offline", true);
}

const autoScrolled = () => main.querySelectorAll("[data-follow]");
const scrollToEnd = (element) => (element.scrollTop = element.scrollHeight);

// Times on the page change without any event, and a refused stream does not reconnect by itself.
setInterval(() => {
  const isUrgent = root.hasAttribute("data-offline") || main.querySelector("[data-ticking]");
  if (main.dataset.live && !document.hidden && Date.now() - fetchedAt > (isUrgent ? 2_000 : 60_000)) refresh();
}, 1000);
document.addEventListener("visibilitychange", listen);
autoScrolled().forEach(scrollToEnd);
listen();
