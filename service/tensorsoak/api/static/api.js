// The service's public routes. A failed request throws a Problem, or else Unreachable.

const TIMEOUT_MS = 10_000;
// Under `wide` these pass 2^53, where JSON.parse would round them.
const ID_FIELDS = ["next_id", "ids_until_wrap", "first", "last", "id"];
const ID_VALUE = new RegExp(`("(?:${ID_FIELDS.join("|")})":)(-?\\d+)`, "g");

export class Unreachable extends Error {}

export class Problem extends Error {
  constructor(response, text) {
    const isProblem = response.headers.get("content-type") === "application/problem+json";
    const { title, detail } = isProblem ? JSON.parse(text) : { title: response.statusText };
    super(`${response.status} ${title}${detail ? `: ${detail}` : ""}`);
    this.status = response.status;
    this.detail = detail ?? this.message;
  }
}

/** A number as it was typed, with every digit. */
export class Typed {
  constructor(json) {
    this.json = json;
  }
}

export const get = (path) => request("GET", path);

export async function request(method, path, body, token) {
  let response, text;
  try {
    response = await fetch(path, {
      method,
      body: body && encode(body),
      headers: token ? { authorization: `Bearer ${token}` } : {},
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    text = await response.text();
  } catch (cause) {
    throw new Unreachable("The service did not answer.", { cause });
  }
  if (!response.ok) throw new Problem(response, text);
  return decode(text);
}

function encode(body) {
  const json = (value) => (value instanceof Typed ? value.json : JSON.stringify(value));
  return `{${Object.entries(body).map(([key, value]) => `"${key}":${json(value)}`)}}`;
}

function decode(text) {
  const revive = (key, value) =>
    typeof value === "string" && ID_FIELDS.includes(key) ? BigInt(value) : value;
  return JSON.parse(text.replace(ID_VALUE, '$1"$2"'), revive);
}
