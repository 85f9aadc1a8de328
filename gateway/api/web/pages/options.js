// The options of a run that most questions leave alone.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { keepDraft } from "../lib/storage.js";
import { field, select, toggle } from "../lib/widgets.js";

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function templateOf(file) {
  const request = { file_name: file.name, content: await base64Of(file), is_template: true };
  return (await post("templates", request)).template_content;
}

function domainsOf(input) {
  return input.value.split(/[\s,;，；、]+/).filter(Boolean);
}

/** Picks among the profiles that have a model, and none. With no model anywhere, there is nothing to pick. */
function modelPicker(profiles) {
  const withModel = profiles.filter((profile) => profile.has_model).map(({ name }) => name);
  const hasDefault = profiles.some(({ name }) => name === "default");
  const none = hasDefault && !withModel.includes("default") ? "default" : "local";
  const choices = [...withModel.map((name) => [name, name]), [none, t("options.no_model")]];
  const picker = select(choices, hasDefault ? "default" : choices[0][0]);
  const element = field(t("options.model"), picker);
  element.hidden = !withModel.length;
  return { element, name: () => picker.value, hasModel: () => picker.value !== none };
}

/** `fit` hides what does not apply to the main choices, and `values` gives the rest as fields of a RunRequest. */
export function moreOptions({ profiles }) {
  const model = modelPicker(profiles);
  const clarify = h("input", { type: "checkbox" });
  const review = h("input", { type: "checkbox" });
  const format = select(["REPORT_FORMAT_TECHNICAL", "REPORT_FORMAT_ACADEMIC"].map((value) => [value, t(value)]));
  const language = select([
    ["", t("options.same_language")],
    ["en", "English"],
    ["zh", "中文"],
  ]);
  const template = h("input", { type: "file", accept: ".md,.markdown,.txt,.html,.htm,.docx,.pdf" });
  const [include, exclude] = [h("input", { placeholder: "python.org, w3.org" }), h("input")];
  const [since, until] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const instructions = keepDraft(
    h("textarea", { rows: 2, placeholder: t("options.instructions.example") }),
    "instructions",
  );
  const forModel = h("div.wide", field(t("options.instructions"), instructions));
  const forReports = h(
    "div.option-group",
    toggle(clarify, t("options.clarify"), t("options.clarify.hint")),
    toggle(review, t("options.review"), t("options.review.hint")),
    field(t("options.format"), format),
    field(t("options.template"), template),
  );
  const forWeb = h("div.option-group", field(t("options.include"), include), field(t("options.exclude"), exclude));
  const grid = h(
    "div.option-grid",
    forModel,
    forReports,
    forWeb,
    field(t("options.since"), since, t("options.undated")),
    field(t("options.until"), until),
    field(t("options.language"), language),
    model.element,
  );
  return {
    element: h("details.options", h("summary", t("options.title"), icon("down")), grid),
    hasModel: model.hasModel,
    fit({ mode, web }) {
      forModel.hidden = mode !== "MODE_REPORT" || !model.hasModel();
      forReports.hidden = mode !== "MODE_REPORT";
      forWeb.hidden = !web;
    },
    async values() {
      const scope = {
        published_after: since.value ? `${since.value}T00:00:00Z` : undefined,
        published_before: until.value ? `${until.value}T23:59:59Z` : undefined,
        ...(!forWeb.hidden && { include_domains: domainsOf(include), exclude_domains: domainsOf(exclude) }),
      };
      /** @type {Record<string, any>} */
      const values = { scope, language: language.value, model_profile: model.name() };
      if (!forModel.hidden) values.instructions = instructions.value.trim();
      if (forReports.hidden) return values;
      values.report_format = format.value;
      if (clarify.checked || review.checked)
        values.steering = { clarify: clarify.checked, review_outline: review.checked };
      if (template.files.length) values.report_template = await templateOf(template.files[0]);
      return values;
    },
  };
}
