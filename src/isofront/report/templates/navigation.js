const all = (selector) => [...document.querySelectorAll(selector)];
const slices = all("#stepper .panel");
const slider = document.querySelector("#stepper input"); // A volume has this, and a 2D image has the zoom.
const zoom = document.querySelector("#zoom");

function showSlice(position) {
  slider.value = position; // The slider keeps it within range.
  slices.forEach((slice, each) => slice.classList.toggle("current", each === slider.valueAsNumber));
  slider.ariaValueText = slices[slider.valueAsNumber].querySelector("svg").ariaLabel;
}

function setZoom(factor) {
  zoom.value = factor;
  for (const pane of all(".zoomed")) {
    const [x, y] = [pane.clientWidth / 2, pane.clientHeight / 2];
    const [across, down] = [(pane.scrollLeft + x) / pane.scrollWidth, (pane.scrollTop + y) / pane.scrollHeight];
    pane.style.setProperty("--zoom", zoom.value);
    pane.scrollTo(across * pane.scrollWidth - x, down * pane.scrollHeight - y);
  }
}

function showObject(row) {
  const same = `[data-number="${row.dataset.number}"]`, place = document.querySelector(row.querySelector("a").hash);
  all(".chosen").forEach((each) => each.classList.remove("chosen"));
  all(same).forEach((each) => each.classList.add("chosen"));
  if (slider) {
    showSlice(slices.indexOf(place));
    place.scrollIntoView({ block: "center" });
    slider.focus({ preventScroll: true });
    return;
  }
  const tag = place.querySelector(same), share = parseFloat(tag.style.getPropertyValue("--room")) / 100;
  if (share) setZoom(Math.max(zoom.valueAsNumber, 50 / (share * tag.closest(".zoomed").clientWidth))); // About 50 px wide.
  tag.scrollIntoView({ block: "center", inline: "center" });
}

slider?.addEventListener("input", () => showSlice(slider.valueAsNumber));
zoom?.addEventListener("input", () => setZoom(zoom.valueAsNumber));
for (const button of all("#stepper button")) {
  button.addEventListener("click", () => showSlice(slider.valueAsNumber + Number(button.dataset.step)));
}
for (const box of all("[id^=show-]")) {
  const apply = () => document.body.classList.toggle(box.id.replace("show", "no"), !box.checked);
  box.addEventListener("change", apply);
  apply();
}
document.querySelector("#objects tbody")?.addEventListener("click", (event) => {
  event.preventDefault();
  if (getSelection().isCollapsed) showObject(event.target.closest("tr")); // Or a figure could not be copied.
});
