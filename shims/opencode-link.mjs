// What the plugins for OpenCode 1 and 2 share: the way to the daemon, and a chat's turns.
// OpenCode sets no time limit on a plugin, so every message has a deadline and none throws.

import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { connect } from "node:net"
import { homedir } from "node:os"
import { resolve } from "node:path"
import { fileURLToPath } from "node:url"

export const NAME = "cognee-memd"
const SHIM = fileURLToPath(new URL("hook.py", import.meta.url))
const VERSION = /^VERSION = b"(.+)"/m.exec(readFileSync(SHIM, "utf8"))?.[1]
const FORWARDED = /^(COGNEE_|LLM_|EMBEDDING_|HOME$)/
export const RECALL_MS = 2600
export const CAPTURE_MS = 750
const RELAY_GRACE_MS = 200
const MAX_SOCKET_PATH_BYTES = 100

/** @typedef {{python: string, variables: Record<string, string>}} Options */
/** @typedef {{context?: string, notice?: string}} Reply */
/**
 * @typedef {object} Chat
 * @property {string} id
 * @property {string} source "startup" or "resume"
 * @property {boolean} [started]
 * @property {string} [turn] the id of the prompt being answered
 * @property {string} [answer] the turn's latest text
 * @property {string} [answeredIn] the id of the message that holds that text
 * @property {string} [calledIn] the id of the latest message with a tool call
 * @property {Promise<string>} [anchor] context from the last compaction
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
export function before(deadline, work) {
  return new Promise((done, fail) => {
    // After OpenCode has been busy, a reply may be waiting unread. It goes first.
    const timer = setTimeout(() => setImmediate(fail), deadline - Date.now())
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

/** @param {Options} options */
export function mcpServer({ python, variables }) {
  const command = [python, "-I", "-m", "cognee_memd", "mcp"]
  return { type: /** @type {const} */ ("local"), command, environment: variables }
}

/** @param {(string | false | undefined)[]} texts */
export const joined = (...texts) => texts.filter(Boolean).join("\n\n")

/** The field that names a chat's subagent, if this session is one. @param {Chat} chat @param {string} id */
export const actor = (chat, id) => (chat.id === id ? {} : { subagent: id })

/** @param {Options} options @param {string} cwd @param {(notice: string) => void} [show] */
export function link(options, cwd, show) {
  const message = messenger(options)
  /** @type {Set<Promise<unknown>>} OpenCode does not wait for event handlers when it exits. */
  const sending = new Set()

  /** Returns context for the model. @param {Chat} chat @param {string} event */
  async function send(chat, event, fields = {}, deadline = Date.now() + CAPTURE_MS) {
    const common = { hook_event_name: event, session: chat.id, cwd, turn: chat.turn }
    const reply = message({ ...common, ...fields }, deadline)
    sending.add(reply)
    const { context, notice } = await reply
    sending.delete(reply)
    if (notice) show?.(notice)
    return context ?? ""
  }

  return {
    send,

    /**
     * Returns what goes with a prompt: the brief if it is the first, and its recall.
     * @param {Chat} chat @param {string} id @param {string} text
     */
    async prompt(chat, id, text) {
      // Each has its whole time: the daemon counts a reply within that time as seen.
      const ask = (/** @type {string} */ event, fields = {}) =>
        send(chat, event, fields, Date.now() + RECALL_MS)
      const starts = !chat.started
      chat.started = true
      const brief = starts && (await ask("SessionStart", { source: chat.source }))
      if (!text && chat.turn) return joined(brief)
      chat.turn ??= id // a message typed while the agent works joins its turn
      chat.answer = ""
      return joined(brief, await ask("UserPromptSubmit", { text }))
    },

    /** @param {Chat} chat */
    stop(chat) {
      // Text that came with a call is a remark, even if the user stopped the turn there.
      const text = chat.answeredIn === chat.calledIn ? "" : chat.answer
      if (chat.turn) void send(chat, "Stop", { text })
      chat.turn = undefined
    },

    /** @param {Chat} chat */
    compacted(chat) {
      chat.started = true
      chat.anchor = send(chat, "SessionStart", { source: "compact" }, Date.now() + RECALL_MS)
    },

    /** @param {Iterable<Chat>} chats */
    async end(chats) {
      const started = [...new Set(chats)].filter((chat) => chat.started)
      await Promise.all(sending)
      await Promise.all(started.map((chat) => send(chat, "SessionEnd")))
    },
  }
}
