// The views, and the address that names one together with a place in it.
export const VIEWS = {
  next: {
    title: "Label next",
    about: "The photos that would teach the most: typical ones that no label covers, and doubted ones.",
    empty: "Nothing is waiting for a label. If you have given some, retrain for new suggestions.",
  },
  checks: {
    title: "Checks",
    about:
      "Photos drawn at random, with the guess hidden. They judge the model and never train it. " +
      "Label them in order, the hard ones too. They give the score and any promise, once you retrain.",
    empty: "No check has been drawn yet.",
  },
  look: {
    title: "What to accept",
    about: "Say what you need. The photos below are those that then still need a look.",
    empty: "",
  },
  doubtful: {
    title: "Doubtful",
    about: "The other labels speak against these. Accept the proposal, or keep the label.",
    empty: "No label is in doubt. New labels are checked when you retrain.",
  },
  unfamiliar: {
    title: "Unfamiliar",
    about: "Unlabelled photos, from the least like any labelled one. Give strays a class, or set them aside.",
    empty: "Every photo has a label.",
  },
  mixups: {
    title: "Mix-ups",
    about: "What the scored photos were taken for, by a model that had not seen their labels.",
    empty: "No scored photo was taken for another class.",
  },
  all: { title: "All photos", about: "In the order of their paths.", empty: "All photos are set aside." },
  aside: { title: "Set aside", about: "These are left out of training.", empty: "No photo is set aside." },
  disputed: {
    title: "Disputed",
    about: "People who worked in different copies disagree on these. They do not train until you give them a label.",
    empty: "Nothing is disputed.",
  },
  held: {
    title: "Held back",
    about: "These names held other pictures when they were labelled. Accept the old label if it still fits.",
    empty: "No label is held back.",
  },
};

export function textsOf({ view, name, other, reversed }) {
  const further = {
    class: {
      title: name,
      about: `Labelled or predicted so, with the ${reversed ? "least" : "most"} certain first.`,
      empty: "No photo has this class yet.",
    },
    search: { title: `Named “${name}”`, about: "The photos with that in their path. * stands for any text.", empty: "No path holds that." },
    words: { title: `Showing “${name}”`, about: "All photos, from the one that fits those words best.", empty: "" },
    similar: { title: `Like ${name}`, about: "That photo, and then the most similar.", empty: "" },
    confused: {
      title: `${name}, taken for ${other}`,
      about: "By a model that had not seen their labels. A label may be wrong too.",
      empty: "Retrain to see these photos.",
    },
  };
  return VIEWS[view] ?? further[view];
}

// `photo` is the path of the target, and `top` says how far from it the window starts.
export function addressOf({ view, name, other, reversed }, { photo, top } = {}) {
  const parts = Object.entries({ view, name, other, reversed, photo, top }).filter(([, value]) => value);
  return `#${new URLSearchParams(parts)}`;
}

export function readAddress() {
  const { view, name = "", other = "", reversed, photo, top } = Object.fromEntries(
    new URLSearchParams(location.hash.slice(1)),
  );
  const place = { view, name, other, reversed: Boolean(reversed) };
  return textsOf(place) ? [place, { photo, top: Number(top ?? 0) }] : [{ view: "next", name: "", other: "" }, {}];
}
