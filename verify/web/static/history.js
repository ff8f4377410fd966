// Undo and redo for one file. A browser keeps one history for the whole page, and drops it when a script sets a text.

const PAUSE = 700; // Milliseconds without typing that end a step.

export class History {
  #done = [];
  #undone = [];
  #typedAt = -Infinity;

  constructor(text) {
    this.text = text;
  }

  // Keys that are `typed` in quick succession make one step.
  record(text, typed = false) {
    if (text === this.text) return;
    const goesOn = typed && performance.now() - this.#typedAt < PAUSE;
    const before = goesOn ? applied(this.#done.pop(), this.text) : this.text;
    this.#done.push(change(text, before));
    this.#undone = [];
    this.#typedAt = typed ? performance.now() : -Infinity;
    this.text = text;
  }

  // Each gives the place for the caret, or nothing if there is no step left.
  undo() {
    return this.#move(this.#done, this.#undone);
  }

  redo() {
    return this.#move(this.#undone, this.#done);
  }

  #move(from, to) {
    const step = from.pop();
    if (!step) return undefined;
    const text = applied(step, this.text);
    to.push(change(text, this.text));
    this.text = text;
    this.#typedAt = -Infinity;
    return step.start + step.inserted.length;
  }
}

// What turns one text into the other. It holds only the part that differs, since files may be large.
function change(from, to) {
  let [start, tail] = [0, 0];
  const shorter = Math.min(from.length, to.length);
  while (start < shorter && from[start] === to[start]) start++;
  while (start + tail < shorter && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  return { start, end: from.length - tail, inserted: to.slice(start, to.length - tail) };
}

const applied = ({ start, end, inserted }, text) => text.slice(0, start) + inserted + text.slice(end);
