// Puts the workbench together.

import { byId } from "./dom.js";
import { Editor } from "./editor.js";
import { Files } from "./files.js";
import { Check, same } from "./mode.js";
import { pick } from "./picker.js";
import { ask } from "./server.js";
import { Store } from "./store.js";
import { Explore, Game } from "./walks.js";

const WATCH = 2000; // Milliseconds between looks at the files behind an outcome.

const { folder, commands, examples } = await ask("setup").catch((problem) => {
  Object.assign(document.body, { textContent: problem.message, inert: false });
  throw problem;
});
const store = new Store(folder);
const files = new Files(store);
const editor = new Editor(files, suggestModels);
const shared = { store, files, editor, attempt };
const named = (name) => commands.find((command) => command.name === name);
const modes = {
  check: new Check(commands, shared),
  explore: new Explore(named("simulate"), shared),
  game: new Game(named("bisim"), shared),
};
let listing = await ask("files");
let mode, watching;

// Runs an action on files, and shows what it returns or why it failed.
async function attempt(action) {
  try {
    byId("notice").textContent = (await action()) ?? "";
  } catch (problem) {
    byId("notice").textContent = `⚠ ${problem.message}`;
  }
}

function suggestModels() {
  const open = [...files.opened.keys()];
  const picks = open.flatMap((name) => (editor.picks.get(name) ?? []).map((pick) => `${name}:${pick}`));
  const folders = listing.own.filter((name) => name.includes("/")).map((name) => name.replace(/\/[^/]*$/, ""));
  byId("models").replaceChildren(...[...new Set([...open, ...picks, ...listing.own, ...folders])].map((name) => new Option(name)));
}

function switchTo(name) {
  const [from, { check }] = [mode, modes];
  mode = modes[name];
  store.set("mode", name);
  editor.retract();
  for (const other of Object.values(modes)) other.root.hidden = other !== mode;
  for (const tab of document.querySelectorAll("[data-mode]")) tab.ariaCurrent = tab.dataset.mode === name;
  // A walk follows each new check, so that it cannot seem to contradict the verdict. An empty form follows any other.
  const suffices = check.command.hasModels && check.form.models.length >= (mode === modes.game ? 2 : 1);
  if (from && mode !== check && suffices && !same(store.get(`followed:${name}`), check.asked)) mode.adopt(check);
  else if (from?.command.hasModels && from.form.models.length && !mode.form.models.length) mode.adopt(from);
  for (const walk of [from, mode]) if (walk) store.set(`followed:${walk.name}`, check.asked);
  mode.resume?.();
  mode.watch();
}

function watchSoon(delay) {
  clearTimeout(watching);
  const own = (watching = setTimeout(async () => {
    if (!document.hidden) await mode?.watch();
    if (watching === own) watchSoon(WATCH);
  }, delay));
}

async function startExample({ command, values }) {
  switchTo("check");
  for (const walk of ["explore", "game"]) store.set(`followed:${walk}`, null);
  modes.check.fill(command, values);
  const known = new Set([...listing.own, ...listing.examples]);
  const names = modes.check.form.models.map((model) => model.split(":")[0]).filter((name) => known.has(name));
  for (const name of names) await files.open(name).catch(() => {}); // Not every model is text.
  await modes.check.start();
}

async function showFiles() {
  listing = await ask("files");
  const titled = (name) => (listing.copies.includes(name) ? `${name} (your copy of the example)` : name);
  const entries = (group, names) => names.map((name) => ({ group, title: titled(name), choose: () => attempt(() => open(name)) }));
  const all = [...entries("In this folder", listing.own), ...entries("Shipped examples", listing.examples)];
  pick("Open a file", all, { upload: true });
}

async function open(name) {
  if (!mode.form.models.length) mode.choose(mode.command.name, [name]); // Also if it cannot be edited.
  await files.open(name);
  editor.text.focus();
}

async function create() {
  const name = prompt("Name of the new file. Its extension says its notation, such as .ccs, .fsa or .gfsa.", "model.ccs");
  if (!name) return;
  await files.create(name);
  await open(name);
}

async function save(as = files.current) {
  if (!as) return;
  await files.save(files.current, as);
  return `Saved ${as}.`;
}

async function upload() {
  byId("picker").close();
  const chosen = [...byId("uploads").files];
  byId("uploads").value = "";
  for (const file of chosen) {
    const { text, style } = await ask(`decode?${new URLSearchParams({ name: file.name })}`, file);
    await files.draft(file.name, text, style);
  }
}

function showExamples() {
  const entry = (example) => ({ ...example, group: example.topic, choose: () => attempt(() => startExample(example)) });
  pick("Start from an example", examples.map(entry));
}

const actions = {
  "show-examples": showExamples,
  "show-files": showFiles,
  "new": create,
  "save": () => save(),
  "save-as": () => save(prompt("Save as", files.current)),
  "upload": () => byId("uploads").click(),
};
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", () => attempt(action));
for (const tab of document.querySelectorAll("[data-mode]")) tab.addEventListener("click", () => switchTo(tab.dataset.mode));
byId("uploads").addEventListener("change", () => attempt(upload));
files.addEventListener("show", suggestModels);
files.addEventListener("edit", () => {
  byId("notice").textContent = files.unstored.size ? "⚠ The browser has no room to keep these edits. Save them." : "";
  watchSoon(100);
});
window.addEventListener("beforeunload", (event) => files.unstored.size && event.preventDefault());
window.addEventListener("focus", () => files.refresh());
window.addEventListener("keydown", (event) => {
  const shortcut = (event.ctrlKey || event.metaKey) && { s: () => attempt(save), Enter: () => mode.start() }[event.key];
  if (!shortcut) return;
  event.preventDefault();
  shortcut();
});

byId("folder").textContent = folder;
byId("asking").append(...Object.values(modes).map(({ root }) => root));
await files.restore();
switchTo(store.get("mode", "check"));
watchSoon(WATCH);
document.body.inert = false; // Until now, a click would have been lost.
