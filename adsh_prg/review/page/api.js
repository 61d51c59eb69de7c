export async function call(name, body) {
  const options = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${name}`, options).catch(() => {
    throw new Error(
      "The server cannot be reached. All that was shown as saved is on disk. " +
        "Run adsh-prg review again, and open its new address.",
    );
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
