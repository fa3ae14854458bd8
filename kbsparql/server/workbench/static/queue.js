// Deciding from the keyboard. A row shows a decision only once the server has stored it.

import { ask, element } from "./workbench.js";

const filters = document.querySelector(".queue-filters");
const list = document.getElementById("queue");
const trouble = document.getElementById("trouble");

let current = null;
let saving = Promise.resolve(); // decisions are sent one at a time, in the order in which they were made
let unsaved = 0;
let isExtending = false;
const made = []; // the rows that were decided on this page, latest last
const stored = new WeakMap(); // a row's state in the store

function remember(start) {
  const address = new URL(location);
  address.searchParams.set("run", list.dataset.run);
  address.searchParams.set("start", start);
  history.replaceState({ id: current.dataset.id }, "", address);
}

/** The address follows, so that a reload or the way back from another page finds this row. */
function select(row, scrolls = true) {
  current?.removeAttribute("aria-current");
  (current = row).ariaCurrent = "true";
  if (!row.contains(document.activeElement) || scrolls) row.focus({ preventScroll: true });
  if (scrolls) row.scrollIntoView({ block: "nearest" });
  remember(row.pageStart ?? list.firstElementChild.dataset.start);
}

function complain(message) {
  trouble.textContent = message;
  trouble.hidden = !message;
}

/** Adds the next page below this one, so that the keys run on and earlier decisions can still be undone. */
async function extend() {
  const next = document.querySelector('.queue-pages [rel="next"]');
  if (!next || isExtending) return;
  isExtending = true;
  try {
    const page = new DOMParser().parseFromString(await (await ask(next.href)).text(), "text/html");
    const rows = [...page.querySelectorAll("#queue > li")];
    for (const row of rows) row.pageStart = rows[0].dataset.start;
    list.append(...rows);
    next.replaceWith(page.querySelector('.queue-pages [rel="next"], #end') ?? "");
  } catch (error) {
    complain(`The next rows could not be loaded. ${error.message}`);
  }
  isExtending = false;
}

function advance() {
  if (current.nextElementSibling) select(current.nextElementSibling);
  if (current.matches(":nth-last-child(-n + 10)")) extend();
}

function show(row, state) {
  row.dataset.state = state;
  row.querySelector(".state").textContent = state === "saving" ? "saving…" : state;
}

async function save(row, decision, resting) {
  const claim = row.querySelector(".claim p").textContent.trim();
  try {
    if (decision === "reopened" && !["accepted", "rejected"].includes(stored.get(row))) return;
    const body = JSON.stringify({ statement: row.dataset.id, decision });
    const headers = { "Content-Type": "application/json" };
    const answer = await (await ask(list.dataset.decisions, { method: "POST", headers, body })).json();
    stored.set(row, answer.state);
    document.getElementById("tally").innerHTML = answer.tally; // the server has escaped it
    document.getElementById("said").textContent = `${decision === "reopened" ? "Took back" : `Saved as ${decision}`}: ${claim}`;
    row.querySelector(".failure")?.remove();
    if (!list.querySelector(".failure")) complain("");
  } catch (error) {
    row.querySelector(".failure")?.remove();
    row.append(element("p", "failure", `Not saved. ${error.message}`));
    complain(`A decision was not saved: ${claim}. ${error.message}`);
    if (current === resting) select(row); // but never from under someone who has moved on
  } finally {
    unsaved -= 1;
    if (--row.unsaved === 0) show(row, stored.get(row));
  }
}

function decide(row, decision) {
  if (!row || !list.dataset.decisions) return;
  if (!stored.has(row)) stored.set(row, row.dataset.state);
  if (made.includes(row)) made.splice(made.indexOf(row), 1);
  select(row);
  if (decision !== "reopened") {
    made.push(row);
    advance();
  }
  show(row, "saving");
  unsaved += 1;
  row.unsaved = (row.unsaved ?? 0) + 1;
  const resting = current;
  saving = saving.then(() => save(row, decision, resting));
}

const back = () => current.previousElementSibling && select(current.previousElementSibling);
const MOVES = { j: advance, arrowdown: advance, k: back, arrowup: back };
const ACTIONS = {
  a: () => decide(current, "accepted"),
  r: () => decide(current, "rejected"),
  u: () => decide(current, "reopened"),
  z: () => decide(made.at(-1), "reopened"),
  w: () => current.querySelector(".why")?.click(),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const key = event.key.toLowerCase();
  // A key that is held down must not decide rows that nobody has read.
  const act = MOVES[key] ?? (event.repeat ? null : ACTIONS[key]);
  if (!act) return;
  event.preventDefault();
  act();
}

function onClick(event) {
  const row = event.target.closest("#queue > li");
  const decision = event.target.dataset.decision;
  if (decision) {
    if (event.detail < 2) decide(row, decision); // a double click would hit the button that takes its place
  } else if (row) select(row, false);
}

if (list) {
  const earlier = [...list.children].find((row) => row.dataset.id === history.state?.id);
  select(earlier ?? list.firstElementChild, Boolean(earlier));
  document.addEventListener("keydown", onKey);
  list.addEventListener("click", onClick);
  list.addEventListener("focusin", (event) => {
    const row = event.target.closest("#queue > li");
    if (row !== current) select(row, false);
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// Only for a pointer: the arrow keys change a list's value at every step.
let isPointing = false;
filters.addEventListener("pointerdown", () => (isPointing = true));
filters.addEventListener("keydown", () => (isPointing = false));
filters.addEventListener("change", (event) => isPointing && event.target.matches("select") && filters.requestSubmit());
