// The view in which a person labels the drawn rows. It shows no name, id, colour or verdict.

const DOUBLE_TAP_MS = 500;
const ROW_WORD = NOUN[0].toUpperCase() + NOUN.slice(1);
let drawn;
// The last choice in this view, and the label before it.
let last;

const rowsToLabel = () => (drawn ??= allRows().filter((row) => row.line).sort((x, y) => x.places.label - y.places.label));
const labelPlace = () => within(here().options[NOUN], rowsToLabel().length) - 1;
// A key is a hash, so its last digit shuffles the sides, and does so the same way after a reload.
const shuffledSides = (row) => (row.sides.length < 2 ? "a" : Number.parseInt(row.key.at(-1), 16) % 2 ? "ba" : "ab");
// A correction would give the verdict away, and is no part of the sample.
const blindLabel = (row) => (labelOf(row).blind ? labelOf(row).label : "");
const choiceButtons = () => all(byId("label-view"), "[id^=choose-]");

function labelFor(row, button) {
  const name = button.id.replace("choose-", "");
  return name === "none" ? "" : shuffledSides(row)[name - 1] ?? name;
}

function showProgress() {
  const rows = rowsToLabel();
  const row = rows[labelPlace()];
  const labelled = rows.filter(blindLabel).length;
  byId("progress").textContent = `${labelled === rows.length ? "All " : `${number(labelled)} of `}${number(rows.length)} labelled`;
  byId("drawn").replaceChildren(...rows.map((each, place) => {
    const link = withProperties(element("a"), { href: addressOf("label", { [NOUN]: place + 1 }), tabIndex: each === row ? 0 : -1 });
    link.dataset.state = labelOf(each).blind ? stateOf(each) : "no label";
    link.title = `${ROW_WORD} ${place + 1}: ${link.dataset.state}`;
    setCurrent(link, each === row);
    return link;
  }));
  for (const button of choiceButtons().slice(0, -1)) button.setAttribute("aria-pressed", labelFor(row, button) === blindLabel(row));
  setEnabled("choose-none", Boolean(blindLabel(row)));
  // Another tab or another name may have replaced it.
  if (last && labelOf(rows[last.place]).when !== last.when) last = null;
  byId("last").firstChild.textContent = last ? `${ROW_WORD} ${last.place + 1}: ${last.words}` : "";
  setEnabled("undo", Boolean(last));
}

function showLabelling(options) {
  const rows = rowsToLabel();
  if (!options[NOUN]) {
    const first = Math.max(0, rows.findIndex((row) => !blindLabel(row)));
    history.replaceState(null, "", addressOf("label", { [NOUN]: first + 1 }));
  }
  const place = labelPlace();
  const row = rows[place];
  const isPair = row.sides.length > 1;
  const columns = [...shuffledSides(row)].map((side, left) => ({ side, name: isPair ? `Response ${left + 1}` : "Response", tone: "unnamed" }));
  const title = element("h3", `${ROW_WORD} ${place + 1} of ${rows.length}: ${isPair ? "which is better?" : "does it pass?"}`);
  byId("blind").replaceChildren(element("div", title, questionOf(row), responsesOf(row, columns, { blind: true })));
  byId("sample").before(byId("labeller"));
  foldLongTexts(byId("blind"));
  setEnabled("previous-label", place > 0);
  setEnabled("next-label", place < rows.length - 1);
}

function moveTo(place) {
  go("label", { [NOUN]: place + 1 });
  scrollTo(0, 0);
}

// The focus leaves the button, or Space would press it again where it was meant to scroll.
function startReading(place) {
  moveTo(place);
  withProperties(byId("blind").querySelector("h3"), { tabIndex: -1 }).focus({ preventScroll: true });
}

function choose(button) {
  let place = labelPlace();
  if (button !== last?.button || Math.abs(Date.now() - last.time) > DOUBLE_TAP_MS) {
    const row = rowsToLabel()[place];
    const [before, label] = [labelOf(row), labelFor(row, button)];
    setLabel(row, label, true);
    const words = row.names[label] ? `response ${button.id.at(-1)} is better` : label || "cleared";
    last = { place, before, words, button, when: labelOf(row).when, time: Date.now() };
    if (label) place = Math.min(place + 1, rowsToLabel().length - 1);
  }
  startReading(place);
}

function undo() {
  const { place, before } = last;
  last = null;
  setLabel(rowsToLabel()[place], before.label, before.blind);
  startReading(place);
}

function startLabelling() {
  for (const button of choiceButtons()) onPress(button.id, () => choose(button));
  onPress("undo", undo);
  onPress("previous-label", () => moveTo(labelPlace() - 1));
  onPress("next-label", () => moveTo(labelPlace() + 1));
}
