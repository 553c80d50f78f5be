# Runs the installed cognee-memd for the Claude Code plugin. Usage: sh claude-plugin.sh hook|mcp
# The plugin holds no daemon, and uses the program's own shim so that their versions match.

for program in "$(command -v cognee-memd)" "$HOME/.local/bin/cognee-memd" "${0%/*}/../.venv/bin/cognee-memd"; do
    [ -x "$program" ] || continue
    [ "$1" = mcp ] && exec "$program" mcp
    [ -L "$program" ] && program=$(readlink -f "$program")
    environment=${program%/bin/*}
    for shim in "$environment/share/cognee-memd/shims/hook.py" "$environment/../shims/hook.py"; do
        [ -f "$shim" ] || continue
        exec "$environment/bin/python" -IS "$shim" claude-code
    done
done

missing="Cognee Memory is not connected: install the cognee-memd program, as its README describes."
if [ "$1" = mcp ]; then
    echo "$missing" >&2
    exit 1
fi
if grep -c '"hook_event_name": *"SessionStart"' >/dev/null; then
    echo "{\"systemMessage\": \"$missing\"}"
fi
