// Shows the view that the address names, and looks after the keyboard and its focus.

const VIEWS = { summary: () => {}, list: showList, row: showRow, label: showLabelling };
const HEADLINE = document.title;
// The button that each key presses.
const SHORTCUTS = {
  row: { arrowleft: "previous-row", arrowright: "next-row" },
  label: {
    1: "choose-1", 2: "choose-2", t: "choose-tie", p: "choose-pass", f: "choose-fail", x: "choose-none", u: "undo", d: "download",
    arrowleft: "previous-label", arrowright: "next-label",
  },
};

function show() {
  const { options, view: named } = here();
  const view = byId(`${named}-view`) ? named : "summary";
  document.documentElement.dataset.view = view;
  document.title = view === "label" ? "Label blind" : HEADLINE;
  for (const tab of document.querySelectorAll(".tabs a")) setCurrent(tab, tab.id === `tab-${view === "row" ? "list" : view}`);
  VIEWS[view](options);
  showLabels();
}

// Back returns to the control that was left. If the focused one is gone, the heading takes over.
function restoreFocus() {
  const visible = (node) => node?.offsetParent && node;
  const heading = byId(`${document.documentElement.dataset.view}-view`).querySelector("h1, h2");
  heading.tabIndex = -1;
  (visible(byId(history.state?.focus)) || visible(document.activeElement) || heading).focus({ preventScroll: true });
}

function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.replaceState({ focus: link.id }, "");
  if (link.hash !== location.hash) history.pushState(null, "", link.hash);
  show();
  scrollTo(0, 0);
  restoreFocus();
  byId(link.dataset.focus)?.focus();
}

function pressShortcut(event) {
  const button = SHORTCUTS[document.documentElement.dataset.view]?.[event.key?.toLowerCase()];
  if (!byId(button) || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  // There the arrows select text, or scroll.
  if (event.key.startsWith("Arrow") && (event.shiftKey || event.target.matches("pre, table"))) return;
  event.preventDefault();
  // A key that is held down must not label row after row.
  if (!event.repeat) byId(button).click();
  if (document.activeElement === document.body) restoreFocus();
}

function toggleSource() {
  showsSource = !showsSource;
  for (const button of all(document, ".source")) button.setAttribute("aria-pressed", showsSource);
  show();
}

// Set before anything is drawn, so that a reload while labelling never shows the decision.
document.documentElement.dataset.view = here().view;
if (here().view === "label") document.title = "Label blind";

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("#summary-view a").forEach((link, place) => (link.id = `link-${place}`));
  startList();
  startRow();
  startLabeller();
  for (const button of all(document, ".source")) button.addEventListener("click", toggleSource);
  if (byId("label-view")) startLabelling();
  addEventListener("click", followLink);
  addEventListener("keydown", pressShortcut);
  addEventListener("popstate", () => {
    show();
    restoreFocus();
  });
  show();
});
