import { byId, make } from "./dom.js";

const MOST_OPTIONS = 8;

// Resolves to the typed text or a chosen option, or to "" if it is cancelled.
export function ask(question, { value = "", options = [] } = {}) {
  const [dialog, input] = [byId("asker"), byId("answer")];
  let [shown, active] = [[], 0];

  function draw() {
    const typed = input.value.trim();
    const place = (name) => name.toLowerCase().indexOf(typed.toLowerCase());
    const found = options.filter((name) => place(name) >= 0);
    if (typed) found.sort((a, b) => place(a) - place(b) || a.length - b.length);
    shown = found.slice(0, MOST_OPTIONS);
    if (typed && shown[0]?.toLowerCase() !== typed.toLowerCase()) {
      // Only a class that starts with the text goes before it.
      shown.splice(shown.filter((name) => place(name) === 0).length, 0, typed);
    }
    const row = (name, at) => {
      const onclick = () => dialog.close(name);
      const note = options.length && !options.includes(name) && make("small", {}, "new class");
      const properties = { type: "button", onclick, ariaCurrent: at === active };
      return make("li", {}, make("button", properties, make("span", { className: "name" }, name), note));
    };
    byId("options").replaceChildren(...shown.map(row));
  }

  byId("question").textContent = question;
  input.value = value;
  input.oninput = () => {
    active = 0;
    draw();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!step) return dialog.close(shown[active] ?? "");
    active = (active + step + shown.length) % (shown.length || 1);
    draw();
  };
  draw();
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export function showEnlarged(photo, caption) {
  const dialog = byId("viewer");
  dialog.querySelector("img").src = `photo/large/${photo.id}`;
  dialog.querySelector("span").textContent = `${photo.path} · ${caption}`;
  if (!dialog.open) dialog.showModal();
}
