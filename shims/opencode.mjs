// The plugin for OpenCode 1: tells the daemon what happens in each chat and adds what it recalls.
// An exception in a hook loses the user's prompt, so every hook here catches everything.
// The loader that `setup` writes imports `CogneeMemd` from this path.

import { NAME, actor, joined, link, mcpServer } from "./opencode-link.mjs"

const GUARDED = ["edit", "write", "apply_patch", "bash"]
const OURS = `-${NAME}` // ends the id of a part that we added
const TOAST_MS = 10_000 // long enough to copy a command

/**
 * @typedef {object} Progress
 * @property {string} [streaming] the id of the text that the model is writing
 * @property {boolean} [compacting]
 */
/** @typedef {import("./opencode-link.mjs").Chat & Progress} Chat */

/** @param {import("@opencode-ai/plugin").Hooks} hooks @returns {import("@opencode-ai/plugin").Hooks} */
function guarded(hooks) {
  const guard = (/** @type {Function} */ hook) => (/** @type {unknown[]} */ ...args) =>
    hook(...args).catch(() => {})
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guard(hook)]))
}

/**
 * OpenCode has room for one toast, and draws a chat's first message over one that came before it.
 * So a prompt's notices wait until the model answers, and are shown together.
 * @param {import("@opencode-ai/plugin").PluginInput["client"]} client
 */
function toasts(client) {
  /** @type {string[] | undefined} */
  let held
  const toast = (/** @type {string} */ message) =>
    client.tui.showToast({ body: { message, variant: "info", duration: TOAST_MS } }).catch(() => {})
  return {
    show: (/** @type {string} */ notice) => void (held ? held.push(notice) : toast(notice)),
    hold: () => void (held ??= []),
    release() {
      if (held?.length) void toast(joined(...held))
      held = undefined
    },
  }
}

/**
 * @param {import("@opencode-ai/plugin").PluginInput} input
 * @param {import("./opencode-link.mjs").Options} options
 */
export async function CogneeMemd({ directory, client }, options) {
  const notices = toasts(client)
  const { send, prompt, stop, compacted, end } = link(options, directory, notices.show)
  /** @type {Map<string, Chat>} A subagent's id leads to the chat that started it. */
  const chats = new Map()
  /** @type {Map<string, string>} What the guard said before a call, kept for its result. */
  const warnings = new Map()
  /** @type {Map<string, string>} By session, its words on a failed call, whose result takes none. */
  const owed = new Map()

  /** @param {string} id @returns {Chat} */
  function chatOf(id, source = "resume") {
    const chat = chats.get(id) ?? { id, source }
    chats.set(id, chat)
    return chat
  }

  /** @param {string} id */
  function takeOwed(id) {
    const words = owed.get(id)
    owed.delete(id)
    return words
  }

  /**
   * Sends each text as it ends: one that Esc cuts short skips `experimental.text.complete`.
   * Nothing says which text is the last, so the daemon drops the remark that the answer repeats.
   * @param {Chat} chat @param {import("@opencode-ai/sdk").Part} part
   */
  function follow(chat, part) {
    if (part.type === "tool") chat.calledIn = part.messageID
    if (part.type !== "text" || !part.time || part.synthetic) return
    if (!part.time.end) {
      if (chat.turn && !chat.compacting) chat.streaming = part.id
    } else if (chat.streaming === part.id) {
      chat.streaming = undefined
      if (part.text.trim()) void send(chat, "Remark", { text: part.text })
    }
  }

  return guarded({
    async config(config) {
      config.mcp ??= {}
      config.mcp[NAME] ??= mcpServer(options)
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const chat = chatOf(sessionID)
      const isOwn = chat.id === sessionID
      if (isOwn) notices.hold()
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : []))
      const context = isOwn
        ? prompt(chat, message.id, typed.join("\n"))
        : send(chat, "SubagentStart", actor(chat, sessionID))
      const text = joined(takeOwed(sessionID), await context)
      if (!text) return
      // Kept with its prompt, so each request begins as the last did and the provider's cache holds.
      // `synthetic` hides it from the screen, and `ignored` from the request for a title.
      const ids = { id: parts[parts.length - 1].id + OURS, sessionID, messageID: message.id }
      parts.push({ ...ids, type: "text", text, synthetic: true, ignored: true })
    },

    async "experimental.chat.messages.transform"(_, { messages }) {
      for (const message of messages) {
        message.parts = message.parts.map((part) =>
          part.id.endsWith(OURS) ? { ...part, ignored: false } : part,
        )
      }
    },

    // A turn goes on after a compaction with no prompt to carry the anchor. The cache is void then.
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const chat = chats.get(sessionID ?? "")
      if (!chat || chat.id !== sessionID || /^You are a title generator/.test(system[0])) return
      const anchor = await chat.anchor
      // Joined to the last entry, as some providers accept only one system message.
      if (anchor) system.push(joined(...system.splice(-1), anchor))
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (tool === "task" && args.task_id) chats.set(args.task_id, chatOf(sessionID))
      if (!GUARDED.includes(tool)) return
      const chat = chatOf(sessionID)
      const call = { tool, call_id: callID, args, ...actor(chat, sessionID) }
      const warning = await send(chat, "PreToolUse", call)
      if (warning) warnings.set(callID, warning)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const chat = chatOf(sessionID)
      const call = { tool, call_id: callID, args, ...actor(chat, sessionID) }
      // An MCP tool's result has `content` instead of `output`.
      const output = result.output ?? Reflect.get(result, "content")
      const ok = tool !== "bash" || result.metadata?.exit === 0
      const answers = tool === "question" ? result.metadata?.answers : undefined
      const contexts = await Promise.all([
        warnings.get(callID),
        tool === "read" && send(chat, "PreToolUse", call),
        send(chat, "PostToolUse", { ...call, output, ok, answers }),
      ])
      warnings.delete(callID)
      if (typeof result.output === "string") {
        result.output = joined(result.output, takeOwed(sessionID), ...contexts)
      }
    },

    async "experimental.text.complete"({ sessionID, messageID }, { text }) {
      const chat = chatOf(sessionID)
      if (chat.id !== sessionID || chat.compacting) return
      chat.answer = text
      chat.answeredIn = messageID
    },

    async "experimental.session.compacting"({ sessionID }) {
      const chat = chatOf(sessionID)
      if (chat.id !== sessionID) return
      chat.compacting = true
      await send(chat, "PreCompact")
    },

    async event({ event }) {
      if (event.type === "session.created") {
        const { id, parentID } = event.properties.info
        chats.set(id, parentID ? chatOf(parentID) : chatOf(id, "startup"))
      } else if (event.type === "message.part.updated") {
        const { part } = event.properties
        const chat = chats.get(part.sessionID)
        if (part.type === "step-start") notices.release()
        if (chat?.id === part.sessionID) follow(chat, part)
        // A tool that fails skips `tool.execute.after`.
        if (chat?.turn && part.type === "tool" && part.state.status === "error") {
          owed.set(part.sessionID, joined(owed.get(part.sessionID), warnings.get(part.callID)))
          warnings.delete(part.callID)
          const call = { tool: part.tool, call_id: part.callID, args: part.state.input }
          const failure = { output: part.state.error, ok: false, ran: false }
          await send(chat, "PostToolUse", { ...call, ...failure, ...actor(chat, part.sessionID) })
        }
      } else if (event.type === "session.compacted" || event.type === "session.idle") {
        const chat = chats.get(event.properties.sessionID)
        if (chat?.id !== event.properties.sessionID) return
        if (event.type === "session.compacted") compacted(chat)
        else stop(chat)
        notices.release() // the model may never have answered
        chat.compacting = false
      }
    },

    async dispose() {
      const ending = end(chats.values())
      chats.clear()
      await ending
    },
  })
}
