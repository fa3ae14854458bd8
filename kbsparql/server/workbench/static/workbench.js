// What every page shares: parts that load after it, and the key for the search box.

/** The server's answer. Throws an Error whose message is fit to show. */
export async function ask(address, options = {}) {
  const response = await fetch(address, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Check that kbsparql serve is still running.");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** The server has escaped this markup. A <template data-into="x"> in it fills each data-slot="x" of the page. */
export function fill(part, markup) {
  part.innerHTML = markup;
  for (const piece of part.querySelectorAll("template[data-into]")) {
    for (const place of document.querySelectorAll(`[data-slot="${piece.dataset.into}"]`)) {
      place.replaceChildren(piece.content.cloneNode(true));
    }
  }
}

async function load(part) {
  const waiting = [...part.childNodes];
  part.ariaBusy = "true";
  try {
    fill(part, await (await ask(part.dataset.load)).text());
  } catch (error) {
    const again = element("button", "", "Try again");
    again.onclick = () => {
      part.replaceChildren(...waiting);
      load(part);
    };
    part.replaceChildren(element("p", "notice bad", error.message, " ", again));
  }
  part.ariaBusy = "false";
}

for (const part of document.querySelectorAll("[data-load]")) {
  const closed = part.closest("details:not([open])");
  if (closed) closed.addEventListener("toggle", () => load(part), { once: true });
  else load(part);
}

document.addEventListener("keydown", (event) => {
  const [target] = event.composedPath();
  const isTyping = target.isContentEditable || target.matches?.("input, textarea, select");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    document.getElementById("sought").select();
  }
});
