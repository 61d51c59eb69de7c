// What the user does takes effect in order, each once the one before is saved. So the target never
// runs ahead of the disk, and an action that fails, is refused or is cancelled takes the later ones along.
import { complain } from "./messages.js";

const BURST_MS = 400; // Keys that follow each other this closely were typed without a look.
const waiting = [];
let [droppedAt, drops] = [-Infinity, 0];

export const isBusy = () => waiting.length > 0;

// For an action that did nothing, since the later ones counted on it.
export function dropWaiting() {
  waiting.length = Math.min(waiting.length, 1);
  [droppedAt, drops] = [performance.now(), drops + 1];
}

// For a dialog that a key opens. It gives a function that says whether that key was taken along.
export function watchForDrop() {
  const [wasDropped, before] = [isInDroppedBurst(), drops];
  return () => wasDropped || drops !== before;
}

// Whether a key belongs to a burst whose start was dropped.
export function isInDroppedBurst() {
  const isClose = performance.now() - droppedAt < BURST_MS;
  if (isClose) droppedAt = performance.now();
  return isClose;
}

export function inTurn(action) {
  waiting.push(action);
  if (waiting.length === 1) work();
}

async function work() {
  while (waiting.length) {
    try {
      const result = waiting[0]();
      if (result instanceof Promise) await result;
    } catch (error) {
      dropWaiting();
      complain(error);
    }
    waiting.shift();
  }
}
