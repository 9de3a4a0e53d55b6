#!/usr/bin/env bash
# Control as compose.yaml runs it (web, worker, beat, Postgres, Redis), on loopback and from local binaries.
# Arguments go to `thermite serve`. Ctrl-C stops everything; the data stays for the next start.
set -euo pipefail
umask 077

fail() { echo "stack: $1" >&2; exit 1; }
free_port() { python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

PATH="$PATH:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)"
for program in thermite initdb postgres pg_isready redis-server flock setsid; do
  command -v "$program" >/dev/null || fail "$program is not on PATH (on Debian: apt install postgresql redis-server)"
done

state=${THERMITE_CONTROL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/thermite/stack}
mkdir -p "$state"
state=$(cd "$state" && pwd)
[ ! -e "$state/control.sqlite3" ] || fail "$state holds a SQLite store: set THERMITE_CONTROL_DIR to another folder"
exec 9>"$state/stack.lock"
flock --nonblock 9 || fail "a stack is running in $state already"

[ -s "$state/stack-password" ] || python3 -c 'import secrets; print(secrets.token_hex(24))' >"$state/stack-password"
password=$(cat "$state/stack-password")

# Postgres refuses to run as root, and its own user may not enter root's folders.
as_database_user=(env --chdir=/)
if [ "$(id -u)" = 0 ]; then
  id postgres >/dev/null 2>&1 || fail "as root, Postgres needs a user named postgres"
  as_database_user+=(setpriv --reuid postgres --regid postgres --init-groups)
  if [ ! -e "$state/postgres" ]; then
    ln -sfn "$(mktemp -d /var/lib/thermite-stack.XXXXXX)" "$state/postgres"
    chown postgres: "$state/postgres/"
  fi
fi
mkdir -p "$state/postgres"
data=$(realpath "$state/postgres")
if [ ! -e "$data/data/PG_VERSION" ]; then
  "${as_database_user[@]}" tee "$data/password" <<<"$password" >/dev/null
  "${as_database_user[@]}" initdb --pgdata "$data/data" --username thermite --pwfile "$data/password" \
    --auth scram-sha-256 --encoding UTF8 --locale C >/dev/null
  rm "$data/password"
fi

# Each in a session of its own, so that Ctrl-C reaches only this script, which stops them in order.
started=()
start() { setsid "$@" & started=("$!" "${started[@]}"); }
# shellcheck disable=SC2329 # the trap calls it
stop() {
  trap '' INT TERM HUP
  for pid in "${started[@]}"; do
    # Not TERM, at which Postgres would wait for its last client.
    kill -s "$([ "$pid" = "$postgres_pid" ] && echo INT || echo TERM)" "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

postgres_port=$(free_port)
start "${as_database_user[@]}" postgres -D "$data/data" -h 127.0.0.1 -p "$postgres_port" -k '' \
  >>"$state/postgres.log" 2>&1
postgres_pid=$!
until pg_isready --quiet --host 127.0.0.1 --port "$postgres_port" --username thermite --dbname postgres; do
  kill -0 "$postgres_pid" 2>/dev/null || fail "Postgres did not start: see $state/postgres.log"
  sleep 0.2
done

redis_port=$(free_port)
printf 'bind 127.0.0.1\nport %s\nsave ""\nrequirepass %s\n' "$redis_port" "$password" >"$state/redis.conf"
start redis-server "$state/redis.conf" >>"$state/redis.log" 2>&1

printf 'export %s=%q\n' \
  THERMITE_CONTROL_DIR "$state" \
  DATABASE_URL "postgres://thermite:$password@127.0.0.1:$postgres_port/postgres" \
  REDIS_URL "redis://:$password@127.0.0.1:$redis_port/0" >"$state/stack.env"
# shellcheck source=/dev/null
. "$state/stack.env"
echo "For the command line: . $state/stack.env"

start thermite serve "$@"
start thermite worker
start thermite beat
wait -n || true
fail "one of its processes ended, so the others are stopped too"
