// Explore and Game. A walk is its list of choices, which is stored with its basis, so that it outlives a reload.

import { button, element } from "./dom.js";
import { Mode, same } from "./mode.js";
import { enliven } from "./report/report.js";

class Walk extends Mode {
  resume() {
    const { basis, choices } = this.store.get(`walk:${this.name}`, {});
    if (basis && !this.running && same(basis.asked, this.asked)) this.run(basis, choices);
  }

  start() {
    this.store.set(`walk:${this.name}`, null);
    return super.start();
  }

  show(answer, choices) {
    const { status, moves, more, log = [], notes = [] } = answer;
    const [isFirst, hadFocus] = [!this.outcome.firstChild, this.root.contains(document.activeElement)];
    const go = (walk) => this.changed.length || this.run(this.basis, walk);
    this.store.set(`walk:${this.name}`, { basis: this.basis, choices });
    const groups = [...Map.groupBy(moves, (move) => move.side).values()].map((group) => {
      const take = ({ choice, action, target }) => button([element("b", {}, action), " → ", target], () => go([...choices, choice]));
      return element("div", {}, group[0].system && element("small", {}, `In ${group[0].system}`), ...group.map(take));
    });
    const rest = more > 0 && element("p", { className: "quiet" }, `${more} more moves are left out.`);
    const controls = element(
      "div",
      { className: "controls" },
      element(
        "div",
        { className: "row" },
        element("p", { className: "status", tabIndex: -1 }, status),
        button("Undo", () => go(choices.slice(0, -1)), { className: "undo", disabled: !choices.length }),
        button("Restart", () => (this.changed.length ? this.start() : go([]))),
      ),
      element("div", { className: "moves" }, ...groups, rest),
    );
    const putBack = held(this.outcome);
    const view = this.place(answer, [], controls);
    controls.querySelector(".moves").append(...view.querySelectorAll(".standing"));
    const lines = (texts) => texts.map((text) => element("li", {}, text));
    view.append(element("ol", { className: "log" }, ...lines(log)), element("ul", { className: "quiet" }, ...lines(notes)));
    putBack();
    enliven(view);
    for (const [walk, target] of this.targets(view, moves, choices)) {
      target.classList.add("clickable");
      target.addEventListener("click", () => go(walk));
    }
    if (hadFocus || !isFirst) controls.querySelector(".status").focus({ preventScroll: true });
    if (isFirst) controls.scrollIntoView();
  }
}

// Notes how the user has set each graph, and returns what sets the graphs of the next step alike.
function held(outcome) {
  const graphs = () => [...outcome.querySelectorAll(".picture:not(:has(.chart))")];
  const parts = (graph) => [graph.querySelector(".fit"), graph.querySelector(".scrolls")];
  const settings = graphs().map(parts).map(([fit, pane]) => [fit.checked, pane.scrollLeft, pane.scrollTop]);
  return () => {
    for (const [index, [fit, pane]] of graphs().map(parts).slice(0, settings.length).entries()) {
      [fit.checked, pane.scrollLeft, pane.scrollTop] = settings[index];
      pane.dataset.steady = true;
    }
  };
}

// The form of `command` with only its models, the common options and the `extra` fields.
const narrowed = (command, question, help, extra = []) => {
  const kept = (test) => command.fields.filter(test);
  return { ...command, question, help, fields: [...kept((f) => f.argument), ...extra, ...kept((f) => f.common)] };
};

export class Explore extends Walk {
  constructor(simulate, shared) {
    const help = "Click a step, any state in its graph, or an earlier row of the run.";
    super("explore", [narrowed(simulate, "Walk through a system.", help)], "Explore", shared);
  }

  // A state is reached by the shortest way that is drawn, or else by going back to its last visit.
  *targets(view, moves, choices) {
    const rows = [...view.querySelectorAll(".steps tr[data-steps]")];
    const back = (row) => choices.slice(0, Number(row.dataset.steps));
    for (const row of rows.slice(0, -1)) yield [back(row), row];
    for (const node of view.querySelector(".picture > .scrolls > .drawing").querySelectorAll(".node:not(.now)")) {
      const { choices: onward, at } = node.dataset;
      if (onward) yield [[...choices, ...onward.split(" ").map(Number)], node];
      else if (at) yield [back(rows[at.split(" ").at(-1)]), node];
    }
  }
}

export class Game extends Walk {
  constructor(bisim, shared) {
    const rules =
      "The attacker moves in either system, and the defender must match the action in the other. " +
      "Who cannot move loses. The defender wins if a pair of states comes up again.";
    const losing = "the side that must lose";
    const extra = [
      { name: "equivalence", label: "--equivalence", choices: ["weak", "strong"], default: "weak" },
      { name: "person", label: "you play", choices: [losing, "attacker", "defender"], default: losing },
    ];
    const command = narrowed(bisim, "Play the bisimulation game against the checker.", rules, extra);
    command.fields = command.fields.map((field) => (field.argument ? { ...field, many: false } : field));
    super("game", [command], "Play", shared);
  }

  // A state can be clicked if exactly one move leads to it.
  *targets(view, moves, choices) {
    const graphs = view.querySelectorAll(".picture > .scrolls > .drawing");
    for (const { side, state, choice } of moves) {
      const node = graphs[side].querySelector(`[data-state="${state}"]`);
      if (node && moves.filter((move) => move.side === side && move.state === state).length === 1) yield [[...choices, choice], node];
    }
  }
}
