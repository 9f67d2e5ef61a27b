// What the user points at, as a level for every element and for every slot of each side.
// Where anything is LIT the rest fades; what is RINGED is the very thing pointed at.

export const LIT = 1;
export const RINGED = 2;

export function emptyFocus(scene) {
  return {
    elements: new Uint8Array(scene.elementCount),
    slots: scene.sides.map((side) => new Uint8Array(side.elements.length)),
    fades: false,
  };
}

function copyOf(base) {
  return { elements: base.elements.slice(), slots: base.slots.map((levels) => levels.slice()), fades: base.fades };
}

// Raise an element, and its holders on every side but one.
function raise(scene, focus, element, level, exceptSide) {
  if (element < 0 || focus.elements[element] >= level) return;
  focus.elements[element] = level;
  for (let number = 0; number < scene.sides.length; number++) {
    if (number === exceptSide) continue;
    const { sorted, starts } = scene.sides[number];
    for (let at = starts[element]; at < starts[element + 1]; at++) focus.slots[number][sorted[at]] = level;
  }
}

export function onElement(scene, base, element) {
  const focus = { ...copyOf(base), element };
  raise(scene, focus, element, RINGED);
  return focus;
}

// `side` is null where `members` are elements, and otherwise they are slots of that side.
export function onGroup(scene, side, members, name) {
  const focus = { ...emptyFocus(scene), fades: true };
  for (const member of members) {
    if (side !== null) focus.slots[side][member] = LIT;
    raise(scene, focus, side === null ? member : scene.sides[side].elements[member], LIT, side);
  }
  return { ...focus, group: { name, side } };
}

// A register lights up all that its thread holds.
export function onSlot(scene, base, side, slot) {
  const ofThread = scene.sides[side].kind === "threads";
  return ringSlot(scene, ofThread ? onGroup(scene, side, scene.sides[side].thread(slot)) : copyOf(base), side, slot);
}

export function ringSlot(scene, focus, side, slot) {
  const element = scene.sides[side].elements[slot];
  raise(scene, focus, element, RINGED);
  focus.slots[side][slot] = RINGED;
  return { ...focus, element, side, slot };
}

// The positions at which `values` has one that passes the test.
export function where(values, test) {
  const found = [];
  for (let at = 0; at < values.length; at++) if (test(values[at])) found.push(at);
  return found;
}
