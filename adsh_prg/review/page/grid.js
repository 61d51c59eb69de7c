// The photos of one view: paging, the current one, and the selection.
import { call } from "./api.js";
import { showEnlarged } from "./dialogs.js";
import { byId, make, percent } from "./dom.js";

const PAGE = 96;

function captionOf({ label, setAside, guess, confidence }) {
  if (setAside) return ["", "Set aside"];
  if (label) return [`✓ ${label}`, guess && guess !== label && confidence === null ? ` or ${guess}?` : ""];
  return ["", guess ? `${guess}? ${confidence === null ? "" : percent(confidence)}` : "No label"];
}

export class Grid {
  #list = byId("grid");
  #view = "";
  #order = [];
  #shown = []; // of { photo, card }
  #selected = new Set(); // positions in #shown
  #current = 0;
  #loading = null;

  constructor(onChange, onError) {
    this.onChange = onChange;
    const extend = ([entry]) => entry.isIntersecting && this.#extend().catch(onError);
    const options = { root: this.#list.parentElement, rootMargin: "600px" };
    this.observer = new IntersectionObserver(extend, options);
  }

  async show(view, order) {
    [this.#view, this.#order, this.#shown, this.#current] = [view, order, [], 0];
    this.#loading = null;
    this.#selected.clear();
    this.#list.replaceChildren();
    this.#list.parentElement.scrollTop = 0;
    await this.#extend();
    this.#mark();
  }

  // The photos that an action applies to.
  get chosen() {
    const positions = this.#selected.size ? [...this.#selected] : [this.#current];
    return positions.filter((at) => this.#shown[at]).map((at) => this.#shown[at].photo);
  }

  get columns() {
    return getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
  }

  move(steps, selecting = false) {
    const to = Math.max(0, Math.min(this.#shown.length - 1, this.#current + steps));
    if (selecting) this.#selectTo(to);
    this.#current = to;
    this.#mark();
    this.#shown[to]?.card.scrollIntoView({ block: "nearest" });
  }

  // Goes to the photo after those that were chosen.
  advance() {
    const last = [...this.#selected].reduce((a, b) => Math.max(a, b), this.#current);
    this.#selected.clear();
    this.move(last + 1 - this.#current);
  }

  goTo(id) {
    const at = this.#shown.findIndex(({ photo }) => photo.id === id);
    if (at >= 0) this.move(at - this.#current);
  }

  toggle(at = this.#current) {
    if (!this.#selected.delete(at)) this.#selected.add(at);
    this.#current = at;
    this.#mark();
  }

  selectAll(wanted) {
    this.#selected = new Set(wanted ? this.#shown.keys() : []);
    this.#mark();
  }

  enlarge() {
    const { photo } = this.#shown[this.#current] ?? {};
    if (photo) showEnlarged(photo, captionOf(photo).join(""));
  }

  // Shows these photos, or all, as the server has them.
  async refresh(ids = null) {
    const wanted = ids && new Set(ids);
    const entries = this.#shown.filter(({ photo }) => !wanted || wanted.has(photo.id));
    const photos = await this.#fetch(entries.map(({ photo }) => photo.id));
    entries.forEach((entry, at) => {
      Object.assign(entry.photo, photos[at]); // in place, for the changes that wait their turn
      this.#describe(entry);
    });
    this.#mark();
  }

  #fetch(ids) {
    return call("photos", { ids, view: this.#view });
  }

  #extend() {
    const shown = this.#shown;
    const ids = this.#order.slice(shown.length, shown.length + PAGE);
    if (this.#loading || !ids.length) return this.#loading ?? Promise.resolve();
    const append = (photos) => {
      if (shown !== this.#shown) return; // Another view has come since.
      for (const photo of photos) shown.push(this.#entry(photo, shown.length));
      this.observer.disconnect(); // Observing anew asks again, in case the page is still short.
      this.observer.observe(byId("more"));
    };
    const done = () => shown === this.#shown && (this.#loading = null);
    return (this.#loading = this.#fetch(ids).then(append).finally(done));
  }

  #entry(photo, at) {
    const button = (className, title, sign) => make("button", { className, title, tabIndex: -1 }, sign);
    const card = make(
      "li",
      { className: "card", id: `photo-${photo.id}`, role: "option", title: photo.path },
      make("img", { src: `photo/small/${photo.id}`, alt: photo.path, loading: "lazy", draggable: false }),
      button("tick", "Select", "✓"),
      button("zoom", "Enlarge", "⤢"),
      make("p", { className: "name" }),
    );
    card.ondblclick = (event) => event.target.tagName !== "BUTTON" && this.enlarge();
    card.onclick = (event) => {
      const pressed = event.target.className;
      this.#list.focus({ preventScroll: true });
      if (event.shiftKey) return this.move(at - this.#current, true);
      if (event.ctrlKey || event.metaKey || pressed === "tick") return this.toggle(at);
      this.#selected.clear();
      this.move(at - this.#current);
      if (pressed === "zoom") this.enlarge();
    };
    this.#list.append(card);
    return this.#describe({ photo, card });
  }

  #describe(entry) {
    const { photo, card } = entry;
    const [label, note] = captionOf(photo);
    card.classList.toggle("labelled", Boolean(label));
    card.classList.toggle("aside", photo.setAside);
    card.lastChild.replaceChildren(label, make("span", { className: "quiet" }, note));
    return entry;
  }

  #selectTo(to) {
    for (let at = Math.min(to, this.#current); at <= Math.max(to, this.#current); at++) {
      this.#selected.add(at);
    }
  }

  #mark() {
    this.#shown.forEach(({ card }, at) => {
      card.classList.toggle("current", at === this.#current);
      card.ariaSelected = this.#selected.has(at);
    });
    this.#list.setAttribute("aria-activedescendant", this.#shown[this.#current]?.card.id ?? "");
    if (byId("viewer").open) this.enlarge();
    this.onChange();
  }
}
