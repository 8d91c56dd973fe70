const collator = new Intl.Collator("en", { numeric: true });
const dialog = document.querySelector("dialog");

function compare(a, b) {
  const gap = Number(a) - Number(b);
  return Number.isNaN(gap) ? collator.compare(a, b) : gap;
}

function sortBy(header, body, rows) {
  const flipped = { ascending: "descending", descending: "ascending" };
  const order = flipped[header.getAttribute("aria-sort")] ?? header.dataset.first ?? "ascending";
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  const sign = order === "ascending" ? 1 : -1;
  const value = (row) => row.cells[header.cellIndex].dataset.value;
  // Empty cells go last in either order.
  body.append(...[...rows].sort((a, b) => !value(a) - !value(b) || sign * compare(value(a), value(b))));
}

// "32 × 2", "32 x 2" and "32x2" all find the same sampling.
function words(text) {
  return text.toLowerCase().replace(/(\d)\s*[×x]\s*(\d)/g, "$1x$2").split(/\s+/);
}

for (const board of document.querySelectorAll(".board")) {
  const body = board.querySelector(".ranking tbody");
  const rows = [...body.rows];
  const search = board.querySelector("input[type=search]");
  const ties = board.querySelector(".ties");
  const groups = board.querySelectorAll(".groups button");

  for (const button of board.querySelectorAll(".ranking th button")) {
    button.onclick = () => sortBy(button.parentElement, body, rows);
  }

  search.oninput = ties.onchange = () => {
    const wanted = words(search.value);
    for (const row of rows) {
      const text = row.dataset.search.toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word)) || (ties.checked && row.matches(".behind"));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    board.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length} rows shown.` : "";
  };

  for (const button of groups) {
    button.onclick = () => {
      board.classList.toggle("more", button !== groups[0]); // these groups need room
      for (const other of groups) other.setAttribute("aria-pressed", other === button);
      for (const cell of board.querySelectorAll("[data-group]")) cell.hidden = cell.dataset.group !== button.value;
    };
  }

  for (const row of rows) {
    row.querySelector(".open").onclick = () => {
      dialog.lastElementChild.replaceChildren(row.querySelector("template").content.cloneNode(true));
      dialog.showModal();
      dialog.scrollTop = 0;
    };
  }
}

// A click on the backdrop reaches the dialog itself.
dialog.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
});
