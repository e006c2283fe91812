// Searching and folding the changes of a plan.

const unitPrefix = "unit:";
// More than these are not unfolded or highlighted, since that would make typing slow.
const maxUnfolded = 100;

/**
 * @param {Element} change
 * @param {string} query in lower case
 */
function matches(change, query) {
  if (!query.startsWith(unitPrefix)) return change.textContent.toLowerCase().includes(query);
  const unit = query.slice(unitPrefix.length);
  const unitsIn = (list) => list.textContent.toLowerCase().replace(/^in /, "").split(", ");
  return [...change.querySelectorAll(".who .muted")].some((list) => unitsIn(list).includes(unit));
}

/**
 * @param {Element} change
 * @param {string} query in lower case
 * @returns {Range[]}
 */
function rangesOf(change, query) {
  const ranges = [];
  const texts = document.createTreeWalker(change, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode;
    const start = node.data.toLowerCase().indexOf(query);
    if (start < 0 || start + query.length > node.length) continue;
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, start + query.length);
    ranges.push(range);
  }
  return ranges;
}

/** @param {string} typed */
function search(typed) {
  const query = typed.trim().toLowerCase();
  const changes = [...document.querySelectorAll(".change")];
  for (const change of changes) change.hidden = !matches(change, query);
  for (const section of document.querySelectorAll(".searched, .batch")) section.hidden = !section.querySelector(".change:not([hidden])");
  const found = changes.filter((change) => !change.hidden);
  const unfolded = query ? found.slice(0, maxUnfolded) : [];
  for (const change of unfolded) change.open = true;
  CSS.highlights?.set("found", new Highlight(...unfolded.flatMap((change) => rangesOf(change, query).slice(0, 20))));
  const note = document.getElementById("found");
  note.hidden = !query;
  note.textContent = `${found.length} of ${changes.length} entries match. A decision is on all of them; clear the search to see the rest.`;
}

export function setUpSearch() {
  const box = document.getElementById("search");
  if (!box) return;
  box.addEventListener("input", () => search(box.value));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea")) return;
    event.preventDefault();
    box.focus();
  });
  for (const node of document.querySelectorAll("[data-unit]")) {
    node.addEventListener("click", () => {
      box.value = unitPrefix + node.dataset.unit;
      search(box.value);
    });
  }
  for (const button of document.querySelectorAll("[data-fold]")) {
    button.addEventListener("click", () => {
      for (const change of document.querySelectorAll(".change")) change.open = button.dataset.fold === "false";
    });
  }
}
