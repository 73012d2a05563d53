// The view in which a person labels pairs. It shows no name, id, colour or verdict.

const rowsToLabel = () => allRows().filter((row) => row.line).sort((x, y) => x.places.label - y.places.label);
// A key is a hash, so its last digit shuffles the sides, and does so the same way after a reload.
const shuffledSides = (key) => (Number.parseInt(key.at(-1), 16) % 2 ? "ba" : "ab");
const labelPlace = () => within(here().options.pair, drawnKeys().length) - 1;

function choicesOf(key) {
  const [left, right] = shuffledSides(key);
  return { 1: left, 2: right, tie: "tie", none: "" };
}

function showProgress() {
  const keys = drawnKeys();
  const labelled = keys.filter((key) => stored(key).label).length;
  const waiting = keys.flatMap((key, place) => (isWaiting(key) ? [place + 1] : []));
  byId("unsaved").textContent = waiting.length ? `${number(waiting.length)} not downloaded` : "";
  byId("progress").textContent = `${labelled === keys.length ? "All " : `${number(labelled)} of `}${number(keys.length)} labelled`;
  byId("waiting").textContent = waiting.length
    ? `Not downloaded yet: ${counted(waiting.length, "label")}, on pair${waiting.length > 1 ? "s" : ""} ${ranges(waiting)}.`
    : labelled ? "Every label is downloaded." : "No label yet.";
  byId("waiting").className = waiting.length ? "hint toned warning" : "hint";
  byId("download").classList.toggle("primary", waiting.length > 0);
  setEnabled("download", labelled + waiting.length > 0);
  byId("next-step").hidden = !labelled || waiting.length > 0;
  byId("no-storage").hidden = !unstored.size;
  [...byId("drawn").children].forEach((link, place) => {
    const state = isWaiting(keys[place]) ? "not downloaded" : stored(keys[place]).label ? "downloaded" : "no label";
    link.dataset.state = state;
    link.title = `Pair ${place + 1}: ${state}`;
    setCurrent(link, place === labelPlace());
    link.tabIndex = place === labelPlace() ? 0 : -1;
  });
}

// [1, 2, 3, 7] is "1 to 3, 7".
function ranges(numbers) {
  const starts = numbers.filter((each, place) => numbers[place - 1] !== each - 1);
  const ends = numbers.filter((each, place) => numbers[place + 1] !== each + 1);
  return starts.map((start, place) => (start === ends[place] ? start : `${start} to ${ends[place]}`)).join(", ");
}

function showLabelling({ pair }) {
  const keys = drawnKeys();
  if (!pair) {
    const first = Math.max(0, keys.findIndex((key) => !stored(key).label));
    history.replaceState(null, "", addressOf("label", { pair: first + 1 }));
  }
  const place = labelPlace();
  const row = rowsToLabel()[place];
  const { label } = stored(keys[place]);
  // Nothing of a response is folded here: a label should rest on all of it.
  const responses = [...shuffledSides(keys[place])].map((side, left) => element(
    side === label ? "div.response.chosen" : "div.response",
    element("h3", `Response ${left + 1}`),
    responseOf({ steps: row.responses[side].steps }, (steps) => steps),
  ));
  const title = element("h3", `Pair ${place + 1} of ${keys.length}: which response is better?`);
  byId("blind").replaceChildren(element("div", title, questionOf(row), element("div.responses", responses)));
  foldLongTexts(byId("blind"));
  for (const [name, value] of Object.entries(choicesOf(keys[place]))) {
    if (value) byId(`choose-${name}`).setAttribute("aria-pressed", value === label);
  }
  setEnabled("choose-none", Boolean(label));
  setEnabled("previous-label", place > 0);
  setEnabled("next-label", place < keys.length - 1);
  showProgress();
}

function moveTo(place) {
  go("label", { pair: place + 1 });
  scrollTo(0, 0);
}

function choose(name) {
  const place = labelPlace();
  const key = drawnKeys()[place];
  store(key, { label: choicesOf(key)[name] });
  moveTo(name === "none" ? place : Math.min(place + 1, drawnKeys().length - 1));
}

function startLabelling() {
  const links = drawnKeys().map((_, place) => withProperties(element("a"), { href: addressOf("label", { pair: place + 1 }) }));
  byId("drawn").append(...links);
  for (const name of ["1", "2", "tie", "none"]) onPress(`choose-${name}`, () => choose(name));
  onPress("previous-label", () => moveTo(labelPlace() - 1));
  onPress("next-label", () => moveTo(labelPlace() + 1));
  onPress("download", () => {
    downloadLabels(rowsToLabel(), byId("download").dataset.file);
    showProgress();
  });
  addEventListener("storage", showProgress);
  addEventListener("beforeunload", (event) => [...unstored.keys()].some(isWaiting) && event.preventDefault());
  showProgress();
}
