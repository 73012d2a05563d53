// Builds elements. Strings are appended as text nodes, so judged text never becomes markup.

const byId = (id) => document.getElementById(id);
const all = (root, selector) => [...root.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

// `name` is a tag with any classes, such as "div.review.failed".
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const withProperties = (node, properties) => Object.assign(node, properties);
const chip = (tone, text) => element(`span.chip.${tone}`, text);
const factsOf = (row) => element("small.facts", row.facts.map((fact) => element("bdi", fact)));

// A disabled button would drop the keyboard's focus, so it is only marked as one.
const setEnabled = (id, enabled) => byId(id).setAttribute("aria-disabled", !enabled);

function onPress(id, action) {
  byId(id).addEventListener("click", () => byId(id).getAttribute("aria-disabled") === "true" || action());
}

function setCurrent(node, current) {
  if (current) node.setAttribute("aria-current", "true");
  else node.removeAttribute("aria-current");
}
