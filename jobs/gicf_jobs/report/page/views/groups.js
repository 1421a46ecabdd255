// The groups of `--by`, compared.

import { COMPLAINT } from "../data/reviews.js";
import { counted, percent, predicate, ratingName, subjectName, whole } from "../data/wording.js";
import { Card, Count, Paged, SampleNote, WideTable } from "./parts.js";
import { html, usePage, useState } from "./preact.js";

const COMPARED = { problems: 10, groups: 6 };
const NAMED_PROBLEMS = 3;

/** Returns the largest groups that have reviews in scope, most first, each with a `count` of any subject and kind. */
const groupsOf = (selection) => selection.once("groups", () => countGroups(selection));

function countGroups(selection) {
  const { table, everything } = selection;
  const { groups: names, wholly_counted_groups: whollyCounted } = table.content;
  const size = table.isSample && selection.isWhole ? whollyCounted : names.length;
  const count = selection.tally((row) => table.groups[row], size);
  const ratings = selection.meanRatings((row) => table.groups[row], size);
  const groups = names.slice(0, size).map((name, number) => ({
    name,
    reviews: count(number, everything),
    rating: ratings[number],
    count: (subject, kind) => count(number, subject, kind),
  }));
  return groups.filter((group) => group.reviews).sort((a, b) => b.reviews - a.reviews);
}

/** Returns the problems that the filters leave and that the group or selection has, its commonest first. */
function commonestProblems(selection, counter) {
  const countOf = (subject) => counter.count(subject, COMPLAINT);
  return selection
    .narrowed(selection.model.problems)
    .filter(countOf)
    .sort((a, b) => countOf(b) - countOf(a));
}

function GroupLink({ name }) {
  const { linkTo } = usePage();
  return html`<a class="group-name" href=${linkTo("overview", { group: name })} title=${name} dir="auto">${name}</a>`;
}

export function Comparison() {
  const { content, selection } = usePage();
  const all = groupsOf(selection);
  const groups = all.slice(0, COMPARED.groups);
  const leading = groups.map((group) => commonestProblems(selection, group)[0]);
  const problems = commonestProblems(selection, selection).filter(
    (subject, place) => place < COMPARED.problems || leading.includes(subject),
  );
  if (groups.length < 2 || !problems.length) return null;
  const shareOf = (group, subject) => group.count(subject, COMPLAINT) / group.reviews;
  const highest = Math.max(...groups.flatMap((group) => problems.map((subject) => shareOf(group, subject))));
  const cell = (subject, group, place) => html`
    <td class="heat ${leading[place] === subject ? "leading" : ""}"
      style=${{ "--heat": shareOf(group, subject) / highest || 0 }}>
      <${Count} count=${group.count(subject, COMPLAINT)} subject=${subject} kind=${COMPLAINT}
        more=${{ group: group.name }}>
        ${percent(shareOf(group, subject))}
      <//>
    </td>
  `;
  const row = (subject) => html`
    <tr key=${subject.number}>
      <th scope="row" dir="auto">${subjectName(subject)}</th>
      ${groups.map((group, place) => cell(subject, group, place))}
    </tr>
  `;
  const whose = all.length > groups.length ? `the ${groups.length} largest groups’` : "each group’s";
  const note = `The share of ${whose} reviews that complain. A group’s commonest problem is in bold.`;
  return html`
    <${Card} id="comparison" title="Problems by ${content.by}" note=${note}>
      ${!selection.isWhole && html`<${SampleNote} />`}
      <${WideTable} label="Problems in each group">
        <thead>
          <tr>
            <th scope="col">Problem</th>
            ${groups.map(({ name }) => html`<th key=${name} scope="col"><${GroupLink} name=${name} /></th>`)}
          </tr>
        </thead>
        <tbody>${problems.map(row)}</tbody>
      <//>
    <//>
  `;
}

export function GroupList() {
  const { content, selection } = usePage();
  const [order, setOrder] = useState("reviews");
  const { subject, everything } = selection;
  const kind = selection.kind || subject.kind || COMPLAINT;
  const shareOf = (group) => group.count(subject, kind) / group.reviews;
  const sizes = { reviews: (group) => group.reviews, highest: shareOf, lowest: (group) => -shareOf(group) };
  const groups = [...groupsOf(selection)].sort((a, b) => sizes[order](b) - sizes[order](a));

  function draw(group) {
    const more = { group: group.name };
    const problems = kind === COMPLAINT && subject === everything ? commonestProblems(selection, group) : [];
    const problem = (each) => {
      const count = group.count(each, COMPLAINT);
      return html`
        <${Count} count=${count} subject=${each} kind=${COMPLAINT} more=${more}>
          <bdi>${subjectName(each)}</bdi> (${whole(count)})
        <//>
      `;
    };
    return html`
      <li key=${group.name} class="group">
        <div>
          <${GroupLink} name=${group.name} />
          <p class="note">
            <${Count} count=${group.reviews} subject=${everything} more=${more} />
            ${!Number.isNaN(group.rating) && `, rated ${ratingName(Number(group.rating.toFixed(1)), content.scale)}`}
          </p>
        </div>
        <div class="share kind-${kind}">
          <strong>${percent(shareOf(group))}</strong>${" "}
          <${Count} count=${group.count(subject, kind)} subject=${subject} kind=${kind} more=${more} />
          <div class="bar"><div style=${{ width: `${100 * shareOf(group)}%` }}></div></div>
        </div>
        <p class="tags">${problems.slice(0, NAMED_PROBLEMS).map(problem)}</p>
      </li>
    `;
  }
  const largest =
    content.all_groups > groups.length ? ` It lists ${groups.length} of ${counted(content.all_groups, "group")}.` : "";
  return html`
    <${Card} id="groups" title="By ${content.by}"
      note="The share of reviews that ${predicate(subject, kind)}.${largest}">
      ${!selection.isWhole && html`<${SampleNote} />`}
      <div class="corner">
        <select aria-label="Order of the groups" value=${order} onChange=${(event) => setOrder(event.target.value)}>
          <option value="reviews">Most reviews first</option>
          <option value="highest">Highest share first</option>
          <option value="lowest">Lowest share first</option>
        </select>
      </div>
      <${Paged} items=${groups} draw=${draw} first=${6} empty="No group has a review that the filters leave." />
    <//>
  `;
}
