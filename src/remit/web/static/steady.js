// Keeps a click from landing on a button that was not there when the reader aimed.

const HOLD_MS = 1000; // A list stays still this long after a press in it, unless the pointer leaves the button.
const SETTLE_MS = 500; // A button that has just arrived takes no click for this long,
const DOUBLE_CLICK_MS = 1500; // nor this soon after a press at the same place.
const LISTS = ".card, .inbox, .draft";

const main = document.querySelector("main");
// The second click of a double click may arrive on the next page.
let press = JSON.parse(sessionStorage.getItem("remit-press"));
let pointer = press, hold, holdTimer, before;

export const untilStill = () => hold?.promise;

const isInside = ({ x, y }, box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
const actionOf = (element) => (element?.closest("button")?.form?.matches("[data-post]") ? element.closest("button") : null);
const underPointer = () => pointer && actionOf(document.elementFromPoint(pointer.x, pointer.y));
const sincePress = () => (press && isInside(pointer, press.box) ? Date.now() - press.at : Infinity);

function release() {
  hold?.resolve();
  hold = null;
}

function pause(button, milliseconds) {
  if (!button || milliseconds <= 0 || button.ariaDisabled) return;
  button.ariaDisabled = "true";
  setTimeout(() => (button.ariaDisabled = null), milliseconds);
}

for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, ({ clientX: x, clientY: y }) => {
    pointer = { x, y };
    if (hold && !isInside(pointer, press.box)) release();
  });
}

document.addEventListener("click", (event) => {
  const button = actionOf(event.target);
  if (button?.ariaDisabled) return event.preventDefault();
  if (!button || !event.detail || !pointer) return;
  press = { ...pointer, at: Date.now(), box: button.getBoundingClientRect().toJSON() };
  sessionStorage.setItem("remit-press", JSON.stringify(press));
  if (!button.closest(LISTS)) return;
  hold ??= Promise.withResolvers();
  clearTimeout(holdTimer);
  holdTimer = setTimeout(release, HOLD_MS);
}, true);

main.addEventListener("beforeupdate", () => {
  // A finger is on its way to an answer before the page knows of it.
  const answers = [...main.querySelectorAll(".answer button")].map((button) => [button, button.getBoundingClientRect().top]);
  before = { pointedAt: underPointer(), focused: document.activeElement, answers };
});

main.addEventListener("afterupdate", () => {
  if (underPointer() !== before.pointedAt) pause(underPointer(), Math.max(SETTLE_MS, DOUBLE_CLICK_MS - sincePress()));
  if (document.activeElement !== before.focused) pause(actionOf(document.activeElement), SETTLE_MS);
  for (const [button, top] of before.answers) if (button.getBoundingClientRect().top !== top) pause(button, SETTLE_MS);
});

if (sincePress() < DOUBLE_CLICK_MS) pause(underPointer(), DOUBLE_CLICK_MS - sincePress());
