// The address holds all that a view shows, as in #pairs?outcome=a&page=2.

const NOUN = document.documentElement.dataset.noun;
const VIEW_NAMES = { summary: "summary", list: `${NOUN}s`, row: NOUN, label: "label" };

function here() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const view = Object.keys(VIEW_NAMES).find((each) => VIEW_NAMES[each] === name) ?? "summary";
  return { view, options: Object.fromEntries(new URLSearchParams(query)) };
}

function addressOf(view, options = {}) {
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value)).toString();
  return `#${VIEW_NAMES[view]}${query && "?"}${query}`;
}

// A number from the address, which anyone can edit.
const within = (text, most) => Math.max(1, Math.min(most, Number.parseInt(text, 10) || 1));

function go(view, options, { replace = false } = {}) {
  const address = addressOf(view, options);
  if (replace || address === location.hash) {
    history.replaceState(null, "", address);
  } else {
    history.replaceState({ focus: document.activeElement.id }, "");
    history.pushState(null, "", address);
  }
  show();
}
