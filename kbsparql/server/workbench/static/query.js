// The query editor.

import * as cm from "./codemirror.js";
import { ask, element, fill } from "./workbench.js";

const LONGEST_ADDRESS = 8000;
const [host, status, results, stop] = ["editor", "status", "results", "stop"].map((id) =>
  document.getElementById(id),
);
let running = null;

/** Posts the query, and gives the answer to `use`. It ends the request before it. */
async function send(address, use) {
  running?.abort();
  const own = (running = new AbortController());
  const body = new URLSearchParams({ query: editor.state.doc.toString() });
  // So that the Back button, a reload and a bookmark bring the query back.
  history.replaceState(null, "", `${body}`.length < LONGEST_ADDRESS ? `query?${body}` : "query");
  status.replaceChildren(element("p", "loading", "Running…"));
  stop.hidden = false;
  let outcome = [];
  try {
    await use(await ask(address, { method: "POST", body, signal: own.signal }));
  } catch (error) {
    const isStopped = error.name === "AbortError";
    outcome = [isStopped ? element("p", "note", "Stopped.") : element("pre", "notice bad", error.message)];
    pointAt(error.message);
  }
  if (running === own) {
    status.replaceChildren(...outcome);
    stop.hidden = true;
  }
}

/** Puts the cursor where a syntax error is. */
function pointAt(message) {
  const [, row, column] = message.match(/line (\d+)\D+column (\d+)/) ?? [];
  if (row >= 1 && row <= editor.state.doc.lines) {
    const line = editor.state.doc.line(+row);
    editor.dispatch({ selection: { anchor: Math.min(line.from + (column - 1), line.to) }, scrollIntoView: true });
    editor.focus();
  }
}

function run() {
  results.replaceChildren();
  send("results", async (response) => fill(results, await response.text()));
  return true; // the key is handled
}

async function save(response) {
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: "results.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const functions = [...document.querySelectorAll("[data-insert]")];
const completions = [
  ...functions.map(({ dataset }) => {
    const [label, detail] = dataset.insert.split(/(?=\()/);
    return { label, detail, apply: dataset.insert };
  }),
  ...(host.dataset.terms.match(/\S+/g) ?? []).map((label) => ({ label })),
];

function complete(context) {
  const typed = context.matchBefore(/(?<![\w?$<\/])[\w-]*:[\w-]*/) ?? (context.explicit && context.matchBefore(/\w*/));
  return typed ? { from: typed.from, options: completions } : null;
}

/** Left to Chromium, this would set style attributes, which the page's policy forbids. */
function typeOverSelection({ inputType, data }, view) {
  if (inputType !== "insertText" || !data || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
  return true;
}

const theme = cm.EditorView.theme({
  "&": { maxHeight: "60vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13.5px/1.55 var(--mono)" },
  ".cm-content, .cm-gutter": { minHeight: "13em" },
  ".cm-content": { padding: "0.6em 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "none", padding: "0 0.4em", background: "var(--sunken)", color: "var(--muted)" },
  ".cm-tooltip": { border: "1px solid var(--line)", background: "var(--surface)" },
  ".tok-keyword": { color: "var(--accent)", fontWeight: 600 },
  ".tok-comment": { color: "var(--muted)" },
  ".tok-atom, .tok-meta": { color: "var(--good)" },
  ".tok-string, .tok-number": { color: "var(--warn)" },
});

const editor = new cm.EditorView({
  // In a shadow root CodeMirror needs no <style> element, which the page's policy forbids.
  parent: host.attachShadow({ mode: "open" }),
  root: host.shadowRoot,
  doc: host.dataset.text,
  extensions: [
    cm.keymap.of([{ key: "Mod-Enter", run }, { key: "Ctrl-Enter", run }, ...cm.defaultKeymap, ...cm.historyKeymap]),
    cm.history(),
    cm.lineNumbers(),
    cm.EditorView.lineWrapping,
    cm.bracketMatching(),
    cm.StreamLanguage.define(cm.sparql),
    cm.syntaxHighlighting(cm.classHighlighter),
    cm.autocompletion({ override: [complete], icons: false }),
    cm.EditorView.contentAttributes.of({ "aria-label": "SPARQL query" }),
    cm.EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
    theme,
  ],
});

document.getElementById("run").onclick = run;
document.getElementById("export").onclick = () => send("export", save);
stop.onclick = () => running.abort();

for (const button of functions) {
  button.onclick = () => {
    editor.dispatch(editor.state.replaceSelection(button.dataset.insert));
    editor.focus();
  };
}
// On the document, since some examples arrive later.
document.addEventListener("click", ({ target }) => {
  const insert = target.closest("[data-query]")?.dataset.query;
  if (insert) {
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert } });
    host.scrollIntoView({ block: "nearest" });
    run();
  }
});
if ("given" in host.dataset) run();
