#!/usr/bin/env bash
# Runs a command where it may start a `systemd --user`: in namespaces and a cgroup of its own, with a
# scratch folder as the account's home. It touches no service of the system.
set -euo pipefail

if [ "$1" != --inside ]; then
  cgroups=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET || true)
  if [ "$(id -u)" != 0 ] || [ -z "$cgroups" ] || [ ! -x /usr/lib/systemd/systemd ]; then
    echo "This needs root, cgroup v2 and systemd." >&2
    exit 1
  fi
  cgroup=$cgroups/cognee-memd-test-$$
  mkdir "$cgroup"
  scratch=$(mktemp --directory /tmp/memd.XXXXXX) # short, as a socket's path must be
  trap 'rm -rf "$scratch"; find "$cgroup" -depth -type d -delete' EXIT
  (
    echo "$BASHPID" >"$cgroup/cgroup.procs"
    exec unshare --mount --cgroup --net --pid --fork --kill-child --mount-proc \
      "$0" --inside "$scratch" "$@"
  )
  exit
fi

export HOME=$2/home XDG_RUNTIME_DIR=/run/user/0
echo "root:x:0:0::$HOME:/bin/sh" >"$2/passwd"
mount --bind "$2/passwd" /etc/passwd
mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system /run/user
mkdir -m 700 "$HOME" "$XDG_RUNTIME_DIR"
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir /sys/fs/cgroup/{shell,manager}
echo $$ >/sys/fs/cgroup/shell/cgroup.procs
shift 2
"$@" # not exec: as pid 1, this shell collects the orphans
exit
