// The framed photo and the selected ones, by their positions in a view.
export class Selection {
  current = 0; // After the last photo has been dealt with, it is past the end.
  selected = new Set();
  #range = null; // While Shift is held: where it began, and what was selected before.

  constructor(length) {
    this.length = length;
  }

  get chosen() {
    if (this.selected.size) return [...this.selected].sort((a, b) => a - b);
    return this.framed;
  }

  get framed() {
    return this.current < this.length ? [this.current] : [];
  }

  get isWhole() {
    return this.selected.size === this.length;
  }

  moveTo(position) {
    this.#range = null;
    this.current = Math.max(0, Math.min(this.length - 1, position));
  }

  extendTo(position) {
    const range = this.#range ?? { start: Math.min(this.current, this.length - 1), before: this.selected };
    this.moveTo(position);
    this.#range = range;
    this.selected = new Set(range.before);
    const last = Math.max(range.start, this.current);
    for (let at = Math.max(0, Math.min(range.start, this.current)); at <= last; at++) this.selected.add(at);
  }

  toggle(position) {
    if (position >= this.length) return;
    this.moveTo(position);
    if (!this.selected.delete(position)) this.selected.add(position);
  }

  selectAll(isWanted) {
    this.#range = null;
    this.selected = new Set(isWanted ? Array(this.length).keys() : []);
  }

  // Goes to the photo after these, which have been dealt with.
  pass(positions) {
    this.#range = null;
    for (const position of positions) this.selected.delete(position);
    this.current = positions.at(-1) + 1;
  }
}
