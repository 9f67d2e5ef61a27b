// Making elements. Strings become text nodes, never markup, so users' text stays text.

export function make(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name || "div");
  node.classList.add(...classes.map((each) => `llx-${each}`));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export function button(text, label, onclick) {
  return make("button", { type: "button", title: label, "aria-label": label, onclick }, text);
}

// Each choice is a value, or [value, text].
export function menu(label, choices, value, choose) {
  const options = choices.map((choice) => [choice, choice].flat()).map(([each, text]) => new Option(text, each));
  const select = make("select", { "aria-label": label, onchange: () => choose(select.value) }, options);
  select.value = value;
  return select;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
