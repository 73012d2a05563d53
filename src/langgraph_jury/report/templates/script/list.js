// The list of rows, with its search, filters and pages. Only one page of it is in the document.

const PAGE_SIZE = 25;
const FILTERS = { outcome: "outcome", category: "category", turn: "turn", criterion: "criterion", why: "why", system: "system", versus: "system" };
let parsedRows;

// Parsed on first use, so that the summary does not wait for it.
const allRows = () => (parsedRows ??= JSON.parse(byId("data").textContent));

function orderOf(options) {
  const orders = [...byId("order").options].map((option) => option.value);
  return orders.includes(options.order) ? options.order : orders[0];
}

function matching(options) {
  const terms = termsOf(options.search);
  const wanted = Object.keys(FILTERS).filter((name) => options[name]);
  const order = orderOf(options);
  return allRows()
    .filter((row) => wanted.every((name) => row.filters[FILTERS[name]]?.includes(options[name])))
    .filter((row) => hasAll(row, terms))
    .sort((x, y) => x.places[order] - y.places[order]);
}

function listItem(row, filters) {
  const title = element("span.title", element("bdi.question", row.title), excerptOf(row, termsOf(filters.search)), factsOf(row));
  const link = element("a", title, chip(row.badge.tone, row.badge.text));
  const href = addressOf("row", { id: row.id, ...filters });
  return element("li", withProperties(link, { href, id: `row-${row.places.file}` }));
}

function showControls(filters) {
  for (const control of byId("controls").children) {
    const value = control.id === "order" ? orderOf(filters) : filters[control.id] ?? "";
    // A link may name a value that no row in this page has.
    if (control.options && ![...control.options].some((option) => option.value === value)) control.add(new Option(value, value));
    if (control.value !== value) control.value = value;
  }
}

function showList({ page, ...filters }) {
  const listed = matching(filters);
  const start = (within(page, Math.ceil(listed.length / PAGE_SIZE)) - 1) * PAGE_SIZE;
  const shown = listed.slice(start, start + PAGE_SIZE);
  showControls(filters);
  byId("list").replaceChildren(...shown.map((row) => listItem(row, filters)));
  markFound(byId("list"), termsOf(filters.search));
  byId("list").dataset.page = start / PAGE_SIZE + 1;
  byId("shown").textContent = shown.length
    ? `${number(start + 1)} to ${number(start + shown.length)} of ${number(listed.length)}`
    : `No ${NOUN} matches.`;
  setEnabled("previous", start > 0);
  setEnabled("next", start + PAGE_SIZE < listed.length);
}

function startList() {
  let typing = false;
  byId("search").addEventListener("change", () => (typing = false));
  addEventListener("popstate", () => (typing = false));
  byId("controls").addEventListener("input", ({ target }) => {
    // One search is one step for Back, however many letters it has.
    const searching = target.id === "search";
    go("list", { ...here().options, page: "", [target.id]: target.value }, { replace: searching && typing });
    typing = searching;
  });
  for (const [button, by] of [["previous", -1], ["next", 1]]) {
    onPress(button, () => {
      go("list", { ...here().options, page: Number(byId("list").dataset.page) + by });
      scrollTo(0, 0);
    });
  }
}
