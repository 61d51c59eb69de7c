// What the user needs of the model, and what that takes. The choice outlives a reload.
import { choice } from "./api.js";
import { byId, counted, fill, make, remembered } from "./dom.js";

const form = byId("need");
const { wantsPrecision, precision, wantsRecall, recall, found } = form.elements;
const [FEWEST_DRAWN, TYPING_MS] = [50, 500];

let isTyping = false;

function read() {
  const shareOf = (input) => Number((input.value / 100).toFixed(6));
  const need = {};
  if (wantsPrecision.checked && precision.checkValidity()) need.precision = shareOf(precision);
  if (wantsRecall.checked && recall.checkValidity() && found.value) {
    Object.assign(need, { recall: shareOf(recall), found: found.value });
  }
  return need;
}

// `onTyping` is called as soon as the need starts to change, and `then` once it has.
export function startNeed(onTyping, then) {
  choice.need = remembered.get("need")[0] ?? {};
  wantsPrecision.checked = "precision" in choice.need;
  wantsRecall.checked = "recall" in choice.need;
  for (const input of [precision, recall]) input.value = Number((100 * (choice.need[input.name] ?? 0.95)).toFixed(4));
  form.onsubmit = (event) => event.preventDefault();
  let pause;
  const take = () => {
    isTyping = false;
    if (wantsPrecision.checked) precision.reportValidity();
    if (wantsRecall.checked) recall.reportValidity();
    choice.need = read();
    remembered.set("need", [choice.need]);
    then();
  };
  form.oninput = ({ target }) => {
    if (target.type !== "checkbox") target.closest("p").querySelector("[type=checkbox]").checked = true;
    else target.blur(); // so that keys are for the photos again
    isTyping = true;
    onTyping();
    clearTimeout(pause);
    pause = setTimeout(take, target.type === "number" ? TYPING_MS : 0);
  };
}

// How many checks the button draws.
export function checksToDraw({ decision, drawable }) {
  return Math.min(drawable, Math.max(FEWEST_DRAWN, decision?.missingChecks ?? 0));
}

function nextStep({ decision, hasModel, waitingChecks, newChecks, generation, takenGeneration, drawable }) {
  if (!hasModel) return { text: "Label photos of two classes or more, and train." };
  if (!decision) return { text: "Tick one or both." };
  if (generation > takenGeneration) return { text: "", button: "need-adopt" };
  if (waitingChecks) return { text: `${counted(waitingChecks, "check")} wait for a label, and count against it until then.`, button: "need-checks" };
  if (newChecks) return { text: `This does not use your last ${counted(newChecks, "check")} yet.`, button: "need-retrain" };
  if (!decision.missingChecks) return { text: "" };
  if (decision.missingChecks <= drawable) return { text: "", button: "need-draw" };
  return { text: `Only ${counted(drawable, "photo")} could still be drawn. Ask for less, label more training photos, or add photos.` };
}

export function drawNeed(state) {
  const classes = state.classes.filter(({ isInModel }) => isInModel);
  const isOfThisNeed = !isTyping && choice.need.found && `${state.found.asked}` === choice.need.found;
  const wanted = isOfThisNeed ? `${state.found.now}` : found.value; // Its class may have been merged.
  const update = (option, { name, number }) => Object.assign(option, { value: number, textContent: name });
  fill(found, classes, ({ number }) => number, () => make("option"), update);
  if (classes.some(({ number }) => `${number}` === wanted)) found.value = wanted;
  if (isOfThisNeed) wantsRecall.checked = state.found.now !== null;

  const { text, button } = nextStep(state);
  byId("outcome").textContent = [...(state.decision?.sentences ?? []), text].join(" ");
  for (const each of form.querySelectorAll("#need-steps button")) each.hidden = each.id !== button;
  byId("need-draw").textContent = `Draw ${counted(checksToDraw(state), "check")}`;
  byId("need-retrain").disabled = state.training.running;
  byId("need-files").hidden = !state.decision?.isKept;
  byId("files-note").hidden = !state.decision?.isKept;
}
