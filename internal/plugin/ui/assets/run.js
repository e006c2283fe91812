// The decision and the logs of a run. The server checks every decision again, so nothing here is a guard.
import { refresh } from "./live.js";

const retryMilliseconds = 3000;
const retrying = "==> The connection is lost. Trying again…\n";
const byID = (id) => document.getElementById(id);
let sending = false;

/** Offers only what the run's state, as last seen, allows. */
function updateForm() {
  const state = byID("state").dataset;
  if ("reload" in state) location.reload();
  const blocked = sending || !byID("connection").hidden;
  const confirmation = byID("confirmation");
  const confirmed = !confirmation || confirmation.value.trim() === confirmation.dataset.expected;
  byID("decision").hidden = !("mayReject" in state);
  for (const part of document.querySelectorAll("[data-with-approval]")) part.hidden = !("mayApprove" in state);
  byID("approve")?.toggleAttribute("disabled", blocked || !confirmed);
  byID("reject").disabled = blocked;
}

/** @param {SubmitEvent} event */
async function decide(event) {
  event.preventDefault();
  const form = byID("decision");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const outcome = byID("outcome");
  const tell = (text, tone) => Object.assign(outcome, { textContent: text, className: `banner ${tone}`, hidden: false });
  sending = true;
  updateForm();
  tell("Recording your decision…", "");
  try {
    const answer = await fetch(form.action, { method: "POST", body });
    const text = await answer.text();
    if (answer.ok) tell(`Your ${body.get("decision") === "approve" ? "approval" : "rejection"} is recorded.`, "growth");
    else tell(text, "danger");
  } catch {
    tell("The connection was lost, and your decision may or may not be recorded. kubectl mcpenv show tells.", "danger");
  }
  sending = false;
  await refresh();
}

/**
 * Shows the logs from their start, until the run ends or the signal stops it.
 * @param {HTMLElement} logs
 * @param {AbortSignal} signal
 */
async function streamLogs(logs, signal) {
  const text = logs.querySelector("pre");
  try {
    const answer = await fetch(logs.dataset.from, { signal });
    const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
    text.textContent = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const follows = text.scrollHeight - text.scrollTop - text.clientHeight < 40;
      text.append(chunk.value);
      if (follows) text.scrollTop = text.scrollHeight;
    }
    if (answer.ok) return;
  } catch {
    if (signal.aborted) return;
    if (!text.textContent.endsWith(retrying)) text.append(retrying);
  }
  setTimeout(() => streamLogs(logs, signal), retryMilliseconds);
}

function setUpLogs() {
  const logs = byID("logs");
  // A browser has six connections for all tabs, so logs that nobody sees give theirs up.
  let stream = new AbortController();
  const streamWhileSeen = () => {
    stream.abort();
    stream = new AbortController();
    if (logs.open && !document.hidden) streamLogs(logs, stream.signal);
  };
  logs.addEventListener("toggle", streamWhileSeen);
  document.addEventListener("visibilitychange", streamWhileSeen);
  let unfolded = false;
  const unfoldAtWork = () => {
    if (unfolded || !["Planning", "Applying"].includes(byID("state").dataset.phase)) return;
    unfolded = true;
    logs.open = true;
  };
  unfoldAtWork();
  document.addEventListener("refreshed", unfoldAtWork);
}

export function setUpRun() {
  if (!byID("state")) return;
  byID("decision").addEventListener("submit", decide);
  byID("decision").addEventListener("input", updateForm);
  document.addEventListener("refreshed", updateForm);
  updateForm();
  setUpLogs();
}
