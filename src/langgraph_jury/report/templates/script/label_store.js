// Keeps labels in the browser, and downloads them. A label is stored under its pair's key, which is
// a hash of the id and texts. So it outlives a new report, and never passes to an edited pair.

const STORAGE_PREFIX = "langgraph-jury.label.";
// Holds the labels if the browser refuses to.
const unstored = new Map();
let drawn;

// The page lists these keys apart from its rows, so that the summary need not parse those.
const drawnKeys = () => (drawn ??= byId("label-view").dataset.keys.split(" "));

// {label, downloaded}: the label now, and the one in the last download. Each is "a", "b", "tie" or "".
function stored(key) {
  const nothing = { label: "", downloaded: "" };
  try {
    return unstored.get(key) ?? JSON.parse(localStorage.getItem(STORAGE_PREFIX + key)) ?? nothing;
  } catch {
    return nothing;
  }
}

function store(key, changes) {
  const value = { ...stored(key), ...changes };
  try {
    localStorage.setItem(STORAGE_PREFIX + key, JSON.stringify(value));
    unstored.delete(key);
  } catch {
    unstored.set(key, value);
  }
}

const isWaiting = (key) => stored(key).label !== stored(key).downloaded;

function csvLine(cells) {
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const quoted = (cell) => `"${cell.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
  return `${cells.map(quoted).join(",")}\r\n`;
}

// Every drawn pair has a line, so that `report` knows how much of the sample is labelled.
function downloadLabels(rows, name) {
  const lines = rows.map((row) => ({ ...row.line, label: stored(row.line.key).label }));
  const table = [Object.keys(lines[0]), ...lines.map(Object.values)];
  const href = URL.createObjectURL(new Blob(["\ufeff", ...table.map(csvLine)], { type: "text/csv" }));
  withProperties(element("a"), { href, download: name }).click();
  for (const { key, label } of lines) if (isWaiting(key)) store(key, { downloaded: label });
}
