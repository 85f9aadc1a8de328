// The options of a run that most questions leave alone.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { field, select } from "../lib/widgets.js";

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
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

/** `fit` hides what does not apply to the main choices, and `values` gives the rest as fields of a RunRequest. */
export function moreOptions() {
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
  const toggle = (input, name) =>
    h("label.toggle", input, h("span", t(`options.${name}`), h("span.hint", t(`options.${name}.hint`))));
  const forReports = h(
    "div.option-group",
    toggle(clarify, "clarify"),
    toggle(review, "review"),
    field(t("options.format"), format),
    field(t("options.template"), template),
  );
  const forWeb = h("div.option-group", field(t("options.include"), include), field(t("options.exclude"), exclude));
  const grid = h("div.option-grid", forReports, forWeb, field(t("options.language"), language));
  return {
    element: h("details.options", h("summary", t("options.title"), icon("down")), grid),
    fit({ mode, web }) {
      forReports.hidden = mode !== "MODE_REPORT";
      forWeb.hidden = !web;
    },
    async values() {
      const values = { language: language.value };
      if (!forWeb.hidden) values.scope = { include_domains: domainsOf(include), exclude_domains: domainsOf(exclude) };
      if (forReports.hidden) return values;
      values.report_format = format.value;
      if (clarify.checked || review.checked)
        values.steering = { clarify: clarify.checked, review_outline: review.checked };
      if (template.files.length) values.report_template = await templateOf(template.files[0]);
      return values;
    },
  };
}
