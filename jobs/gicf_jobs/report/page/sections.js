// One function for each section of the page. Each redraws it for the current filters.

const NO_MATCH = "Nothing on this page matches.";
const FEWEST_TREND_REVIEWS = 3;
const FEWEST_PHRASES = 6;
const FIGURE_NAMES = { accuracy: "Accuracy", balanced_accuracy: "Balanced accuracy", auc: "AUC", macro_f1: "Macro-F1" };

function setSection(id, { title, remark, body }) {
  $(`#${id}`).hidden = !body;
  if (title) $(`#${id} > h2`).textContent = title;
  if (remark) $(`#${id} > .note`).textContent = remark;
  $(`#${id} > div`).replaceChildren(...[body].flat().filter(Boolean));
}

function ratingText(rating) {
  const shown = Number(rating.toFixed(2));
  return content.scale ? `${shown} of ${content.scale[1]}` : String(shown);
}

function about(review, ...more) {
  const facts = [review.rating === null ? null : `Rated ${ratingText(review.rating)}`, groupName(review.group), review.date];
  return html("p", { class: "about" }, facts.filter(Boolean).map((fact) => html("bdi", {}, fact)), more);
}

function colouredText(review) {
  const spans = review.sentences.map(({ index, score, label, text }, place) => [
    index > (review.sentences[place - 1]?.index ?? -1) + 1 && "[…] ",
    html("span", {
      class: `sentence ${label}`,
      title: `${label}, ${score.toFixed(2)}`,
      style: { "--strength": 2 * Math.abs(score - 0.5) },
    }, highlighted(text, filters.words)),
    " ",
  ]);
  return html("p", { dir: "auto" }, spans, review.sentences.at(-1).index + 1 < review.length && "[…]");
}

function quote({ review, label, text }, words = filters.words) {
  const shown = html("p", { dir: "auto" }, highlighted(text, words));
  const open = html("button", { class: "link", type: "button" }, "in its review");
  open.onclick = () => {
    shown.replaceWith(colouredText(review));
    open.remove();
  };
  return html("blockquote", { class: `quote ${label}` }, shown, about(review, review.length > 1 && open));
}

function drawSummary() {
  const all = totalWhere(() => true);
  const [high, low] = ["positive", "negative"].map((side) => totalWhere((cell) => cell.side === side));
  const tile = (figure, label, text) => html("div", { class: "tile" }, html("strong", { class: label }, figure), text);
  $("#summary").replaceChildren(...[
    tile(whole(all.reviews), "", `reviews${all.rated ? `, rated ${ratingText(all.rating_sum / all.rated)} on average` : ""}`),
    tile(percent(all.negative, all.sentences), "negative", `of ${counted(all.sentences, content.piece)} are complaints`),
    tile(percent(all.positive, all.sentences), "positive", "are praise"),
    high.reviews && tile(percent(high.with_complaint, high.reviews), "negative", "of positive reviews hold a complaint"),
    low.reviews && tile(percent(low.with_praise, low.reviews), "positive", "of negative reviews hold praise"),
  ].filter(Boolean));
}

function drawAgainstRating(id, label, side, noun, measure) {
  const found = matching((each) => each.label === label && (!content.scale || each.review.side === side));
  const sums = totalWhere((cell) => !content.scale || cell.side === side);
  const kind = content.scale ? `${side} review` : "review";
  setSection(id, {
    title: content.scale ? `${LABEL_NAMES[label]} inside ${side} reviews` : `The strongest ${LABEL_NAMES[label].toLowerCase()}`,
    remark: `${whole(sums[measure])} of ${counted(sums.reviews, kind)} hold ${noun}. The strongest come first.`,
    body: paged(found, (each) => quote(each), 5, NO_MATCH),
  });
}

function drawPhrases() {
  if (content.topics) return setSection("phrases", {});
  const everything = total(cells);
  const reviewsOf = ({ reviews }) =>
    filters.group === null ? Object.values(reviews).reduce((a, b) => a + b, 0) : (reviews[filters.group] ?? 0);
  const shown = content.phrases
    .filter((phrase) => reviewsOf(phrase) && (!filters.pattern || filters.pattern.test(phrase.text)))
    .sort((a, b) => reviewsOf(b) - reviewsOf(a));

  function row(phrase, most) {
    const usesIt = new RegExp(`(?<!\\p{L})${literally(phrase.text)}(?!\\p{L})`, "iu");
    const others = allSentences.filter((each) => each.label === "negative" && usesIt.test(each.text));
    const quotes = strongestFirst([...phrase.quotes.map(sentenceAt), ...others].filter(matches));
    return html("details", { class: "phrase" },
      html("summary", {}, html("bdi", {}, phrase.text), bar({ negative: reviewsOf(phrase) / most }),
        html("span", { class: "about" }, counted(reviewsOf(phrase), "review"))),
      note(`Over all reviews, ${percent(phrase.complaints, phrase.uses)} of the sentences that say this are ` +
        `complaints, against ${percent(everything.negative, everything.sentences)} of all sentences.`),
      paged(quotes, (each) => quote(each, phrase.text), 3, "No quote on this page matches the filters."));
  }

  const column = (title, own, top) =>
    own.length && html("div", {}, html("h3", {}, title), paged(own, (each) => row(each, reviewsOf(top)), 8));
  const [long, short] = [true, false].map((several) => shown.filter(({ text }) => text.includes(" ") === several));
  const half = Math.ceil(shown.length / 2);
  // Single words always outnumber phrases, so each kind gets a column once there are enough phrases to fill one.
  const columns = long.length >= FEWEST_PHRASES
    ? [column("Phrases", long, long[0]), column("Words", short, short[0])]
    : [column("", shown.slice(0, half), shown[0]), column("", shown.slice(half), shown[0])];
  const empty = content.phrases.length ? NO_MATCH : "No wording recurs in enough complaints.";
  setSection("phrases", {
    remark: "Wording that is unusually common in complaints, leaving out repeated boilerplate. Open one for quotes." +
      (filters.side ? " The counts cover every rating." : ""),
    body: shown.length ? columns : note(empty),
  });
}

function drawTrend() {
  if (!content.unit) return setSection("trend", {});
  const starts = [...new Set(cells.map((cell) => cell.period))].filter(Boolean).sort();
  const periods = starts
    .map((start) => ({ start, ...totalWhere((cell) => cell.period === start) }))
    .filter((period) => period.reviews >= FEWEST_TREND_REVIEWS);
  setSection("trend", {
    remark: `Shares of all sentences, for each ${content.unit} with at least ${FEWEST_TREND_REVIEWS} reviews.`,
    body: periods.length > 1 ? trendChart(periods, Math.max(260, $("#trend > div").clientWidth)) : note("Too few periods to draw."),
  });
}

function drawGroups() {
  if (!content.groups.length) return setSection("groups", {});
  const order = $("#order").value;
  const size = (sums) => (order === "reviews" ? sums.reviews : sums[order] / sums.sentences);
  const found = content.groups.map(() => []);
  for (const each of allSentences.filter(matches)) found[each.review.group]?.push(each);
  const groups = content.groups
    .map((_, number) => ({ number, ...totalWhere((cell) => cell.group === number) }))
    .filter((group) => group.reviews && (!filters.pattern || found[group.number].length))
    .sort((a, b) => size(b) - size(a));

  function row({ number, reviews, rated, rating_sum, sentences, negative, neutral, positive }) {
    const onclick = () => chooseGroup(number);
    const quotes = (label) => strongestFirst(found[number].filter((each) => each.label === label));
    const column = (label) => html("div", {}, quotes(label).slice(0, filters.group === null ? 2 : 5).map((each) => quote(each)));
    return html("div", { class: "group" },
      html("div", {},
        html("h3", {}, html("button", { class: "link", type: "button", dir: "auto", onclick }, groupName(number))),
        note(counted(reviews, "review") + (rated ? `, rated ${ratingText(rating_sum / rated)}` : "")),
        bar({ negative: negative / sentences, neutral: neutral / sentences, positive: positive / sentences }),
        note(`${percent(negative, sentences)} complaints, ${percent(positive, sentences)} praise`)),
      html("div", { class: "pair" }, column("negative"), column("positive")));
  }

  const largest = `These are the ${content.groups.length} with the most reviews, of ${whole(content.all_groups)}.`;
  setSection("groups", {
    title: `By ${content.by}`,
    remark: `The most negative and the most positive sentences of each. ${content.all_groups > content.groups.length ? largest : ""}`,
    body: paged(groups, row, 5, NO_MATCH),
  });
}

function drawReviews() {
  const holding = $("#holding").value;
  const labels = holding === "mixed" ? ["negative", "positive"] : [holding].filter(Boolean);
  const shown = content.reviews.filter(({ length, sentences }) =>
    (length || filters.pattern) && sentences.some(matches) &&
    labels.every((label) => sentences.some((each) => each.label === label)));
  const row = (review) =>
    html("article", { class: "review" }, about(review, html("bdi", {}, review.review_id)), colouredText(review));
  setSection("reviews", { body: paged(shown, row, 6, NO_MATCH) });
}

function drawQuality() {
  const [high, low] = ["positive", "negative"].map((side) => total(cells.filter((cell) => cell.side === side)));
  const right = [high.scored_positive, low.reviews - low.scored_positive];
  const here = { accuracy: [(right[0] + right[1]) / (high.reviews + low.reviews)] };
  if (high.reviews && low.reviews) here.balanced_accuracy = [(right[0] / high.reviews + right[1] / low.reviews) / 2];
  const roles = { validation: "Reviews held out of training", test: "Test reviews" };
  const sets = content.quality.sets.map(({ role, figures }) => [
    roles[role] ?? `Labelled sentences: ${role.replace("sentences.", "")}`, figures,
  ]);
  if (high.reviews + low.reviews) sets.push(["These reviews (it may have trained on them)", here]);

  const names = Object.keys(FIGURE_NAMES).filter((name) => sets.some(([, figures]) => figures[name]));
  const cell = ([value, from, to] = []) => html("td", {}, value === undefined ? "–" : percent(value, 1, 1),
    typeof from === "number" && note(`${percent(from, 1, 1)} to ${percent(to, 1, 1)}`));
  const table = html("table", {},
    html("tr", {}, html("th", {}, "Measured on"), names.map((name) => html("th", {}, FIGURE_NAMES[name]))),
    sets.map(([title, figures]) => html("tr", {}, html("td", {}, title), names.map((name) => cell(figures[name])))));
  const others = content.model_ids.filter((id) => id !== content.quality.model_id);
  const onSentences = content.quality.sets.some(({ role }) => role.startsWith("sentences."));
  setSection("quality", {
    remark: "A model that learned from ratings labelled every sentence, and some labels are wrong. " +
      "On reviews, it is right when the mean of its sentence scores takes the rating's side." +
      (onSentences ? "" : " It has not been measured on labelled sentences."),
    body: [
      sets.length && html("div", { class: "scrolls" }, table),
      note(`Model ${content.quality.model_id}.${others.length ? ` The table also holds scores by ${others.join(", ")}.` : ""}`),
    ],
  });
}
