#!/usr/bin/env bash
# Usage: tools/dist_test.sh CONFIG CHECKPOINT PROCESSES [stock flags]
exec bash "$(dirname "$0")/launch.sh" dist test "$3" "$1" "$2" "${@:4}"
