// Keeps the page up to date by asking for it again. Without this script all else still works.
const main = document.querySelector("main");
const offline = document.getElementById("offline");
let shown = main.innerHTML;

async function refresh() {
  if (document.hidden || !getSelection().isCollapsed || main.querySelector("button:disabled")) return;
  const answer = await fetch(location.href).catch(() => null);
  offline.hidden = Boolean(answer?.ok);
  if (!answer?.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  if (fresh.innerHTML === shown) return;
  shown = fresh.innerHTML;
  const open = new Set([...main.querySelectorAll("details[open]")].map((each) => each.dataset.name));
  for (const each of fresh.querySelectorAll("details")) each.open = open.has(each.dataset.name);
  main.replaceChildren(...fresh.childNodes);
}

async function keepFresh() {
  try {
    await refresh();
  } finally {
    setTimeout(keepFresh, 3000);
  }
}

addEventListener("submit", (event) => {
  const question = event.target.dataset.ask;
  if (question && !confirm(question)) event.preventDefault();
  else event.submitter.disabled = true;
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
if ("live" in main.dataset) setTimeout(keepFresh, 3000);
