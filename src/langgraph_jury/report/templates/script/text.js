// Sets judged text: paragraphs in their own direction, long texts folded.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/u;
let showsSource = false;

// By most of its words. A browser would go by the first letter.
function setDirection(node) {
  if (!RIGHT_TO_LEFT.test(node.textContent)) return (node.dir = "ltr");
  const copy = node.cloneNode(true);
  for (const code of all(copy, "code, pre")) code.remove();
  const words = copy.textContent.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  node.dir = 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

// `html` is the report's own setting of the text's Markdown, in which all of the text is escaped.
function prose(text, html) {
  if (!text.trim()) return element("div.text.empty", "(empty)");
  const node = element(html && showsSource ? "div.text.written" : "div.text");
  if (html && !showsSource) node.innerHTML = html;
  else for (const block of text.split(/(?<=\n)\r?\n/)) node.append(element("p", block));
  all(node, "p, h5, ul, ol, table, th, td").forEach(setDirection);
  return node;
}

const titled = (title, ...children) => element("div.part", element("h3", title), children);
const foldable = (...children) => element("div.fold", element("div.content", children));

// Needs the nodes to be on the screen, since only those that overflow are folded.
function foldLongTexts(root) {
  const long = all(root, ".fold").filter((fold) => {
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
    if (fold.querySelector(".content .found")) toggle();
  }
}
