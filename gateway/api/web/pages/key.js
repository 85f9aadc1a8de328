// Asks for an API key when the server wants one.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { dialog, field } from "../lib/widgets.js";

export async function askForKey(refused) {
  // A header can hold only visible ASCII.
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const lead = refused ? h("p.problem", { role: "alert" }, t("key.refused")) : h("p.muted", t("key.text"));
  const body = [lead, field(t("key.label"), input, t("key.kept"))];
  if (!(await dialog({ title: t("key.title"), body, confirm: t("common.continue") }))) return "";
  document.querySelector(".forget-key").removeAttribute("hidden");
  return input.value.trim();
}
