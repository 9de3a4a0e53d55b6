// Comforts only: every page works without this script.

import { fetchPage, replaceFrom } from "./fetching.js";
import { keepCurrent } from "./polling.js";

const SEARCH_DELAY_MS = 300;

function toggleTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Going back to the system's theme follows the system again.
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

async function copySnippet(button) {
  const snippet = button.previousElementSibling;
  getSelection().selectAllChildren(snippet);
  if (!navigator.clipboard) return; // plain http on another machine: the text is selected, ready to copy
  await navigator.clipboard.writeText(snippet.textContent);
  button.textContent = "Copied";
}

// Start a run: its buttons post the form as they would anyway, and only parts of the page are replaced.
function enhanceStart(form) {
  const { agents, q, mode } = form.elements;
  const past = document.getElementById("past-research");
  const button = (name) => form.querySelector(`button[value=${name}]`);
  const ticks = () => [...form.querySelectorAll("li :checked")].map((box) => box.name + box.value).join();
  let turn = Promise.resolve();
  let typing;

  async function refresh(pressed) {
    let page, sent;
    do {
      // A tick made while the answer was on its way would be lost, so ask again.
      sent = ticks();
      if (past.disabled) return;
      page = await fetchPage(form.action, { method: "POST", body: new FormData(form, pressed) });
    } while (sent !== ticks());
    for (const id of pressed.dataset.refreshes.split(" ")) replaceFrom(page, id);
  }

  function press(pressed) {
    const failed = document.getElementById("refresh-failed");
    turn = turn.then(async () => {
      pressed.ariaBusy = "true";
      failed.hidden = await refresh(pressed).then(() => true, () => false);
      pressed.ariaBusy = "false";
    });
  }

  function search() {
    clearTimeout(typing);
    press(button("search"));
  }

  // A disabled fieldset sends none of its fields.
  const followAgents = () => (past.hidden = past.disabled = !agents.checked);

  form.addEventListener("submit", (event) => {
    clearTimeout(typing);
    if (!event.submitter?.dataset.refreshes) return;
    event.preventDefault();
    press(event.submitter);
  });
  form.addEventListener("change", ({ target }) => {
    if (target === agents) followAgents();
    else if (target === mode) search();
    else if (["past", "background", "queue_from"].includes(target.name)) press(button("preview"));
  });
  q.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(search, SEARCH_DELAY_MS);
  });
  form.elements.budget.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    press(button("suggest"));
  });
  followAgents();
  addEventListener("pageshow", followAgents); // the browser may restore the switch after this script ran
}

// A long log goes in steps, each of which adds the next rows and says how far it is.
async function importInSteps(event) {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  const body = new FormData(form);
  Object.assign(button, { disabled: true, textContent: "Importing…" });
  try {
    let page;
    let progress = { value: 0 };
    while (progress) {
      body.set("added", progress.value);
      page = await fetchPage(form.action, { method: "POST", body });
      replaceFrom(page, "import-outcome");
      progress = document.querySelector("#import-outcome progress");
    }
    replaceFrom(page, "import");
  } catch {
    form.submit(); // the plain way shows what went wrong, and adds no row twice
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-toggle]")) toggleTheme();
  if (target.matches("[data-copy]")) copySnippet(target);
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else if (event.target.id === "import") importInSteps(event);
});

if (document.querySelector("[data-polls]")) keepCurrent();

const start = document.getElementById("start");
if (start) enhanceStart(start);
