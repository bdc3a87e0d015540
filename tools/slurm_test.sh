#!/usr/bin/env bash
# Usage: tools/slurm_test.sh PARTITION JOB CONFIG CHECKPOINT [stock flags]
exec bash "$(dirname "$0")/launch.sh" slurm test "$@"
