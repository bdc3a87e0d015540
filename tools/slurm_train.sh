#!/usr/bin/env bash
# Usage: tools/slurm_train.sh PARTITION JOB CONFIG WORK_DIR [stock flags]. As in MMPretrain, GPUS,
# GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS describe the allocation.
exec bash "$(dirname "$0")/launch.sh" slurm train "$1" "$2" "$3" --work-dir "$4" "${@:5}"
