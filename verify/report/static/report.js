// Brings a verdict's view to life. The page says when each element is current, so this knows no models.

export function enliven(root) {
  for (const button of root.querySelectorAll("[data-seek]")) {
    button.addEventListener("click", () => seek(root, button.dataset.seek));
  }
  const stage = root.querySelector(".stage");
  if (!stage) return;
  const last = Number(stage.dataset.last);
  showMoment(stage, last);
  if (stage.querySelector(".stepper")) wireStepper(stage, last);
  // A pane is also resized when it is first shown.
  const panes = new ResizeObserver((resized) => {
    for (const { target } of resized) {
      const atEnd = stage.querySelector(`.steps .now[data-at="${last}"]`);
      const suspect = [...target.querySelectorAll(".suspect")].sort((a, b) => a.dataset.rank - b.dataset.rank)[0];
      const ending = suspect ?? target.querySelector(".named, tfoot small");
      reveal((atEnd || !last ? ending : null) ?? [...target.querySelectorAll(".now")].at(-1));
    }
  });
  for (const pane of stage.querySelectorAll(".scrolls")) panes.observe(pane);
}

// In a notebook the page stands in a frame, which should be as tall as the page.
export function fitFrame() {
  const frame = window.frameElement;
  if (!frame) return;
  new ResizeObserver(() => (frame.style.height = `${document.body.offsetHeight + 2}px`)).observe(document.body);
}

function wireStepper(stage, last) {
  const slider = stage.querySelector(".stepper input");
  const go = (moment) => {
    slider.value = moment; // The slider keeps it in range.
    showMoment(stage, slider.valueAsNumber);
  };
  const moves = {
    first: () => go(0),
    back: () => go(slider.valueAsNumber - 1),
    next: () => go(slider.valueAsNumber + 1),
    last: () => go(last),
  };
  const keys = { Home: moves.first, ArrowLeft: moves.back, ArrowRight: moves.next, End: moves.last };
  slider.addEventListener("input", () => go(slider.value));
  for (const button of stage.querySelectorAll("[data-move]")) {
    button.addEventListener("click", moves[button.dataset.move]);
    button.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
  }
  for (const row of stage.querySelectorAll(".steps tr[data-at]")) {
    row.addEventListener("click", () => go(row.dataset.at));
  }
}

function showMoment(stage, moment) {
  for (const element of stage.querySelectorAll(".now")) element.classList.remove("now");
  for (const element of stage.querySelectorAll(`[data-at~="${moment}"]`)) {
    element.classList.add("now");
    reveal(element);
  }
  const stepper = stage.querySelector(".stepper");
  if (!stepper) return;
  const steps = [...stage.querySelectorAll(".steps .now .step")];
  const said = steps.map((step) => step.textContent.trim().replace(/\s+/g, " ").replace(" ", ": "));
  stepper.querySelector("output").textContent = [...new Set(said)].join("  |  ") || "At the start";
  for (const button of stepper.querySelectorAll("[data-move]")) {
    const limit = ["first", "back"].includes(button.dataset.move) ? 0 : Number(stage.dataset.last);
    button.ariaDisabled = moment === limit; // A disabled button would lose the keyboard's focus.
  }
}

// Scrolls the element's own pane, and never the page.
function reveal(element) {
  const pane = element?.closest(".scrolls");
  if (!pane) return;
  const inner = element.getBoundingClientRect();
  const outer = pane.getBoundingClientRect();
  const slack = pane.dataset.steady ? 0 : 1; // A pane in which the user clicks moves only if it must.
  const offset = (start, end, margin) => {
    const visible = inner[start] >= outer[start] + margin && inner[end] <= outer[end] - margin;
    return visible ? 0 : (inner[start] + inner[end] - outer[start] - outer[end]) / 2;
  };
  pane.scrollBy(offset("left", "right", (slack * outer.width) / 3), offset("top", "bottom", (slack * outer.height) / 4));
}

export function seek(root, name) {
  for (const element of root.querySelectorAll(".sought")) element.classList.remove("sought");
  const found = root.querySelectorAll(`[data-name="${name}"]`);
  for (const element of found) element.classList.add("sought");
  if (!found.length) return;
  if (found[0].tabIndex < 0) found[0].tabIndex = -1;
  found[0].focus({ preventScroll: true });
  found[0].scrollIntoView({ block: "center", inline: "nearest" });
}
