// The OpenCode plugin: tells the daemon what happens in each chat and adds what it recalls.
// OpenCode sets no time limit on a plugin, and an exception in one loses the user's prompt, so
// every hook here has a deadline and catches everything.

import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { connect } from "node:net"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { fileURLToPath } from "node:url"

const SHIM = fileURLToPath(new URL("hook.py", import.meta.url))
const VERSION = /^VERSION = b"(.+)"/m.exec(readFileSync(SHIM, "utf8"))?.[1]
const FORWARDED = /^(COGNEE_|LLM_|EMBEDDING_|HOME$)/
const RECALL_MS = 2600
const CAPTURE_MS = 750
const RELAY_GRACE_MS = 200
const GUARDED = ["edit", "write", "apply_patch", "bash"]
const MAX_SOCKET_PATH_BYTES = 100

/** @typedef {{python: string, variables: Record<string, string>}} Options */
/** @typedef {{context?: string, notice?: string}} Reply */
/**
 * @typedef {object} Chat
 * @property {string} id
 * @property {string} source "resume", unless we saw the chat being created
 * @property {boolean} [started]
 * @property {string} [turn] the id of the prompt being answered
 * @property {string} [answer] the turn's latest text
 * @property {string} [answeredIn] the id of the message that holds that text
 * @property {string} [calledIn] the id of the latest message with a tool call
 * @property {string} [streaming] the id of the text that the model is writing
 * @property {boolean} [compacting]
 * @property {Promise<string>} [briefing] context from the chat's start or last compaction
 * @property {string} [recalled]
 */

/** The first line from `stream`. @param {NodeJS.ReadableStream} stream */
function lineFrom(stream) {
  return new Promise((done, fail) => {
    let text = ""
    stream.setEncoding("utf8")
    stream.on("data", (chunk) => (text += chunk).includes("\n") && done(text))
    stream.on("end", () => done(text))
    stream.on("error", fail)
  })
}

/** @template T @param {number} deadline @param {Promise<T>} work @returns {Promise<T>} */
function before(deadline, work) {
  return new Promise((done, fail) => {
    const timer = setTimeout(fail, deadline - Date.now())
    work.then(done, fail).finally(() => clearTimeout(timer))
  })
}

/** @param {Options} options */
function messenger({ python, variables }) {
  /** @type {NodeJS.ProcessEnv} */
  const env = { ...process.env, ...variables }
  const folder = (env.COGNEE_MEMD_HOME || ".cognee/memd").replace(/^~\//, "")
  const address = resolve(env.HOME || homedir(), folder, "memd.sock")
  const settings = Object.entries(env).filter(([name]) => FORWARDED.test(name))
  const base64 = (/** @type {string} */ text) => Buffer.from(text).toString("base64")
  const stdoutIn = (/** @type {string} */ line) =>
    Buffer.from(JSON.parse(line).result.stdout, "base64").toString()

  /** Runs a helper that may outlive OpenCode. @param {string[]} args @param {string} input */
  function run(args, input) {
    const child = spawn(python, args, { env, detached: true, stdio: ["pipe", "pipe", "ignore"] })
    child.unref()
    return new Promise((done, fail) => {
      child.on("error", fail)
      child.stdin.on("error", fail).end(input)
      lineFrom(child.stdout).then(done, fail)
    })
  }

  /** @param {string} payload @param {number} deadline @returns {Promise<string>} */
  async function deliver(payload, deadline) {
    if (Buffer.byteLength(address) > MAX_SOCKET_PATH_BYTES) {
      return before(deadline + RELAY_GRACE_MS, run(["-IS", SHIM, "opencode"], payload))
    }
    const params = {
      version: VERSION,
      host: "opencode",
      time: Date.now() / 1000,
      event_id: randomBytes(12).toString("hex"),
      parent_pid: process.pid,
      env: base64(settings.map((pair) => pair.join("=")).join("\0")),
      payload: base64(payload),
    }
    const request = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "hook", params }) + "\n"
    const socket = connect(address)
    try {
      socket.write(request)
      return stdoutIn(await before(deadline, lineFrom(socket)))
    } catch {
      // The relay spools the event and starts the daemon. The event's id makes a repeat harmless.
      const relayed = run(["-I", "-m", "cognee_memd.capture.relay"], request)
      return stdoutIn(await before(deadline + RELAY_GRACE_MS, relayed))
    } finally {
      socket.destroy()
    }
  }

  /** @param {object} payload @param {number} deadline @returns {Promise<Reply>} */
  return async (payload, deadline) => {
    try {
      return JSON.parse(await deliver(JSON.stringify(payload), deadline))
    } catch {
      return {}
    }
  }
}

/** @param {import("@opencode-ai/plugin").Hooks} hooks @returns {import("@opencode-ai/plugin").Hooks} */
function guarded(hooks) {
  const guard = (/** @type {Function} */ hook) => (/** @type {unknown[]} */ ...args) =>
    hook(...args).catch(() => {})
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guard(hook)]))
}

/**
 * @param {import("@opencode-ai/plugin").PluginInput} input
 * @param {Options} options
 */
export async function CogneeMemd({ directory, client }, options) {
  const message = messenger(options)
  /** @type {Map<string, Chat>} A subagent's id leads to the chat that started it. */
  const chats = new Map()
  /** @type {Set<Promise<unknown>>} OpenCode does not wait for `event` handlers when it exits. */
  const sending = new Set()
  /** @type {Map<string, string>} What the guard said before a call, kept for its result. */
  const warnings = new Map()

  /** @param {string} id @returns {Chat} */
  function chatOf(id, source = "resume") {
    const chat = chats.get(id) ?? { id, source }
    chats.set(id, chat)
    return chat
  }

  /** Returns context for the model. @param {Chat} chat @param {string} event */
  async function send(chat, event, fields = {}, deadline = Date.now() + CAPTURE_MS) {
    const common = { hook_event_name: event, session: chat.id, cwd: directory, turn: chat.turn }
    const reply = message({ ...common, ...fields }, deadline)
    sending.add(reply)
    const { context, notice } = await reply
    sending.delete(reply)
    if (notice) client.tui.showToast({ body: { message: notice, variant: "info" } }).catch(() => {})
    return context ?? ""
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
      const command = [options.python, "-I", "-m", "cognee_memd", "mcp"]
      config.mcp ??= {}
      config.mcp["cognee-memd"] ??= { type: "local", command, environment: options.variables }
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const chat = chatOf(sessionID)
      if (chat.id !== sessionID) return
      const deadline = Date.now() + RECALL_MS
      if (!chat.started) {
        chat.started = true
        await (chat.briefing = send(chat, "SessionStart", { source: chat.source }, deadline))
      }
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : []))
      if (!typed.length && chat.turn) return
      chat.turn ??= message.id // a message typed while the agent works joins its turn
      chat.answer = ""
      const recalled = await send(chat, "UserPromptSubmit", { text: typed.join("\n") }, deadline)
      chat.recalled = recalled || chat.recalled
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const chat = chats.get(sessionID ?? "")
      if (!chat || chat.id !== sessionID || /^You are a title generator/.test(system[0])) return
      const context = [await chat.briefing, chat.recalled].filter(Boolean).join("\n\n")
      // Joined to the last entry, as some providers accept only one system message.
      if (context) system.push([...system.splice(-1), context].join("\n\n"))
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (tool === "task" && args.task_id) chats.set(args.task_id, chatOf(sessionID))
      if (!GUARDED.includes(tool)) return
      const warning = await send(chatOf(sessionID), "PreToolUse", { tool, call_id: callID, args })
      if (warning) warnings.set(callID, warning)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const chat = chatOf(sessionID)
      const call = { tool, call_id: callID, args }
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
        result.output = [result.output, ...contexts.filter(Boolean)].join("\n\n")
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
        if (chat?.id === part.sessionID) follow(chat, part)
        // A tool that fails skips `tool.execute.after`.
        if (chat?.turn && part.type === "tool" && part.state.status === "error") {
          // Its result cannot be added to, so the guard's words go with the system context.
          chat.recalled = [chat.recalled, warnings.get(part.callID)].filter(Boolean).join("\n\n")
          warnings.delete(part.callID)
          const call = { tool: part.tool, call_id: part.callID, args: part.state.input }
          await send(chat, "PostToolUse", { ...call, output: part.state.error, ok: false, ran: false })
        }
      } else if (event.type === "session.compacted" || event.type === "session.idle") {
        const chat = chats.get(event.properties.sessionID)
        if (chat?.id !== event.properties.sessionID) return
        if (event.type === "session.compacted") {
          const deadline = Date.now() + RECALL_MS
          chat.briefing = send(chat, "SessionStart", { source: "compact" }, deadline)
          chat.started = true
        } else if (chat.turn) {
          // Text that came with a call is a remark, even if the user stopped the turn there.
          void send(chat, "Stop", { text: chat.answeredIn === chat.calledIn ? "" : chat.answer })
          chat.turn = undefined
        }
        chat.compacting = false
      }
    },

    async dispose() {
      await Promise.all(sending)
      const started = [...new Set(chats.values())].filter((chat) => chat.started)
      chats.clear()
      await Promise.all(started.map((chat) => send(chat, "SessionEnd")))
    },
  })
}
