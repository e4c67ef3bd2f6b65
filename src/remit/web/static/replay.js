// Replay. The server draws the ticket as it was after any event, so this only chooses the event.

import { show } from "./live.js";

const STEP_MS = 220, MAX_STEPS = 200;
const slider = () => document.querySelector(".replay input");
const button = () => document.querySelector(".replay button");
const seek = (at) => show({ tab: "activity", at: at < Number(slider().max) ? at : "", until: "" });
let playing;

function setPlaying(run) {
  playing = run;
  button().setAttribute("aria-pressed", Boolean(run));
}

async function play() {
  const run = Symbol(), end = Number(slider().max), step = Math.ceil(end / MAX_STEPS);
  let at = slider().valueAsNumber % end;
  setPlaying(run);
  while (playing === run && at < end) {
    await Promise.all([seek((at += step)), new Promise((resolve) => setTimeout(resolve, STEP_MS))]);
  }
  if (playing === run) setPlaying(null);
}

document.addEventListener("click", ({ target }) => {
  if (!target.closest(".replay button")) return;
  if (playing) setPlaying(null);
  else play();
});

document.addEventListener("input", ({ target }) => {
  if (target !== slider()) return;
  setPlaying(null);
  seek(target.valueAsNumber);
});
