// Undoes packing.py: every packed table in a scene becomes an Int32Array.

function fromFlips({ first, flips }) {
  const table = new Int32Array(2 ** flips.length);
  table[0] = first;
  flips.forEach((flip, bit) => {
    for (let at = 0, half = 2 ** bit; at < half; at++) table[half + at] = table[at] ^ flip;
  });
  return table;
}

async function fromSteps({ steps }) {
  const bytes = Uint8Array.from(atob(steps), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const table = new Int32Array(await new Response(stream).arrayBuffer());
  for (let at = 1; at < table.length; at++) table[at] += table[at - 1];
  return table;
}

export async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if ("flips" in value) return fromFlips(value);
  if ("steps" in value) return fromSteps(value);
  const entries = Object.entries(value).map(async ([key, inner]) => [key, await unpack(inner)]);
  return Object.fromEntries(await Promise.all(entries));
}
