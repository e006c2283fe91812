// Keeps parts of a page current. A part is an element with an id, which the same id in a later answer replaces.

// This is longer than the plugin waits for the cluster.
const answerMilliseconds = 30000;
const pluginIsGone = "The connection to kubectl mcpenv ui is lost, so this page may be out of date. If that has ended, start it again and open its new address.";

/**
 * Fetches a page, or the problem that the server tells in its place.
 * @param {string} url
 * @returns {Promise<{page?: Document, problem?: Element | null, failure?: string}>}
 */
async function fetchPage(url) {
  try {
    const answer = await fetch(url, { signal: AbortSignal.timeout(answerMilliseconds) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (answer.ok) return { page };
    const problem = page.getElementById("problem");
    if (!problem) return { failure: pluginIsGone };
    const [title, advice] = problem.children;
    return { problem, failure: `${title.textContent}, so this page may be out of date. ${advice.textContent}` };
  } catch {
    return { failure: pluginIsGone };
  }
}

/**
 * Leaves an unchanged part alone, and keeps the focus on the same link in one that has changed.
 * @param {Element} part
 * @param {Element} fresh
 */
function replace(part, fresh) {
  if (part.isEqualNode(fresh)) return;
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  part.replaceWith(fresh);
  if (focused) fresh.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

/** Asks once for all live parts, which have one source. */
export async function refresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  const { page, failure } = await fetchPage(parts[0].dataset.from ?? location.href);
  const banner = document.getElementById("connection");
  banner.hidden = !failure;
  if (banner.textContent !== (failure ?? "")) banner.textContent = failure ?? "";
  for (const { id } of page ? parts : []) replace(document.getElementById(id), page.getElementById(id));
  document.dispatchEvent(new Event("refreshed"));
}

/** The attribute data-live has the seconds between two requests. A tab that nobody sees makes none. */
export async function followLiveParts() {
  const seconds = Number(document.querySelector("[data-live]")?.dataset.live);
  while (seconds) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (!document.hidden) await refresh();
  }
}

/** Fills in the parts that take long, which have their source in data-load. */
export function loadLateParts() {
  document.querySelectorAll("[data-load]").forEach(async (part) => {
    const { page, problem, failure } = await fetchPage(part.dataset.load);
    part.replaceWith(page?.getElementById(part.id) ?? problem ?? failure);
  });
}
