/* Forwards one agent event to a daemon that answers, and prints its reply.
 *
 * Usage: hook PYTHON -IS hook.py HOST [EVENT...]
 *
 * Its arguments are the Python shim's command. In every other case it runs that command, and hands
 * it the event's id and the bytes read so far. It always exits 0: exit 2 erases the user's prompt.
 * compile.py defines VERSION. The limits and the request are those of hook.py.
 */

#define _GNU_SOURCE /* for memmem */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MAX_PAYLOAD (64 << 20)
#define QUICK_SECONDS 0.75
#define RECALL_SECONDS 2.6
#define CHUNK 65536
#define HOST_ARGUMENT 4

extern char **environ;

static const char *const RECALLS[] = {
    "UserPromptSubmit", "SessionStart", "beforeSubmitPrompt", "sessionStart", NULL};
static const char *const FORWARDED[] = {
    "COGNEE_", "LLM_", "EMBEDDING_", "CLAUDE_PID=", "CLAUDE_CONFIG_DIR=", "HOME=", NULL};
static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

typedef struct {
    char *bytes;
    size_t size, room;
} Buffer;

static Buffer payload, settings, request, reply;
static char event_id[40];
static double started, deadline;
static int parent;

static double now(clockid_t clock) {
    struct timespec moment;
    clock_gettime(clock, &moment);
    return (double)moment.tv_sec + (double)moment.tv_nsec / 1e9;
}

static double seconds_left(void) {
    double left = deadline - now(CLOCK_MONOTONIC);
    return left > 0 ? left : 0;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Buffers. One that cannot grow keeps what it holds. */

static bool reserve(Buffer *buffer, size_t more) {
    if (buffer->bytes && buffer->size + more <= buffer->room) return true;
    size_t room = 2 * buffer->size + more + 1;
    char *bytes = realloc(buffer->bytes, room);
    if (!bytes) return false;
    buffer->bytes = bytes;
    buffer->room = room;
    return true;
}

static bool append(Buffer *buffer, const char *bytes, size_t size) {
    if (!reserve(buffer, size)) return false;
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

static bool append_text(Buffer *buffer, const char *text) {
    return append(buffer, text, strlen(text));
}

static bool append_base64(Buffer *buffer, const Buffer *source) {
    if (!reserve(buffer, source->size / 3 * 4 + 4)) return false;
    for (size_t at = 0; at < source->size; at += 3) {
        size_t left = source->size - at;
        unsigned bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (i < left ? (unsigned char)source->bytes[at + i] : 0u);
        for (size_t i = 0; i < 4; i++)
            buffer->bytes[buffer->size++] = i <= left ? BASE64[bits >> (18 - 6 * i) & 63] : '=';
    }
    return true;
}

/* Descriptors, under the one deadline. */

static bool is_ready(int descriptor, short event) {
    struct pollfd awaited = {descriptor, event, 0};
    return poll(&awaited, 1, (int)(seconds_left() * 1000)) > 0;
}

/* Returns how many bytes came: 0 at the end, and -1 for the deadline or an error. */
static ssize_t read_more(int descriptor, Buffer *buffer) {
    if (buffer->size > MAX_PAYLOAD || !reserve(buffer, CHUNK) || !is_ready(descriptor, POLLIN))
        return -1;
    ssize_t count = read(descriptor, buffer->bytes + buffer->size, CHUNK);
    if (count > 0) buffer->size += (size_t)count;
    return count;
}

static bool write_all(int descriptor, const Buffer *buffer) {
    for (size_t at = 0; at < buffer->size;) {
        ssize_t count = write(descriptor, buffer->bytes + at, buffer->size - at);
        if (count > 0) at += (size_t)count;
        else if (errno != EAGAIN || !is_ready(descriptor, POLLOUT)) return false;
    }
    return true;
}

/* The case in which the daemon answers. */

static int connect_to_daemon(void) {
    const char *home = getenv("HOME"), *folder = getenv("COGNEE_MEMD_HOME");
    if (!folder || !*folder) folder = ".cognee/memd";
    if (starts_with(folder, "~/")) folder += 2;
    if (chdir(home && *home ? home : "/") || chdir(folder)) return -1;
    /* Relative, as the whole path may be too long for a socket. */
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "memd.sock"};
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fcntl(connection, F_SETFL, O_NONBLOCK) == 0 &&
        connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    close(connection);
    return -1;
}

static bool read_payload(void) {
    ssize_t count;
    while ((count = read_more(STDIN_FILENO, &payload)) > 0) continue;
    return count == 0;
}

static bool event_is_among(const char *const *events) {
    static const char key[] = "\"hook_event_name\"";
    const char *found = memmem(payload.bytes, payload.size, key, strlen(key));
    if (!found) return false;
    char after[128] = "", name[128];
    size_t left = payload.size - (size_t)(found - payload.bytes) - strlen(key);
    memcpy(after, found + strlen(key), left < sizeof after ? left : sizeof after - 1);
    if (sscanf(after, "%*[^\"]\"%127[^\"]", name) != 1) return false;
    while (*events && strcmp(*events, name)) events++;
    return *events != NULL;
}

static bool make_request(const char *host) {
    if (strlen(host) > 64 || host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return false;
    for (char **pair = environ; *pair; pair++)
        for (const char *const *start = FORWARDED; *start; start++)
            if (starts_with(*pair, *start) && !append(&settings, *pair, strlen(*pair) + 1))
                return false;
    if (settings.size) settings.size--; /* NUL joins them, and does not end them */
    char head[512];
    snprintf(head, sizeof head,
             "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"hook\",\"params\":{\"version\":\"%s\","
             "\"shim\":\"native\",\"host\":\"%s\",\"time\":%f,\"event_id\":\"%s\","
             "\"parent_pid\":%d,\"size\":%zu,\"env\":\"",
             VERSION, host, started, event_id, parent, payload.size);
    return append_text(&request, head) && append_base64(&request, &settings) &&
           append_text(&request, "\",\"payload\":\"") && append_base64(&request, &payload) &&
           append_text(&request, "\"}}\n");
}

/* Leaves in `reply` the bytes that the host is to read. */
static bool read_reply(int connection) {
    static const char key[] = "\"stdout\":\"";
    do {
        if (read_more(connection, &reply) <= 0) return false;
    } while (reply.bytes[reply.size - 1] != '\n');
    reply.bytes[reply.size - 1] = '\0';
    const char *at = strstr(reply.bytes, key);
    if (!at) return false;
    at += strlen(key);
    reply.size = 0;
    for (unsigned bits = 0, held = 0; *at && strchr(BASE64, *at); at++) {
        bits = (bits << 6 | (unsigned)(strchr(BASE64, *at) - BASE64)) & 0xffff;
        if ((held += 6) >= 8) reply.bytes[reply.size++] = (char)(bits >> (held -= 8));
    }
    return at[strspn(at, "=")] == '"';
}

static bool ask_daemon(const char *const *host_and_events) {
    int connection = connect_to_daemon(); /* first, so that it wakes while we read */
    bool whole = read_payload();
    if (whole && (event_is_among(RECALLS) || event_is_among(host_and_events + 1)))
        deadline += RECALL_SECONDS - QUICK_SECONDS;
    bool answered = whole && connection >= 0 && make_request(*host_and_events) &&
                    write_all(connection, &request) && read_reply(connection);
    close(connection);
    return answered;
}

/* Every other case. The bytes go through a pipe: they are not yet redacted, so never to a disk. */
static void hand_over(char **command) {
    int ends[2];
    if (pipe(ends)) return;
    char facts[160];
    snprintf(facts, sizeof facts, "%d %s %f %d %f", ends[0], event_id, started, parent,
             seconds_left());
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        if (setenv("MEMD_HANDED_OVER", facts, 1) == 0) execv(*command, command);
        _exit(0);
    }
    close(ends[0]);
    write_all(ends[1], &payload);
    close(ends[1]);
    if (child > 0) waitpid(child, NULL, 0);
}

int main(int count, char **arguments) {
    if (count <= HOST_ARGUMENT) return 0;
    signal(SIGPIPE, SIG_IGN);
    /* Or the socket would take the place of a stream that the host has closed. */
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return 0;

    started = now(CLOCK_REALTIME);
    deadline = now(CLOCK_MONOTONIC) + QUICK_SECONDS;
    parent = getppid();
    unsigned long long unique;
    if (getentropy(&unique, sizeof unique))
        unique = (unsigned long long)(started * 1e6) << 22 | (unsigned)getpid();
    snprintf(event_id, sizeof event_id, "%llx%016llx", (unsigned long long)started, unique);

    if (ask_daemon((const char *const *)arguments + HOST_ARGUMENT)) write_all(STDOUT_FILENO, &reply);
    else hand_over(arguments + 1);
    return 0;
}
