// What outlives a reload: the browser's storage, kept apart for each folder.

export class Store {
  constructor(folder) {
    this.prefix = `verify:${JSON.stringify(folder)}:`;
  }

  get(key, otherwise = null) {
    return JSON.parse(localStorage.getItem(this.prefix + key)) ?? otherwise;
  }

  // Returns false if the browser has no room for it.
  set(key, value) {
    try {
      if (value === null) localStorage.removeItem(this.prefix + key);
      else localStorage.setItem(this.prefix + key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  // Tells of each value that another of the browser's tabs sets, under a key that has this start.
  watch(start, listener) {
    const whole = this.prefix + start;
    window.addEventListener("storage", ({ key }) => {
      if (key?.startsWith(whole)) listener(key.slice(whole.length), this.get(key.slice(this.prefix.length)));
    });
  }

  keys(start) {
    const whole = this.prefix + start;
    return Object.keys(localStorage).filter((key) => key.startsWith(whole)).map((key) => key.slice(whole.length));
  }
}
