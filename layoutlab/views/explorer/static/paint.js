// Drawing a pane's cells, with the figures' marks, and the rings round what is pointed at.
import { CORNER, CROSS, FRAME } from "./cells.js";
import { RINGED } from "./focus.js";

const INK = "#1a1a1a";
const RED = "#b00020";
const STRIPE = 0xc8000000;
const VEIL = 0x90000000;
const SYMBOL_PIXELS = 12; // the smallest cell that takes a symbol; smaller ones get an overlay
const SMALLEST_FONT = 8;
const LETTER_WIDTH = 0.58;
const MOST_RINGS = 256;

// Returns which wording the labels have, or -1, and whether marks became overlays.
export function paintCells(context, cells, raster, marked) {
  const { viewport } = raster;
  const side = Math.min(viewport.across.cell, viewport.down.cell);
  raster.colours(cells.fill).drawOn(context);
  if (side >= 7) paintRules(context, viewport);
  if (side >= SYMBOL_PIXELS) paintSymbols(context, cells.marks, viewport, side);
  else paintOverlays(context, cells.marks, raster, marked);
  paintBorders(context, cells, viewport, side);
  return {
    wording: side >= SMALLEST_FONT ? paintLabels(context, cells, viewport) : -1,
    overlaid: side < SYMBOL_PIXELS,
  };
}

function stroke(context, path, style) {
  context.save();
  Object.assign(context, style).stroke(path);
  context.restore();
}

function snapped(axis, cell) {
  return Math.round((cell - axis.start) * axis.cell * devicePixelRatio) / devicePixelRatio;
}

function paintRules(context, { across, down }) {
  const rule = 1 / devicePixelRatio;
  context.save();
  Object.assign(context, { fillStyle: "#ffffffd0", globalCompositeOperation: "source-atop" });
  for (let column = across.first + 1; column < across.end; column++) {
    context.fillRect(snapped(across, column), 0, rule, down.length);
  }
  for (let row = down.first + 1; row < down.end; row++) context.fillRect(0, snapped(down, row), across.length, rule);
  context.restore();
}

function paintSymbols(context, marks, viewport, side) {
  const [corners, crosses, frames] = [new Path2D(), new Path2D(), new Path2D()];
  const [width, height] = viewport.axes.map((axis) => axis.cell);
  const [tip, arm, line] = [Math.max(5, 0.25 * side), 0.3 * side, side > 24 ? 2 : 1.25];
  viewport.forEachVisible((position) => {
    const [x, y] = viewport.corner(position);
    if (marks[position] & CORNER) {
      corners.moveTo(x + width, y);
      corners.lineTo(x + width, y + tip);
      corners.lineTo(x + width - tip, y);
    }
    for (const slope of marks[position] & CROSS ? [1, -1] : []) {
      crosses.moveTo(x + width / 2 - arm, y + height / 2 - slope * arm);
      crosses.lineTo(x + width / 2 + arm, y + height / 2 + slope * arm);
    }
    if (marks[position] & FRAME) frames.rect(x + 1 + line / 2, y + 1 + line / 2, width - 1 - line, height - 1 - line);
  });
  stroke(context, crosses, { strokeStyle: "#999999", lineWidth: 1 });
  stroke(context, frames, { strokeStyle: RED, lineWidth: line });
  Object.assign(context, { fillStyle: INK }).fill(corners);
}

// A mark that is on every cell needs no overlay: the key says so.
function paintOverlays(context, marks, raster, marked) {
  if (marked[CORNER] === "some") {
    const stripes = Object.assign(document.createElement("canvas"), { width: 6, height: 6 }).getContext("2d");
    for (let at = 0; at < 6; at++) stripes.fillRect(at, at, 1, 1);
    const layer = context.canvas.cloneNode().getContext("2d");
    layer.setTransform(context.getTransform());
    layer.fillStyle = layer.createPattern(stripes.canvas, "repeat");
    layer.fillRect(0, 0, layer.canvas.width, layer.canvas.height);
    raster.mask(marks, CORNER, STRIPE, 0).drawOn(layer, "destination-in");
    context.drawImage(layer.canvas, 0, 0, ...raster.viewport.axes.map((axis) => axis.length));
  }
  if (marked[FRAME] === "some") raster.mask(marks, FRAME, 0, VEIL).drawOn(context, "destination-out");
}

function paintBorders(context, cells, viewport, side) {
  const { across, down } = viewport;
  const path = new Path2D();
  for (const { span } of cells.across.slice(0, -1).filter((ruler) => ruler.span * across.cell >= 12)) {
    for (let at = span * Math.ceil((across.first + 1) / span); at < across.end; at += span) {
      path.rect(snapped(across, at), -2, 0, down.length + 4);
    }
  }
  for (const { span } of cells.down.slice(0, -1).filter((ruler) => ruler.span * down.cell >= 12)) {
    for (let at = span * Math.ceil((down.first + 1) / span); at < down.end; at += span) {
      path.rect(-2, snapped(down, at), across.length + 4, 0);
    }
  }
  if (cells.regions && side >= 3) path.addPath(regionBorders(cells.regions, viewport));
  const style = { strokeStyle: cells.border ?? INK, lineWidth: side >= SYMBOL_PIXELS ? 2 : 1 };
  stroke(context, path, style);
}

// Empty, if the lines would hide the cells.
function regionBorders(region, viewport) {
  const { across, down } = viewport;
  const path = new Path2D();
  let [upright, level] = [0, 0];
  viewport.forEachVisible((position, column, row) => {
    const [x, y, here] = [snapped(across, column), snapped(down, row), region(position)];
    if (column && region(position - 1) !== here && ++upright) path.rect(x, y, 0, down.cell);
    if (row && region(position - across.count) !== here && ++level) path.rect(x, y, across.cell, 0);
  });
  const inked = Math.max(upright * down.cell, level * across.cell) / (across.length * down.length);
  return inked > 1 / 12 ? new Path2D() : path;
}

// All cells take the same wording: the fullest that fits every one of them.
function paintLabels(context, cells, viewport) {
  const [width, height] = viewport.axes.map((axis) => axis.cell);
  const labelled = [];
  viewport.forEachVisible((position) => labelled.push([position, cells.labels(position)]));
  const shown = labelled.filter(([, wordings]) => wordings.length);
  const fitting = (lines) =>
    Math.min(
      (width - (width > 20 ? 5 : 3)) / (LETTER_WIDTH * Math.max(...lines.map((line) => line.length))),
      height / (1.12 * lines.length),
    );
  const sizes = (shown[0]?.[1] ?? []).map((_, at) =>
    Math.min(15, ...shown.map(([, wordings]) => fitting(wordings[at]))),
  );
  const wording = sizes.findIndex((size, at) => size >= SMALLEST_FONT + (at < sizes.length - 1));
  if (wording < 0) return -1;
  const size = sizes[wording];
  Object.assign(context, { font: `${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  for (const [position, wordings] of shown) {
    const [x, y] = viewport.corner(position);
    context.fillStyle = cells.ink(position);
    wordings[wording].forEach((line, at, lines) => {
      context.fillText(line, x + width / 2, y + height / 2 + 1 + 1.1 * size * (at - (lines.length - 1) / 2), width - 2);
    });
  }
  return wording;
}

export function paintRings(context, levels, viewport) {
  const [width, height] = viewport.axes.map((axis) => Math.max(axis.cell + 2, 10));
  const rings = new Path2D();
  for (let at = levels.indexOf(RINGED), left = MOST_RINGS; at >= 0 && left; at = levels.indexOf(RINGED, at + 1)) {
    const [x, y] = viewport.corner(at);
    if (x < -width || y < -height || x > viewport.across.length || y > viewport.down.length) continue;
    rings.rect(x + (viewport.across.cell - width) / 2, y + (viewport.down.cell - height) / 2, width, height);
    left--;
  }
  stroke(context, rings, { strokeStyle: "#ffffff", lineWidth: 5.5 });
  stroke(context, rings, { strokeStyle: INK, lineWidth: 3 });
}
