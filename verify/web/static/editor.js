// The text of the current file, its tab among the others, and its error at its place.

import { button, byId, element } from "./dom.js";
import { History } from "./history.js";
import { work } from "./server.js";

const PAUSE = 400; // Milliseconds without typing before the file is read.

export class Editor {
  text = byId("text");
  shown = null;
  picks = new Map(); // The processes or parties of each file.
  #views = new Map(); // Each open file's history, and its selection and scroll as the user left them.
  #isUntouched = false;
  #isBorrowed = false;

  constructor(files, onPicks) {
    Object.assign(this, { files, onPicks });
    files.addEventListener("show", () => this.#show());
    files.addEventListener("rename", ({ detail: { from, to } }) => {
      this.#views.set(to, this.#views.get(from));
      if (this.shown === from) this.shown = to;
    });
    this.text.addEventListener("scroll", () => this.#follow());
    this.text.addEventListener("input", ({ inputType, data }) => {
      const isKey = /^(insert(Composition)?Text|deleteContent)/.test(inputType) && (data ?? "").length < 3;
      this.#views.get(this.shown).history.record(this.text.value, isKey);
      this.#edited();
    });
    this.text.addEventListener("beforeinput", (event) => {
      this.#travel(event, { historyUndo: "undo", historyRedo: "redo" }[event.inputType]);
    });
    this.text.addEventListener("keydown", (event) => {
      const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
      if ((event.ctrlKey || event.metaKey) && !event.altKey) this.#travel(event, way);
    });
  }

  async goTo(place) {
    byId("show-editor").checked = true;
    await this.files.open(place.file);
    const { line, column = 1 } = place;
    const lines = this.text.value.split("\n");
    const before = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")];
    const offset = before.join("\n").length;
    this.text.setSelectionRange(offset, offset);
    this.text.focus();
    this.#reveal(this.#mark("spot", place));
  }

  // Shows the error of a check, until `retract`. It may hold only under that check's options.
  complain(problem) {
    this.#reveal(this.#complain(problem));
    this.#isBorrowed = true;
  }

  retract() {
    if (this.#isBorrowed) this.#changed();
  }

  #complain({ message, place }) {
    clearTimeout(this.timer);
    this.reading?.abort();
    const link = button(`Line ${place.line}, column ${place.column}`, () => this.goTo(place), { className: "link" });
    byId("complaint").replaceChildren("✗ ", link, `: ${message}`);
    return this.#mark("fault", place);
  }

  // Draws the line again, unseen but for its background, behind the text.
  #mark(id, { line, column = 1, length = 1 }) {
    const characters = [...(this.text.value.split("\n")[line - 1] ?? "")];
    const mark = element("mark", {}, characters.slice(column - 1, column - 1 + Math.max(1, length)).join("") || " ");
    byId(id).replaceChildren(element("span", {}, characters.slice(0, column - 1).join(""), mark));
    byId(id).style.setProperty("--line-number", line);
    byId(id).hidden = false;
    return mark;
  }

  #reveal(mark) {
    this.#follow();
    const [inner, outer] = [mark.getBoundingClientRect(), this.text.getBoundingClientRect()];
    const isBeside = inner.left < outer.left || Math.min(inner.right, inner.left + 80) > outer.right - 20;
    const isBeyond = inner.top < outer.top || inner.bottom > outer.bottom - 20;
    this.text.scrollBy(isBeside * (inner.left - outer.left - outer.width / 3), isBeyond * (inner.top - outer.top - outer.height / 3));
    this.#follow();
  }

  #travel(event, way) {
    if (!way) return;
    event.preventDefault();
    const { history } = this.#views.get(this.shown);
    const caret = history[way]();
    if (caret === undefined) return;
    const { scrollLeft, scrollTop } = this.text;
    Object.assign(this.text, { value: history.text, scrollLeft, scrollTop });
    this.text.setSelectionRange(caret, caret);
    this.#edited();
    const lines = history.text.slice(0, caret).split("\n");
    this.#reveal(this.#mark("spot", { line: lines.length, column: [...lines.at(-1)].length + 1 }));
    byId("spot").hidden = true;
  }

  #edited() {
    this.#isUntouched = false;
    this.files.edit(this.shown, this.text.value);
    this.#changed();
  }

  #show() {
    const { current: name, opened } = this.files;
    const { text = "", readOnly, hidesExample } = opened.get(name) ?? {};
    byId("editor").hidden = byId("save").disabled = byId("save-as").disabled = name === null;
    byId("welcome").hidden = name !== null;
    byId("about").textContent = [
      readOnly ? "This file is read-only. Save as keeps your edits." : "",
      hidesExample ? "This is your copy. It hides the shipped example until you delete or rename it." : "",
    ].join(" ").trim();
    this.text.ariaLabel = `Text of ${name}`;
    for (const closed of this.#views.keys()) if (!opened.has(closed)) this.#views.delete(closed);
    if (name === this.shown && text === this.text.value) return this.#drawTabs();
    const { selectionStart, selectionEnd, scrollLeft, scrollTop } = this.text;
    Object.assign(this.#views.get(this.shown) ?? {}, { selection: [selectionStart, selectionEnd], scroll: [scrollLeft, scrollTop] });
    this.#isUntouched = !this.#views.has(name);
    if (this.#isUntouched) this.#views.set(name, { history: new History(text), selection: [0, 0], scroll: [0, 0] });
    const { history, selection, scroll } = this.#views.get(name);
    history.record(text);
    this.text.value = text;
    this.text.setSelectionRange(...selection);
    this.text.scrollTo(...scroll);
    this.shown = name;
    this.#changed();
  }

  #changed() {
    const count = this.text.value.split("\n").length;
    byId("gutter").textContent = Array.from({ length: count + 2 }, (_, i) => (i < count ? i + 1 : " ")).join("\n");
    byId("fault").hidden = byId("spot").hidden = true;
    byId("complaint").replaceChildren();
    this.#isBorrowed = false;
    this.#drawTabs();
    this.#follow();
    clearTimeout(this.timer);
    this.reading?.abort();
    if (this.shown !== null) this.timer = setTimeout(() => this.#read(this.shown), PAUSE);
  }

  async #read(name) {
    const { signal } = (this.reading = new AbortController());
    // The server is left to finish, since cancelling would cost it a process.
    const answer = await work({ task: "read", drafts: { [name]: this.text.value } }).catch(() => ({}));
    if (answer.names) this.picks.set(name, answer.names);
    this.onPicks();
    if (signal.aborted || !answer.place) return;
    const mark = this.#complain({ message: answer.problem, place: answer.place });
    // The text must not move under someone who is at work in it.
    if (this.#isUntouched && !this.text.scrollTop && !this.text.selectionEnd) this.#reveal(mark);
  }

  #follow() {
    byId("gutter").scrollTop = this.text.scrollTop;
    this.text.parentElement.style.setProperty("--left", `${-this.text.scrollLeft}px`);
    this.text.parentElement.style.setProperty("--top", `${-this.text.scrollTop}px`);
  }

  #drawTabs() {
    const { files } = this;
    const hadFocus = byId("tabs").contains(document.activeElement);
    const tabs = [...files.opened.keys()].map((name) => {
      const title = files.isDraft(name) ? `${name} (not saved)` : name;
      const label = name.split("/").at(-1) + (files.isDraft(name) ? " •" : "");
      const choose = async ({ detail: clicks }) => {
        await files.open(name);
        if (clicks) this.text.focus({ preventScroll: true }); // A keyboard's user goes on through the tabs.
      };
      return element(
        "li",
        {},
        button(label, choose, { title, ariaLabel: title, ariaCurrent: name === files.current }),
        button("×", () => files.close(name), { ariaLabel: `Close ${name}` }),
      );
    });
    byId("tabs").replaceChildren(...tabs);
    if (hadFocus) byId("tabs").querySelector('[aria-current="true"]')?.focus();
  }
}
