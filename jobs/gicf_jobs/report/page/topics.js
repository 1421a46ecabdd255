// The answer: problems, requests, strengths, alerts and the comparison of groups.

const topics = content.topics;
const COMPARED = { topics: 10, groups: 8 };
const topicRows = (group) => topics.summary.filter((row) => row.group === group);
const topicQuotes = (topic, kind) =>
  topics.quotes.filter((each) => each[0] === topic && each[1] === kind).map((each) => sentenceAt(each.slice(2)));
const signed = (cost) => (Math.round(-10 * cost) / 10).toFixed(1).replace("-", "−");
const shareOf = (row, kind) =>
  (kind === "complaint" && row.verified ? row.complaint_share : row[`${kind}s`] / row.all_reviews);
const groupLabel = (number) => (number === null ? null : groupName(number));

function csvButton(name, heading, rows) {
  return html("button", { class: "more", type: "button", onclick: () => downloadCsv(name, [heading, ...rows()]) }, `Save ${name}`);
}

function tableButton(name, rows) {
  const heading = Object.keys(rows[0] ?? {});
  return rows.length &&
    csvButton(name, heading, () => rows.map((row) => heading.map((key) => (key === "group" ? groupLabel(row.group) : row[key]))));
}

function sparkline(row) {
  const points = topics.trend.filter(([topic, group]) => topic === row.topic && group === row.group);
  if (points.length < 2) return html("span");
  const alerted = topics.alerts.filter((each) => each.topic === row.topic && each.group === row.group).map((each) => each.period);
  const most = Math.max(...points.map((point) => point[3] / point[4])) || 1;
  const width = 110 / points.length;
  return svg("svg", { class: "spark", width: 110, height: 26, role: "img", "aria-label": "Share of reviews over time" },
    points.map(([, , period, complaints, reviews], index) => {
      const height = Math.max(1, (26 * complaints) / reviews / most);
      return svg("rect", { class: alerted.includes(period) ? "alerted" : "", x: index * width, y: 26 - height, width: 0.8 * width, height },
        svg("title", {}, `${periodName(period, topics.period)}: ${whole(complaints)} of ${counted(reviews, "review")}`));
    }));
}

function starCost({ star_cost: cost, star_cost_low: low, star_cost_high: high }) {
  if (cost === null) return html("span");
  return html("span", { class: "cost" }, html("strong", {}, `${signed(cost)} stars`), note(`${signed(high)} to ${signed(low)}`));
}

// A row's share of reviews, with its bar. A problem's has an interval, and labels may have corrected it.
function shareCell(row, kind, largest) {
  const isProblem = kind === "complaint";
  const count = counted(row[`${kind}s`], "review");
  const interval = `${percent(row.complaint_share_low, 1, 1)} to ${percent(row.complaint_share_high, 1, 1)}`;
  return html("span", isProblem ? { title: `95% interval: ${interval}` } : {},
    html("strong", {}, percent(shareOf(row, kind), 1, 1)),
    html("span", { class: "note" }, isProblem && row.verified ? ` verified, ${interval}` : ` ${count}`),
    bar({ [isProblem ? "negative" : "positive"]: shareOf(row, kind) / shareOf(largest, kind) }));
}

function aboutTopic({ theme, description, precision, recall }) {
  const measured = [
    precision != null && `${percent(precision)} of the reviews that gicf puts here belong`,
    recall != null && `it finds ${percent(recall)} of those that do`,
  ].filter(Boolean);
  return [
    description && html("p", { class: "description", dir: "auto" }, description),
    theme && html("p", { class: "note" }, "Theme: ", html("bdi", {}, theme)),
    measured.length && note(`By your labels, ${measured.join(", and ")}.`),
  ];
}

function aboutIntervals() {
  return topicRows(filters.group).some((row) => row.verified)
    ? "Your labels corrected the verified shares, which include requests, and whose intervals cover gicf's errors too. " +
      "Other intervals cover sampling alone."
    : "Intervals cover sampling alone, not gicf's errors in assigning topics: fill in to_label.csv to cover those.";
}

function drawThemes() {
  const rows = topics.themes.filter((row) => row.group === filters.group && row.complaint_share);
  rows.sort((a, b) => b.complaint_share - a.complaint_share);
  const members = (row) => topicRows(null).filter((each) => each.theme === row.theme).map((each) => each.name).join(" · ");
  const draw = (row) => html("div", { class: "theme" },
    html("span", { class: "name" }, html("bdi", {}, row.name), html("p", { class: "note", dir: "auto" }, members(row))),
    shareCell(row, "complaint", rows[0]));
  setSection("themes", {
    remark: "Groups of the problems above. A review counts once in each.",
    body: rows.length ? [paged(rows, draw, 5, NO_MATCH), tableButton("themes.csv", topics.themes)] : null,
  });
}

function drawRanking(id, kind, remark, first) {
  const found = (row) => {
    const isNamed = filters.pattern?.test(row.name);
    return topicQuotes(row.topic, kind).filter((each) => (isNamed ? inScope(each.review) : matches(each)));
  };
  const rows = topicRows(filters.group)
    .filter((row) => shareOf(row, kind) && (!filters.pattern || found(row).length))
    .sort((a, b) => shareOf(b, kind) - shareOf(a, kind));

  function draw(row) {
    const quotes = found(row);
    const isProblem = kind === "complaint";
    return html("details", { class: `topic ${kind}` },
      html("summary", {},
        html("span", { class: "name" }, html("bdi", {}, row.name),
          isProblem && quotes.length && html("p", { class: "note", dir: "auto" }, `“${quotes[0].text}”`)),
        shareCell(row, kind, rows[0]),
        isProblem && [sparkline(row), starCost(row)]),
      isProblem && aboutTopic(row),
      paged(quotes, (each) => quote(each), 4, "No quote on this page matches the filters."));
  }
  const saves = kind === "complaint" && [
    tableButton("topics.csv", topics.summary),
    topics.trend.length && csvButton("trend.csv", ["topic", "group", "period", "complaints", "all_reviews"],
      () => topics.trend.map(([topic, group, ...rest]) => [topic, groupLabel(group), ...rest])),
  ];
  setSection(id, { remark, body: [paged(rows, draw, first, NO_MATCH), saves].flat() });
}

function drawAlerts() {
  const alerts = topics.alerts.filter((each) => filters.group === null || each.group === filters.group);
  const draw = ({ name, group, period, complaints, expected }) =>
    html("p", { class: "quote negative" }, html("strong", {}, html("bdi", {}, name)),
      group !== null && [" in ", html("bdi", {}, groupName(group))],
      `, ${periodName(period, topics.period)}: ${counted(complaints, "review")} complained, where ${expected.toFixed(0)} were expected.`);
  setSection("alerts", {
    remark: `A topic whose complaints in one ${topics.period} rose well above what its history and that ${topics.period}'s reviews predict.`,
    body: topics.period && [paged(alerts, draw, 5, "No topic rose by more than chance explains."), tableButton("alerts.csv", alerts)],
  });
}

function drawComparison() {
  if (content.groups.length < 2) return setSection("comparison", {});
  const groups = content.groups.map((_, number) => topicRows(number)).filter((rows) => rows.length).slice(0, COMPARED.groups);
  const leading = groups.map((rows) => rows.reduce((a, b) => (b.complaint_share > a.complaint_share ? b : a)));
  const shown = topicRows(null).filter((row, place) => place < COMPARED.topics || leading.some((each) => each.topic === row.topic));
  const most = Math.max(...leading.map((row) => row.complaint_share)) || 1;
  const cell = (row) => html("td", { class: "heat", style: { "--strength": row.complaint_share / most } },
    html(leading.includes(row) ? "strong" : "span", {}, percent(row.complaint_share, 1, 1)),
    row.star_cost !== null && note(`${signed(row.star_cost)} stars`));
  setSection("comparison", {
    title: `Problems by ${content.by}`,
    remark: "The share of each one's reviews that complain of a topic, and what it costs. Its commonest problem is in bold.",
    body: html("div", { class: "scrolls" }, html("table", {},
      html("tr", {}, html("th"), leading.map(({ group }) =>
        html("th", {}, html("button", { class: "link", type: "button", dir: "auto", onclick: () => chooseGroup(group) }, groupName(group))))),
      shown.map(({ topic, name }) => html("tr", {}, html("th", { dir: "auto" }, name),
        groups.map((rows) => cell(rows.find((row) => row.topic === topic))))))),
  });
}

function drawTopics() {
  if (!topics) {
    $("#requests").parentElement.hidden = true;
    return ["problems", "themes", "alerts", "comparison"].forEach((id) => setSection(id, {}));
  }
  drawRanking("problems", "complaint",
    "The share of reviews that complain of each. Stars are how much lower those reviews rate, with the other topics held " +
    `fixed: an association, not a promise. ${percent(topics.assigned_share)} of complaints and requests have a topic. ` +
    `${aboutIntervals()} Open one for quotes.${filters.side ? " The counts cover every rating." : ""}`, 10);
  drawThemes();
  drawRanking("requests", "request", "The share of reviews that make a request.", 5);
  drawRanking("strengths", "praise", "The share of reviews that praise each topic.", 5);
  drawAlerts();
  drawComparison();
}
