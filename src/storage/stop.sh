# shellcheck shell=sh disable=SC2016
# stop SECONDS PID...: after SECONDS, stops these processes and all that descend from them.
# A descendant may lead a process group of its own, as a local embedding server does.
stop() {
  delay=$1
  shift
  family=$(command -p ps -A -o pid= -o ppid= | command -p awk -v roots="$*" '
    { parent[$1] = $2 }
    END {
      for (count = split(roots, list, " "); count; count--) ours[list[count]] = 1
      do {
        grew = 0
        for (id in parent)
          if (!(id in ours) && (parent[id] in ours)) { ours[id] = grew = 1; print id }
      } while (grew)
    }')
  for signal in TERM KILL; do
    command -p sleep "$delay"
    for id in "$@" $family; do kill -s $signal -- "-$id" || kill -s $signal "$id"; done
    delay=0.5
  done
}
