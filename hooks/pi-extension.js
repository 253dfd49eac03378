// Written by `handoff hooks install`, which overwrites it. It only passes pi's events on to handoff's hook.
import { execFile } from "node:child_process"

const [program, ...words] = @COMMAND@

// Resolves to the hook's text, and never rejects: a missing or broken handoff must not get in the way.
const hook = (event, { sessionManager, cwd }, more) =>
  new Promise((resolve) => {
    const args = words.map((word) => (word === "EVENT" ? event : word))
    const child = execFile(program, args, { timeout: 3000 }, (error, stdout, stderr) =>
      resolve({ text: error ? "" : stdout.trim(), refusal: error?.code === 2 ? stderr.trim() : "" }),
    )
    const session = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile?.() }
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...session, cwd, ...more }))
  }).catch(() => ({ text: "", refusal: "" }))

export default (pi) => {
  let isBriefed = false
  let note = ""
  let retryAfter
  let hasFailed = false

  pi.on("session_start", () => {
    isBriefed = false
  })
  pi.on("input", async ({ source, text: prompt }, context) => {
    const { text, refusal } = await hook("prompt", context, { prompt, automatic: source === "extension" })
    note = text || note
    if (!refusal) return
    context.hasUI ? context.ui.notify(refusal, "warning") : console.error(refusal)
    return { action: "handled" }
  })
  pi.on("before_agent_start", async (_, context) => {
    const content = [isBriefed ? "" : (await hook("start", context)).text, note].filter(Boolean).join("\n")
    isBriefed = true
    note = ""
    if (content) return { message: { customType: "handoff", content, display: false } }
  })
  pi.on("tool_call", async (_, context) => {
    const { refusal } = await hook("call", context)
    if (refusal) return { block: true, reason: refusal }
  })
  pi.on("after_provider_response", ({ status, headers }) => {
    retryAfter = status >= 400 ? headers?.["retry-after"] : undefined
  })
  // pi stores an error without its headers, and the wait may be all that tells a quota from a throttle.
  pi.on("message_end", ({ message }, context) => {
    if (message.role !== "assistant") return
    const wait = retryAfter
    retryAfter = undefined
    hasFailed = message.stopReason === "error" || message.stopReason === "aborted"
    if (message.stopReason === "error") hook("stop", context) // its retries may take long, and need not wait for this
    if (hasFailed && wait) return { message: { ...message, handoff: { retryAfter: wait } } }
  })
  pi.on("agent_settled", async (_, context) => {
    await hook(hasFailed ? "stop" : "turn", context)
  })
  pi.on("session_shutdown", async ({ reason }, context) => {
    if (reason !== "reload") await hook("stop", context, { hook_event_name: "SessionEnd" })
  })
}
