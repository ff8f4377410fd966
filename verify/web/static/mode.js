// A thing to do with models: a form, a task that can be cancelled, and its outcome.
//
// An outcome has a `basis`: the form as it was `asked`, and the server's `stamps` of the files that it read.
// Under another form the outcome is withdrawn, and once one of those files changes it is marked as out of date.

import { button, byId, element } from "./dom.js";
import { Form, dealt } from "./form.js";
import { enliven, seek } from "./report/report.js";
import { ask, work } from "./server.js";

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Mode {
  basis = null;
  changed = [];
  setback = ""; // Why the last request failed, if the outcome before it still stands.

  constructor(name, commands, verb, { store, files, editor, attempt }) {
    Object.assign(this, { name, commands, store, files, editor, attempt });
    this.root = byId("mode").content.firstElementChild.cloneNode(true);
    this.root.id = name;
    this.form = new Form(this.root);
    this.outcome = this.part(".outcome");
    this.part(".run").textContent = verb;
    this.part(".command").append(...commands.map((command) => new Option(command.name)));
    this.part(".command").hidden = commands.length === 1;
    this.part(".command").addEventListener("change", (event) => this.choose(event.target.value, this.form.models));
    this.part(".cancel").addEventListener("click", () => this.running?.abort());
    this.part(".stale button").addEventListener("click", () => this.start());
    this.part("form").addEventListener("input", () => this.#formChanged());
    this.part("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.start();
    });
    files.addEventListener("rename", ({ detail: { from, to } }) => this.fill(this.command.name, this.form.renamed(from, to)));
    const { command, values = {} } = store.get(`form:${name}`, {});
    this.fill(command, values);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  get asked() {
    return { command: this.command.name, values: this.form.values };
  }

  fill(name, values) {
    this.command = this.commands.find((command) => command.name === name) ?? this.commands[0];
    this.part(".command").value = this.command.name;
    this.part(".question").textContent = this.command.question;
    this.part(".help").textContent = this.command.help;
    this.form.draw(this.command.fields, values);
    this.#formChanged();
  }

  // Keeps the options that the new command also has.
  choose(name, models) {
    const { fields } = this.commands.find((command) => command.name === name);
    this.fill(name, { ...this.form.values, ...dealt(fields, models) });
  }

  // Takes over the models and options of another mode's form.
  adopt({ command, form }) {
    const models = form.models.slice(0, (this.name === "explore" && command.walked) || Infinity);
    const given = Object.entries(form.values).filter(([, values]) => values.length);
    const { person = [] } = this.form.values;
    this.fill(this.command.name, { person, ...command.implied, ...Object.fromEntries(given), ...dealt(this.command.fields, models) });
  }

  start() {
    this.editor.retract();
    this.outcome.replaceChildren();
    this.#stand(null);
    this.files.refresh();
    return this.run({ asked: this.asked }, []);
  }

  // The server replays all the `choices`, if the files still have the stamps.
  async run({ asked, stamps }, choices) {
    this.running?.abort();
    const running = (this.running = new AbortController());
    const progress = this.part(".progress");
    Object.assign(progress, { textContent: "Working…", hidden: false });
    this.part(".cancel").disabled = false;
    const request = { task: this.name, ...asked, stamps, choices, drafts: this.files.drafts };
    const answer = await work(request, running.signal, (text) => (progress.textContent = text)).catch((problem) => ({
      problem: problem.message,
    }));
    if (this.running !== running) return;
    let news = "";
    if (running.signal.aborted) news = "Cancelled.";
    else if (answer.changed) this.#stand({ asked, stamps }, answer.changed);
    else if (answer.problem && stamps) this.#stand({ asked, stamps }, this.changed, answer.problem);
    else {
      this.#stand({ asked, stamps: answer.stamps ?? {} });
      news = await (answer.problem ? this.#refuse(answer) : this.show(answer, choices));
      this.watch();
    }
    if (this.running !== running) return;
    progress.textContent = news ?? "";
    if (document.activeElement === this.part(".cancel")) this.part(".run").focus();
    this.part(".cancel").disabled = true;
    this.#judge();
  }

  // Asks whether the files behind the outcome are still as they were.
  async watch() {
    const { basis } = this;
    if (!basis) return;
    const asking = (this.asking = ask("changed", { stamps: basis.stamps, drafts: this.files.drafts }));
    const changed = await asking.catch(() => this.changed);
    if (asking !== this.asking || basis !== this.basis || same(changed, this.changed)) return;
    this.#stand(basis, changed, this.setback);
    this.files.refresh();
  }

  // The server's templates have escaped all text in `html`.
  place({ html, line, copies }, links, ...before) {
    const view = element("div", { className: "report", innerHTML: html });
    const heading = element("p", { className: "line" }, element("code", {}, line), ...links);
    const hiding = copies.length && element("p", { className: "copies" }, `Your copy is used, and not the shipped example: ${copies.join(", ")}`);
    this.outcome.replaceChildren(...[heading, hiding, ...before, view].filter(Boolean));
    for (const panel of view.querySelectorAll(".source")) {
      const edit = () => {
        const kinds = [".sought", '[data-rank="1"]', ".suspect", "li.now", ".named"];
        const line = kinds.map((kind) => panel.querySelector(kind)).find(Boolean);
        this.attempt(() => this.editor.goTo({ file: panel.dataset.path, line: line?.value ?? 1 }));
      };
      panel.querySelector("figcaption").append(button("Edit", edit, { className: "link" }));
    }
    for (const link of view.querySelectorAll("[data-file]")) {
      const { file, line, column, length } = link.dataset;
      link.addEventListener("click", (event) => {
        event.stopImmediatePropagation(); // The result stays where it is, unless the editor cannot show the file.
        this.editor.goTo({ file, line: +line, column: +column, length: +length }).catch(() => seek(view, link.dataset.seek));
      });
    }
    return view;
  }

  #stand(basis, changed = [], setback = "") {
    Object.assign(this, { basis, changed, setback });
    this.#judge();
  }

  #formChanged() {
    this.store.set(`form:${this.name}`, this.asked);
    this.#judge();
  }

  #judge() {
    const isWithdrawn = Boolean(this.basis) && !same(this.basis.asked, this.asked);
    const names = this.changed.slice(0, 3).join(", ") + (this.changed.length > 3 ? " and more" : "");
    const dated = names && `Out of date: ${names} ${this.changed.length > 1 ? "have" : "has"} changed since.`;
    const note = isWithdrawn ? "" : dated || this.setback;
    this.outcome.hidden = isWithdrawn;
    this.outcome.classList.toggle("outdated", Boolean(dated));
    this.part(".progress").hidden = this.part(".cancel").disabled && (isWithdrawn || Boolean(dated));
    this.part(".stale").hidden = !note;
    this.part(".stale span").textContent = note;
    if (isWithdrawn) this.editor.retract();
  }

  async #refuse({ verdict = "error", problem: message, place }) {
    const sign = element("strong", {}, verdict === "error" ? "⚠ error" : "? unknown");
    const goThere = () => this.attempt(() => this.editor.goTo(place));
    const link = place && button(`${place.file}:${place.line}:${place.column}`, goThere, { className: "link" });
    const banner = element("header", { className: `verdict ${verdict}` }, sign, element("h1", {}, link, link && ": ", message));
    this.outcome.replaceChildren(element("div", { className: "report" }, banner));
    // A place may also be in a formula, which is no file.
    if (place && !this.outcome.hidden) await this.files.open(place.file).then(() => this.editor.complain({ message, place }), () => {});
    return `${verdict}.`;
  }
}

export class Check extends Mode {
  constructor(commands, shared) {
    super("check", commands, "Run", shared);
  }

  async show(answer) {
    enliven(this.place(answer, [button("Download the report", () => this.attempt(() => this.download()), { className: "link" })]));
    this.outcome.querySelector(".verdict").scrollIntoView({ block: "nearest" });
    this.outcome.querySelector(".suspects")?.scrollIntoView({ block: "nearest" });
    for (const [name, text] of Object.entries(answer.written)) await this.files.draft(name, text);
    const names = Object.keys(answer.written).join(", ");
    return names ? `${answer.heading}. In the editor, not yet saved: ${names}` : `${answer.heading}.`;
  }

  async download() {
    const { asked, stamps } = this.basis;
    const { page, problem } = await work({ task: "report", ...asked, stamps, drafts: this.files.drafts });
    if (!page) throw new Error(problem ?? "the files have changed since this check; run it again");
    const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    element("a", { href, download: "report.html" }).click();
    URL.revokeObjectURL(href);
  }
}
