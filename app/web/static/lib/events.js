// A site's live events. EventSource cannot send a key, so the stream is read with fetch.

const RECONNECT_MS = 2000;

/** What happened while it was not connected is lost, so `onConnected(true)` is the time to read the state anew. */
export function followEvents(visit, onEvent, onConnected) {
  const listen = async () => {
    const reader = (await visit.open("events")).body.pipeThrough(new TextDecoderStream()).getReader();
    onConnected(true);
    let rest = "";
    for (;;) {
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return onConnected(false);
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      for (const line of lines) if (line.startsWith("data:")) onEvent(JSON.parse(line.slice("data:".length)));
    }
  };
  listen().finally(() => visit.repeat(listen, RECONNECT_MS));
}
