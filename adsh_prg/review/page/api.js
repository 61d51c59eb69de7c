export const UNREACHABLE =
  "The server cannot be reached. All that was shown as saved is on disk. " +
  "Run adsh-prg review again, and open its new address.";

// Resolves to the response, or fails with the server's own message.
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(answer.error);
}

export function post(name, body) {
  const headers = { "Content-Type": "application/json" };
  return request(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body) });
}

export async function call(name, body) {
  return (await (body ? post(name, body) : request(`api/${name}`))).json();
}
