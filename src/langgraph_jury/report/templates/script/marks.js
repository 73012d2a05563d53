// Marks parts of a text that is already set: what a search found, or what two steps differ in.

// `ranges` are the [start, end] of each part of the node's text, in order and apart.
function mark(root, ranges, kind) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let offset = 0;
  for (const node of nodes) {
    const [from, to] = [offset, (offset += node.length)];
    for (const [start, end] of ranges.filter((range) => range[0] < to && range[1] > from).reverse()) {
      const part = node.splitText(Math.max(start - from, 0));
      part.splitText(Math.min(end, to) - Math.max(start, from));
      part.replaceWith(element(`mark.${kind}`, part.data));
    }
  }
}

function joined(ranges, gap = 0) {
  const apart = [];
  for (const [start, end] of ranges.sort(([x], [y]) => x - y)) {
    if (start - gap <= apart.at(-1)?.[1]) apart.at(-1)[1] = Math.max(end, apart.at(-1)[1]);
    else apart.push([start, end]);
  }
  return apart;
}

const MOST_COMPARISONS = 1e6;

// Each text's ranges that the other lacks: between their common ends, word by word.
function differences(...texts) {
  const [x, y] = texts.map((text) => [...text]);
  let [head, tail] = [0, 0];
  const most = Math.min(x.length, y.length);
  while (head < most && x[head] === y[head]) head++;
  while (head + tail < most && x.at(-1 - tail) === y.at(-1 - tail)) tail++;
  const start = x.slice(0, head).join("").length;
  const [a, b] = [x, y].map((own) => [...own.slice(head, own.length - tail).join("").matchAll(/[\p{L}\p{N}]+|[^]/gu)]);
  if (a.length * b.length <= MOST_COMPARISONS) {
    // The longest common subsequence.
    const longest = [...a, ""].map(() => new Uint16Array(b.length + 1));
    for (let i = a.length; i--; ) {
      for (let j = b.length; j--; ) {
        longest[i][j] = a[i][0] === b[j][0] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < a.length && j < b.length; ) {
      if (a[i][0] === b[j][0]) a[i++].shared = b[j++].shared = true;
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
  }
  const rangeOf = (word) => [start + word.index, start + word.index + word[0].length];
  return [a, b].map((words) => joined(words.filter((word) => !word.shared).map(rangeOf), 1));
}

// Marks all over two unlike texts would only get in the way, so those get none unless `always`.
function markDifferences(nodes, always) {
  const texts = nodes.map((node) => node.textContent);
  const ranges = differences(...texts);
  const marked = ranges.flat().reduce((sum, [start, end]) => sum + end - start, 0);
  if (always || marked < Math.max(80, texts.join("").length / 3)) nodes.forEach((node, side) => mark(node, ranges[side], "differs"));
}
