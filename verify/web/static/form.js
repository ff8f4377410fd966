// A command's fields, drawn from the server's description of it. Each value is a list of strings.

import { element } from "./dom.js";

export class Form {
  constructor(root) {
    [this.main, this.more] = root.querySelectorAll(".fields");
    this.fields = [];
  }

  draw(fields, values) {
    this.fields = fields.map((field) => ({ ...field, box: draw(field, values[field.name] ?? []) }));
    const isRare = (field) => field.common && !values[field.name]?.length;
    this.main.replaceChildren(...this.fields.filter((field) => !isRare(field)).map((field) => field.box));
    this.more.replaceChildren(...this.fields.filter(isRare).map((field) => field.box));
    this.more.parentElement.hidden = !this.more.children.length;
  }

  get values() {
    const read = (input) => (input.type === "checkbox" ? (input.checked ? "on" : "") : input.value.trim());
    const typed = (field) => [...field.box.querySelectorAll("input, select")].map(read).filter(Boolean);
    return Object.fromEntries(this.fields.map((field) => [field.name, typed(field)]));
  }

  // The values, with another file in the place of one that is read. It may stand in `FILE:Name` or `Party=FILE`.
  renamed(from, to) {
    const rename = (value) => {
      const start = value.startsWith(from) ? 0 : value.indexOf("=") + 1;
      const isNamed = value.slice(start) === from || value.startsWith(`${from}:`, start);
      return isNamed ? value.slice(0, start) + to + value.slice(start + from.length) : value;
    };
    const { values } = this;
    for (const { name, reads } of this.fields) if (reads) values[name] = values[name].map(rename);
    return values;
  }

  get models() {
    const { values } = this;
    return this.fields.filter((field) => field.argument).flatMap((field) => values[field.name]);
  }
}

// Deals models out to a command's arguments, in order.
export function dealt(fields, models) {
  const left = [...models];
  const argumentFields = fields.filter((field) => field.argument);
  return Object.fromEntries(argumentFields.map((field) => [field.name, left.splice(0, field.many ? Infinity : 1)]));
}

function draw(field, values) {
  const { name, label, help } = field;
  const caption = element("span", {}, label);
  const hint = help && element("small", {}, help);
  if (field.flag) {
    const box = element("input", { type: "checkbox", name, checked: values.length > 0 });
    return element("div", { className: "field" }, element("label", {}, box, " ", caption), hint);
  }
  const className = field.argument || field.name === "formula" ? "field wide" : "field";
  const inputs = field.choices ? choice(field, values[0]) : texts(field, values);
  return element("div", { className }, caption, inputs, hint);
}

function choice({ name, label, choices, default: usual }, value) {
  const offered = new Set([...choices, value ?? choices[0]]); // A value from another form is never dropped in silence.
  const options = [...offered].map((choice) => new Option(choice, choice === usual ? "" : choice));
  const select = element("select", { name, ariaLabel: label }, !usual && new Option("(default)", ""), ...options);
  select.value = value && value !== usual ? value : "";
  return select;
}

// A field that repeats always has an empty box at its end.
function texts({ name, label, hint, file, many, argument }, values) {
  const list = element("div", { className: "inputs" });
  const add = (value) => {
    const placeholder = list.children.length ? "another (optional)" : argument ? "FILE or FILE:Name" : hint;
    const input = element("input", { name, value, placeholder, ariaLabel: label, spellcheck: false });
    if (file) input.setAttribute("list", "models");
    list.append(input);
  };
  values.forEach(add);
  if (many || !values.length) add("");
  if (many) list.addEventListener("input", () => list.lastChild.value && add(""));
  return list;
}
