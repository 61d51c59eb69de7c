// The photos of one view. Only the rows near the window exist, so a view may be of any length.
import { call } from "./api.js";
import { drawCard, makeCard } from "./cards.js";
import { byId, fill } from "./dom.js";
import { complain } from "./messages.js";
import { Target } from "./target.js";

const [GAP, CAPTION, NARROWEST, NARROWEST_ON_A_PHONE, SPARE_ROWS] = [10, 44, 144, 108, 3];

export const SHOWN_OF_TARGET = 4;

export class Grid {
  #list = byId("grid");
  #window = this.#list.parentElement;
  #photos = new Map(); // by id
  #asked = new Set(); // ids
  #requests = 0;
  place = { view: "" };
  version = 0; // the server's newest generation
  order = [];
  target = new Target(0);

  constructor(onDraw) {
    this.onDraw = onDraw;
    this.#window.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.#window);
  }

  show(place, order) {
    Object.assign(this, { place, order, target: new Target(order.length) });
    [this.#photos, this.#asked] = [new Map(), new Set()];
    this.#list.replaceChildren();
    this.#window.scrollTop = 0;
    this.draw();
  }

  // Undefined until it has loaded.
  photoAt(position) {
    return this.#photos.get(this.order[position]);
  }

  async photosAt(positions) {
    const ids = positions.map((at) => this.order[at]);
    const photos = this.#photos;
    const known = new Map(photos); // A refresh may forget some of them while the others load.
    await this.#load(ids.filter((id) => !known.has(id)));
    return ids.map((id) => photos.get(id) ?? known.get(id));
  }

  // Shows the labels as the server has them. No photo moves.
  async refresh() {
    const near = new Set([...this.#near(), ...this.#firstOfTarget()].map((at) => this.order[at]));
    for (const id of this.#photos.keys()) if (!near.has(id)) this.#photos.delete(id);
    this.#asked = new Set(near);
    await this.#load([...near]);
  }

  get layout() {
    const width = this.#list.clientWidth;
    // A proposal and its strength share a line, which needs the full width.
    const narrowest = width < 500 && this.place.view !== "doubtful" ? NARROWEST_ON_A_PHONE : NARROWEST;
    const columns = Math.max(1, Math.floor((width + GAP) / (narrowest + GAP)));
    const side = (width + GAP) / columns - GAP;
    return { columns, side, rowHeight: side + CAPTION + GAP };
  }

  get firstInSight() {
    const { columns, rowHeight } = this.layout;
    return columns * Math.max(0, Math.round((this.#window.scrollTop - this.#list.offsetTop) / rowHeight));
  }

  set firstInSight(position) {
    const { columns, rowHeight } = this.layout;
    const row = Math.floor(position / columns);
    this.#window.scrollTop = row > 0 ? this.#list.offsetTop + row * rowHeight - GAP : 0;
  }

  // At least a third of its picture.
  isInSight(position) {
    const { columns, side, rowHeight } = this.layout;
    const top = this.#list.offsetTop + Math.floor(position / columns) * rowHeight - this.#window.scrollTop;
    return top + (2 * side) / 3 > 0 && top + side / 3 < this.#window.clientHeight;
  }

  // Puts a photo that the view lacks where the target is.
  include(id) {
    if (this.order.includes(id)) return;
    const top = this.#window.scrollTop;
    this.show(this.place, this.order.toSpliced(this.target.current, 0, id));
    this.#window.scrollTop = top;
  }

  // Scrolls as little as brings a photo into sight, with a look at the row after it.
  reveal(position = this.target.current) {
    const { columns, rowHeight } = this.layout;
    const row = Math.floor(Math.min(position, this.order.length - 1) / columns);
    const top = this.#list.offsetTop + row * rowHeight;
    const least = top + 1.3 * rowHeight - this.#window.clientHeight;
    this.#window.scrollTop = Math.min(Math.max(this.#window.scrollTop, least), top - GAP);
    this.draw();
  }

  draw() {
    const { columns, side, rowHeight } = this.layout;
    const { current, ticked } = this.target;
    const near = this.#near();
    this.#list.style.height = `${Math.ceil(this.order.length / columns) * rowHeight}px`;
    fill(this.#list, near, (at) => at, makeCard, (card, at) => {
      const [left, top] = [(at % columns) * (side + GAP), Math.floor(at / columns) * rowHeight];
      Object.assign(card.style, { left: `${left}px`, top: `${top}px`, width: `${side}px` });
      card.id = `photo-${this.order[at]}`;
      card.classList.toggle("current", at === current && !ticked.size);
      card.ariaSelected = ticked.has(at);
      if (this.photoAt(at)) drawCard(card, this.photoAt(at), this.version);
    });
    this.#list.setAttribute("aria-activedescendant", `photo-${this.order[current]}`);
    const wanted = [...near, ...this.#firstOfTarget()].map((at) => this.order[at]);
    const missing = wanted.filter((id) => !this.#photos.has(id) && !this.#asked.has(id));
    for (const id of missing) this.#asked.add(id);
    this.#load(missing).catch(complain);
    this.onDraw();
  }

  // The footer shows these, wherever the window is.
  #firstOfTarget() {
    return this.target.positions.slice(0, SHOWN_OF_TARGET);
  }

  #near() {
    const { columns, rowHeight } = this.layout;
    const first = Math.max(0, this.firstInSight - SPARE_ROWS * columns);
    const rows = Math.ceil(this.#window.clientHeight / rowHeight) + 2 * SPARE_ROWS;
    const length = Math.max(0, Math.min(rows * columns, this.order.length - first));
    return Array.from({ length }, (_, offset) => first + offset);
  }

  async #load(ids) {
    if (!ids.length) return;
    const [photos, request] = [this.#photos, ++this.#requests];
    for (const photo of await call("photos", { ids, ...this.place })) {
      // A slow answer must not replace a later one.
      if (request > (photos.get(photo.id)?.request ?? 0)) photos.set(photo.id, { ...photo, request });
    }
    this.draw();
  }
}
