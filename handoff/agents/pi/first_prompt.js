// Appends a private file to the first prompt. pi's own `@file` would put it first, ahead of the words that name the task.
import { readFileSync } from "node:fs"

const FLAG = "handoff-brief"

export default (pi) => {
  pi.registerFlag(FLAG, { description: "The file that has the rest of the first prompt", type: "string" })
  pi.on("input", ({ text }) => {
    const path = pi.getFlag(FLAG)
    if (path && text.includes(path)) return { action: "transform", text: `${text}\n\n${readFileSync(path, "utf8")}` }
  })
}
