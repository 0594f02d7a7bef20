#!/bin/sh
# Miniflare runs this in place of workerd. Its entry socket serves every R2 bucket to whoever asks, and cannot be
# turned off, so this moves it from a loopback port to a file in the data folder.
set -eu
# A terminal signals every process of the stack at once, and workerd's end would be taken for a crash.
trap '' INT HUP
for argument; do
  shift
  case $argument in
    --socket-addr=entry=*) argument=--socket-addr=entry=unix:entry.sock ;;
  esac
  set -- "$@" "$argument"
done
# A socket's path is limited to about 100 bytes, so it is relative.
cd "$FOLDWORK_SCRATCH"
rm -f entry.sock
exec "$FOLDWORK_WORKERD" "$@"
