// Shows the recorded run for the sliders' positions.
for (const panel of document.querySelectorAll(".sliders")) {
  const inputs = [...panel.querySelectorAll("input")];
  const picture = panel.querySelector("img");
  const show = () => {
    for (const input of inputs) {
      const text = JSON.parse(input.dataset.values)[input.value].toLocaleString("en");
      input.nextElementSibling.textContent = text;
      input.setAttribute("aria-valuetext", text);
    }
    const name = inputs.map((input) => input.value).join("-");
    picture.src = picture.src.replace(/[^/]*$/, `${name}.png`);
    picture.alt = window.runs[name].alt;
    panel.querySelector("p").textContent = window.runs[name].text;
  };
  panel.addEventListener("input", show);
  show();
}
