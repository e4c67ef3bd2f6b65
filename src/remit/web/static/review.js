// Comments on lines of a diff. They are kept in this browser until they are sent, together, as one follow-up.

const main = document.querySelector("main");
const rows = new Map(); // The row that shows each comment, by its id.
let review = { summary: "", comments: [] }, key, sent, typing;

const bar = () => document.getElementById("line-review");
const written = () => review.comments.filter((comment) => comment.text.trim());
const commentOf = (element) => review.comments.find(({ id }) => rows.get(id)?.contains(element));
const buttonsIn = (element) => [...element.querySelectorAll(".line")];

function load() {
  key = bar()?.dataset.key;
  review = (key && JSON.parse(localStorage.getItem(key))) || { summary: "", comments: [] };
  if (key) bar().elements.summary.value = review.summary;
}

function save() {
  if (written().length || review.summary) localStorage.setItem(key, JSON.stringify({ ...review, comments: written() }));
  else localStorage.removeItem(key);
}

function placeOf(button) {
  const row = button.closest("tr");
  let above = row.previousElementSibling;
  while (above && !above.querySelector(".line")) above = above.previousElementSibling;
  return {
    path: row.closest(".file").dataset.path,
    line: Number(button.textContent),
    removed: row.matches(".removed"),
    quote: row.lastElementChild.textContent,
    above: above?.lastElementChild.textContent ?? "",
  };
}

// The diff may have changed since. A comment follows its line only where that can be told from any other.
function lineOf(comment) {
  const file = [...main.querySelectorAll(".file[data-path]")].find((each) => each.dataset.path === comment.path);
  const same = (file ? buttonsIn(file) : []).filter((button) => {
    const row = button.closest("tr");
    return row.lastElementChild.textContent === comment.quote && row.matches(".removed") === comment.removed;
  });
  const inPlace = same.filter((button) => placeOf(button).above === comment.above);
  const unmoved = (buttons) => buttons.find((button) => Number(button.textContent) === comment.line);
  const only = (buttons) => (buttons.length === 1 ? buttons[0] : undefined);
  return { file, button: unmoved(inPlace) ?? only(inPlace) ?? unmoved(same) ?? only(same) };
}

function show() {
  if (!bar()) return;
  if (bar().dataset.key !== key) load();
  for (const [id, row] of rows) {
    if (!review.comments.some((comment) => comment.id === id)) rows.delete(id) && row.remove();
  }
  review.comments.forEach(showComment);
  const count = written().length;
  bar().querySelector(".count").textContent = count;
  bar().toggleAttribute("data-empty", !review.comments.length && !review.summary);
  // The comments go with held work that is sent back, so they are words enough.
  for (const field of main.querySelectorAll("[data-with-review] [name=text]")) field.required = !count;
}

function showComment(comment) {
  if (!rows.has(comment.id)) rows.set(comment.id, bar().querySelector("template").content.querySelector("tr").cloneNode(true));
  const row = rows.get(comment.id), field = row.querySelector("textarea");
  const { file, button } = lineOf(comment);
  Object.assign(comment, button && placeOf(button), { outdated: Boolean(file && !button) });
  if (field.value !== comment.text) field.value = comment.text;
  row.querySelector(".place").textContent = `${comment.path}:${comment.line}`;
  row.querySelector(".quote").textContent = comment.quote;
  const line = button?.closest("tr"), unplaced = bar().previousElementSibling.tBodies[0];
  let above = row.previousElementSibling;
  while (above?.matches("[data-own]")) above = above.previousElementSibling;
  if (line && above !== line) {
    line.after(row);
    file.open = true;
  } else if (!line && row.parentNode !== unplaced) {
    unplaced.append(row);
  }
}

function open(button) {
  const place = placeOf(button);
  const isHere = ({ path, line, removed, outdated }) => !outdated && path === place.path && line === place.line && removed === place.removed;
  const comment = review.comments.find(isHere) ?? { ...place, id: `${Date.now()}-${Math.random()}`, text: "" };
  review.comments = [...new Set([...written(), comment])];
  show();
  rows.get(comment.id).querySelector("textarea").focus();
}

function close(comment, keep) {
  if (!keep) review.comments = review.comments.filter((other) => other !== comment);
  save();
  show();
  (lineOf(comment).button ?? bar().elements.summary).focus();
}

main.addEventListener("click", (event) => {
  const { target } = event, comment = commentOf(target);
  if (comment && target.closest("button")) return close(comment, false);
  // A mouse selects code, so it comments from the numbers alone. A finger needs the whole line.
  const cell = target.closest(".file[data-path] td");
  const button = cell && (cell.nextElementSibling || event.pointerType === "touch") && cell.parentNode.querySelector(".line");
  if (button) open(button);
});

main.addEventListener("input", ({ target }) => {
  const comment = commentOf(target);
  if (comment) comment.text = target.value;
  else if (target === bar()?.elements.summary) review.summary = target.value;
  else return;
  show();
  save();
});

main.addEventListener("keydown", (event) => {
  const { key: pressed, target } = event, comment = commentOf(target);
  if (event.isComposing) return;
  if (comment && (pressed === "Escape" || (pressed === "Enter" && (event.ctrlKey || event.metaKey)))) {
    close(comment, comment.text.trim());
  } else if (target.matches(".line") && ["ArrowUp", "ArrowDown"].includes(pressed)) {
    const lines = buttonsIn(main).filter((button) => button.closest(".file").open);
    lines[lines.indexOf(target) + (pressed === "ArrowUp" ? -1 : 1)]?.focus();
  } else {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
});

main.addEventListener("formdata", ({ target, formData }) => {
  if (!bar() || !target.matches("[data-with-review]")) return;
  sent = new Map(written().map(({ id, text }) => [id, text]));
  const comments = written().map(({ path, line, removed, outdated, quote, text }) => ({ path, line, removed, outdated, quote, text }));
  formData.set("review", JSON.stringify({ summary: review.summary, comments }));
});

main.addEventListener("posted", ({ target }) => {
  if (!sent || !target.matches("[data-with-review]")) return;
  review = { summary: "", comments: written().filter(({ id, text }) => sent.get(id) !== text) };
  bar()?.reset();
  save();
  show();
});

main.addEventListener("beforeupdate", () => (typing = commentOf(document.activeElement) && document.activeElement));
main.addEventListener("afterupdate", () => {
  show();
  if (typing?.isConnected) typing.focus({ preventScroll: true });
});
addEventListener("storage", (event) => event.key === key && (load(), show()));
show();
