// The calls to the server. Addresses are relative, so they carry the token.

const GONE = "The workbench does not answer. Run 'verify serve' and open the address that it prints.";
const BUG = "verify met a bug of its own. Please report what 'verify serve' has printed.";

async function call(path, body, signal) {
  const options = body ? { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal } : {};
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  throw new Error(response.status === 400 ? (await response.json()).problem : response.status < 500 ? GONE : BUG);
}

export const ask = async (path, body) => (await call(path, body)).json();

// Runs a task in a child process, whose answer may be a `problem`. Aborting the signal ends that process.
export async function work(request, signal, onProgress = () => {}) {
  const response = await call("task", request, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const reply of lines.map((line) => JSON.parse(line))) {
      if (!reply.progress) return reply;
      onProgress(reply.progress);
    }
  }
  throw new Error(GONE);
}
