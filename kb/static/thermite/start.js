// Start a run: its buttons post the form as they would anyway, and only parts of the page are replaced.

import { fetchPage, replaceFrom } from "./fetching.js";

const SEARCH_DELAY_MS = 300;
const TYPED = ["rig", "run", "direction", "queue_from", "q", "mode", "budget"];
const PICKED = ["past", "next", "background", "suggested"];

// What was typed and ticked, kept in this tab until the run starts.
function draftOf(form) {
  const key = `start ${form.action}`;
  const fields = (name) => [...form.querySelectorAll(`[name=${name}]`)];
  const chosen = (name) => fields(name).filter((field) => field.checked || field.type !== "checkbox");
  return {
    forget: () => sessionStorage.removeItem(key),
    save() {
      const values = [...TYPED, ...PICKED].map((name) => [name, chosen(name).map((field) => field.value)]);
      sessionStorage.setItem(key, JSON.stringify({ ...Object.fromEntries(values), agents: form.agents.checked }));
    },
    // Ticked items may not be listed yet, so hidden fields send their ids with the next search.
    restore() {
      const draft = JSON.parse(sessionStorage.getItem(key));
      if (!draft) return false;
      form.agents.checked = draft.agents;
      for (const name of TYPED) {
        const [[field], [value]] = [fields(name), draft[name]];
        // Until a rig is enrolled the page has no field for the run's name, so a draft may lack a value.
        const offered = field?.options ? [...field.options].some((option) => option.value === value) : field;
        if (offered && value !== undefined) field.value = value;
      }
      for (const name of PICKED) {
        const standIn = (value) => Object.assign(document.createElement("input"), { type: "hidden", name, value });
        document.getElementById("past-results").append(...(draft[name] ?? []).map(standIn));
      }
      return true;
    },
  };
}

export function enhanceStart(form) {
  const { agents, q, mode, budget } = form.elements;
  const past = document.getElementById("past-research");
  const draft = draftOf(form);
  const button = (name) => form.querySelector(`button[value=${name}]`);
  const ticks = () => [...form.querySelectorAll("li :checked")].map((box) => box.name + box.value).join();
  let turn = Promise.resolve();
  let refreshing = 0;
  let startAfterwards = false;
  let typing;

  async function refresh(pressed) {
    let page, sent;
    do {
      // If the reader ticked a box during the request, the answer would undo that, so ask again.
      sent = ticks();
      if (past.disabled) return;
      page = await fetchPage(form.action, { method: "POST", body: new FormData(form, pressed) });
    } while (sent !== ticks());
    const standingIn = form.querySelector("#past-results > [type=hidden]");
    const regions = standingIn ? "past-results next suggestions preview" : pressed.dataset.refreshes;
    for (const id of regions.split(" ")) replaceFrom(page, id);
    draft.save();
  }

  function press(pressed) {
    refreshing += 1;
    turn = turn.then(async () => {
      pressed.ariaBusy = "true";
      const answered = await refresh(pressed).then(() => true, () => false);
      document.getElementById("refresh-failed").hidden = answered;
      pressed.ariaBusy = "false";
      refreshing -= 1;
      if (startAfterwards && !refreshing) {
        startAfterwards = false;
        setTimeout(() => form.requestSubmit(button("start"))); // a browser ignores this inside a submit handler
      }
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
    if (event.submitter?.dataset.refreshes) press(event.submitter);
    else if (refreshing) startAfterwards = true; // once the preview shows the last tick
    else return;
    event.preventDefault();
  });
  // Control refuses to start with anything but what this preview shows.
  form.addEventListener("formdata", ({ formData }) => formData.set("shown", document.getElementById("preview").dataset.shown));
  form.addEventListener("change", ({ target }) => {
    if (target === agents) followAgents();
    if (target === agents || target === mode) search();
    else if (["past", "next", "background", "queue_from"].includes(target.name)) press(button("preview"));
  });
  form.addEventListener("input", draft.save);
  q.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(search, SEARCH_DELAY_MS);
  });
  budget.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    press(button("suggest"));
  });

  if (document.querySelector(".notice.started")) draft.forget();
  const restored = !("bound" in form.dataset) && draft.restore();
  followAgents();
  if (restored) search();
}
