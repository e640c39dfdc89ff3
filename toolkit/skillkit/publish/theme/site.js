// skillkit's catalogue. Every page is readable without this script, which adds search, copying and the theme switch.
"use strict";

const page = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function setUpTheme() {
  const button = document.getElementById("theme");
  const isDark = () => (page.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  const label = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
  // Storage throws where the browser blocks it, and the choice then lasts for one page.
  try {
    if (localStorage.skillkitTheme) page.dataset.theme = localStorage.skillkitTheme;
  } catch {}
  button.addEventListener("click", () => {
    page.dataset.theme = isDark() ? "light" : "dark";
    label();
    try {
      localStorage.skillkitTheme = page.dataset.theme;
    } catch {}
  });
  label();
  button.hidden = false;
}

function setUpCommands() {
  const url = new URL(page.dataset.root, location.href).href.replace(/\/$/, "");
  for (const span of all("[data-catalogue-url]")) span.textContent = url;
  for (const button of all(".copy")) {
    const code = button.previousElementSibling;
    button.hidden = false;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(code.textContent);
        button.textContent = "Copied";
      } catch {
        getSelection().selectAllChildren(code); // There is no clipboard on plain http.
        button.textContent = "Selected";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  }
}

function setUpSearch() {
  const input = document.getElementById("search");
  if (!input) return;
  const cards = all(".card").map((card) => ({ card, text: plain(`${card.textContent} ${card.dataset.keywords}`) }));
  const filter = () => {
    const words = plain(input.value).split(/\s+/).filter(Boolean);
    for (const { card, text } of cards) card.hidden = !words.every((word) => text.includes(word));
    for (const section of all(".category")) section.hidden = !section.querySelector(".card:not([hidden])");
    for (const chips of all(".chips")) chips.hidden = words.length > 0;
    const found = all(".card:not([hidden])").length;
    const summary = found === 1 ? "1 skill matches" : `${found || "No"} skills match`;
    document.getElementById("count").textContent = words.length ? summary : "";
  };
  input.parentElement.hidden = false;
  input.addEventListener("input", filter);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") document.querySelector(".card:not([hidden]) a")?.click();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && document.activeElement !== input) {
      event.preventDefault();
      input.focus();
    }
  });
  addEventListener("pageshow", filter);
}

function openLinkedFile() {
  const target = document.querySelector("details:target");
  if (target) target.open = true;
}

setUpTheme();
setUpCommands();
setUpSearch();
addEventListener("hashchange", openLinkedFile);
addEventListener("load", openLinkedFile);
