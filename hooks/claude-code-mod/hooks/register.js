// Written by `handoff hooks install`, which overwrites it. It shows what handoff's hook offers, and decides nothing.
// An event that a version of Claude Code does not know refuses the whole file, so only those of 2.1.287 are named.
const COMMAND = @COMMAND@

const MOST_CHOICES = 4 // that one question takes
const MORE = "More choices"
const NOT_NOW = "Not now"
const WAIT = "wait"
const CLIENT_MENU = "rate-limit-options"
const OUR_SKILL = "Find, take over and record work that a usage limit stopped."

let isAttended = false
let hasCommand = false
let isAsking = false
let isClientMenuDue = false
let ownModel // the one that the client names for this session
let chosenModel // the one that is asked in its place

// Resolves to the hook's answer, which is empty if handoff is missing or broken.
async function hook($, event, input) {
  try {
    const words = COMMAND.map((word) => (word === "EVENT" ? event : word))
    const stdin = JSON.stringify({ session_id: await $.session.id(), cwd: await $.session.cwd(), ...input })
    const { stdout } = await $.process.run(words, { stdin, timeoutMs: 120_000 })
    return JSON.parse(stdout) ?? {}
  } catch {
    return {}
  }
}

// Resolves to the word of a choice or to what was typed instead, and to nothing if the person declines.
async function ask($, question, choices) {
  const shown = choices.length > MOST_CHOICES ? choices.slice(0, MOST_CHOICES - 1) : choices
  const options = shown.map((choice) => choice.label)
  if (shown.length < choices.length) options.push(MORE)
  if (options.length === 1) options.push(NOT_NOW) // the client would fill up with Yes and No
  const answer = await $.ui.ask(question, { header: "handoff", options }).catch(() => NOT_NOW)
  if (answer === NOT_NOW) return undefined
  if (answer === MORE) return ask($, question, choices.slice(shown.length))
  return shown.find((choice) => choice.label === answer)?.word ?? answer
}

// A menu stays open across a reset. It serves the next limit too, since `choose` decides again.
function startOffer($, atLimit, turnEnd) {
  if (isAsking) return
  isAsking = true
  $.clock.after(1, () => offer($, atLimit, turnEnd))
}

// The client's own menu, which can wait for a reset that is days away, follows unless the work goes on.
async function offer($, atLimit, turnEnd) {
  const { text, question, choices } = await hook($, "menu", { at_limit: atLimit })
  if (text) $.ui.log(text)
  const word = choices?.length ? await ask($, question, choices) : undefined
  await turnEnd
  const showsClientMenu = isClientMenuDue && (!word || word === WAIT)
  isAsking = isClientMenuDue = false
  if (word) await choose($, word, atLimit)
  if (showsClientMenu) $.command.run({ command: CLIENT_MENU }).catch(() => {})
}

async function choose($, word, atLimit) {
  const answer = await hook($, "choose", { word, at_limit: atLimit })
  if (answer.text) $.ui.log(answer.text)
  if (answer.model) useModel($, answer.model)
  if (answer.model || answer.goes_on) $.prompt.submit({ text: "Continue", asUser: true }).catch(() => {})
}

// The client's `/model` would also save the model as the person's default, so each request is redirected instead.
function useModel($, model) {
  chosenModel = model
  $.ui.status(model && `On ${model} for this session. /model goes back.`)
}

// A skill of that name keeps ours from being registered. handoff's own is stood in for, and anyone else's left alone.
async function addCommand($) {
  const description = "Hand this work over to another agent, or hand it back"
  try {
    await $.command.register({ name: "handoff", description, argumentHint: "[agent]" })
    return true
  } catch {
    const commands = await $.command.list()
    return commands.some((command) => command.name === "handoff" && command.description.startsWith(OUR_SKILL))
  }
}

// Such as that the first agent is free again, of which an idle window would hear from no other hook.
async function showNotice($) {
  const { text } = await hook($, "timer")
  if (text) $.ui.log(text)
}

// In the shape that a status line is given.
async function reportUsage($) {
  const { rateLimits } = await $.session.usage()
  const windows = rateLimits.map(({ kind, percentUsed, resetsAt }) => [
    kind,
    { used_percentage: percentUsed, resets_at: Date.parse(resetsAt) / 1000 },
  ])
  await hook($, "status", { rate_limits: Object.fromEntries(windows) })
}

// A hook holds up the client until it returns, and may not start a turn. So what waits for the person is put off.
export function register(on) {
  on("session.start", async ($, event, next) => {
    isAttended = event.isInteractive
    hasCommand = isAttended && (await addCommand($))
    if (isAttended) $.clock.every(60_000, () => showNotice($))
    return next(event)
  })
  on("classic.StopFailure", ($, event, next) => {
    const result = next(event)
    // Until the client has seen this hook return, it runs no command of ours.
    if (isAttended && !event.agent_id) startOffer($, true, Promise.allSettled([result]).then(() => $.clock.sleep(50)))
    return result
  })
  on("command.run", { command: CLIENT_MENU }, ($, event, next) => {
    if (!isAsking) return next(event)
    isClientMenuDue = true
    return {}
  })
  on("command.run", { command: "handoff" }, ($, event, next) => {
    if (!hasCommand) return next(event)
    const word = event.args.trim()
    if (word) $.clock.after(1, () => choose($, word, false))
    else startOffer($, false)
    return {}
  })
  on("session.measure", async ($, event, next) => {
    if (event.changed.includes("rateLimits")) await reportUsage($)
    return next(event)
  })
  on("turn.step", async function* ($, event, next) {
    if (!event.agentId) ownModel = event.model
    const isReplaced = chosenModel && event.model === ownModel
    return yield* next(isReplaced ? { ...event, model: chosenModel } : event)
  })
  on("command.run", { command: "model" }, ($, event, next) => {
    useModel($, undefined)
    return next(event)
  })
  on("classic.PostModelSwitch", ($, event, next) => {
    useModel($, undefined)
    return next(event)
  })
}
