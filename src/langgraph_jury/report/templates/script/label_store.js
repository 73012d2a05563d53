// Keeps labels in the browser. Each has an item of its own, so that two tabs overwrite nothing.
// It is under its row's key, a hash of the id and texts, so it never passes to an edited row.

const STORAGE_PREFIX = "langgraph-jury.";
// Holds the items if the browser refuses to.
const unstored = new Map();

function stored(item) {
  try {
    return unstored.has(item) ? unstored.get(item) : JSON.parse(localStorage.getItem(STORAGE_PREFIX + item));
  } catch {
    return null;
  }
}

function store(item, value) {
  try {
    localStorage.setItem(STORAGE_PREFIX + item, JSON.stringify(value));
    unstored.delete(item);
  } catch {
    unstored.set(item, value);
  }
  return value;
}

function storedItems(pattern) {
  let items = [];
  try {
    items = Object.keys(localStorage).filter((item) => item.startsWith(STORAGE_PREFIX));
  } catch {}
  return [...items.map((item) => item.slice(STORAGE_PREFIX.length)), ...unstored.keys()].filter((item) => pattern.test(item));
}

const typedName = () => stored("name") ?? "";
const madeUpName = () => stored("made-up-name") ?? store("made-up-name", `Labeller ${Math.random().toString(16).slice(2, 6)}`);
const labeller = () => typedName() || madeUpName();
const ownItem = (item) => (typedName() ? `${item}.${typedName().toLowerCase()}` : item);
const unnamedItems = () => storedItems(/^label\.[^.]+$/).filter(stored);
const timeOf = (label) => Date.parse(label?.when) || 0;
const heldLabel = (row, name) => row.labels?.findLast(({ who }) => who.toLowerCase() === name.toLowerCase());

// This person's latest label, here or in the run. `downloaded` is the one in their last download.
function labelOf(row) {
  const own = stored(ownItem(`label.${row.key}`)) ?? { label: "", when: "", blind: false, downloaded: "" };
  const held = heldLabel(row, labeller());
  return held && timeOf(held) >= timeOf(own) ? { ...held, downloaded: held.label } : own;
}

function setLabel(row, label, blind) {
  const before = labelOf(row);
  if (label === before.label && blind === before.blind) return;
  // The latest label counts, so it must be the latest even by a clock that is behind.
  const when = new Date(Math.max(Date.now(), timeOf(before) + 1)).toISOString();
  const downloaded = before.downloaded && blind !== before.blind ? null : before.downloaded;
  store(ownItem(`label.${row.key}`), { label, when, blind, downloaded });
}

// Labels given without a name go to the first that is typed. Each typed name has its own.
function setName(name) {
  const carried = name && !typedName() ? unnamedItems() : [];
  store("name", name);
  for (const item of carried) {
    if (timeOf(stored(item)) > timeOf(stored(ownItem(item)))) store(ownItem(item), { ...stored(item), downloaded: "" });
    if (!unstored.has(ownItem(item))) store(item, null);
  }
}

// Earlier pages labelled only blind, and kept no time.
function dateOldLabels() {
  for (const item of unnamedItems()) {
    if (!stored(item).when) store(item, { ...stored(item), when: new Date().toISOString(), blind: true });
  }
}
