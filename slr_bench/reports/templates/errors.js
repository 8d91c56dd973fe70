// Comparing two rows, and a row's errors. Both work from the data of render/page_data.py.
const PAGE = 25; // lines that a list shows at first
const CHIPS = 5; // clips that a line shows at first
const RIGHT = -1;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return [...groups.values()];
}

const whole = (number) => number.toLocaleString("en");
const signed = (fraction) => (fraction < 0 ? "−" : fraction > 0 ? "+" : "") + Math.abs(100 * fraction).toFixed(1);

// A column has a title, a `value` to sort by, or a `show` to draw, or both.
function showList(place, columns, items) {
  let shown = PAGE;
  const body = element("tbody");
  const more = element("button", { className: "link", onclick: () => ((shown *= 4), draw()) });
  const style = (column) => ({ className: column.number ? "number" : "words" });

  function draw() {
    const cell = (item) => (column) => element("td", style(column), (column.show ?? column.value)(item));
    body.replaceChildren(...items.slice(0, shown).map((item) => element("tr", {}, ...columns.map(cell(item)))));
    more.textContent = `Show more (${whole(shown)} of ${whole(items.length)})`;
    more.hidden = items.length <= shown;
  }

  function heading(column) {
    if (!column.value) return element("th", style(column), column.title);
    const header = element("th", style(column), element("button", {}, column.title));
    header.firstChild.onclick = () => {
      const sign = flipOrder(header);
      items.sort((a, b) => sign * compare(column.value(a), column.value(b)));
      draw();
    };
    return header;
  }

  draw();
  const head = element("thead", {}, element("tr", {}, ...columns.map(heading)));
  const table = element("div", { className: "scroll" }, element("table", {}, head, body));
  place.replaceChildren(...(items.length ? [table, more] : [element("p", { className: "note" }, "None.")]));
}

function player(title, found) {
  const figure = element("figure", {}, element("figcaption", {}, title));
  const instead = (text) => element("p", { className: "note" }, text);
  if (!found) return figure.append(instead("No video.")), figure;
  const [id, src, start, end] = found;
  const video = element("video", { src, muted: true, autoplay: true, loop: true, controls: true, playsInline: true });
  const fail = () =>
    video.replaceWith(instead(`${decodeURI(src)} has moved, or this browser cannot play it. Report again with --copy-videos.`));
  // A span of a long recording loops. Checking on `timeupdate` would overshoot by a quarter of a second.
  function keepInSpan() {
    if (video.currentTime < start - 0.05 || (end !== null && video.currentTime >= end)) video.currentTime = start;
    if (video.isConnected) requestAnimationFrame(keepInSpan);
  }
  video.onerror = fail;
  video.onloadedmetadata = () => (video.videoWidth ? keepInSpan() : fail()); // of some codecs, only the sound plays
  figure.append(video, element("small", {}, id));
  return figure;
}

// A clip's id. If there are videos, it plays the clip beside its true sign and the `guess`.
function chip(data, { clip, guess = RIGHT }) {
  if (!data.videos) return element("code", {}, data.ids[clip]);
  const play = () => {
    const label = data.labels[clip];
    const signs = data.signs ? [["True sign", label], ["Guessed sign", guess]] : [];
    const examples = signs.filter(([, word]) => word !== RIGHT);
    const players = examples.map(([title, word]) => player(`${title}: ${data.words[word]}`, data.examples[word]));
    const title = data.words[label] + (data.signs && guess !== RIGHT ? ` → ${data.words[guess]}` : "");
    const all = element("div", { className: "players" }, player("The clip", data.videos[clip]), ...players);
    showDialog(element("h2", {}, title), all);
  };
  return element("button", { className: "link play", onclick: play }, data.ids[clip]);
}

function chips(data, answers, limit = CHIPS) {
  const clips = groupBy(answers, (answer) => answer.clip).map(([answer]) => answer);
  const all = element("span", { className: "chips" }, ...clips.slice(0, limit).map((answer) => chip(data, answer)));
  const onclick = () => all.replaceWith(chips(data, answers, Infinity));
  if (clips.length > limit) all.append(element("button", { className: "link", onclick }, `+${clips.length - limit} more`));
  return all;
}

function answersOf(data, row) {
  return data.guesses[row].flatMap((seed) => seed.map((guess, index) => ({ clip: data.clips[index], guess })));
}

const wrongOf = (answers) => answers.filter((answer) => answer.guess !== RIGHT);

// Such as "cat", or over seeds "✓ ×2, cat".
function said(data, answers) {
  const groups = groupBy(answers, (answer) => answer.guess).sort((a, b) => b.length - a.length);
  const word = (guess) => (guess === RIGHT ? "✓" : data.words[guess] || "(nothing)");
  return groups.map((group) => word(group[0].guess) + (group[1] ? ` ×${group.length}` : "")).join(data.signs ? ", " : " | ");
}

// For items that have a `clip`.
function clipColumns(data) {
  return [
    { title: "Clip", value: ({ clip }) => data.ids[clip], show: (item) => chip(data, item) },
    { title: data.signs ? "True sign" : "Reference", value: ({ clip }) => data.words[data.labels[clip]] },
    ...(data.signers.some(Boolean) ? [{ title: "Signer", value: ({ clip }) => data.signers[clip] }] : []),
  ];
}

function showComparison(panel, data) {
  const [a, b] = [...panel.querySelectorAll("select")].map((select) => select.selectedIndex);
  const [first, second] = [a, b].map((row) => groupBy(answersOf(data, row), (answer) => answer.clip));
  const items = data.ids.flatMap((_, clip) => {
    const lead = data.merits[a][clip] - data.merits[b][clip];
    return lead ? [{ clip, lead, guess: wrongOf(lead > 0 ? second[clip] : first[clip])[0]?.guess }] : [];
  });
  const [low, high] = [data.lows[a][b], -data.lows[b][a]];
  const wins = items.filter(({ lead }) => lead > 0).length;
  panel.querySelector(".gap").replaceChildren(
    ...(a === b
      ? ["Choose two different rows."]
      : [
          element("b", {}, `A − B: ${signed(data.scores[a] - data.scores[b])} points`),
          ` (95% interval ${signed(low)} to ${signed(high)})${low <= 0 && high >= 0 ? ", which could be chance" : ""}.`,
          ` A does better on ${whole(wins)} ${data.noun}${wins === 1 ? "" : "s"}, and B on ${whole(items.length - wins)}.`,
        ]),
  );
  const columns = [
    ...clipColumns(data),
    { title: "A", show: ({ clip }) => said(data, first[clip]) },
    { title: "B", show: ({ clip }) => said(data, second[clip]) },
    { title: "Better", value: ({ lead }) => -lead, show: ({ lead }) => (lead > 0 ? "A" : "B") },
  ];
  showList(panel.querySelector(".list"), columns, items.sort((x, y) => y.lead - x.lead));
}

// Each view gives its columns and its items. An item's `name` is what the filter looks in.
const VIEWS = {
  signs: (data, answers) => scoresBy(data, answers, "Sign", ({ clip }) => data.words[data.labels[clip]]),
  signers: (data, answers) => scoresBy(data, answers, "Signer", ({ clip }) => data.signers[clip] || "(unknown)"),
  confusions(data, answers) {
    const pairs = groupBy(wrongOf(answers), ({ clip, guess }) => data.labels[clip] * data.words.length + guess);
    const items = pairs.map((wrong) => {
      const [label, guess] = [data.labels[wrong[0].clip], wrong[0].guess].map((word) => data.words[word]);
      return { label, guess, wrong, name: `${label} ${guess}` };
    });
    const columns = [
      { title: "True sign", value: ({ label }) => label },
      { title: "Guessed", value: ({ guess }) => guess },
      { title: "Mistakes", number: true, value: ({ wrong }) => wrong.length },
      { title: "Clips", show: ({ wrong }) => chips(data, wrong) },
    ];
    return [columns, items.sort((a, b) => b.wrong.length - a.wrong.length)];
  },
  missed(data, answers) {
    const missed = answers.filter(({ clip }) => data.merits.every((row) => !row[clip]));
    const items = groupBy(missed, ({ clip }) => clip).map((wrong) => {
      const { clip, guess } = wrong[0];
      return { clip, guess, wrong, name: `${data.ids[clip]} ${data.words[data.labels[clip]]} ${data.signers[clip]}` };
    });
    return [[...clipColumns(data), { title: "This row guessed", show: ({ wrong }) => said(data, wrong) }], items];
  },
};

function scoresBy(data, answers, title, key) {
  const items = groupBy(answers, key).map((all) => {
    const wrong = wrongOf(all);
    const clips = new Set(all.map(({ clip }) => clip)).size;
    return { name: key(all[0]), wrong, clips, score: 1 - wrong.length / all.length };
  });
  const columns = [
    { title, value: ({ name }) => name },
    { title: "Clips", number: true, value: ({ clips }) => clips },
    { title: "Top-1", number: true, value: ({ score }) => score, show: ({ score }) => (100 * score).toFixed(1) },
    { title: "Wrong clips", show: ({ wrong }) => chips(data, wrong) },
  ];
  return [columns, items.sort((a, b) => a.score - b.score || b.clips - a.clips)];
}

function showErrors(panel, data) {
  const answers = answersOf(data, panel.querySelector("select").selectedIndex);
  const [columns, items] = VIEWS[panel.querySelector("[aria-pressed=true]").value](data, answers);
  const filter = panel.querySelector("input");
  filter.oninput = () => {
    const wanted = filter.value.trim().toLowerCase();
    showList(panel.querySelector(".list"), columns, items.filter(({ name }) => name.toLowerCase().includes(wanted)));
  };
  filter.oninput();
}

for (const board of document.querySelectorAll(".board")) {
  let data;
  for (const panel of board.querySelectorAll("details")) {
    const show = async () => {
      data ??= unpack(board.dataset.answers);
      (panel.matches(".compare") ? showComparison : showErrors)(panel, await data);
    };
    panel.ontoggle = () => panel.open && show();
    for (const select of panel.querySelectorAll("select")) select.onchange = show;
    onChoice(panel.querySelectorAll(".groups button"), show);
  }
}
