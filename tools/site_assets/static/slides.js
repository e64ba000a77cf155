// A picture keeps the keys that it has a use for. These always turn the page, wherever the focus is.
/* global Reveal */

addEventListener(
  "keydown",
  (event) => {
    const usesArrows = event.target.matches("input, select, svg, svg *");
    const step = { PageDown: "next", PageUp: "prev", ...(usesArrows || { ArrowRight: "next", ArrowLeft: "prev" }) }[event.key];
    if (event.key === "Escape" && event.target.closest(".pl")) event.target.blur();
    else if (step && !event.altKey && !event.metaKey) Reveal[step]();
    else return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// So that Tab reaches the picture on this slide, and nothing on its neighbours.
function showOnly({ currentSlide }) {
  document.activeElement.blur();
  for (const slide of Reveal.getSlides()) slide.inert = slide !== currentSlide;
}

addEventListener("ready", showOnly);
addEventListener("slidechanged", showOnly);
