// What the user does takes effect in order, each once the one before is saved. So the frame never
// runs ahead of the disk, and after a failure the keys that were pressed meanwhile do nothing.
import { complain } from "./messages.js";

const waiting = [];

export const isBusy = () => waiting.length > 0;

// For an action that did nothing, since the later ones counted on it.
export function dropWaiting() {
  waiting.length = 1;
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
      waiting.shift();
    } catch (error) {
      waiting.length = 0;
      complain(error);
    }
  }
}
