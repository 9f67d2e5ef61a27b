// The cells in view as an image with a pixel for each. Where they outnumber the screen's pixels, a pixel stands for all
// the cells under it: picking one of them would draw a pattern that isn't there.

export class Raster {
  constructor(viewport) {
    this.viewport = viewport;
    this.canvas = document.createElement("canvas");
    [this.xs, this.ys] = viewport.axes.map((axis) => {
      const cells = axis.end - axis.first;
      const pixels = Math.min(cells, Math.ceil(cells * axis.cell * devicePixelRatio));
      return Int32Array.from({ length: cells }, (_, cell) => (cell * pixels) / cells);
    });
    [this.canvas.width, this.canvas.height] = [this.xs.at(-1) + 1, this.ys.at(-1) + 1];
    this.image = new ImageData(this.canvas.width, this.canvas.height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.blends = this.pixels.length < this.xs.length * this.ys.length;
  }

  // Each pixel takes the mean colour of its cells.
  colours(fill) {
    const { xs, ys, pixels } = this;
    const counts = new Uint32Array(pixels.length);
    const sums = new Uint32Array(4 * pixels.length);
    for (let row = 0; row < ys.length; row++) {
      const [from, to] = this.#starts(row);
      for (let column = 0; column < xs.length; column++) {
        const colour = fill[from + column];
        const at = to + xs[column];
        counts[at]++;
        for (let channel = 0; channel < 4; channel++) sums[4 * at + channel] += (colour >>> (8 * channel)) & 255;
      }
    }
    const data = this.image.data;
    for (let at = 0; at < sums.length; at++) data[at] = sums[at] / counts[at >> 2];
    return this;
  }

  // A pixel is `inside` if any of its cells has one of these bits in `flags`, and otherwise `outside`.
  mask(flags, bits, inside, outside) {
    const { width } = this.canvas;
    this.pixels.fill(outside);
    this.forEachFlagged(flags, bits, (x, y) => (this.pixels[y * width + x] = inside));
    return this;
  }

  // Visits the pixel of each cell in view that has one of these bits.
  forEachFlagged(flags, bits, visit) {
    const { xs, ys } = this;
    const { across, down } = this.viewport;
    const [stride, columns] = [across.count, xs.length];
    for (let row = 0, from = down.first * stride + across.first; row < ys.length; row++, from += stride) {
      for (let column = 0; column < columns; column++) if (flags[from + column] & bits) visit(xs[column], ys[row]);
    }
  }

  #starts(row) {
    const { across, down } = this.viewport;
    return [(down.first + row) * across.count + across.first, this.ys[row] * this.canvas.width];
  }

  drawOn(context, operation = "source-over") {
    this.canvas.getContext("2d", { willReadFrequently: true }).putImageData(this.image, 0, 0);
    const [x, y] = this.viewport.axes.map((axis) => (axis.first - axis.start) * axis.cell);
    const [width, height] = this.viewport.axes.map((axis) => (axis.end - axis.first) * axis.cell);
    context.save();
    Object.assign(context, { imageSmoothingEnabled: false, globalCompositeOperation: operation });
    context.drawImage(this.canvas, x, y, width, height);
    context.restore();
  }
}
