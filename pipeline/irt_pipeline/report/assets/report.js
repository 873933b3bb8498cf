// Sorting, search and paging of the item table and its plots, which are drawn as they come into view.

const table = document.getElementById("item-table");
const cards = document.getElementById("cards");
const search = document.getElementById("search");
const flaggedOnly = document.getElementById("flagged");
const headers = [...table.tHead.rows[0].cells];
const pagers = document.querySelectorAll(".pager");
const firstPage = Number(table.dataset.shown);
const flagColumn = 2;
const severities = ["serious", "warning", "note"];
const collator = new Intl.Collator("en", { numeric: true });

const figures = [...cards.children];
const items = [...table.tBodies[0].rows].map((row, position) => ({ row, card: figures[position] }));
let ordered = items;
let limit = firstPage;

function matches(item, query) {
  const cells = item.row.cells;
  if (flaggedOnly.checked && !cells[flagColumn].firstElementChild) return false;
  return !query || [0, 1, flagColumn].some((at) => cells[at].textContent.toLowerCase().includes(query));
}

function display(shown) {
  for (const { row, card } of shown) row.hidden = card.hidden = false;
  table.tBodies[0].replaceChildren(...shown.map((item) => item.row));
  cards.replaceChildren(...shown.map((item) => item.card));
}

// `wanted` is shown whatever the search, because a link points to it.
function show(wanted) {
  const query = search.value.trim().toLowerCase();
  const found = ordered.filter((item) => matches(item, query));
  const shown = found.slice(0, limit);
  if (wanted && !shown.includes(wanted)) shown.push(wanted);
  display(shown);
  const [visible, matching, all] = [shown, found, items].map((list) => list.length.toLocaleString("en"));
  for (const pager of pagers) {
    pager.firstElementChild.textContent =
      `Showing ${visible} of ${all} items` + (found.length < items.length ? `; ${matching} match.` : ".");
    pager.lastElementChild.hidden = found.length <= limit;
  }
}

// A number, a text, or null for an empty cell.
function sortKey(cell, column) {
  if (column === flagColumn) {
    const worst = cell.firstElementChild;
    return worst && severities.findIndex((severity) => worst.classList.contains(severity));
  }
  if (column < flagColumn) return cell.textContent;
  const number = parseFloat(cell.textContent.replaceAll(",", "").replace("inf", "Infinity"));
  return Number.isNaN(number) ? null : number;
}

function sortBy(column) {
  const sign = headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const header of headers) header.removeAttribute("aria-sort");
  headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keys = new Map(items.map((item) => [item, sortKey(item.row.cells[column], column)]));
  ordered = [...items].sort((first, second) => {
    const [a, b] = [keys.get(first), keys.get(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  });
  show();
}

function restart() {
  limit = firstPage;
  show();
}

function linkedItem(hash) {
  return items[/^#item-(\d+)$/.exec(hash)?.[1]];
}

const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => drawChart(entry.target)),
  { rootMargin: "150%" },
);
for (const holder of document.querySelectorAll("[data-chart]")) {
  if (cards.contains(holder)) watcher.observe(holder);
  else drawChart(holder);
}

// Paper cannot be scrolled or clicked, so it gets every item, whatever the search, and nothing folded.
let folded = [];
addEventListener("beforeprint", () => {
  display(ordered);
  cards.querySelectorAll("[data-chart]").forEach(drawChart);
  folded = [...folded, ...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded.splice(0)) details.open = false;
  show();
});

headers.forEach((header, column) => header.addEventListener("click", () => sortBy(column)));
search.addEventListener("input", restart);
flaggedOnly.addEventListener("change", restart);
for (const pager of pagers) {
  pager.lastElementChild.addEventListener("click", () => {
    limit *= 3;
    show();
  });
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const item = link && linkedItem(link.hash);
  if (item && !item.card.isConnected) show(item);
  if (link?.dataset.search) {
    search.value = link.dataset.search;
    restart();
  }
});
show(linkedItem(location.hash));
