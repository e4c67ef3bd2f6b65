// Keeps the keyboard's place while the page is updated, even if what has the focus is moved or drawn again.

const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex]";

export function keepingFocus(update) {
  const focused = document.activeElement;
  const ids = [];
  for (let node = focused; node; node = node.parentElement) if (node.getAttribute("id")) ids.push(node.getAttribute("id"));
  const purpose = purposeOf(focused);
  update();
  if (focused === document.body || (document.activeElement === focused && purposeOf(focused) === purpose)) return;

  const places = ids.map((id) => document.getElementById(id));
  const twin = [...(places[0]?.querySelectorAll(CONTROLS) ?? [])].find((control) => purposeOf(control) === purpose);
  if (twin && twin !== focused && focused.matches("textarea, input:not([type])")) {
    twin.value = focused.value;
    twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  }
  const same = focused.isConnected && (purposeOf(focused) === purpose || !twin) ? focused : twin;
  same?.focus({ preventScroll: true });
  if (same && document.activeElement === same) return;
  // Never another button, which the next Enter would press.
  const nearest = places.find((place) => place?.checkVisibility());
  if (nearest && !nearest.matches(CONTROLS)) nearest.tabIndex = -1;
  nearest?.focus({ preventScroll: true });
}

function purposeOf(control) {
  const attributes = ["href", "name"].map((name) => control.getAttribute(name));
  const value = control.matches("button, [type=radio]") ? control.value : "";
  return JSON.stringify([control.nodeName, ...attributes, value, control.form?.getAttribute("action")]);
}
