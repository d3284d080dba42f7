// Sends writes: asks for the token when one is wanted, and shows a refusal.

import { request } from "./api.js";
import { byId, setText } from "./dom.js";

const TOKEN_KEY = "tensorsoak-token";

/** Fires `applied` after each write that the service accepted. */
export const commands = new EventTarget();

export async function send(method, path, body) {
  byId("problem").hidden = true;
  try {
    await requestWithToken(method, path, body);
    commands.dispatchEvent(new Event("applied"));
  } catch (error) {
    showProblem(error);
  }
}

export function showProblem(error) {
  byId("problem").hidden = false;
  setText("problem-text", error.message);
}

async function requestWithToken(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    try {
      return await request(method, path, body, token);
    } catch (error) {
      if (error.status !== 401) throw error;
      sessionStorage.removeItem(TOKEN_KEY);
      const entered = await askForToken(token !== null);
      if (entered === null) throw error;
      sessionStorage.setItem(TOKEN_KEY, entered);
    }
  }
}

function askForToken(lastWasRefused) {
  const dialog = byId("token-dialog");
  if (dialog.open) return null; // a double click must not send its command twice
  byId("token-refused").hidden = !lastWasRefused;
  byId("token").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const answer = () => resolve(dialog.returnValue ? byId("token").value.trim() : null);
    dialog.addEventListener("close", answer, { once: true });
  });
}

byId("dismiss").onclick = () => (byId("problem").hidden = true);
addEventListener("keydown", ({ key }) => key === "Escape" && (byId("problem").hidden = true));
