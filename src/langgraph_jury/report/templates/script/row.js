// The view of one pair or graded response.

function verdictOf(row) {
  const isPair = row.sides.length > 1;
  const time = (when) => new Date(when).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const held = row.labels?.map(({ who, label, when, blind }) =>
    element("li.choice", element("bdi", who), choiceOf(row, label), element("small", time(when), !blind && ", with the verdict in view")));
  return element(
    "div.verdict",
    element(
      "div.choices",
      element("div.choice", `The ${isPair ? "judge" : "grader"}'s verdict:`, choiceOf(row, row.winner)),
      row.label && element("div.choice", "Label, which is final:", choiceOf(row, row.label)),
      row.votes && element("div.choice", row.voters ? `Labels by ${row.voters}:` : "People's labels:", row.votes.map((vote) => choiceOf(row, vote))),
    ),
    row.explanation && foldable(prose(row.explanation)),
    row.explanation && isPair && row.names.a !== "A" && legendOf(row, "Here", "ab"),
    row.error && element("p.notice.failed", row.error),
    held && titled("Labels in the run", element("ul.held", held)),
  );
}

function rowOf(row) {
  const columns = [...row.sides].map((side) => ({ side, name: row.names[side], tone: row.sides[1] ? toneOf(row, side) : "b" }));
  return [element("h2.heading", factsOf(row), chip(row.badge.tone, row.badge.text)), questionOf(row), responsesOf(row, columns), verdictOf(row)];
}

function correctionsOf(row) {
  const labels = row.sides.length > 1 ? [...row.sides, "tie"] : ["pass", "fail"];
  return [...labels, ""].map((label) => withProperties(element("button", label ? wordsFor(row, label) : "Clear"), {
    type: "button",
    value: label,
    onclick: () => {
      setLabel(row, label, labelOf(row).blind);
      showLabels();
    },
  }));
}

// In the pairs of one system, that system stays on the left.
function facing(row, system) {
  return row.sides.length > 1 && row.names[row.sides[1]] === system && row.filters.system
    ? { ...row, sides: [...row.sides].reverse().join("") }
    : row;
}

function neighbours() {
  const { id, ...filters } = here().options;
  const listed = matching(filters);
  return { filters, listed, place: listed.findIndex((row) => row.id === id) };
}

const rowWith = (id) => allRows().find((row) => row.id === id);

function showRow({ id, system, search }) {
  const row = rowWith(id) && facing(rowWith(id), system);
  const { filters, listed, place } = neighbours();
  const page = Math.floor(place / PAGE_SIZE) + 1;
  byId("back").href = addressOf("list", { ...filters, page: page > 1 && page });
  byId("back").dataset.focus = `row-${row?.places.file}`;
  byId("position").textContent = place < 0 ? "" : `${number(place + 1)} of ${number(listed.length)}`;
  byId("copied").textContent = "";
  setEnabled("previous-row", place > 0);
  setEnabled("next-row", place >= 0 && place < listed.length - 1);
  const why = byId("left-out") ? " It may be one of those that were left out for size." : "";
  const content = row ? rowOf(row) : element("h2", `This page has no ${NOUN} with the id “${id ?? ""}”.${why}`);
  byId("judged").replaceChildren(element("div", content));
  byId("reviews").replaceChildren(element("div", row?.reviews && layersOf(row), row?.grades && gradesOf(row)));
  byId("corrections").replaceChildren("Your label:", ...(row ? correctionsOf(row) : []));
  byId("correction").hidden = !row;
  byId("corrections").after(byId("labeller"));
  markFound(byId("row"), termsOf(search));
  foldLongTexts(byId("row"));
}

async function copyLink() {
  // A path on this disk is of no use to others, and may hold the user's name.
  const isFile = location.protocol === "file:";
  const link = (isFile ? location.pathname.split("/").at(-1) : location.href.replace(/#.*/, "")) + addressOf("row", { id: here().options.id });
  const shown = [element("code", link), isFile ? " This page is a file, so send the file along with the link." : ""];
  try {
    await navigator.clipboard.writeText(link);
    byId("copied").replaceChildren("Copied ", ...shown);
  } catch {
    byId("copied").replaceChildren("Copy this: ", ...shown);
    getSelection().selectAllChildren(shown[0]);
  }
}

function startRow() {
  for (const [button, by] of [["previous-row", -1], ["next-row", 1]]) {
    onPress(button, () => {
      const { filters, listed, place } = neighbours();
      go("row", { id: listed[place + by].id, ...filters });
      scrollTo(0, 0);
    });
  }
  onPress("copy", copyLink);
}
