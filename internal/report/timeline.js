// Timeline draws only the rows in view, so that the number of hosts costs nothing.
class Timeline {
  static axisHeight = 20;

  constructor(run, viewport, { onHover, onPick }) {
    Object.assign(this, { run, viewport, canvas: viewport.querySelector("canvas"), rows: [], byTime: true, picked: null });
    viewport.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.layOut()).observe(viewport);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    this.canvas.addEventListener("mousemove", (event) => onHover(this.cellAt(event), event));
    this.canvas.addEventListener("mouseleave", (event) => onHover(null, event));
    this.canvas.addEventListener("click", (event) => {
      onPick((this.picked = this.cellAt(event)));
      this.draw();
    });
  }

  // rows are hosts with their cells. Those that isLit rejects are faded.
  show(rows, isLit) {
    Object.assign(this, { rows, isLit });
    this.viewport.scrollTop = 0;
    this.layOut();
  }

  layOut() {
    this.rowHeight = this.rows.length > 16 ? 15 : 22;
    const whole = Timeline.axisHeight + this.rows.length * this.rowHeight;
    this.height = Math.min(whole, parseInt(getComputedStyle(this.viewport).maxHeight));
    this.canvas.style.height = this.height + "px";
    this.canvas.nextElementSibling.style.height = whole - this.height + "px";
    this.width = this.viewport.clientWidth;
    this.canvas.style.width = this.width + "px";
    const longest = this.run.hosts.reduce((most, name) => Math.max(most, name.length), 4);
    this.left = Math.min(this.width / 3, longest * 7 + 14);
    this.draw();
  }

  get units() {
    return Math.max(1, this.byTime ? this.run.length : this.run.tasks.length);
  }

  x(unit) {
    return this.left + (unit / this.units) * (this.width - this.left - 6);
  }

  span(cell) {
    const [from, to] = this.byTime ? [cell.start, cell.start + cell.length] : [cell.task, cell.task + 1];
    const width = this.x(to) - this.x(from);
    return [this.x(from), Math.max(cell.isFailure ? 4 : 1, width > 3 ? width - 1 : width)];
  }

  draw() {
    const { canvas, width, height, rowHeight, left } = this;
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const style = getComputedStyle(canvas);
    const color = (name) => style.getPropertyValue("--" + name.replace(" ", "-"));
    const colors = Object.fromEntries(this.run.statuses.map((status) => [status, color(status)]));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const first = Math.floor(this.viewport.scrollTop / rowHeight);
    this.rows.slice(first, first + Math.ceil(height / rowHeight) + 1).forEach((row, i) => {
      const y = Timeline.axisHeight + (first + i) * rowHeight - this.viewport.scrollTop;
      pen.globalAlpha = 1;
      pen.fillStyle = color(row.hasFailed ? "failed" : "text");
      pen.fillText(row.name, 0, y + rowHeight / 2, left - 8);
      pen.fillStyle = color("well");
      pen.fillRect(left, y + 1, width - left, rowHeight - 2);
      for (const cell of row.cells) {
        const [x, length] = this.span(cell);
        pen.globalAlpha = this.isLit(cell) ? 1 : 0.15;
        pen.fillStyle = colors[cell.status];
        pen.fillRect(x, y + 1, length, rowHeight - 2);
        const { name } = this.run.tasks[cell.task];
        if (length > 40 && pen.measureText(name).width < length - 8) {
          pen.fillStyle = color(cell.isFailure ? "card" : cell.status === "skipped" ? "text" : "on-bar");
          pen.fillText(name, x + 4, y + rowHeight / 2);
        }
      }
      if (row.cells.includes(this.picked)) {
        const [x, length] = this.span(this.picked);
        Object.assign(pen, { globalAlpha: 1, strokeStyle: color("text"), lineWidth: 2 });
        pen.strokeRect(x, y + 1, length, rowHeight - 2);
      }
    });
    pen.globalAlpha = 1;
    this.drawAxis(pen, color);
  }

  drawAxis(pen, color) {
    pen.fillStyle = color("card");
    pen.fillRect(0, 0, this.width, Timeline.axisHeight);
    const least = (this.units * 90) / (this.width - this.left);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
    const step = steps.find((size) => size >= least) ?? Math.ceil(least / 36e5) * 36e5;
    const resumes = this.byTime ? this.run.resumes.map((at) => this.x(at)) : [];
    pen.fillStyle = color("faint");
    for (let unit = 0; this.x(unit) < this.width - 50 && unit < this.units; unit += step) {
      if (resumes.some((x) => Math.abs(x - this.x(unit)) < 56)) continue;
      pen.fillRect(this.x(unit), 4, 1, 14);
      pen.fillText(this.byTime ? duration(unit) : "task " + (unit + 1), this.x(unit) + 4, 10);
    }
    pen.fillStyle = color("accent");
    for (const x of resumes) {
      pen.fillRect(x, 4, 1, this.height);
      pen.fillText("resumed", x < this.width - 56 ? x + 4 : x - 52, 10);
    }
  }

  // cellAt prefers the nearest cell, and of those that overlap the one drawn last.
  cellAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY - Timeline.axisHeight + this.viewport.scrollTop) / this.rowHeight)];
    let [nearest, best] = [null, 4];
    for (const cell of offsetY < Timeline.axisHeight ? [] : (row?.cells ?? [])) {
      const [x, length] = this.span(cell);
      const distance = Math.max(0, x - offsetX, offsetX - x - length);
      if (distance <= best) [nearest, best] = [cell, distance];
    }
    return nearest;
  }
}

function duration(ms) {
  if (ms < 1000) return ms + " ms";
  if (ms < 60000) return +(ms / 1000).toFixed(1) + " s";
  const seconds = Math.round(ms / 1000);
  return Math.floor(seconds / 60) + " min" + (seconds % 60 ? ` ${seconds % 60} s` : "");
}
