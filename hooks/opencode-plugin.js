// Written by `handoff hooks install`, which overwrites it. It only passes OpenCode's events on to handoff's hook.
import { execFile } from "node:child_process"

const [program, ...words] = @COMMAND@
const agent = words[words.indexOf("EVENT") - 1]

// Resolves to the hook's text, and never rejects: a missing or broken handoff must not get in the way.
const hook = (event, payload) =>
  new Promise((resolve) => {
    const args = words.map((word) => (word === "EVENT" ? event : word))
    const child = execFile(program, args, { timeout: 3000 }, (error, stdout, stderr) =>
      resolve({ text: error ? "" : stdout.trim(), refusal: error?.code === 2 ? stderr.trim() : "" }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  }).catch(() => ({ text: "", refusal: "" }))

// What each session of one folder is told. The system prompt is built anew for each request, so the text is kept.
const sessionsIn = (cwd, show = () => {}) => {
  const briefings = new Map()
  const notes = new Map()
  const roots = new Map() // for each subagent, the session whose work it does
  return {
    has: (session_id) => briefings.has(session_id),
    addSubagent: (session_id, parent) => {
      briefings.set(session_id, Promise.resolve({ text: "" }))
      roots.set(session_id, roots.get(parent) ?? parent)
    },
    guard: async (session_id, automatic, prompt) => {
      const { text, refusal } = await hook("prompt", { session_id, automatic, prompt, cwd })
      if (refusal) {
        show(refusal)
        throw new Error(refusal)
      }
      notes.set(session_id, text)
    },
    guardCall: async (session_id) => {
      const { refusal } = await hook("call", { session_id: roots.get(session_id) ?? session_id })
      if (refusal) throw new Error(refusal)
    },
    texts: async (session_id) => {
      if (!briefings.has(session_id)) briefings.set(session_id, hook("start", { session_id, cwd }))
      return [(await briefings.get(session_id)).text, notes.get(session_id)].filter(Boolean)
    },
  }
}

// The form of OpenCode 1 and its forks.
const server = async ({ directory, client }) => {
  // Its terminal shows a thrown error only as "Unexpected server error", in a toast that a later one replaces.
  const toast = (message) => client?.tui?.showToast({ body: { message, variant: "info", duration: 20000 } })
  const sessions = sessionsIn(directory, (message) => setTimeout(() => toast(message)?.catch(() => {}), 500).unref?.())
  const waiting = new Set()
  return {
    event: async ({ event: { type, properties } }) => {
      const session_id = properties?.sessionID
      if (type === "session.created" && properties.info?.parentID) {
        sessions.addSubagent(properties.info.id, properties.info.parentID)
      } else if (type === "session.status" && properties.status?.type === "retry") {
        waiting.add(session_id)
        await hook("wait", { session_id, message: properties.status.message, next: properties.status.next })
      } else if (type === "session.error" || type === "session.idle") {
        waiting.delete(session_id)
        await hook(type === "session.error" ? "stop" : "turn", { session_id })
      }
    },
    "chat.message": async ({ sessionID }, { parts = [] } = {}) =>
      sessions.guard(sessionID, false, parts.find((part) => part.type === "text" && !part.synthetic)?.text),
    "tool.execute.before": async ({ sessionID }) => sessions.guardCall(sessionID),
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      if (waiting.delete(sessionID)) await sessions.guard(sessionID, true)
      output.system.push(...(await sessions.texts(sessionID)))
    },
    "shell.env": async ({ sessionID }, output) => {
      if (sessionID) output.env[`${agent.toUpperCase()}_SESSION_ID`] = sessionID
    },
  }
}

// The form of OpenCode 2. A turn that no prompt began is a retry, or one that its service took up after a restart.
const ENDINGS = {
  "session.retry.scheduled": "stop",
  "session.execution.failed": "stop",
  "session.execution.interrupted": "turn",
  "session.execution.succeeded": "turn",
}
const setup = async ({ location, session, tool, event }) => {
  if (!session?.hook || !event?.subscribe) return // OpenCode 1 may call this too
  const sessions = sessionsIn(location.directory)
  const admitted = new Set()
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    await sessions.guard(sessionID, false, prompt?.text)
    admitted.add(sessionID)
  })
  await session.hook("context", async ({ sessionID, system }) => {
    if (!admitted.has(sessionID)) await sessions.guard(sessionID, true)
    admitted.add(sessionID)
    system.push(...(await sessions.texts(sessionID)).map((text) => ({ type: "text", text })))
  })
  await tool?.hook?.("execute.before", ({ sessionID }) => sessions.guardCall(sessionID))
  const unloading = new AbortController()
  const listen = async () => {
    for await (const { type, data } of event.subscribe({ signal: unloading.signal })) {
      if (type === "session.created" && data.parentID) sessions.addSubagent(data.sessionID, data.parentID)
      if (!(type in ENDINGS) || !sessions.has(data.sessionID)) continue
      admitted.delete(data.sessionID)
      hook(ENDINGS[type], { session_id: data.sessionID })
    }
  }
  listen().catch(() => {})
  return () => unloading.abort()
}

export const Handoff = server // OpenCode 1.2 knows only exported functions
export default { id: "handoff", server, setup }
