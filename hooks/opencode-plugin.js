// Written by `handoff hooks install`, which overwrites it. It only passes OpenCode's events on to handoff's hook.
import { execFile } from "node:child_process"

const [program, ...words] = @COMMAND@

// Resolves to the hook's text, and never rejects: a missing or broken handoff must not get in the way.
const hook = (event, payload) =>
  new Promise((resolve) => {
    const args = words.map((word) => (word === "EVENT" ? event : word))
    const child = execFile(program, args, { timeout: 3000 }, (error, stdout, stderr) =>
      resolve({ text: error ? "" : stdout.trim(), refusal: error?.code === 2 ? stderr.trim() : "" }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => ({ text: "", refusal: "" }))

export const Handoff = async ({ directory }) => {
  const briefings = new Map()
  const notes = new Map()
  const waiting = new Set()

  const guard = async (session_id, automatic) => {
    const { text, refusal } = await hook("prompt", { session_id, automatic })
    if (refusal) throw new Error(refusal)
    notes.set(session_id, text)
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const session_id = properties?.sessionID
      if (type === "session.created" && properties.info?.parentID) {
        briefings.set(properties.info.id, Promise.resolve({ text: "" }))
      } else if (type === "session.status" && properties.status?.type === "retry") {
        waiting.add(session_id)
        await hook("wait", { session_id, message: properties.status.message, next: properties.status.next })
      } else if (type === "session.error" || type === "session.idle") {
        waiting.delete(session_id)
        await hook(type === "session.error" ? "stop" : "turn", { session_id })
      }
    },
    "chat.message": async ({ sessionID }) => guard(sessionID, false),
    // The system prompt is built anew for each request, so the same text is added each time.
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      if (waiting.delete(sessionID)) await guard(sessionID, true)
      if (!briefings.has(sessionID)) briefings.set(sessionID, hook("start", { session_id: sessionID, cwd: directory }))
      output.system.push(...[(await briefings.get(sessionID)).text, notes.get(sessionID)].filter(Boolean))
    },
    "shell.env": async ({ sessionID }, output) => {
      if (sessionID) output.env.OPENCODE_SESSION_ID = sessionID
    },
  }
}
