// One layout's table, read both ways: the element in a slot, and the slots that hold an element.

export function sizeOf(axes) {
  return axes.reduce((product, axis) => product * axis.size, 1);
}

// The value of each axis at a row-major number.
export function unravel(number, axes) {
  const values = [];
  for (let at = axes.length - 1; at >= 0; at--) {
    values[at] = number % axes[at].size;
    number = Math.floor(number / axes[at].size);
  }
  return values;
}

export class Side {
  constructor(data, elementCount) {
    Object.assign(this, data);
    const elements = this.elements;
    const starts = (this.starts = new Int32Array(elementCount + 1));
    for (let slot = 0; slot < elements.length; slot++) if (elements[slot] >= 0) starts[elements[slot] + 1]++;
    for (let element = 0; element < elementCount; element++) starts[element + 1] += starts[element];
    const next = starts.slice();
    const sorted = (this.sorted = new Int32Array(starts[elementCount]));
    for (let slot = 0; slot < elements.length; slot++) if (elements[slot] >= 0) sorted[next[elements[slot]]++] = slot;
  }

  holders(element) {
    return this.sorted.subarray(this.starts[element], this.starts[element + 1]);
  }

  copies(element) {
    return element < 0 ? 0 : this.starts[element + 1] - this.starts[element];
  }

  firstHolder(element) {
    return this.copies(element) ? this.sorted[this.starts[element]] : -1;
  }

  // A function from a slot to the value of one input; 0 for an input that the layout lacks.
  reader(name) {
    const at = this.inputs.findIndex((input) => input.name === name);
    if (at < 0) return () => 0;
    const [stride, size] = [sizeOf(this.inputs.slice(at + 1)), this.inputs[at].size];
    return (slot) => ((slot / stride) | 0) % size;
  }

  values(slot) {
    return new Map(unravel(slot, this.inputs).map((value, at) => [this.inputs[at].name, value]));
  }

  // Every register of the thread that has this slot.
  thread(slot) {
    const at = this.inputs.findIndex((input) => input.name === "register");
    if (at < 0) return [slot];
    const stride = sizeOf(this.inputs.slice(at + 1));
    const first = slot - stride * this.values(slot).get("register");
    return Int32Array.from({ length: this.inputs[at].size }, (_, register) => first + stride * register);
  }
}
