#!/usr/bin/env bash
# Usage: tools/dist_train.sh CONFIG PROCESSES [stock flags]. As in MMPretrain, NNODES, NODE_RANK,
# MASTER_ADDR and PORT describe several machines.
exec bash "$(dirname "$0")/launch.sh" dist train "$2" "$1" "${@:3}"
