"use strict";

const filters = document.getElementById("filters");
const words = document.getElementById("words");
const table = document.getElementById("matrix");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const buttons = [...filters.querySelectorAll("button")];

const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const nameOf = (element) => (element.dataset.name || "").toLowerCase();

// A cell matches if each word is in its project's or its skill's name, and it has any of the chosen flags.
// Rows and columns without such a cell are hidden.
function filter() {
  const terms = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = buttons.filter(isPressed).map((button) => button.value);
  const isNamed = (name) => terms.every((term) => name.includes(term));
  const isFlagged = (element) => !chosen.length || chosen.some((flag) => element.dataset.flags?.split(" ").includes(flag));
  const isWanted = headings.map((_, column) => column === 0 || !(terms.length || chosen.length));

  for (const row of rows) {
    row.hidden = !(isNamed(nameOf(row)) && isFlagged(row));
    [...row.cells].forEach((cell, column) => {
      if (column && cell.firstElementChild && isFlagged(cell) && isNamed(`${nameOf(row)} ${nameOf(headings[column])}`)) {
        row.hidden = false;
        isWanted[column] = true;
      }
    });
  }
  for (const row of table.rows) {
    [...row.cells].forEach((cell, column) => (cell.hidden = !isWanted[column]));
  }
  document.getElementById("nothing").hidden = rows.some((row) => !row.hidden);
}

function openLinkedEdit() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    filter();
  });
}
words.addEventListener("input", filter);
filters.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("hashchange", openLinkedEdit);
filters.hidden = false;
openLinkedEdit();
