import { byId, make, plain } from "./dom.js";
import { inTurn, isBusy } from "./queue.js";

let drawLatestList; // By its turn, another question may have taken the dialog.

const folded = (name) => name.normalize().toLowerCase().replace(/\s+/g, " ");
const isSame = (name, typed) => folded(name) === folded(typed);

// What was typed comes first, since it means itself. The classes that hold it follow.
export function choicesFor(typed, options, allowsNew) {
  if (!typed) return options;
  const place = ({ name }) => (isSame(name, typed) ? 0 : plain(name).indexOf(plain(typed)) + 1 || -1);
  const found = options.filter((option) => place(option) >= 0);
  found.sort((a, b) => place(a) - place(b) || a.name.length - b.name.length);
  const isKnown = found.length && isSame(found[0].name, typed);
  return isKnown || !allowsNew ? found : [{ name: typed, isNew: true }, ...found];
}

// Calls `then` with { name, number, isNew } as soon as one is chosen, before any further key is
// handled. Actions that are still waiting may change what `options()` gives, so a choice that was
// only typed also has the `typed` text, to be matched again after them.
export function ask(question, { value = "", options = () => [], allowsNew = true, newNote = "new class" }, then) {
  const [dialog, input] = [byId("asker"), byId("answer")];
  let [shown, active] = [[], value ? 0 : -1]; // Nothing is marked until the user types or moves.

  function choose(choice) {
    dialog.close();
    then(choice);
  }

  function draw() {
    shown = choicesFor(input.value.trim(), options(), allowsNew);
    active = Math.min(active, Math.max(shown.length - 1, 0));
    const rows = shown.map((choice, at) => {
      const name = make("span", { className: "name" }, choice.name);
      const note = make("small", { className: "quiet" }, choice.isNew ? newNote : choice.note);
      return make("li", {}, make("button", { onclick: () => choose(choice), ariaCurrent: at === active }, name, note));
    });
    byId("options").replaceChildren(...rows);
    rows[active]?.scrollIntoView({ block: "nearest" });
  }

  byId("question").textContent = question;
  byId("cancel").onclick = () => dialog.close();
  input.value = value;
  input.oninput = () => {
    const [first] = choicesFor(input.value.trim(), options(), allowsNew);
    active = first && isSame(first.name, input.value.trim()) ? 0 : -1;
    draw();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Tab: event.shiftKey ? -1 : 1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!shown.length) return;
    const typed = input.value.trim();
    if (!step && active === 0 && isSame(shown[0].name, typed)) return choose({ ...shown[0], typed });
    if (!step) return active >= 0 && choose(shown[active]);
    active = (Math.max(active + step, -1) + shown.length) % shown.length;
    draw();
  };
  dialog.showModal();
  draw();
  input.select();
  drawLatestList = draw;
  if (isBusy()) inTurn(() => drawLatestList());
}

export function confirmed(warning, verb) {
  const dialog = byId("confirmer");
  byId("warning").textContent = warning;
  dialog.querySelector(".primary").textContent = verb;
  dialog.showModal();
  return new Promise((resolve) => {
    // The close event comes too late for a yes: the next key could overtake what was confirmed.
    dialog.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      resolve(event.submitter.value === "yes");
    };
    dialog.onclose = () => dialog.open || resolve(false); // If it is open, an earlier question closed.
  });
}
