// The photos that an action is for, by their positions in a view: one, or several that are ticked.
export class Target {
  current = 0; // Among the ticked ones, if there are any. After the last photo, it is past the end.
  ticked = new Set();
  #range = null; // While Shift is held: where it began, and what was ticked before.

  constructor(length) {
    this.length = length;
  }

  get positions() {
    if (this.ticked.size) return [...this.ticked].sort((a, b) => a - b);
    return this.current < this.length ? [this.current] : [];
  }

  get isWhole() {
    return this.ticked.size === this.length;
  }

  // That photo alone.
  moveTo(position) {
    this.#range = null;
    this.ticked = new Set();
    this.current = Math.max(0, Math.min(this.length - 1, position));
  }

  extendTo(position) {
    const range = this.#range ?? { start: Math.min(this.current, this.length - 1), before: this.ticked };
    this.moveTo(position);
    this.#range = range;
    this.ticked = new Set(range.before);
    const last = Math.max(range.start, this.current);
    for (let at = Math.max(0, Math.min(range.start, this.current)); at <= last; at++) this.ticked.add(at);
  }

  toggle(position) {
    if (position >= this.length) return;
    this.#range = null;
    if (!this.ticked.delete(position)) this.ticked.add(position);
    this.current = [...this.ticked].at(-1) ?? position;
  }

  tickAll(isWanted) {
    this.moveTo(this.current);
    if (isWanted) this.ticked = new Set(Array(this.length).keys());
  }

  // Goes to the photo after these, which have been dealt with.
  pass(positions) {
    this.moveTo(0);
    this.current = positions.at(-1) + 1;
  }
}
