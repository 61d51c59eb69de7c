export const UNREACHABLE =
  "The server cannot be reached. All that was shown as saved is on disk. " +
  "Run adsh-prg review again, and open its new address.";

// Every request says which model the page has taken, and what the user needs of it.
export const choice = { generation: 0, need: {} };
export const withChoice = (address) => `${address}?${new URLSearchParams({ generation: choice.generation, ...choice.need })}`;

// Resolves to the response, or fails with the server's own message.
export async function request(address, options) {
  const response = await fetch(withChoice(address), options).catch(() => {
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
