// A pane's painted cells, kept as pixels so that pointing repaints nothing: it puts them back, whole or faded.
// Fading is transparency, so the page shows through and one picture suits a light and a dark theme.
import { clamp } from "./dom.js";
import { LIT, RINGED } from "./focus.js";

const FADED = 0.22;

function words(image) {
  return new Uint32Array(image.data.buffer);
}

export class Picture {
  constructor(context, raster) {
    const { width, height } = context.canvas;
    Object.assign(this, { context, raster, whole: context.getImageData(0, 0, width, height) });
    // The raster's column under each column of the screen's pixels, and the same for rows.
    [this.columns, this.rows] = raster.viewport.axes.map((axis, at) => {
      const [pixels, count] = [at ? height : width, at ? raster.canvas.height : raster.canvas.width];
      const cell = (pixel) => axis.start - axis.first + ((pixel + 0.5) * axis.length) / (pixels * axis.cell);
      const under = (_, pixel) => clamp((cell(pixel) * count) / (axis.end - axis.first), 0, count - 1);
      return Int32Array.from({ length: pixels }, under);
    });
  }

  showWhole() {
    this.context.putImageData(this.whole, 0, 0);
  }

  showLit(levels) {
    const { columns, rows, raster } = this;
    this.faded ??= words(this.whole).map((pixel) => (((pixel >>> 24) * FADED) << 24) | (pixel & 0xffffff));
    this.shown ??= new ImageData(columns.length, rows.length);
    const [whole, shown] = [words(this.whole), words(this.shown)];
    const [lit, width] = [raster.mask(levels, LIT | RINGED, 1, 0).pixels, raster.canvas.width];
    shown.set(this.faded);
    for (let y = 0; y < rows.length; y++) {
      const line = lit.subarray(rows[y] * width, (rows[y] + 1) * width);
      if (!line.includes(1)) continue;
      for (let x = 0, at = y * columns.length; x < columns.length; x++, at++)
        if (line[columns[x]]) shown[at] = whole[at];
    }
    this.context.putImageData(this.shown, 0, 0);
  }
}
