// What every page does. The server escapes all markup; text from elsewhere is only ever set as textContent.
import { followLiveParts, loadLateParts } from "./live.js";
import { setUpRun } from "./run.js";
import { setUpSearch } from "./search.js";

function setUpTheme() {
  const root = document.documentElement;
  const chosen = localStorage.getItem("theme");
  if (chosen) root.dataset.theme = chosen;
  document.getElementById("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
  });
}

function markCurrentPage() {
  const links = [...document.querySelectorAll(".bar nav a")];
  links.findLast((link) => location.pathname.startsWith(link.pathname))?.setAttribute("aria-current", "page");
}

/** The keys j and k walk through a list or through the changes, and Enter opens what has the focus. */
function setUpKeys() {
  document.addEventListener("keydown", (event) => {
    const step = { j: 1, k: -1 }[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    const stops = [...document.querySelectorAll(".entries a, .fold:not([hidden]) > summary")];
    stops[Math.max(0, stops.indexOf(document.activeElement) + step)]?.focus();
  });
}

addEventListener("beforeunload", () => document.body.classList.add("leaving"));
addEventListener("pageshow", () => document.body.classList.remove("leaving"));
setUpTheme();
markCurrentPage();
setUpKeys();
loadLateParts();
followLiveParts();
setUpRun();
setUpSearch();
