// Sends writes: asks for the token when one is wanted, and shows a refusal.

import { request } from "./api.js";
import { byId, setText } from "./dom.js";
import { jumpWarning, refusal } from "./notices.js";

const TOKEN_KEY = "tensorsoak-token";

/** Fires `answered` after each write, whether or not the service accepted it. */
export const commands = new EventTarget();

const underWay = new Set();
let notice = null;
let tokenPrompt = null;

export async function send(method, path, body) {
  const command = JSON.stringify([method, path, body]);
  if (underWay.has(command)) return; // a double click must not send its command twice
  underWay.add(command);
  showNotice(null);
  try {
    const { warning } = await requestWithToken(method, path, body);
    if (warning) showNotice(jumpWarning(warning));
  } catch (error) {
    showProblem(error);
  }
  underWay.delete(command);
  commands.dispatchEvent(new Event("answered"));
}

export const showProblem = (error) => showNotice(refusal(error));

export function showNotice(latest) {
  notice = latest;
  byId("problem").hidden = !notice;
  if (!notice) return;
  byId("problem").dataset.tone = notice.tone;
  setText("problem-text", notice.text);
}

/** Call it as a poll begins: one that began before a notice says nothing about it. */
export function noticeReviewer() {
  const shown = notice;
  const wasOffline = !byId("offline").hidden;
  return (view) => {
    if (shown && shown === notice && (wasOffline || !shown.holds(view))) showNotice(null);
  };
}

async function requestWithToken(method, path, body) {
  for (;;) {
    const token = sessionStorage.getItem(TOKEN_KEY);
    try {
      return await request(method, path, body, token);
    } catch (error) {
      if (error.status !== 401) throw error;
      if (!tokenPrompt && sessionStorage.getItem(TOKEN_KEY) !== token) continue;
      sessionStorage.removeItem(TOKEN_KEY);
      const entered = await (tokenPrompt ??= askForToken(token !== null));
      tokenPrompt = null;
      if (entered === null) throw error;
      sessionStorage.setItem(TOKEN_KEY, entered);
    }
  }
}

function askForToken(lastWasRefused) {
  const dialog = byId("token-dialog");
  byId("token-refused").hidden = !lastWasRefused;
  byId("token").value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const answer = () => resolve(dialog.returnValue ? byId("token").value.trim() : null);
    dialog.addEventListener("close", answer, { once: true });
  });
}

byId("dismiss").onclick = () => showNotice(null);
addEventListener("keydown", ({ key }) => key === "Escape" && showNotice(null));
byId("jump-form").oninput = byId("forward-form").oninput = () => {
  if (notice?.tone === "bad") showNotice(null);
};
