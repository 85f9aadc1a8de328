// Switches between the views of a run.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";

export class Tabs {
  #buttons;

  constructor(names, onChoose) {
    const button = (name) => h("button", { "data-tab": name, onclick: () => this.choose(name) }, t(`tab.${name}`));
    this.#buttons = new Map(names.map((name) => [name, button(name)]));
    this.element = h("div.tabs", { role: "group", "aria-label": t("tab.title") }, [...this.#buttons.values()]);
    this.onChoose = onChoose;
  }

  choose(chosen) {
    this.current = chosen;
    for (const [name, button] of this.#buttons) button.ariaPressed = String(name === chosen);
    this.onChoose(chosen);
  }

  offer(name, offered) {
    this.#buttons.get(name).hidden = !offered;
  }
}
