// Elements and slots in words.
import { unravel } from "./side.js";

const MOST_SLOTS_NAMED = 3;

export function coordinate(scene, element) {
  return `(${unravel(element, scene.dims).join(", ")})`;
}

// Ascending numbers, briefly, as in the figures: "4-7", "0,2", "1,5..29"; null where there is no short way.
export function listing(values) {
  const step = values[1] - values[0];
  const even = values.every((value, at) => value === values[0] + at * step);
  if (even && step === 1) return `${values[0]}-${values.at(-1)}`;
  if (even && values.length > 3) return `${values[0]},${values[1]}..${values.at(-1)}`;
  return values.length <= 16 ? values.join(",") : null;
}

// A listing for each input, if the slots are every combination of those values.
export function combinations(side, slots, names) {
  const values = names.map((name) => [...new Set(slots.map(side.reader(name)))].sort((a, b) => a - b));
  const listed = values.map(listing);
  const complete = values.reduce((product, each) => product * each.length, 1) === slots.length;
  return complete && !listed.includes(null) ? listed : null;
}

export function slotWords(side, slot, names = side.shown) {
  return names.map((name) => `${name} ${side.reader(name)(slot)}`).join(", ");
}

export function slotsWords(side, slots) {
  const listed = combinations(side, slots, side.shown);
  if (listed) return side.shown.map((name, at) => `${name} ${listed[at]}`).join(", ");
  const named = [...slots.slice(0, MOST_SLOTS_NAMED)].map((slot) => slotWords(side, slot));
  const more = slots.length - named.length;
  return [...named, ...(more ? [`and ${more} more`] : [])].join("; ");
}

// The ways to label an element's cell with its holders, fullest first. Each is a list of lines.
export function holderLabels(side, element, bare) {
  const slots = side.holders(element);
  if (!slots.length) return [];
  const first = side.values(slots[0]);
  if (side.kind === "map") return [[side.shown.map((name) => first.get(name)).join(",")]];
  if (side.kind === "memory") {
    return [[`${first.get("offset")}`, ...(side.letters.block ? [`b${first.get("block")}`] : [])]];
  }
  const names = Object.keys(side.letters);
  const lines = (values) => {
    const [head, ...rest] = names.map((name, at) => side.letters[name] + values[at]);
    return rest.length ? [head, rest.join(" ")] : [head];
  };
  const one = names.map((name) => first.get(name));
  const every = (slots.length > 1 && slots.length <= 1024 && combinations(side, slots, names)) || one;
  return [lines(every), lines(one), [`${first.get(bareName(side, bare))}`]];
}

// The input that a bare number in a cell gives.
export function bareName(side, tintName) {
  return tintName in side.letters ? tintName : Object.keys(side.letters)[0];
}
