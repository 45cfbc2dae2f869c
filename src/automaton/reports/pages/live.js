// Keeps the page up to date by asking for it again, and changes only the nodes that differ, so
// that focus, selection, scroll and open folds stay. Without this script all else still works.
const main = document.querySelector("main");
const notice = document.getElementById("notice");
const copied = document.getElementById("copied");
const PAUSE = 3000;
let lastText = "";
let isPressed = false;
let isLeaving = false;

function isSelected(node) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(node, true);
}

function isInUse(node) {
  return node.contains(document.activeElement) || isSelected(node);
}

// Returns false if it had to leave something as it was.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return true;
  if (old.nodeType === Node.ELEMENT_NODE) {
    updateAttributes(old, fresh);
    return updateChildren(old, fresh);
  }
  if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
  else if (isSelected(old)) return false;
  else old.data = fresh.data;
  return true;
}

function updateAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// An element with a key is matched by it, and any other by its tag and its order.
function updateChildren(old, fresh) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const unused = new Map();
  for (const node of [...old.childNodes].reverse()) {
    if (!unused.has(kind(node))) unused.set(kind(node), []);
    unused.get(kind(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [unused.get(kind(node))?.pop(), node]);
  for (const node of [...unused.values()].flat()) node.remove();
  let isWhole = true;
  let next = old.firstChild;
  for (const [known, node] of pairs) {
    // Moving a node takes its focus and selection away, so the others go round it.
    if (known && known !== next && known.parentNode && isInUse(known)) {
      while (next !== known) {
        next = next.nextSibling;
        next.previousSibling.remove();
      }
    }
    if (known && known === next) next = next.nextSibling;
    else old.insertBefore(known ?? node, next);
    if (known) isWhole = update(known, node) && isWhole;
  }
  return isWhole;
}

function trouble(answer, page) {
  if (!answer) return "The dashboard has stopped. If you have started it again, open the new address that it printed.";
  if (answer.status === 403) return "The dashboard was restarted. Open the new address that it printed.";
  return page.querySelector("[data-news]")?.textContent ?? `The dashboard failed to draw this page (${answer.status}).`;
}

async function refresh() {
  const answer = await fetch(location.href).catch(() => null);
  const text = (await answer?.text().catch(() => null)) ?? null;
  if (isPressed || isLeaving || (answer?.ok && text === lastText && !notice.textContent)) return;
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  const isFresh = answer?.ok && text !== null;
  const words = isFresh ? "" : `${trouble(text !== null && answer, page)} This page is out of date.`;
  if (notice.textContent !== words) notice.textContent = words;
  if (!isFresh) return;
  document.title = page.title;
  lastText = updateChildren(main, page.querySelector("main")) ? text : "";
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, PAUSE);
  }
}

// Nothing moves between the press of a button and its release.
for (const name of ["pointerdown", "pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(name, () => (isPressed = name === "pointerdown"));
}
addEventListener("click", async (event) => {
  const command = event.target.closest("code");
  if (!command) return;
  const written = navigator.clipboard.writeText(command.textContent);
  copied.textContent = await written.then(() => "Copied.", () => "Selected, for you to copy.");
  setTimeout(() => (copied.textContent = ""), PAUSE);
});
addEventListener("submit", (event) => {
  const question = event.target.dataset.ask;
  if (isLeaving || (question && !confirm(question))) return event.preventDefault();
  isLeaving = true;
  event.submitter.setAttribute("aria-busy", "true");
  // The user may stop the browser on its way.
  setTimeout(() => ((isLeaving = false), (lastText = "")), 3 * PAUSE);
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
if ("live" in main.dataset) setTimeout(keepFresh, PAUSE);
