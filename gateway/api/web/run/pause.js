// What a waiting run asks: answers to its questions, or a verdict on its outline.

import { path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment, t } from "../lib/i18n.js";
import { keepDraft } from "../lib/storage.js";
import { withCode } from "../lib/text.js";
import { action, field, problemLine, toast } from "../lib/widgets.js";

function questionsForm({ questions }, { draft, reply }) {
  const inputs = questions.map((_, index) => draft(h("input", { autocomplete: "off" }), index));
  const answer = () =>
    inputs.some((input) => input.value.trim())
      ? { answers: { texts: inputs.map((input) => input.value.trim()) } }
      : { accepted: true };
  return h(
    "form.stack",
    { onsubmit: reply(answer) },
    h("h2", t("pause.questions")),
    h("p.muted", t("pause.questions_text")),
    questions.map((question, index) => field(question, inputs[index])),
    h(
      "div.buttons",
      h("button.button", { type: "button", onclick: reply(() => ({ accepted: true })) }, t("pause.skip")),
      h("button.button.primary", t("common.continue")),
    ),
  );
}

function outlineList({ outline, sub_questions }) {
  const questions = new Map(sub_questions.map(({ id, question }) => [id, question]));
  const item = (section) => {
    const purpose = section.purpose || section.sub_question_ids.map((id) => questions.get(id)).join(" ");
    return h(
      section.parent_id ? "li.nested" : "li",
      h("strong", withCode(section.heading)),
      h("span.muted", withCode(purpose)),
    );
  };
  return h("ol.outline", outline.map(item));
}

function outlineForm({ plan, outline, revisions_left }, { draft, reply }) {
  const editor = draft(h("textarea.mono", { rows: 12 }), "outline", outline);
  const comment = draft(h("input", { autocomplete: "off", placeholder: t("pause.comment_example") }), "comment");
  const [list, editing, commenting] = [
    outlineList(plan),
    field(t("pause.editor"), editor, t("pause.editor_hint")),
    field(t("pause.comment"), comment),
  ];
  const [toggle, submit] = [h("button.button", { type: "button" }), h("button.button.primary")];
  const unsent = h("span.hint");
  editing.append(unsent);
  const feedback = () => {
    if (!editing.hidden) return isEdited() ? { revise_outline: editor.value } : { accepted: true };
    return comment.value.trim() ? { revise_comment: comment.value.trim() } : { accepted: true };
  };
  const isEdited = () => editor.value.trim() !== outline.trim();
  const label = () => {
    fill(submit, t(feedback().accepted ? "pause.accept" : "pause.revise"));
    fill(toggle, t(editing.hidden ? "pause.edit" : isEdited() ? "pause.discard" : "pause.back"));
    fill(unsent, !editing.hidden && comment.value.trim() && t("pause.comment_unsent"));
  };
  const setEditing = (on) => {
    [editing.hidden, list.hidden, commenting.hidden] = [!on, on, on];
    label();
  };
  toggle.addEventListener("click", () => {
    if (isEdited()) toast(t("pause.discarded"));
    editor.value = outline;
    editor.dispatchEvent(new Event("input"));
    setEditing(editing.hidden);
    editor.focus();
  });
  setEditing(isEdited());
  return h(
    "form.stack",
    { onsubmit: reply(feedback), oninput: label },
    h("h2", t("pause.outline")),
    h("p.muted", t("pause.revisions", { n: revisions_left })),
    [list, editing, commenting],
    h("div.buttons", toggle, submit),
  );
}

export function pauseCard(runId, pause) {
  const problem = problemLine();
  const tools = {
    draft: (input, name, initial) => keepDraft(input, `${runId}.${pause.number}.${name}`, initial),
    reply: (feedback) =>
      action(() => post(path`runs/${runId}/respond`, { pause_number: pause.number, feedback: feedback() }), problem),
  };
  const form = pause.review ? outlineForm(pause.review, tools) : questionsForm(pause.clarification, tools);
  return h(
    "section.pause",
    form,
    problem,
    pause.expire_time && h("p.hint", t("pause.until", { time: moment(pause.expire_time) })),
  );
}
