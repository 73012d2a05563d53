// The labeller's name, how far their labels have got, and the download.

function stateOf(row) {
  const { label, downloaded } = labelOf(row);
  if (label !== downloaded) return "not downloaded";
  if (label !== (heldLabel(row, labeller())?.label ?? "")) return "download started";
  return label ? "in the run" : "no label";
}

const fileName = () => `${byId("download").dataset.stem}-${labeller().replace(/[^\p{L}\p{N}]+/gu, "-")}.csv`;

function showLabels() {
  const { view } = document.documentElement.dataset;
  // With no labels to count, the summary need not wait for the rows.
  const rows = view !== "summary" || storedItems(/^label\./).length ? allRows() : [];
  const states = rows.map(stateOf);
  const [waiting, started, held] = ["not downloaded", "download started", "in the run"].map((state) => states.filter((each) => each === state).length);
  if (byId("unsaved")) byId("unsaved").textContent = waiting ? `${number(waiting)} not downloaded` : "";
  // A page is not told whether a download was saved.
  byId("waiting").replaceChildren(
    waiting ? element("span.toned.warning", `Not downloaded yet: ${counted(waiting, "label")}.`)
      : started ? element("span", "A download was started. If it was saved, run ", element("code", `langgraph-jury report RUN --labels ${fileName()}`))
      : held ? `The run holds your ${counted(held, "label")}.` : "",
  );
  byId("download").classList.toggle("primary", waiting > 0);
  setEnabled("download", waiting + started + held > 0);
  byId("who").placeholder = `Your name (${madeUpName()})`;
  if (document.activeElement !== byId("who")) byId("who").value = typedName();
  byId("no-storage").hidden = !unstored.size;
  byId("two-names").hidden = !typedName() || !rows.some((row) => heldLabel(row, madeUpName()) && labelOf(row).label);
  byId("two-names").querySelector("code").textContent = `--drop-labels "${madeUpName()}"`;
  const row = view === "row" && rowWith(here().options.id);
  if (row) for (const button of all(byId("corrections"), "button:not([value=''])")) button.setAttribute("aria-pressed", button.value === labelOf(row).label);
  if (view === "label") showProgress();
}

function csvLine(cells) {
  // An apostrophe keeps a spreadsheet from running a cell as a formula.
  const quoted = (cell) => `"${cell.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
  return `${cells.map(quoted).join(",")}\r\n`;
}

// Every drawn row has a line, so that `report` knows how much of the sample is labelled.
function downloadLabels() {
  byId("who").blur(); // Takes a name that is still being typed.
  const rows = [...rowsToLabel(), ...allRows().filter((row) => !row.line && labelOf(row).when)];
  const lines = rows.map((row) => {
    const { label, when, blind } = labelOf(row);
    return [row.id, row.key, row.line?.drawn ?? "", row.line?.drawn_from ?? "", label, labeller(), when, when && !blind ? "no" : "yes"];
  });
  const table = [["id", "key", "drawn", "drawn_from", "label", "who", "when", "blind"], ...lines];
  const href = URL.createObjectURL(new Blob(["\ufeff", ...table.map(csvLine)], { type: "text/csv" }));
  withProperties(element("a"), { href, download: fileName() }).click();
  for (const row of rows) {
    if (stateOf(row) === "not downloaded") store(ownItem(`label.${row.key}`), { ...labelOf(row), downloaded: labelOf(row).label });
  }
  showLabels();
}

function startLabeller() {
  dateOldLabels();
  byId("who").addEventListener("change", ({ target }) => {
    setName(target.value.trim().replace(/\s+/g, " "));
    showLabels();
  });
  // So that the next key labels, and does not go into the name.
  byId("who").addEventListener("keydown", ({ key, target, isComposing }) => key === "Enter" && !isComposing && target.blur());
  onPress("download", downloadLabels);
  addEventListener("storage", showLabels);
  addEventListener("beforeunload", (event) => unstored.size && allRows().some((row) => stateOf(row) === "not downloaded") && event.preventDefault());
}
