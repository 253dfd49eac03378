// Written by `handoff hooks install`, which overwrites it. It passes Cline's events on to handoff's hook.
import { execFile } from "node:child_process"
import { lstatSync, realpathSync } from "node:fs"
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path"

const [program, ...words] = @COMMAND@

let session = {}
let isBriefed = false
let refused = ""

// Resolves to the hook's text, and never rejects: a missing or broken handoff must not get in the way.
const hook = (event) =>
  new Promise((resolve) => {
    const args = words.map((word) => (word === "EVENT" ? event : word))
    const child = execFile(program, args, { timeout: 3000 }, (error, stdout, stderr) =>
      resolve({ text: error ? "" : stdout.trim(), refusal: error?.code === 2 ? stderr.trim() : "" }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify(session))
  }).catch(() => ({ text: "", refusal: "" }))

// Follows links as far as the path exists. It throws at a broken one, and nothing is then approved.
const real = (path) =>
  lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : join(real(dirname(path)), basename(path))

// The files and folders that make a program run later.
const GUARDED = [".git", ".cline", ".clinerules", ...(process.env.HANDOFF_GUARDED?.split(" ") ?? [])]

const isProjectFile = (path) => {
  const inside = relative(real(session.cwd), real(resolve(session.cwd, path)))
  const parts = `/${inside.toLowerCase().replaceAll(sep, "/")}/`
  return !isAbsolute(inside) && !["..", ...GUARDED].some((name) => parts.includes(`/${name}/`))
}

// handoff starts a run with nobody there with no tool approved, and says in this variable what it may do.
const isAllowed = (tool, input) => {
  const permission = process.env.HANDOFF_CLINE_PERMISSION
  if (["read_files", "search_codebase", "skills"].includes(tool)) return Boolean(permission)
  if (permission !== "edit") return false
  if (tool === "editor") return isProjectFile(input.path)
  if (tool !== "apply_patch") return false
  const named = [...(input.input ?? input).matchAll(/\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)/g)]
  return named.length > 0 && named.every(([, path]) => isProjectFile(path.trim()))
}

export default {
  name: "handoff",
  manifest: { capabilities: ["hooks"] },
  setup(_, context) {
    session = { session_id: context.session?.sessionId, cwd: context.cwd ?? context.workspaceInfo?.rootPath }
  },
  hooks: {
    // Cline shows no reason when a plugin stops a run. So the model is told, and its tools are held back.
    async beforeRun({ snapshot }) {
      if (snapshot.parentAgentId) return
      const [briefing, { text, refusal }] = await Promise.all([isBriefed ? {} : hook("start"), hook("prompt")])
      isBriefed = true
      refused = refusal
      const told = refusal ? `Do no work in this turn. Only tell the user this: ${refusal}` : text
      const appendContext = [briefing.text, told].filter(Boolean).join("\n")
      if (appendContext) return { appendContext }
    },
    async beforeTool({ toolCall, input }) {
      const reason = refused || (await hook("call")).refusal
      if (reason) return { skip: true, reason }
      if (isAllowed(toolCall.toolName, input)) return { policy: { autoApprove: true } }
    },
    async afterRun({ snapshot, result }) {
      if (!snapshot.parentAgentId) await hook(result.status === "completed" ? "turn" : "stop")
    },
  },
}
