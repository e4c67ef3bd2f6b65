// What is typed into a form with `data-draft` outlasts a reload, a sign-in and a visit to another page, until it is sent.

import { show } from "./live.js";

const form = document.querySelector("form[data-draft]");
const key = `remit-draft:${form?.getAttribute("action")}`;
const typed = JSON.parse(sessionStorage.getItem(key) ?? "{}");

function restore() {
  for (const [name, value] of Object.entries(typed)) {
    const field = form.elements.namedItem(name);
    if (!field || field.matches?.("[data-shows]") || field.value === value) continue;
    if (!field.options || [...field.options].some((option) => option.value === value)) field.value = value;
  }
}

if (form) {
  restore();
  // Other fields' choices depend on this one, unless the link that was followed has chosen already.
  const leading = form.querySelector("[data-shows]");
  const wanted = !new URL(location).searchParams.has(leading.name) && typed[leading.name];
  if (wanted !== leading.value && [...leading.options].some((option) => option.value === wanted)) {
    leading.value = wanted;
    show({ [leading.name]: wanted }).then(restore);
  }
  form.addEventListener("input", ({ target }) => {
    if (!target.name || target.type === "file") return;
    Object.assign(typed, { [leading.name]: leading.value, [target.name]: target.value });
    sessionStorage.setItem(key, JSON.stringify(typed));
  });
  form.addEventListener("posted", () => sessionStorage.removeItem(key));
}
