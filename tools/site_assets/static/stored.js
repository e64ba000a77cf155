// Stands in for the kernel: it answers the player from the runs that stored_runs.py has written.
/* global player */

const storedRuns = {};
const runsFolder = new URL(document.currentScript.dataset.runs ?? "../../_static/runs/", document.currentScript.src);

function loadRun(name) {
  return (
    storedRuns[name] ??
    new Promise((resolve, reject) => {
      const script = document.head.appendChild(document.createElement("script"));
      script.onload = () => resolve(storedRuns[name]);
      script.onerror = reject;
      script.src = new URL(`${name}.js`, runsFolder);
    })
  );
}

async function playStored(el) {
  const shown = structuredClone(await loadRun(el.dataset.run));
  let onChange = () => {};
  async function send({ places = {} }) {
    for (const control of shown.controls) control.at = places[control.name] ?? control.at;
    shown.film = await loadRun(shown.films[shown.controls.map(({ at }) => at).join()]);
    onChange();
  }
  if (shown.films) await send({});
  const model = {
    get: (name) => (name === "shown" ? JSON.stringify(shown) : null),
    on: (_, listener) => (onChange = listener),
    send,
    set() {},
    save_changes() {},
  };
  el.replaceChildren();
  player.render({ model, el });
}

addEventListener("DOMContentLoaded", () => document.querySelectorAll(".pl-stored").forEach(playStored));
