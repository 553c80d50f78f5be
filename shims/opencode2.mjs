// The plugin for OpenCode 2: tells the daemon what happens in each chat and adds what it recalls.
// One server can hold many folders. Each has its own copy of the plugin, whose hooks are called for
// that folder alone. Events come from all folders, so only those of a known chat count.

import { CAPTURE_MS, NAME, RECALL_MS, actor, before, joined, link, mcpServer } from "./opencode-link.mjs"

const GUARDED = ["edit", "write", "patch", "shell"]
const FAILED = { ok: false, ran: false }

/** @typedef {import("./opencode-link.mjs").Chat & {compaction?: Promise<void>, settle?: () => void}} Chat */
/** @typedef {{tool: string, call_id: string, args: unknown}} Call */
/** @typedef {import("@opencode/plugin").Plugin.Context} Context */
/** @typedef {import("@opencode/plugin/promise/session").SessionContext} Request */

/** @template T @param {(input: T) => unknown} hook @returns {(input: T) => Promise<void>} */
const guarded = (hook) => async (input) => {
  try {
    await hook(input)
  } catch {
    // Memory must not break the chat.
  }
}

/** @param {string} text */
const textPart = (text) => ({ type: /** @type {const} */ ("text"), text })

/** @param {import("@opencode/plugin/promise/tool").Result} result */
function partsOf({ content, output }) {
  if (content === undefined) return [textPart(JSON.stringify(output) ?? "")]
  return typeof content === "string" ? [textPart(content)] : content
}

/**
 * Context is kept in its prompt's metadata, which neither the screen nor a title shows. It is put in
 * the same place for every request, so the provider's cache holds.
 * @param {Request["messages"]} messages
 */
function unfold(messages) {
  messages.forEach((message, index) => {
    const context = message.metadata?.[NAME]
    if (message.role !== "user" || typeof context !== "string") return
    const copy = Object.create(Object.getPrototypeOf(message))
    const content = [...message.content, textPart(context)]
    messages[index] = Object.assign(copy, message, { content })
  })
}

/** @param {Context} host @param {import("./opencode-link.mjs").Options} options */
export async function setup({ location, session, tool, mcp, event }, options) {
  const { send, prompt, stop, compacted, end } = link(options, location.directory)
  /** @type {Map<string, Chat>} A subagent's id leads to the chat that started it. */
  const chats = new Map()
  /** @type {Map<string, {call: Call, warning?: string}>} Calls that have yet to end. */
  const running = new Map()

  /** `session.created` can come before the plugin is loaded. @param {string} sessionID @returns {Promise<Chat>} */
  async function chatOf(sessionID) {
    const known = chats.get(sessionID)
    if (known) return known
    const { parentID, tokens } = await before(Date.now() + RECALL_MS, session.get({ sessionID }))
    const source = tokens.output ? "resume" : "startup"
    const found = parentID ? await chatOf(parentID) : { id: sessionID, source }
    const chat = chats.get(sessionID) ?? found
    chats.set(sessionID, chat)
    return chat
  }

  /** @param {Request} request */
  async function addContext({ sessionID, messages, system }) {
    unfold(messages)
    const chat = chats.get(sessionID)
    // A turn goes on after a compaction with no prompt to carry the anchor. The cache is void then.
    const anchor = chat?.id === sessionID && (await chat.anchor)
    if (anchor) system.push(textPart(anchor))
  }

  /** @param {import("@opencode/client").OpenCodeEvent} happened */
  function follow({ type, data }) {
    if (!("sessionID" in data)) return
    const chat = chats.get(String(data.sessionID))
    if (!chat) return
    if (type === "session.tool.failed") {
      // A call that is refused or cut short skips `execute.after`.
      const { call } = running.get(data.id) ?? {}
      const failure = { ...FAILED, output: data.error.message, refused: data.error.type === "aborted" }
      if (running.delete(data.id)) void send(chat, "PostToolUse", { ...call, ...failure })
    }
    if (chat.id !== data.sessionID) return
    switch (type) {
      case "session.text.ended":
        // Nothing says which text is the last, so the daemon drops the remark that the answer repeats.
        if (!data.text.trim()) return
        chat.answer = data.text
        chat.answeredIn = data.assistantMessageID
        return void send(chat, "Remark", { text: data.text })
      case "session.tool.called":
        chat.calledIn = data.assistantMessageID
        return
      case "session.compaction.ended":
        compacted(chat)
        return chat.settle?.()
      case "session.compaction.failed":
        return chat.settle?.()
      case "session.execution.succeeded":
        return stop(chat)
      case "session.execution.failed":
      case "session.execution.interrupted":
        chat.answer = "" // what was cut short stays a remark
        return stop(chat)
      case "session.deleted":
        chats.delete(chat.id)
        return void end([chat])
    }
  }

  await session.hook("prompt", guarded(async (input) => {
    const chat = await chatOf(input.sessionID)
    const context = await (chat.id === input.sessionID
      ? prompt(chat, input.messageID, input.prompt.text)
      : send(chat, "SubagentStart", actor(chat, input.sessionID)))
    if (context) input.metadata = { ...input.metadata, [NAME]: context }
  }))

  await session.hook("context", guarded(async (request) => {
    // The event that ends a compaction can be later than the next request.
    const chat = chats.get(request.sessionID)
    if (chat?.compaction) await before(Date.now() + CAPTURE_MS, chat.compaction).catch(() => {})
    if (chat) chat.compaction = undefined
    await addContext(request)
  }))

  await session.hook("generate", guarded(addContext))

  await session.hook("compaction", guarded(async (request) => {
    await addContext(request)
    const chat = await chatOf(request.sessionID)
    if (chat.id !== request.sessionID) return
    chat.compaction = new Promise((settle) => (chat.settle = settle))
    await send(chat, "PreCompact")
  }))

  await tool.hook("execute.before", guarded(async ({ tool, sessionID, id, input }) => {
    const chat = await chatOf(sessionID)
    const call = { tool, call_id: id, args: input, ...actor(chat, sessionID) }
    running.set(id, { call })
    if (!GUARDED.includes(tool)) return
    const warning = await send(chat, "PreToolUse", call)
    if (running.has(id)) running.set(id, { call, warning })
  }))

  await tool.hook("execute.after", guarded(async (done) => {
    const { warning } = running.get(done.id) ?? {}
    running.delete(done.id)
    const chat = await chatOf(done.sessionID)
    const call = { tool: done.tool, call_id: done.id, args: done.input, ...actor(chat, done.sessionID) }
    if (done.status === "error") {
      const { feedback } = Object(done.error.error) // what the user typed when refusing
      const failure = { ...FAILED, output: done.error.message, refused: !!feedback, feedback }
      const context = await send(chat, "PostToolUse", { ...call, ...failure })
      Object.assign(done.error, { message: joined(done.error.message, warning, context) })
      return
    }
    const { exit, status, answers } = done.result.metadata ?? {}
    const parts = partsOf(done.result)
    const output = joined(...parts.map((part) => part.type === "text" && part.text))
    const ok = done.tool !== "shell" || exit === 0 || status === "running"
    const result = { output, ok, answers: done.tool === "question" ? answers : undefined }
    const contexts = await Promise.all([
      done.tool === "read" && send(chat, "PreToolUse", call),
      send(chat, "PostToolUse", { ...call, ...result }),
    ])
    const context = joined(warning, ...contexts)
    if (context) done.result = { ...done.result, content: [...parts, textPart(context)] }
  }))

  await mcp.transform((servers) => {
    // Outside Code Mode the model can call the tools by the names that the brief gives.
    if (!servers.get(NAME)) servers.set(NAME, { ...mcpServer(options), codemode: false })
  })

  const listening = new AbortController()
  async function listen() {
    for await (const happened of event.subscribe({ signal: listening.signal })) {
      void guarded(follow)(happened)
    }
  }
  listen().catch(() => {})

  return async () => {
    listening.abort()
    await end(chats.values())
  }
}
