// Lays out a row's question and its responses: side by side, and two agents' runs step by step.

function step({ kind, title, text, html }) {
  if (!kind) return prose(text, html);
  const body = kind.startsWith("tool") ? element("div.text", element("pre", text || "(empty)")) : prose(text, html);
  return element(`div.step.${kind}`, element("small.role", title), body);
}

const lastAsked = (steps) => steps.findLastIndex((each) => each.kind === "user");

// A question often follows a long passage, so its end shows even while it is folded.
function foldedInTheMiddle(steps) {
  const fold = foldable(steps.map(step));
  const end = steps.at(-1).text.trim().split("\n").at(-1).replace(/^.+?\s(?=.{100,160}$)/, "").slice(-160);
  fold.append(element("div.end", prose(`… ${end}`)));
  return fold;
}

// All that was given with the question.
function questionOf(row) {
  const asked = Math.max(0, lastAsked(row.question));
  const [followUp, other] = Object.values(row.responses).map(({ steps }) => steps[lastAsked(steps.slice(0, -1))]);
  return [
    asked > 0 && element("div.earlier", foldable(row.question.slice(0, asked).map(step))),
    element("div.asked", foldedInTheMiddle(row.question.slice(asked))),
    followUp && !followUp.turn && followUp.text === (other ?? followUp).text &&
      element("div.given", titled("The last question", foldedInTheMiddle([{ ...followUp, kind: "" }]))),
    row.context && element("div.given", titled("Context", foldable(row.context.map((each) => element("div.passage", step(each)))))),
    row.reference && element("div.given", titled("Reference", foldable(step(row.reference)))),
  ];
}

// The last question and the last step each start a fold, so that both are always in sight.
// A whole conversation has a fold for each turn and for each part of its outcome.
function inParts(steps, fold) {
  const turns = steps.flatMap((each, place) => (each.turn || each.output ? [place] : []));
  const starts = steps.some((each) => each.turn) ? [0, ...turns] : [0, Math.max(0, lastAsked(steps.slice(0, -1))), steps.length - 1];
  const parts = starts.map((start, place) => steps.slice(start, starts[place + 1]));
  return parts.filter((part) => part.length).map((part) => [part[0].turn && element("h4", part[0].turn), fold(part.map(step))]);
}

// Steps that both runs share are shown once. The first that differs is never folded.
function stepByStep(row, columns, fold) {
  const first = row.aligned.findIndex(([, , equal]) => !equal);
  const blocks = [];
  row.aligned.forEach(([a, b, equal], place) => {
    const steps = columns.map(({ side }) => row.responses[side].steps[{ a, b }[side]]);
    const turn = [...new Set(steps.map((each) => each?.turn).filter(Boolean))].join(" / ");
    if (equal) {
      if (!Array.isArray(blocks.at(-1)) || place === row.aligned.length - 1) blocks.push([]);
      const title = [...new Set(steps.map((each) => each.title))].join(" / ");
      return blocks.at(-1).push([turn && element("h4", turn), step({ ...steps[0], title })]);
    }
    const nodes = steps.map((each) => (each ? step(each) : element("div.text.empty", "(no such step)")));
    const [kind, other] = steps.map((each) => each?.kind);
    if (kind && kind === other) markDifferences(nodes.map((node) => node.querySelector(".text")), kind === "tool_use" || (kind === "tool_result" && place === first));
    const cells = columns.map(({ name, tone }, side) =>
      element(`div.response.${tone}`, element("h3", element("bdi", name)), place === first ? nodes[side] : fold(nodes[side])));
    const title = [turn, place === first && "The first difference"].filter(Boolean).join(": ");
    blocks.push(element(place === first ? "div.line.first" : "div.line", title && element("h4", title), element("div.responses", cells)));
  });
  return blocks.map((block) => (Array.isArray(block) ? element("div.shared", element("h4", `The same in both: ${counted(block.length, "step")}`), foldable(block)) : block));
}

// `columns` has the side, name and tone of each response, from left to right.
function responsesOf(row, columns, { blind = false } = {}) {
  // A label should rest on all of a response, and on no more than the judge read.
  const fold = blind ? (nodes) => nodes : foldable;
  const heads = columns.map(({ side, name, tone }) => {
    const { steps, thinking } = row.responses[side];
    return element(
      `div.response.${tone}`,
      element("h3", element("bdi", name)),
      thinking && !blind && element("details", element("summary", "Thinking, which was not judged"), prose(thinking)),
      !row.aligned && inParts(steps, fold),
    );
  });
  return element(row.aligned ? "div.aligned" : "div", element("div.responses", heads), row.aligned && stepByStep(row, columns, fold));
}
