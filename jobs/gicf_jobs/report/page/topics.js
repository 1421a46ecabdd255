// The answer: problems, requests, strengths, alerts and the comparison of groups.

const topics = content.topics;
const COMPARED = { topics: 10, groups: 8 };
const topicRows = (group) => topics.summary.filter((row) => row.group === group);
const topicQuotes = (topic, kind) =>
  topics.quotes.filter((each) => each[0] === topic && each[1] === kind).map((each) => sentenceAt(each.slice(2)));
const signed = (cost) => (Math.round(-10 * cost) / 10).toFixed(1).replace("-", "−");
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

function drawRanking(id, kind, remark, first) {
  const count = (row) => row[`${kind}s`];
  const found = (row) => {
    const isNamed = filters.pattern?.test(row.name);
    return topicQuotes(row.topic, kind).filter((each) => (isNamed ? inScope(each.review) : matches(each)));
  };
  const rows = topicRows(filters.group)
    .filter((row) => count(row) && (!filters.pattern || found(row).length))
    .sort((a, b) => count(b) - count(a));

  function draw(row) {
    const quotes = found(row);
    const isProblem = kind === "complaint";
    return html("details", { class: `topic ${kind}` },
      html("summary", {},
        html("span", { class: "name" }, html("bdi", {}, row.name),
          isProblem && quotes.length && html("p", { class: "note", dir: "auto" }, `“${quotes[0].text}”`)),
        html("span", {}, html("strong", {}, percent(count(row), row.all_reviews, 1)),
          html("span", { class: "note" }, ` ${counted(count(row), "review")}`),
          bar({ [isProblem ? "negative" : "positive"]: count(row) / count(rows[0]) })),
        isProblem && [sparkline(row), starCost(row)]),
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
  const leading = groups.map((rows) => rows.reduce((a, b) => (b.complaints > a.complaints ? b : a)));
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
    return ["problems", "alerts", "comparison"].forEach((id) => setSection(id, {}));
  }
  drawRanking("problems", "complaint",
    "The share of reviews that complain of each. Stars are how much lower those reviews rate, with the other topics held " +
    `fixed: an association, not a promise. ${percent(topics.assigned_share)} of complaints and requests have a topic. ` +
    `Open one for quotes.${filters.side ? " The counts cover every rating." : ""}`, 10);
  drawRanking("requests", "request", "The share of reviews that make a request.", 5);
  drawRanking("strengths", "praise", "The share of reviews that praise each topic.", 5);
  drawAlerts();
  drawComparison();
}
