// A pair's reviews by layer, and a graded response's by criterion.
// `row.sides` gives the row's own sides from left to right. The left one has the colour "a".

const toneOf = (row, side) => "ab"[row.sides.indexOf(side)] ?? side ?? "failed";
const nameOf = (row, side) => element(`bdi.toned.${toneOf(row, side)}`, row.names[side]);
const wordsFor = (row, label) => (row.names[label] ? `For ${row.names[label]}` : { tie: "Tie", pass: "Pass", fail: "Fail" }[label] ?? "Failed");
const choiceOf = (row, label) => chip(toneOf(row, label), wordsFor(row, label));
const scoreText = (score) => (Number.isInteger(score) ? String(score) : score.toFixed(2));
const weightOf = (review) => review.weight && review.weight !== 1 && element("small", `weight ${review.weight}`);

// The judge's words are shown as written, so this says whom it calls A and B.
const legendOf = (row, lead, [first, second]) =>
  element("small.whose", `${lead}, A is `, nameOf(row, first), " and B is ", nameOf(row, second), ".");

function reviewOf(row, review) {
  const scores = [...row.sides].map((side) => review[`score_${side}`]);
  const facts = [
    !scores.includes(undefined) && [...row.sides].map((side, place) => [
      place > 0 && " · ", element("bdi", row.names[side]), `: ${scoreText(scores[place])}`,
    ]),
    review.sample && ` (sample ${review.sample})`,
  ];
  return element(
    "div.reading",
    element("div.choice", choiceOf(row, review.choice), element("small", facts)),
    review.reason && [foldable(prose(review.reason)), legendOf(row, "In this reading", review.letters)],
    review.error && prose(review.error),
  );
}

function grouped(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), []]));
  for (const item of items) groups.get(keyOf(item)).push(item);
  return [...groups];
}

function criterionOf(row, name, reviews) {
  const alone = reviews.every((review) => review.alone);
  const inOrder = [...row.sides].slice(0, alone ? 1 : 2).map((first) => element(
    "div.order",
    element("small.shown-first", alone ? "Each read alone" : [nameOf(row, first), " shown first"]),
    reviews.filter((review) => review.order[0] === first).map((review) => reviewOf(row, review)),
  ));
  return element("div.review", element("div.name", element("bdi", name), weightOf(reviews[0])), inOrder);
}

function layersOf(row) {
  const fullName = (review) => (review.parent ? `${review.parent} › ${review.criterion}` : review.criterion);
  const layers = grouped(row.reviews, (review) => review.layer).sort(([x], [y]) => x - y);
  const title = (layer) => (layer > 1 ? `Layer ${layer}: after reading layer ${layer - 1}` : "Layer 1: each reviewer alone");
  return layers.map(([layer, reviews]) => titled(
    layers.length > 1 ? title(layer) : "Reviews",
    grouped(reviews, fullName).map(([name, own]) => criterionOf(row, name, own)),
  ));
}

function gradesOf(row) {
  return titled("Criteria", row.grades.map((review) => {
    const [tone, words] = review.met ? ["passed", "Met"] : ["not-passed", "Missed"];
    const result = review.score === undefined ? chip("failed", "Failed") : chip(tone, `${words}: ${review.score.toFixed(2)}`);
    const name = element("div.name", element("bdi", review.criterion), review.layer && element("small", `layer ${review.layer}`), review.required && element("small", "required"), weightOf(review));
    const why = review.reason ?? review.error;
    return element("div.review.grade", name, element("div.reading", element("div.choice", result), why && foldable(prose(why))));
  }));
}
