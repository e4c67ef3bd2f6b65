// A form's files go in the same body as its other fields, as JSON.

export async function withFiles(form, body) {
  for (const input of form.querySelectorAll("input[type=file]")) {
    const files = [...input.files].map(async (file) => ({ name: file.name, base64: await encoded(file) }));
    body.set(input.name, JSON.stringify(await Promise.all(files)));
  }
  return body;
}

function encoded(file) {
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([file], { type: "application/octet-stream" }));
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = reject;
  });
}

document.addEventListener("paste", (event) => {
  const input = event.target.form?.querySelector("input[type=file]");
  // Office programs copy a picture of the text along with it.
  if (!input || !event.clipboardData.files.length || event.clipboardData.getData("text/plain")) return;
  const all = new DataTransfer();
  for (const file of [...input.files, ...event.clipboardData.files]) all.items.add(file);
  input.files = all.files;
});
