// Wires the controls to the sections.

function draw() {
  readFilters();
  const everything = total(cells).sentences;
  const held = allSentences.length < everything
    ? `the ${whole(allSentences.length)} sentences on this page: the strongest and a sample, of ${whole(everything)}`
    : `all ${counted(everything, content.piece)}`;
  $("#status").textContent = filters.words
    ? `${whole(allSentences.filter(matches).length)} found in ${held}. The counts and the trend ignore the search.`
    : "";
  $("#export").title = `Saves what matches the filters among ${held}`;
  drawTopics();
  drawSummary();
  drawAgainstRating("complaints", "negative", "positive", "a complaint", "with_complaint");
  drawAgainstRating("praise", "positive", "negative", "praise", "with_praise");
  drawPhrases();
  drawTrend();
  drawGroups();
  drawReviews();
}

function chooseGroup(number) {
  $("#group").value = number;
  draw();
  scrollTo(0, 0);
}

function exportSentences() {
  const heading = ["review_id", "sentence_index", "sentence", "score", "label", "rating", "review_date"];
  const rows = allSentences.filter(matches).map(({ review, index, text, score, label }) => [
    review.review_id, index, text, score, label, review.rating, review.date,
    ...(content.by ? [review.group < 0 ? "(other)" : groupName(review.group)] : []),
  ]);
  downloadCsv("sentences.csv", [content.by ? [...heading, content.by] : heading, ...rows]);
}

function describeScope() {
  const { reviews, sentences } = total(cells);
  const sampled = allSentences.length < sentences;
  return `${counted(sentences, content.piece)} from ${counted(reviews, "review")}, each scored from complaint to praise.` +
    (content.copies ? ` Copies of a long review count once, which sets aside ${counted(content.copies, "review")}.` : "") +
    (sampled ? ` Counts cover them all; quotes, search and export cover ${whole(allSentences.length)}.` : "");
}

$("#scope").textContent = describeScope();
$("#group").append(
  html("option", { value: "" }, `Any ${content.by}`),
  ...content.groups
    .map((_, number) => html("option", { value: number }, groupName(number)))
    .sort((a, b) => a.text.localeCompare(b.text)),
);
$("#group").hidden = !content.groups.length;
$("#side").hidden = !content.scale;
for (const id of ["search", "group", "side", "order", "holding"]) $(`#${id}`).addEventListener("input", draw);
$("#export").onclick = exportSentences;
addEventListener("resize", drawTrend);
draw();
drawQuality();
