const slider = document.querySelector("#stepper input");
const slices = document.querySelectorAll("#stepper .panel");

function show(index) {
  slider.value = index; // The slider keeps it within range.
  slices.forEach((slice, each) => slice.classList.toggle("current", each === slider.valueAsNumber));
}

slider.addEventListener("input", () => show(slider.valueAsNumber));
for (const button of document.querySelectorAll("#stepper button")) {
  button.addEventListener("click", () => show(slider.valueAsNumber + Number(button.dataset.step)));
}
