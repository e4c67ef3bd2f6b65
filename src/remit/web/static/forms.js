// Forms post with the CSRF token in a header, filters apply as they are typed, and preferences are cookies.

import { withFiles } from "./attachments.js";
import { refresh, show } from "./live.js";
import { untilStill } from "./steady.js";

const toast = document.getElementById("toast");
let typingTimer, toastTimer;

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-post], [data-filter]")) return;
  event.preventDefault();
  // A form that only sets a value may be sent again at once, as when someone picks other stars.
  const setsValue = form.matches("[data-sets-value]");
  if (form.matches("[data-filter], [aria-busy]")) return;
  const errorBox = form.querySelector(".fault") ?? toast;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  if (!setsValue) form.setAttribute("aria-busy", "true");
  errorBox.textContent = "";
  let isLeaving = false;
  try {
    const headers = { "X-CSRF-Token": document.body.dataset.csrf };
    const response = await fetch(form.getAttribute("action"), { method: "POST", headers, body: await withFiles(form, body) });
    const result = await response.json();
    if (response.ok) form.dispatchEvent(new Event("posted", { bubbles: true }));
    // The form stays busy until the next page is there, or a second click would start the same again.
    if ((isLeaving = Boolean(result.go))) return location.assign(result.go);
    if (response.ok) {
      if (!setsValue) form.reset();
      await untilStill();
      form.closest(".menu, [data-closes]")?.removeAttribute("open");
      await refresh();
    } else {
      showError(errorBox, result.detail);
    }
  } catch {
    showError(errorBox, toast.dataset.unreachable);
  } finally {
    if (!isLeaving) form.removeAttribute("aria-busy");
  }
});

addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.forms) form.removeAttribute("aria-busy");
});

function showError(element, message) {
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 10_000);
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-shows]")) show({ [target.name]: target.value });
  if (!target.form?.matches("[data-filter]")) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => show({ ...Object.fromEntries(new FormData(target.form)), skip: "" }), 120);
});

document.addEventListener("change", ({ target }) => {
  const name = target.dataset.preference;
  if (!name) return;
  document.cookie = `remit_${name}=${encodeURIComponent(target.value)}; path=/; max-age=31536000; samesite=lax`;
  if (name === "theme") return void (document.documentElement.dataset.theme = target.value);
  const url = new URL(location);
  for (const stale of [name, "skip"]) url.searchParams.delete(stale);
  // The open ticket belongs to the previous repository.
  if (name === "repo" && url.pathname.startsWith("/tickets/")) return location.assign("/");
  history.replaceState(null, "", url);
  if (name === "repo") refresh();
  else location.reload();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  if (target.closest("[data-help]")) document.getElementById("keys").showModal();
});
