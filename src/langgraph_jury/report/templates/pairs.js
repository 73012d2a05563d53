"use strict";
// The list of pairs. Only one page of it is in the document, and a pair is built when it is opened.

const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const { pairs, reviewFields } = JSON.parse(byId("data").textContent);
let matching = [];
let start = 0;

// Strings are appended as text nodes, so judged text never becomes markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function prose(text, kind = "") {
  const node = element("div", `text ${text ? kind : "empty"}`, text || "(empty)");
  node.dir = "auto";
  return node;
}

const plain = (value) => (Array.isArray(value) ? value.map((m) => m.content).join("\n") : value);
const reviewsOf = (pair) =>
  pair.reviews.map((values) => Object.fromEntries(reviewFields.map((name, i) => [name, values[i]])));

function lastQuestion(pair) {
  const messages = [pair.question, pair.response_a].filter(Array.isArray).flat();
  return messages.findLast((m) => m.role === "user")?.content ?? plain(pair.question);
}

function sideName(pair, side) {
  if (side === "tie") return "Tie";
  const named = pair.model_a !== pair.model_b && pair[`model_${side}`];
  return named || side.toUpperCase();
}

// A system keeps its colour on whichever side a pair has it.
const tone = (pair, side) => (pair.swapped && { a: "b", b: "a" }[side]) || side;

function chip(pair, side, text = side ? sideName(pair, side) : "Failed") {
  return element("span", `chip ${tone(pair, side ?? "failed")}`, text);
}

function conversation(value) {
  if (!Array.isArray(value)) return [prose(value)];
  return value.flatMap((m) => [element("small", "role", m.title ?? m.role), prose(m.content, m.title && `step ${m.role}`)]);
}

function response(pair, side) {
  const title = element("h4", "", `Response ${side.toUpperCase()}`, element("bdi", "", pair[`model_${side}`]));
  if (pair.thinking?.includes(side)) title.append(element("small", "", "Its thinking was not judged."));
  return element("div", `response ${tone(pair, side)}`, title, ...conversation(pair[`response_${side}`]));
}

function reading(pair, review) {
  const shown = `${review.order[0].toUpperCase()} shown first`;
  const score = (value) => (Number.isInteger(value) ? value : value.toFixed(2));
  const scored = review.score_a !== null && review.score_b !== null;
  const facts = [
    scored && `A ${score(review.score_a)} · B ${score(review.score_b)}`,
    shown,
    review.sample > 1 && `sample ${review.sample}`,
  ];
  const choice = { a: "A", b: "B", tie: "Tie" }[review.choice] ?? "Failed";
  const heading = element("div", "", chip(pair, review.choice, choice), element("small", "", facts.filter(Boolean).join(" · ")));
  const words = review.reason || review.error;
  return element("div", `reading ${review.order}`, heading, words && prose(words));
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

function layers(pair) {
  const inOrder = (x, y) => x.sample - y.sample || x.order.localeCompare(y.order);
  const nameOf = (review) => (review.parent ? `${review.parent} › ${review.criterion}` : review.criterion);
  const all = grouped(reviewsOf(pair), (review) => review.layer).sort(([x], [y]) => x - y);
  return all.flatMap(([layer, reviews]) => [
    element("h4", "", all.length > 1 ? `Reviews, layer ${layer}` : "Reviews"),
    ...grouped(reviews, nameOf).map(([name, own]) => {
      const weight = own[0].weight !== 1 && element("small", "", `weight ${own[0].weight}`);
      const readings = own.sort(inOrder).map((review) => reading(pair, review));
      return element("div", "review", element("div", "name", name, weight), ...readings);
    }),
  ]);
}

function opened(pair) {
  const titled = (title, value) => (value ? [element("h4", "", title), ...conversation(value)] : []);
  const people = [pair.checked ?? []].flat().concat(pair.votes).map((vote) => chip(pair, vote));
  return element(
    "div", "pair",
    ...titled("Question", pair.question),
    ...titled("Context", pair.context),
    ...titled("Reference", pair.reference),
    element("div", "responses", response(pair, "a"), response(pair, "b")),
    element("h4", "", "The judge's verdict", chip(pair, pair.winner)),
    pair.explanation && prose(pair.explanation),
    ...titled("Error", pair.error),
    people.length > 0 && element("h4", "", "People's labels", ...people),
    ...layers(pair),
  );
}

function listed(pair) {
  const facts = [
    pair.id,
    pair.category,
    pair.turn && `turn ${pair.turn}`,
    pair.model_a && pair.model_b && `${pair.model_a} against ${pair.model_b}`,
    pair.margin !== undefined && `margin ${Math.abs(pair.margin).toFixed(2)}`,
    pair.consistent === false && "the orders disagree",
    pair.status === "partial" && "some reviews failed",
    pair.checked && "labelled by a person",
  ];
  const question = element("span", "question", lastQuestion(pair).slice(0, 300) || "(no question)");
  const title = element("span", "title", question, element("small", "", facts.filter(Boolean).join(" · ")));
  const details = element("details", "", element("summary", "", title, chip(pair, pair.checked ?? pair.winner)));
  details.addEventListener("toggle", () => details.append(opened(pair)), { once: true });
  return details;
}

function searchable(pair) {
  const fields = ["id", "category", "model_a", "model_b", "question", "context", "reference", "response_a", "response_b", "explanation", "error"];
  const reviews = reviewsOf(pair).flatMap((review) => [review.criterion, review.reason, review.error]);
  return [...fields.map((field) => plain(pair[field])), ...reviews].join("\n").toLowerCase();
}

const FILTERS = {
  "": () => true,
  inconsistent: (pair) => pair.consistent === false,
  partial: (pair) => pair.status === "partial",
  disputed: (pair) => pair.winner && (pair.checked ? [pair.checked] : pair.votes).some((vote) => vote !== pair.winner),
};

function select() {
  const [search, outcome, category, order] = ["search", "outcome", "category", "order"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  matching = pairs
    .filter(FILTERS[outcome] ?? ((pair) => pair.outcome === outcome))
    .filter((pair) => !category || pair.category === category)
    .filter((pair) => words.every((word) => (pair.searchable ??= searchable(pair)).includes(word)));
  if (order !== "file") matching.sort((x, y) => (x.doubt - y.doubt) * (order === "doubt" ? 1 : -1));
  show(0);
}

function show(from) {
  start = from;
  const page = matching.slice(start, start + PAGE_SIZE);
  const [first, last, total] = [start + 1, start + page.length, matching.length].map((n) => n.toLocaleString("en"));
  byId("list").replaceChildren(...page.map(listed));
  byId("shown").textContent = page.length ? `${first} to ${last} of ${total}` : "No pair matches.";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE_SIZE >= matching.length;
}

const categories = [...new Set(pairs.map((pair) => pair.category).filter(Boolean))].sort();
for (const name of categories) byId("category").append(new Option(name, name));
byId("category").hidden = categories.length < 2;
for (const id of ["search", "outcome", "category", "order"]) byId(id).addEventListener("input", select);
for (const [id, step] of [["previous", -PAGE_SIZE], ["next", PAGE_SIZE]]) {
  byId(id).addEventListener("click", () => {
    show(start + step);
    byId("pairs").scrollIntoView();
  });
}
select();
