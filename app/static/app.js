// The server draws every page from its address. This redraws the page as the user types, and sends files.

const main = document.querySelector("main");
const offline = document.querySelector("#offline");
let wanted = null; // the address to draw next
let isFetching = false;
let pause; // a figure is redrawn only once the typing pauses, or it would hold up the next answer

function markStale(image) {
  image.classList.toggle("stale", !image.complete || image.dataset.next !== image.getAttribute("src"));
}

// Make `old` like `fresh` in place, which keeps the focus, the cursor and which sections are open.
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("img")) {
    old.dataset.next = fresh.getAttribute("src");
    old.alt = fresh.alt;
    return markStale(old);
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  const chosen = fresh.value;
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, at) => (olds[at] ? morph(olds[at], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
  if (old.matches("select")) old.value = chosen;
}

// One request at a time, and only the latest is drawn, so a slow answer never overtakes a newer one.
async function redraw(address) {
  wanted = address;
  if (isFetching) return;
  isFetching = true;
  while (wanted) {
    const asked = wanted;
    wanted = null;
    try {
      const response = await fetch(asked);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (response.redirected) return location.replace(response.url);
      offline.hidden = true;
      if (wanted) continue;
      const focused = document.activeElement.id;
      morph(main, page.querySelector("main"));
      if (document.activeElement === document.body) document.getElementById(focused)?.focus();
      settle();
    } catch {
      offline.hidden = false;
      wanted ??= asked;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
  isFetching = false;
}

function changed(form) {
  if (!form?.matches("[data-live]")) return;
  const fields = new URLSearchParams([...new FormData(form)].filter(([, text]) => text.trim()));
  const address = `${form.getAttribute("action")}?${fields}`;
  main.ariaBusy = "true";
  clearTimeout(pause);
  redraw(address);
  history.replaceState(null, "", address);
}

function settle() {
  pause = setTimeout(() => main.querySelectorAll("img.stale").forEach((old) => (old.src = old.dataset.next)), 250);
  document.querySelector("#fault")?.closest("details")?.setAttribute("open", "");
  if (main.querySelector("[data-poll]")) setTimeout(() => redraw(location.href), 500);
}

function setFile(box, token, words) {
  box.querySelector("[type=hidden]").value = token;
  box.querySelector(".name").textContent = words;
  box.querySelector("[data-remove]").hidden = !token;
}

async function upload(input) {
  const [file] = input.files;
  const box = input.closest(".file");
  if (!file) return;
  setFile(box, "", `Sending ${file.name}…`);
  main.ariaBusy = "true";
  const address = `/uploads?${new URLSearchParams({ name: file.name })}`;
  const response = await fetch(address, { method: "PUT", body: file }).catch(() => null);
  input.value = ""; // so that the same file, once corrected, can be chosen again
  main.ariaBusy = null;
  if (response?.ok) {
    setFile(box, await response.text(), file.name);
    changed(input.form);
  } else {
    setFile(box, "", "");
    const cause = response?.status === 400 ? await response.text() : "Is it over 256 MB, or open in Excel?";
    box.closest(".field").querySelector(".fault").textContent = `${file.name} was not taken. ${cause}`;
  }
}

// A grade or a unit means nothing until it is typed in full.
const waits = (field) => field.matches("[data-settled]");
main.addEventListener("input", ({ target, inputType }) => {
  if (target.type === "file") upload(target);
  else if (!waits(target) || (inputType ?? "insertReplacementText") === "insertReplacementText") changed(target.form);
});
main.addEventListener("change", ({ target }) => waits(target) && changed(target.form));
main.addEventListener("keydown", (event) => {
  // Enter in a field would otherwise start a long job.
  if (event.key === "Enter" && event.target.matches("[data-live] input:not([type=file])")) {
    event.preventDefault();
    changed(event.target.form);
  }
});
main.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-remove]")) return;
  setFile(target.closest(".file"), "", "");
  target.closest(".file").querySelector("[type=file]").focus();
  changed(target.form);
});
main.addEventListener("load", ({ target }) => target.dataset.next && markStale(target), true);

settle();
document.querySelector("#fault")?.focus();
