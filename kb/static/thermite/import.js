// The Import page. It works without this script, which previews each choice at once and shows progress.

import { fetchPage, replaceFrom } from "./fetching.js";

let busy = false;

// A long log is sent several times. Each request imports the next rows and reports the progress.
async function send(form, button) {
  const body = new FormData(form, button);
  let page;
  let progress = { value: 0 };
  while (progress) {
    body.set("added", progress.value);
    page = await fetchPage(location.pathname, { method: "POST", body });
    replaceFrom(page, "import-progress");
    progress = document.querySelector("#import-progress progress");
    progress?.scrollIntoView({ block: "center" });
  }
  const chosen = form.elements.file?.files;
  replaceFrom(page, "import-step");
  // The preview cannot hold a large file in a hidden field, so keep it selected in the file field.
  const field = document.querySelector("[data-previews] [type=file]");
  if (field && chosen) field.files = chosen;
}

async function submit(form, button, changed) {
  if (busy) return;
  busy = true;
  if (button) button.textContent = button.name === "confirm" ? "Importing…" : "Reading…";
  const sending = send(form, button);
  form.inert = true;
  try {
    await sending;
    const step = document.getElementById("import-step");
    if (changed) document.getElementById(changed.id)?.focus();
    else step.focus({ preventScroll: true }), scrollTo(0, 0);
    busy = false;
  } catch {
    form.inert = false;
    form.dataset.plain = ""; // submit without the script to show the error; no row is imported twice
    form.requestSubmit(button);
  }
}

document.addEventListener("submit", (event) => {
  if (!event.target.closest("#import-step") || "plain" in event.target.dataset) return;
  event.preventDefault();
  submit(event.target, event.submitter);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-previews] :is(select, [type=checkbox])")) submit(target.form, null, target);
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
