// Sets judged text: paragraphs in their own direction, code from left to right, long texts folded.

const FENCED = /^[ \t]*(`{3,}|~{3,})([^\n`]*)\n([^]*?)(?:^[ \t]*\1[`~]*[ \t]*$|(?![^]))/gm;
// A line of ASCII that is indented, and is no item of a list.
const INDENTED = /^(?: {4}|\t)[ \t]*(?![-*+] |\d+[.)] )[!-~]/m;

const code = (tag, text) => withProperties(element(tag, text), { dir: "ltr" });
const inline = (text) => text.split(/`([^`\n]+)`/).map((piece, place) => (place % 2 ? code("code", piece) : piece));
const paragraph = (...children) => withProperties(element("p", children), { dir: "auto" });

function paragraphs(text) {
  const blocks = text.replace(/^\n+|\n+$/g, "").split(/\n[ \t]*\n(?! {4}|\t)/).filter((block) => block.trim());
  return blocks.map((block) => (INDENTED.test(block) ? code("pre", block) : paragraph(inline(block))));
}

function prose(written) {
  const text = written.replaceAll("\r\n", "\n");
  if (!text.trim()) return element("div.text.empty", "(empty)");
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(FENCED)) {
    const language = found[2].trim() && element("small.language", found[2]);
    parts.push(paragraphs(text.slice(end, found.index)), code("pre", [language, found[3].replace(/\n$/, "")]));
    end = found.index + found[0].length;
  }
  return element("div.text", parts, paragraphs(text.slice(end)));
}

function step({ kind, title, text }) {
  if (!kind) return prose(text);
  const body = kind.startsWith("tool") ? element("div.text", code("pre", text || "(empty)")) : prose(text);
  return element(`div.step.${kind}`, element("small.role", title), body);
}

const foldable = (...children) => element("div.fold", element("div.content", children));

// Needs the nodes to be on the screen, since only those that overflow are folded.
function foldLongTexts(root) {
  const long = [...root.querySelectorAll(".fold")].filter((fold) => {
    const height = Number.parseFloat(getComputedStyle(fold).getPropertyValue("--height"));
    return fold.offsetHeight > height + 80;
  });
  for (const fold of long) {
    const button = withProperties(element("button.unfold"), { type: "button" });
    const toggle = () => {
      const folded = fold.classList.toggle("folded");
      button.textContent = folded ? "Show all" : "Show less";
      button.setAttribute("aria-expanded", !folded);
      return folded;
    };
    button.addEventListener("click", () => toggle() && button.scrollIntoView({ block: "nearest" }));
    fold.append(button);
    toggle();
  }
}

function titled(title, ...children) {
  return element("div.part", element("h3", title), children);
}

// All that was given with the question.
function questionOf(row) {
  const passages = row.context?.map((text) => element("div.passage", prose(text)));
  return [
    element("div.asked", foldable(row.question.map(step))),
    passages && element("div.given", titled("Context", foldable(passages))),
    row.reference && element("div.given", titled("Reference", foldable(prose(row.reference)))),
  ];
}

// The last question and the last step each start a fold, so that both are always in sight.
// A whole conversation has a fold for each turn and for each part of its outcome.
function responseOf({ steps, thinking }, wrap = foldable) {
  const asked = Math.max(0, steps.slice(0, -1).findLastIndex((each) => each.kind === "user"));
  const turns = steps.flatMap((each, place) => (each.turn || each.output ? [place] : []));
  const starts = steps.some((each) => each.turn) ? [0, ...turns] : [0, asked, steps.length - 1];
  const parts = starts.map((start, place) => steps.slice(start, starts[place + 1]));
  return [
    thinking && element("details", element("summary", "Thinking, which was not judged"), prose(thinking)),
    parts.filter((part) => part.length).map((part) => [part[0].turn && element("h4", part[0].turn), wrap(part.map(step))]),
  ];
}
