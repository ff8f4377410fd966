// The open files. One whose text is not on disk is a draft. Drafts are stored at every keystroke, and all the
// browser's tabs share them, so that no tab can overwrite what was typed in another.

import { ask } from "./server.js";

export class Files extends EventTarget {
  // Each open file's `text`, the `saved` text on disk, the `version` there that it started from, and its `style`.
  // A draft that did not start from the file of its name would `replace` it.
  opened = new Map();
  current = null;
  unstored = new Set();
  #queue = Promise.resolve();

  constructor(store) {
    super();
    this.store = store;
    store.watch("draft:", (name, draft) => {
      if (!this.opened.has(name) || this.unstored.has(name)) return;
      if (draft) this.#become(name, { ...this.opened.get(name), ...draft });
      else this.#inTurn(() => this.#load(name, true));
    });
  }

  async restore() {
    const { names = [], current } = this.store.get("tabs", {});
    await this.refresh(new Set([...names, ...this.store.keys("draft:")]));
    this.#show(current);
  }

  isDraft(name) {
    const file = this.opened.get(name);
    return file !== undefined && file.text !== file.saved;
  }

  get drafts() {
    return Object.fromEntries([...this.opened].filter(([name]) => this.isDraft(name)).map(([name, f]) => [name, f.text]));
  }

  // Checks read the disk, so a file that is not edited must show what is there now.
  refresh(names = [...this.opened.keys()]) {
    return Promise.allSettled([...names].map((name) => this.#inTurn(() => this.#load(name))));
  }

  async open(name) {
    if (!this.opened.has(name)) await this.#inTurn(() => this.#load(name));
    if (!this.opened.has(name)) throw new Error(`there is no file ${name}`);
    this.#show(name);
  }

  async create(name) {
    await this.#inTurn(() => this.#load(name));
    if (!this.opened.has(name)) await this.draft(name, "");
  }

  // Opens text that is not on disk. If a file has the name, saving will ask before replacing it.
  async draft(name, text, style = null) {
    await this.refresh([name]);
    const file = this.opened.get(name) ?? {};
    if (this.isDraft(name) && file.text !== text && !confirm(`Replace the unsaved ${name}?`)) return;
    this.opened.set(name, text === file.saved ? file : { ...file, version: null, style, replace: true });
    this.edit(name, text);
    this.#show(name);
  }

  edit(name, text) {
    const { version, style, replace } = Object.assign(this.opened.get(name), { text });
    const stored = this.store.set(`draft:${name}`, this.isDraft(name) ? { text, version, style, replace } : null);
    this.unstored[stored ? "delete" : "add"](name);
    this.dispatchEvent(new Event("edit"));
  }

  save(name, as = name) {
    return this.#inTurn(async () => {
      const { text, style, version, replace } = this.opened.get(name);
      const isOwn = as === name;
      const hasEdits = !isOwn && (this.isDraft(as) || this.store.get(`draft:${as}`));
      if (hasEdits && !confirm(`Discard the unsaved changes to ${as}?`)) throw new Error("nothing was saved");
      const request = { name: as, text, style, version: isOwn ? version : null, replace: replace || !isOwn };
      let answer = await ask("save", request);
      while (answer.conflict) {
        if (!confirm(`${answer.conflict}. Replace it?`)) throw new Error(`${answer.conflict}, so nothing was saved`);
        answer = await ask("save", { ...request, version: answer.version, replace: true });
      }
      const file = this.opened.get(name) ?? { text, style };
      if (!isOwn) this.#forget(name);
      this.opened.set(as, { ...file, ...answer, saved: text, replace: false, readOnly: false });
      this.edit(as, file.text); // The user may have typed on meanwhile.
      if (!isOwn) this.dispatchEvent(new CustomEvent("rename", { detail: { from: name, to: as } }));
      this.#show(this.current === name ? as : this.current);
    });
  }

  close(name) {
    if (this.isDraft(name) && !confirm(`Discard the unsaved changes to ${name}?`)) return;
    this.#forget(name);
    this.dispatchEvent(new Event("edit"));
    this.#show(this.current);
  }

  // One reading or saving at a time, so that each starts from the version that the one before has left.
  #inTurn(action) {
    const done = this.#queue.then(action);
    this.#queue = done.catch(() => {});
    return done;
  }

  // Our draft stands unless it `isSettled`: saved or discarded in another tab.
  async #load(name, isSettled = false) {
    const wasOpen = this.opened.has(name);
    const disk = await ask(`file?${new URLSearchParams({ name })}`).catch((problem) => {
      if (wasOpen || !this.store.get(`draft:${name}`)) throw problem;
      return { text: null };
    });
    const file = this.opened.get(name);
    if (wasOpen && !file) return; // It was closed meanwhile.
    const stored = this.unstored.has(name) ? null : this.store.get(`draft:${name}`);
    const draft = stored ?? (this.isDraft(name) && !isSettled ? file : null);
    if (draft && draft.text !== disk.text) this.#become(name, { ...disk, ...draft, saved: disk.text });
    else if (disk.text !== null) {
      this.store.set(`draft:${name}`, null);
      this.#become(name, { ...disk, saved: disk.text });
    } else if (this.isDraft(name)) {
      this.opened.delete(name); // It was discarded in another tab.
      this.#show(this.current);
    } else if (file) {
      Object.assign(file, { saved: null, version: null }); // It was deleted, so ours is the only copy.
      this.edit(name, file.text);
      this.#show(this.current);
    }
  }

  #become(name, file) {
    const before = this.opened.get(name);
    this.opened.set(name, file);
    if (!before) return;
    if (before.text !== file.text) this.dispatchEvent(new Event("edit"));
    if (["text", "saved", "readOnly"].some((part) => before[part] !== file[part])) this.#show(this.current);
  }

  #forget(name) {
    this.store.set(`draft:${name}`, null);
    this.unstored.delete(name);
    this.opened.delete(name);
  }

  #show(name) {
    const names = [...this.opened.keys()];
    this.current = this.opened.has(name) ? name : (names.at(-1) ?? null);
    this.store.set("tabs", { names, current: this.current });
    this.dispatchEvent(new Event("show"));
  }
}
