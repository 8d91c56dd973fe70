const collator = new Intl.Collator("en", { numeric: true });
const dialog = document.querySelector("dialog");

function compare(a, b) {
  const gap = Number(a) - Number(b);
  return Number.isNaN(gap) ? collator.compare(a, b) : gap;
}

// Marks the column as the sorted one, and gives 1 for ascending or -1.
function flipOrder(header) {
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  return order === "ascending" ? 1 : -1;
}

function sortBy(header, body, rows) {
  const sign = flipOrder(header);
  const value = (row) => row.cells[header.cellIndex].dataset.value;
  // Empty cells go last in either order.
  body.append(...[...rows].sort((a, b) => !value(a) - !value(b) || sign * compare(value(a), value(b))));
}

// "32 × 2", "32 x 2" and "32x2" all find the same sampling.
function words(text) {
  return text.toLowerCase().replace(/(\d)\s*[×x]\s*(\d)/g, "$1x$2").split(/\s+/);
}

function onChoice(buttons, chosen) {
  for (const button of buttons) {
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      chosen(button);
    };
  }
}

function showDialog(...content) {
  dialog.lastElementChild.replaceChildren(...content);
  dialog.showModal();
  dialog.scrollTop = 0;
}

function showGroup(table, group) {
  for (const cell of table.querySelectorAll("[data-group]")) cell.hidden = cell.dataset.group !== group;
}

for (const board of document.querySelectorAll(".board")) {
  const ranking = board.querySelector(".ranking");
  const body = ranking.tBodies[0];
  const rows = [...body.rows];
  const search = board.querySelector("input[type=search]");
  const ties = board.querySelector(".ties");
  const groups = board.querySelectorAll(":scope > .controls .groups button");

  for (const button of board.querySelectorAll(".ranking th button")) {
    button.onclick = () => sortBy(button.parentElement, body, rows);
  }

  function filter() {
    const wanted = words(search.value);
    for (const row of rows) {
      const text = row.dataset.search.toLowerCase();
      const runs = words(row.dataset.runs).join(" ");
      // A pasted folder ends in its run's name. A short word would be found in some name's hash.
      const isRun = (name) => name?.length > 4 && runs.includes(name);
      const found = (word) => text.includes(word) || isRun(word.split("/").findLast(Boolean));
      row.hidden = !wanted.every(found) || (ties.checked && row.matches(".behind"));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    board.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length} rows shown.` : "";
  }

  // On Back, a browser fills the fields in again without telling the page, or leaves them empty.
  const remember = () => history.replaceState({ ...history.state, [board.id]: [search.value, ties.checked] }, "");
  search.oninput = ties.onchange = () => (filter(), remember());
  addEventListener("hashchange", remember);
  addEventListener("pageshow", () => {
    [search.value, ties.checked] = history.state?.[board.id] ?? [search.value, ties.checked];
    filter();
  });

  onChoice(groups, (button) => {
    board.classList.toggle("more", button !== groups[0]); // these groups need room
    showGroup(ranking, button.value);
  });

  for (const row of rows) {
    row.querySelector(".open").onclick = () => showDialog(row.querySelector("template").content.cloneNode(true));
  }

  // Paper has no buttons, so each group of columns gets a table of its own.
  addEventListener("beforeprint", () => {
    const sheets = [...groups].flatMap((button) => {
      const sheet = ranking.cloneNode(true);
      showGroup(sheet, button.value);
      sheet.createCaption().textContent = button.textContent;
      return sheet;
    });
    board.querySelector(".printed").replaceChildren(...sheets);
  });
  addEventListener("afterprint", () => board.querySelector(".printed").replaceChildren());
}

dialog.addEventListener("close", () => {
  if (!dialog.open) dialog.lastElementChild.replaceChildren(); // which stops its videos
});

// A click on the backdrop reaches the dialog itself.
dialog.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
});
