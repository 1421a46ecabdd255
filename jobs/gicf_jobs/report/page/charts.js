// The stacked bar and the trend.

const LABEL_NAMES = { negative: "Complaints", positive: "Praise" };

function bar(shares) {
  const parts = Object.entries(shares).filter(([, share]) => share > 0);
  return html("span", { class: "bar", "aria-hidden": "true" },
    parts.map(([label, share]) => html("span", { class: label, style: { width: `${100 * share}%` } })));
}

function periodName(start, unit = content.unit) {
  const [year, month] = start.split("-");
  if (unit === "year") return year;
  if (unit === "quarter") return `Q${Math.ceil(month / 3)} ${year}`;
  const day = unit === "month" ? undefined : "numeric";
  return new Date(start).toLocaleDateString("en-GB", { timeZone: "UTC", day, month: "short", year: "numeric" });
}

// Shares of sentences as lines, over bars for the number of reviews behind them.
function trendChart(periods, width) {
  const [left, right, top, floor, height] = [40, width - 84, 10, 190, 262];
  const times = periods.map((period) => Date.parse(period.start));
  const x = (index) => left + 12 + ((right - left - 12) * (times[index] - times[0])) / (times.at(-1) - times[0]);
  const y = (share) => floor - (floor - top) * share;
  const share = (period, label) => period[label] / period.sentences;
  const mostReviews = Math.max(...periods.map((period) => period.reviews));
  const barWidth = Math.max(1, Math.min(20, ...times.slice(1).map((_, index) => 0.7 * (x(index + 1) - x(index)))));
  const tip = (period) => svg("title", {},
    `${periodName(period.start)}: ${counted(period.reviews, "review")}, ` +
    `${percent(share(period, "negative"))} complaints, ${percent(share(period, "positive"))} praise`);

  const grid = [0, 0.25, 0.5, 0.75, 1].map((level) => [
    svg("line", { x1: left, x2: right, y1: y(level), y2: y(level) }),
    svg("text", { x: left - 5, y: y(level) + 4, "text-anchor": "end" }, percent(level)),
  ]);
  const volume = periods.map((period, index) => {
    const size = Math.max(1, (34 * period.reviews) / mostReviews);
    return svg("rect", { x: x(index) - barWidth / 2, y: height - 24 - size, width: barWidth, height: size }, tip(period));
  });
  let lastTick = -Infinity;
  const ticks = periods.map((period, index) => {
    if (x(index) - lastTick < 90) return null;
    lastTick = x(index);
    return svg("text", { x: lastTick, y: height - 6, "text-anchor": "middle" }, periodName(period.start));
  });
  const lines = [["negative", "positive"], ["positive", "negative"]].map(([label, other]) => {
    const points = periods.map((period, index) => [x(index), y(share(period, label))]);
    const gap = points.at(-1)[1] - y(share(periods.at(-1), other));
    const apart = (Math.sign(gap) || (label === "negative" ? 1 : -1)) * Math.max(0, 7 - Math.abs(gap) / 2);
    return svg("g", { class: label },
      svg("polyline", { points: points.join(" ") }),
      points.map(([cx, cy], index) => svg("circle", { cx, cy, r: 3 }, tip(periods[index]))),
      svg("text", { x: right + 8, y: points.at(-1)[1] + 4 + apart }, LABEL_NAMES[label]));
  });
  return svg("svg", { width, height, role: "img", "aria-label": "Shares of complaints and praise over time" },
    grid, volume, ticks, lines, svg("text", { x: right + 14, y: height - 26 }, "Reviews"));
}
