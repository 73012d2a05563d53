// Finds words and "phrases" in a row, whatever their case and accents.

const bare = (text) => text.normalize("NFKD").replace(/(?=\p{M})\p{Diacritic}/gu, "").toUpperCase().replace(/[‘’]/g, "'");

function termsOf(search = "") {
  const terms = [...bare(search).matchAll(/["“„]([^"“”]*)["“”]?|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim());
  return terms.filter(Boolean).map((term) => new RegExp(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"), "g"));
}

function textsOf(row) {
  const responses = Object.values(row.responses).map((response) => [response.steps, response.thinking]);
  const reviews = (row.reviews ?? row.grades ?? []).map((review) => [review.criterion, review.reason, review.error]);
  // An explanation's figures are the judge's scores.
  const explanation = row.explanation?.replace(/\d+\.\d+|\d+%/g, "…");
  const parts = [row.question, responses, row.context, row.reference, reviews, explanation, row.error, row.id, Object.values(row.names)];
  // A phrase may run across Markdown's signs, which the reader does not see.
  return parts.flat(Infinity).filter(Boolean).flatMap((part) => (part.html ? [part.text, part.text.replace(/[*`]/g, "")] : part.text ?? part));
}

const hasAll = (row, terms) => terms.every((term) => (row.searchable ??= bare(textsOf(row).join("\0"))).search(term) >= 0);

// The ranges in the text as it is written, where a letter may be longer or shorter than when bare.
function found(text, terms) {
  const letters = [...text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)];
  const bared = letters.map(([letter]) => bare(letter));
  const places = letters.flatMap((letter, place) => Array(bared[place].length).fill(letter));
  return joined(terms.flatMap((term) => [...bared.join("").matchAll(term)].map((hit) => {
    const last = places[hit.index + hit[0].length - 1];
    return [places[hit.index].index, last.index + last[0].length];
  })));
}

const hasAny = (text, terms) => terms.some((term) => bare(text).search(term) >= 0);

function markFound(root, terms) {
  for (const node of all(root, ".text, .question, .excerpt, .facts > :first-child, .name bdi")) {
    if (hasAny(node.textContent, terms)) mark(node, found(node.textContent, terms), "found");
  }
  for (const details of all(root, "details:has(.found)")) details.open = true;
}

// The words around the first find, unless the list shows one already.
function excerptOf(row, terms) {
  const text = terms.length && !hasAny(`${row.title}\0${row.id}`, terms) && textsOf(row).find((each) => hasAny(each, terms));
  if (!text) return null;
  const [start, end] = found(text, terms)[0] ?? [0, 0];
  return element("small.excerpt", element("bdi", start > 30 && "…", text.slice(Math.max(0, start - 30), end + 90), text[end + 90] && "…"));
}
