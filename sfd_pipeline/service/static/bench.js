// Keeps the operator's page current, and sends it the files that are chosen or dropped.
const [form, silent, refused] = ["upload", "silent", "refused"].map(id => document.getElementById(id));
const picker = form.querySelector("[type=file]");

async function refresh() {
  try {
    const answer = await fetch(`${location.origin}/live`, { signal: AbortSignal.timeout(5000) });
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of [...fresh.body.children]) {
      const shown = document.getElementById(part.id);
      if (shown.isEqualNode(part)) continue;
      if (part.id === "last") refused.hidden = true;
      shown.replaceChildren(...part.childNodes);
    }
    silent.hidden = true;
  } catch {
    silent.hidden = false;
  }
}

async function judge(files) {
  const about = Object.fromEntries(new FormData(form));
  const failures = [];
  // Files that are dropped together get one answer on the page: the worst.
  const headers = { "Sfd-Batch": `${files.length} files, ${Math.random()}` };
  document.body.classList.add("busy");
  for (const file of files) {
    const query = new URLSearchParams({ ...about, name: file.name });
    try {
      const answer = await fetch(`${location.origin}/diagnose?${query}`, { method: "POST", body: file, headers });
      if (!answer.ok) throw new Error((await answer.json()).detail);
    } catch (error) {
      failures.push(`${file.name} was not judged. ${error.message}`);
    }
  }
  await refresh();
  document.body.classList.remove("busy");
  refused.textContent = failures.join(" ");
  refused.hidden = !failures.length;
  picker.value = "";
  if (!failures.length) form.elements.unit.value = "";  // or the next unit would get this serial
  scrollTo(0, 0);
}

picker.onchange = () => judge([...picker.files]);
form.onsubmit = document.ondragover = event => event.preventDefault();
document.ondrop = event => {
  event.preventDefault();
  if (event.dataTransfer.files.length) judge([...event.dataTransfer.files]);
};
(async function keepCurrent() {
  await refresh();
  setTimeout(keepCurrent, 1000);
})();
