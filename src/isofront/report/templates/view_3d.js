// Casts one ray a pixel through the fractions. That needs no WebGL, which remote desktops often lack.
const canvas = document.querySelector("#view-3d canvas");
const boxes = [...document.querySelectorAll("#view-3d [name=class]")];
const seeThrough = document.querySelector("#view-3d [name=see-through]");
const { shape, toGrid, toWorld, radius, level, sides, classes, objects } = JSON.parse(document.querySelector("#view-3d script").text);
const [strideX, strideY] = [shape[1] * shape[2], shape[2]];
const middle = shape.map((count) => (count - 1) / 2);
const [BACKDROP, OPACITY, MOST_NUMBERS] = [[241, 243, 245], 0.3, 20];
let turn = 0.5, tilt = 0.3, layers = [];

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const inGrid = (direction) => toGrid.map((row) => dot(row, direction));

async function inflated(text) {
  const packed = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Some classes as one surface. `owner` says which of them fills most of each voxel.
function layerOf(members, opacity) {
  const [field, largest, owner] = [Uint8Array, Uint8Array, Uint16Array].map((Kind) => new Kind(shape[0] * strideX));
  for (const each of members) {
    grids[each].forEach((value, i) => {
      field[i] += value;
      if (value <= largest[i]) return;
      largest[i] = value;
      owner[i] = each;
    });
  }
  return { field, owner, opacity };
}

function sample(field, x, y, z) {
  const i = (x | 0) * strideX + (y | 0) * strideY + (z | 0), u = x % 1, v = y % 1, w = z % 1;
  const alongZ = (j) => field[j] + w * (field[j + 1] - field[j]);
  const alongY = (j) => (1 - v) * alongZ(j) + v * alongZ(j + strideY);
  return (1 - u) * alongY(i) + u * alongY(i + strideX);
}

// Where a ray first meets the surface, or null. It stays a voxel inside the grid's rim.
function hit(field, origin, step, near = -Infinity) {
  let far = Infinity;
  for (let axis = 0; axis < 3; axis++) {
    const a = (1 - origin[axis]) / step[axis], b = (shape[axis] - 2.001 - origin[axis]) / step[axis];
    near = Math.max(near, Math.min(a, b));
    far = Math.min(far, Math.max(a, b));
  }
  for (let t = near, before = 0; t < far; t++) {
    const value = sample(field, origin[0] + t * step[0], origin[1] + t * step[1], origin[2] + t * step[2]);
    if (value >= level) {
      const crossing = Math.max(t - (value - level) / (value - before), near);
      return origin.map((start, axis) => start + crossing * step[axis]);
    }
    before = value;
  }
  return null;
}

function colourAt({ field, owner }, [x, y, z], light) {
  const slope = [
    sample(field, x + 1, y, z) - sample(field, x - 1, y, z),
    sample(field, x, y + 1, z) - sample(field, x, y - 1, z),
    sample(field, x, y, z + 1) - sample(field, x, y, z - 1),
  ];
  const inward = [0, 1, 2].map((axis) => dot(slope, toGrid.map((row) => row[axis])));
  const brightness = 0.3 + 0.75 * Math.max(dot(inward, light) / (Math.hypot(...inward) || 1), 0);
  const first = (x | 0) * strideX + (y | 0) * strideY + (z | 0);
  const fullest = corners.reduce((best, corner) => (field[first + corner] > field[first + best] ? corner : best));
  return classes[owner[first + fullest]].colour.map((part) => part * brightness);
}

// The camera's axes in RAS. Unturned, it faces the patient from the front.
function camera() {
  const [sin, cos, rise, run] = [Math.sin(turn), Math.cos(turn), Math.sin(tilt), Math.cos(tilt)];
  return { right: [-cos, -sin, 0], down: [-sin * rise, cos * rise, -run], ahead: [sin * run, -cos * run, -rise] };
}

function rayStep(direction) {
  const along = inGrid(direction);
  return along.map((part) => (0.7 * part) / Math.hypot(...along));
}

// Whether a class lies between the camera and an object of another class, as an organ does before its lesion.
function hidesAnObject(each) {
  const back = rayStep(camera().ahead).map((part) => -part);
  return objects.some(({ owner, cell }) => owner !== each && hit(grids[each], cell, back, 2));
}

// The surfaces that one ray meets, laid over one another from the farthest.
function colourAlong(origin, step, light) {
  const met = layers.map((layer) => ({ layer, point: hit(layer.field, origin, step) })).filter(({ point }) => point);
  met.sort((a, b) => dot(b.point, step) - dot(a.point, step));
  return met.reduce(
    (behind, { layer, point }) => colourAt(layer, point, light).map((part, i) => behind[i] + layer.opacity * (part - behind[i])),
    BACKDROP,
  );
}

function draw(coarseness) {
  const size = canvas.width / coarseness, picture = new ImageData(size, size), { right, down, ahead } = camera();
  const light = ahead.map((part, axis) => 0.87 * part + 0.3 * right[axis] + 0.39 * down[axis]);
  const [across, below, step] = [inGrid(right), inGrid(down), rayStep(ahead)];
  picture.data.fill(255);
  for (let pixel = 0; pixel < size * size; pixel++) {
    const x = radius * ((2 * (pixel % size)) / size - 1), y = radius * ((2 * Math.floor(pixel / size)) / size - 1);
    const origin = middle.map((centre, axis) => centre + x * across[axis] + y * below[axis]);
    picture.data.set(colourAlong(origin, step, light), 4 * pixel);
  }
  const buffer = new OffscreenCanvas(size, size), pen = canvas.getContext("2d");
  buffer.getContext("2d").putImageData(picture, 0, 0);
  pen.drawImage(buffer, 0, 0, canvas.width, canvas.height);
  Object.assign(pen, { font: "600 14px system-ui", textAlign: "center", textBaseline: "middle" });
  if (objects.length > 1 && objects.length <= MOST_NUMBERS) drawNumbers(pen, right, down);
  drawOrientation(pen, right, down);
}

function drawNumbers(pen, right, down) {
  const half = canvas.width / 2, scale = half / radius;
  for (const { number, cell, reach } of objects.filter(({ owner }) => boxes[owner].checked)) {
    const place = toWorld.map((row) => dot(row, cell) - dot(row, middle));
    const x = half + scale * (dot(place, right) + reach) + 12;
    pen.fillText(number, Math.min(x, canvas.width - 12), half + scale * dot(place, down));
  }
}

function drawOrientation(pen, right, down) {
  pen.setTransform(1, 0, 0, 1, 52, canvas.height - 52);
  pen.beginPath();
  sides.forEach(([letter], axis) => {
    pen.moveTo(0, 0);
    pen.lineTo(30 * right[axis], 30 * down[axis]);
    const reach = 30 + 10 / Math.max(Math.hypot(right[axis], down[axis]), 0.1);
    pen.fillText(letter, reach * right[axis], reach * down[axis]);
  });
  pen.stroke();
  pen.resetTransform();
}

let sharpening;
function turnBy(x, y) {
  turn -= x / 100;
  tilt = Math.max(-1.57, Math.min(1.57, tilt + y / 100));
  draw(3);
  clearTimeout(sharpening);
  sharpening = setTimeout(draw, 200, 1);
}

function redraw() {
  const shown = [...classes.keys()].filter((each) => boxes[each].checked);
  const clear = shown.filter((each) => seeThrough.checked && outer[each]);
  layers = [layerOf(shown.filter((each) => !clear.includes(each)), 1), ...clear.map((each) => layerOf([each], OPACITY))];
  draw(1);
}

const corners = [0, strideX].flatMap((x) => [x, x + 1, x + strideY, x + strideY + 1]);
const grids = await Promise.all(classes.map((each) => inflated(each.fractions)));
const outer = [...classes.keys()].map(hidesAnObject);
seeThrough.parentElement.hidden = !outer.includes(true);
const arrows = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
canvas.addEventListener("pointermove", (event) => event.buttons && turnBy(event.movementX, event.movementY));
canvas.addEventListener("keydown", (event) => {
  if (!arrows[event.key]) return;
  event.preventDefault();
  turnBy(...arrows[event.key]);
});
[...boxes, seeThrough].forEach((box) => box.addEventListener("change", redraw));
redraw();
canvas.classList.add("drawn");
