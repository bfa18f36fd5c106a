// The server renders everything. This adds refreshing in place, search as you type, and hover values.

const PATIENCE_MS = 20000;
const TYPING_MS = 150;
const $ = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Refreshing

let timer, request;

function refreshIn(milliseconds, action = refresh) {
  clearTimeout(timer);
  timer = setTimeout(action, milliseconds);
}

function keepFresh() {
  refreshIn(1000 * $("[data-refresh]").dataset.refresh, () =>
    document.hidden ? keepFresh() : refresh(),
  );
}

async function refresh() {
  request?.abort();
  const mine = (request = new AbortController());
  refreshIn(PATIENCE_MS, () => mine.abort());
  let page;
  try {
    // Not location.href: fetch refuses a URL with a password in it.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: mine.signal, cache: "no-store" });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // Shown below.
  }
  if (mine !== request) return;
  const isOurs = Boolean(page && $("[data-view]", page)); // and not a proxy's error or login page
  $("#offline").hidden = isOurs;
  if (isOurs) adopt(page);
  keepFresh();
}

function adopt(page) {
  const focused = document.activeElement;
  const keyOf = (element) => element.getAttribute("href") ?? element.getAttribute("aria-label");
  const isReadByKeys = !pointer && focused.matches(".read");
  const scrolled = all(".scroll").map((element) => element.scrollLeft);
  document.title = page.title;
  for (const fresh of all("[data-live]", page)) {
    const old = $(`[data-live="${fresh.dataset.live}"]`);
    if (old) update(old, fresh);
  }
  const [view, freshView] = [$("[data-view]"), $("[data-view]", page)];
  if (view.dataset.view !== freshView.dataset.view) view.replaceWith(freshView);

  all(".scroll").forEach((element, place) => (element.scrollLeft = scrolled[place] ?? 0));
  if (!focused.isConnected) {
    all("a, .chart").find((one) => keyOf(one) === keyOf(focused))?.focus({ preventScroll: true });
  }
  pointAt(pointer);
  if (isReadByKeys && $(".chart:focus")) showReading($(".chart:focus"), shownPlace);
}

// Replacing a node would clear a selection in it, so those that hold one are changed in place.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!range || range.collapsed || !range.intersectsNode(old)) return old.replaceWith(fresh.cloneNode(true));
  if (old.nodeType === Node.TEXT_NODE && fresh.nodeType === Node.TEXT_NODE) {
    return updateText(old, fresh.data);
  }
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh.cloneNode(true));
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  delete old.readings;

  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  const held = olds.findIndex((child) => range.intersectsNode(child));
  const heirs = freshes.map((child, place) => [child, place]).filter(([child]) => held >= 0 && isSame(child, olds[held]));
  const [, heir = held] = heirs.sort(([, a], [, b]) => Math.abs(a - held) - Math.abs(b - held))[0] ?? [];
  // Rows come, go and move, so children are paired from the first selected one outwards.
  const shift = heir - held;
  olds.forEach((child, place) => (freshes[place + shift] ? update(child, freshes[place + shift]) : child.remove()));
  old.prepend(...freshes.slice(0, Math.max(shift, 0)).map((child) => child.cloneNode(true)));
  old.append(...freshes.slice(olds.length + shift).map((child) => child.cloneNode(true)));
}

function isSame(one, other) {
  const keyOf = (node) => node.id || (node.nodeName === "TR" ? node.cells[0]?.textContent : node.className);
  return one.nodeName === other.nodeName && keyOf(one) === keyOf(other);
}

// Only the part that differs is replaced, which keeps a selection's ends where they were.
function updateText(node, text) {
  const most = Math.min(node.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && node.data[head] === text[head]) head++;
  while (tail < most - head && node.data.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, node.length - head - tail, text.slice(head, text.length - tail));
}

function show(url, delay = 0) {
  history.replaceState(null, "", url);
  request?.abort();
  request = null;
  refreshIn(delay);
}

function search(text, delay) {
  const query = new URLSearchParams(location.search);
  query.set("q", text);
  query.delete("page");
  show(`?${query}`, delay);
}

addEventListener("input", ({ target }) => target.name === "q" && search(target.value, TYPING_MS));

// The list already follows what is typed, and the form may not yet know the newest filter.
addEventListener("submit", (event) => {
  if (!event.target.matches("[role=search]")) return;
  event.preventDefault();
  search(event.target.q.value, 0);
});

// Back must not show an edited form above an older answer.
addEventListener("pageshow", (event) => event.persisted && $("form.job")?.reset());

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.href);
});

document.addEventListener("visibilitychange", () => document.hidden || refresh());
keepFresh();

// Hover values

let pointer, shownPlace;

const readingsOf = (chart) => (chart.readings ??= JSON.parse(chart.dataset.readings));
const plotOf = (chart) => $("rect", chart).getBoundingClientRect();

function pointAt(point) {
  pointer = point;
  const chart = point && document.elementFromPoint(point.x, point.y)?.closest("[data-readings]");
  if (!chart) return hideReading();
  const plot = plotOf(chart);
  const distances = readingsOf(chart).map(([x]) => Math.abs(plot.x + (x / 100) * plot.width - point.x));
  showReading(chart, distances.indexOf(Math.min(...distances)));
}

function hideReading() {
  $("#tooltip").hidden = true;
  $(".chart.read")?.classList.remove("read");
}

function showReading(chart, place) {
  shownPlace = Math.max(Math.min(place, readingsOf(chart).length - 1), 0);
  const [x, y, time, lines] = readingsOf(chart)[shownPlace];
  hideReading();
  chart.classList.add("read");
  for (const name of ["x1", "x2"]) $(".cursor line", chart).setAttribute(name, `${x}%`);
  $(".cursor circle", chart).setAttribute("cx", `${x}%`);
  $(".cursor circle", chart).setAttribute("cy", `${y}%`);

  const tooltip = $("#tooltip");
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  tooltip.replaceChildren(
    cell("time", describeTime(time)),
    ...lines.flatMap(([label, value]) => [cell("span", label), cell("b", value)]),
  );
  tooltip.hidden = false;
  const plot = plotOf(chart);
  const at = plot.x + (x / 100) * plot.width;
  const left = x > 50 ? at - tooltip.offsetWidth - 12 : at + 12;
  const rightmost = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
  tooltip.style.left = `${Math.max(Math.min(left, rightmost), 4) + scrollX}px`;
  tooltip.style.top = `${plot.y + scrollY}px`;
}

function describeTime(seconds) {
  const date = new Date(1000 * seconds);
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (date.getUTCSeconds()) clock.second = "2-digit";
  const day = { weekday: "short", month: "short", day: "numeric", timeZone: "UTC" };
  const utc = `${date.toLocaleString("en", { ...day, ...clock })} UTC`;
  return date.getTimezoneOffset() ? `${utc} (${date.toLocaleTimeString("en", clock)} local)` : utc;
}

for (const type of ["pointermove", "pointerdown"]) {
  addEventListener(type, ({ clientX, clientY }) => pointAt({ x: clientX, y: clientY }));
}
document.documentElement.addEventListener("mouseleave", () => pointAt(null));

addEventListener("keydown", (event) => {
  const chart = event.target.closest("[data-readings]");
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!chart || !move) return pointAt(null);
  event.preventDefault();
  pointer = null;
  showReading(chart, chart.matches(".read") ? shownPlace + move : Infinity);
});
