// Updates the page to match a fresh copy, and keeps what the reader has opened, typed or selected.

const READER_ATTRIBUTES = ["open", "aria-busy", "aria-disabled"];

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches("[data-keep]")) return;
  const valueChanged = old.getAttribute("value") !== fresh.getAttribute("value");
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (READER_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (valueChanged && old.matches("input:not(:focus)")) old.value = old.defaultValue;
  morphChildren(old, [...fresh.childNodes]);
}

function morphChildren(parent, wanted) {
  // Remove old children first, since moving a child that stays would lose its focus.
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  const keyed = new Map([...parent.children].filter(keyOf).map((child) => [keyOf(child), child]));

  let next = fromServer(parent.firstChild);
  for (const fresh of wanted) {
    const old = keyOf(fresh) ? keyed.get(keyOf(fresh)) : next && !keyOf(next) && next;
    if (!old || old.nodeName !== fresh.nodeName) {
      parent.insertBefore(fresh, next);
      continue;
    }
    while (next !== old && next && !keyOf(next)) next = drop(next);
    if (old === next) next = fromServer(next.nextSibling);
    else parent.insertBefore(old, next);
    keyed.delete(keyOf(fresh));
    morph(old, fresh);
  }
  while (next) next = drop(next);
}

// Skips what a script has added, such as a comment that is being written.
function fromServer(node) {
  while (node?.matches?.("[data-own]")) node = node.nextSibling;
  return node;
}

function drop(node) {
  const next = fromServer(node.nextSibling);
  node.remove();
  return next;
}

// A form's key is its action, so that no button turns into another just as it is clicked.
function keyOf(node) {
  return node.getAttribute?.("id") || node.getAttribute?.("action") || null;
}
