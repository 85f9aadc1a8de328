// The ways to ask for a change to a finished report. `refine(request)` starts one, and resolves to `{ failure }`: a
// promise of the error with which it ends, or of null.

import { fill, h } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { draftOf, dropDraft, keepDraft, tabMemory } from "../lib/storage.js";
import { action, dialog, field, problemLine } from "../lib/widgets.js";
import { tableFields } from "../pages/table.js";

const ON_SELECTION = ["EXPAND", "POLISH", "SHORTEN", "SUPPLEMENTARY_SEARCH", "VERIFY"].map(
  (name) => `REFINE_ACTION_${name}`,
);
const EDGE_PX = 8;

export function refineButtons(refine, hasModel, more) {
  const offered = ON_SELECTION.filter((name) => hasModel || name !== "REFINE_ACTION_POLISH");
  const button = (name) =>
    h("button.button.small", { type: "button", onclick: action(() => refine({ action: name, ...more() })) }, t(name));
  return h("div.refine-buttons", { role: "group", "aria-label": t("refine.title") }, offered.map(button));
}

/** A bar that appears under text selected in the article, for as long as `allowed()`. */
export function selectionBar(article, { refine, allowed, hasModel }, signal) {
  let selected = [];
  const size = h("span.hint");
  const wish = h("input", { placeholder: t("refine.wish"), "aria-label": t("refine.wish") });
  const start = async (request) => {
    const { failure } = await refine(request);
    getSelection().removeAllRanges();
    choose([]);
    if (!(await failure)) wish.value = "";
  };
  const buttons = refineButtons(start, hasModel, () => ({
    selection: { sentence_ids: selected },
    instruction: wish.value.trim(),
  }));
  const bar = h("div.selection-bar", { hidden: true }, buttons, h("div.wish", wish, size));
  const choose = (ids) => {
    selected = ids;
    article.flag("selected", ids);
    bar.hidden = !ids.length;
  };
  let [pressedBar, dragging] = [false, false];
  const update = () => {
    // Using the bar takes the browser's selection away, but not ours.
    if (dragging || pressedBar || bar.contains(document.activeElement)) return;
    const range = !getSelection().isCollapsed && allowed() && getSelection().getRangeAt(0);
    choose(range ? article.sentencesIn(range) : []);
    if (bar.hidden) return;
    size.textContent = count("sentence", selected.length);
    const [box, frame] = [
      article.nodeOf(selected.at(-1)).getBoundingClientRect(),
      bar.offsetParent.getBoundingClientRect(),
    ];
    bar.style.setProperty("--top", `${box.bottom - frame.top + EDGE_PX}px`);
  };
  const release = () => {
    dragging = false;
    update();
  };
  const listeners = {
    selectionchange: update,
    pointerdown(event) {
      pressedBar = bar.contains(event.target);
      dragging = event.pointerType === "mouse";
    },
    pointerup: release,
    pointercancel: release,
    keydown(event) {
      pressedBar = false;
      if (event.key === "Escape") choose([]);
    },
  };
  for (const [name, listener] of Object.entries(listeners)) document.addEventListener(name, listener, { signal });
  return bar;
}

/** One field for a further question, which becomes a section of this report or a run of its own. */
export function furtherQuestion(runId, { addSection, followUp }) {
  const problem = problemLine();
  const input = keepDraft(h("input", { required: true, autocomplete: "off" }), `${runId}.further`);
  const onsubmit = action(async ({ submitter }) => {
    if (submitter.name === "section") return addSection(input.value.trim());
    await followUp(input.value.trim());
    dropDraft(`${runId}.further`);
  }, problem);
  const buttons = [
    h("button.button.primary", t("refine.follow_up"), icon("arrow")),
    addSection && h("button.button", { name: "section" }, icon("plus"), t("refine.add_section")),
  ];
  return h("form.further.stack", { onsubmit }, field(t("refine.further"), input), problem, h("div.buttons", buttons));
}

/** What was typed for a refinement is kept until that has succeeded. */
export function dropSavedDrafts({ run_id, action: done, instruction }) {
  if (done === "REFINE_ACTION_SYNC") dropEdit(run_id);
  if (done === "REFINE_ACTION_EXTEND_TABLE") for (const part of ["rows", "columns"]) dropDraft(`${run_id}.${part}`);
  if (instruction === draftOf(`${run_id}.further`)?.trim()) dropDraft(`${run_id}.further`);
}

function dropEdit(runId) {
  dropDraft(`${runId}.edit`);
  tabMemory.set(`${runId}.edited`, null);
}

/**
 * An edit is sent against the version that it was made on. Once a later one has stood in its way, it is sent
 * against that, and the dialog says so. `shown()` gives the report on the page.
 */
export function editReport(runId, shown, refine) {
  const editor = keepDraft(h("textarea.mono", { rows: 20, required: true }), `${runId}.edit`, shown().markdown);
  const note = h("p.muted", { role: "status" });
  const restart = h("button.button.small", { type: "button" }, t("refine.restart"));
  const base = () => tabMemory.get(`${runId}.edited`, { version: shown().version });
  const draw = () => {
    fill(note, base().overtaken && t("refine.overtaken", { n: base().version })).hidden = !base().overtaken;
    restart.hidden = editor.value === shown().markdown;
  };
  editor.addEventListener("input", () => {
    tabMemory.set(`${runId}.edited`, base());
    draw();
  });
  restart.addEventListener("click", () => {
    dropEdit(runId);
    editor.value = shown().markdown;
    draw();
  });
  const submit = async () => {
    const { version } = base();
    const sending = refine({ action: "REFINE_ACTION_SYNC", markdown: editor.value, version });
    const error = await sending.then(({ failure }) => failure).catch((refusal) => refusal);
    if (!error) return;
    if (error.status && shown().version !== version)
      tabMemory.set(`${runId}.edited`, { version: shown().version, overtaken: true });
    draw();
    throw error;
  };
  draw();
  const body = [field(t("refine.edit_text"), editor), note, h("div", restart)];
  return dialog({ title: t("refine.edit"), body, confirm: t("refine.save"), submit });
}

export function extendTable(runId, refine) {
  const fields = tableFields(runId);
  return dialog({
    title: t("refine.extend"),
    body: [h("p.muted", t("refine.extend_text")), fields.element],
    confirm: t("ask.submit"),
    submit: () => refine({ action: "REFINE_ACTION_EXTEND_TABLE", table: fields.value() }),
  });
}

export function finishReport(refine) {
  const submit = () => refine({ action: "REFINE_ACTION_FINISH" });
  return dialog({
    title: t("refine.finish"),
    body: h("p.muted", t("refine.finish_text")),
    confirm: t("refine.finish"),
    submit,
  });
}
