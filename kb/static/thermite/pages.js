// Conveniences: every page also works without this script.

import { keepCurrent } from "./polling.js";
import { enhanceStart } from "./start.js";

const RESEND_AFTER_MS = 10000;

function toggleTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme === "auto" ? system : root.dataset.theme) === "dark" ? "light" : "dark";
  // Going back to the system's theme follows the system again.
  root.dataset.theme = next === system ? "auto" : next;
  localStorage.setItem("theme", root.dataset.theme);
}

async function copySnippet(button) {
  const snippet = button.previousElementSibling;
  getSelection().selectAllChildren(snippet);
  if (!navigator.clipboard) return; // plain http on another machine: the text is selected, ready to copy
  await navigator.clipboard.writeText(snippet.textContent);
  button.textContent = "Copied";
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-toggle]")) toggleTheme();
  if (target.matches("[data-copy]")) copySnippet(target);
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Ignore a double click. Control would act only once, but the browser would show the second answer,
// and a new token or password is only in the first.
const sentAt = new Map();
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (Date.now() - sentAt.get(event.target) < RESEND_AFTER_MS) event.preventDefault();
  else sentAt.set(event.target, Date.now());
});
addEventListener("pageshow", () => sentAt.clear());

// After Back, a browser keeps what was typed for the next search. The fields must match the results shown.
addEventListener("pageshow", ({ persisted }) => {
  for (const form of document.forms) if (persisted && form.method === "get") form.reset();
});

// This page answers a form. Reloading it should show the form's page, and not offer to send the form again.
if (document.querySelector("[data-posted]")) history.replaceState(null, "", document.referrer || location.href);

if (document.querySelector("[data-polls]")) keepCurrent();

const start = document.getElementById("start");
if (start) enhanceStart(start);
