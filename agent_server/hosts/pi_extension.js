// Written by `agent-server init pi`, which also updates and removes it.
import { exec } from "node:child_process";

const COMMAND = "agent-server hook --host pi";

// Resolves to the hook's answer. On any problem it resolves to nothing, which changes nothing.
function ask(event, context) {
  const session = { session_id: context.sessionManager.getSessionId(), cwd: context.cwd };
  return new Promise((resolve) => {
    const child = exec(COMMAND, { timeout: 60_000 }, (error, stdout) => {
      try {
        resolve(error ? undefined : JSON.parse(stdout));
      } catch {
        resolve(undefined);
      }
    });
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ ...event, ...session }));
  });
}

export default function (pi) {
  pi.on("tool_result", async (event, context) => {
    const answer = event.toolName === "bash" ? await ask(event, context) : undefined;
    return answer && { content: answer.content, structuredContent: event.structuredContent };
  });
  for (const type of ["session_compact", "session_tree"]) {
    pi.on(type, (_, context) => ask({ type }, context));
  }
}
