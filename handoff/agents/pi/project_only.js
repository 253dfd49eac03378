// For a run with nobody there: pi's edit and write tools reach any path, and this holds them to the project's files.
import { lstatSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path"

// The files and folders that make a program run later.
const GUARDED = (process.env.HANDOFF_GUARDED ?? ".git .pi").split(" ")

// Follows links as far as the path exists. It throws at a broken one, and pi then blocks the call.
const real = (path) =>
  lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : join(real(dirname(path)), basename(path))

export default (pi) =>
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    if (toolName !== "edit" && toolName !== "write") return
    const typed = input.path.replace(/^@/, "").replace(/^~(?=$|[\\/])/, homedir)
    // The tool gets the path that was checked, however it would have read the typed one.
    input.path = real(resolve(cwd, typed))
    const inside = relative(real(cwd), input.path)
    const parts = `/${inside.toLowerCase().replaceAll(sep, "/")}/`
    if (isAbsolute(inside) || ["..", ...GUARDED].some((name) => parts.includes(`/${name}/`))) {
      return { block: true, reason: "Not allowed: with nobody there, only the project's own files may be changed." }
    }
  })
