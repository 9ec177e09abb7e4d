// Written by `agent-server init pi`, which also updates and removes it.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const COMMAND = "agent-server mcp --hook pi";
const PATIENCE_MS = 60_000;

export default function (pi) {
  const waiting = new Map();
  let server;
  let lastId = 0;

  // One process answers for the whole session. It ends when its input does, and never keeps pi alive.
  function start() {
    const child = spawn(COMMAND, { shell: true, stdio: ["pipe", "pipe", "ignore"] });
    const ended = () => {
      server = undefined;
      for (const resolve of waiting.values()) resolve();
    };
    child.on("error", ended).on("close", ended).stdin.on("error", () => {});
    createInterface({ input: child.stdout }).on("line", (line) => {
      try {
        const { id, result } = JSON.parse(line);
        waiting.get(id)?.(result && JSON.parse(result.content[0].text));
      } catch {}
    });
    for (const handle of [child, child.stdin, child.stdout]) handle.unref?.();
    return child;
  }

  // Gives the hook's answer. On any problem it gives nothing, which changes nothing.
  async function ask(event, context) {
    const id = ++lastId;
    const session = { session_id: context.sessionManager.getSessionId(), cwd: context.cwd };
    const params = { name: "hook", arguments: { ...event, ...session } };
    const answer = new Promise((resolve) => waiting.set(id, resolve));
    const timer = setTimeout(waiting.get(id), PATIENCE_MS);
    server ??= start();
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`);
    return answer.finally(() => {
      clearTimeout(timer);
      waiting.delete(id);
    });
  }

  pi.on("tool_result", async (event, context) => {
    const answer = event.toolName === "bash" ? await ask(event, context) : undefined;
    return answer?.content && { content: answer.content, structuredContent: event.structuredContent };
  });
  for (const type of ["session_compact", "session_tree"]) {
    pi.on(type, (_, context) => ask({ type }, context));
  }
  pi.on("session_shutdown", () => void server?.stdin.end());
}
