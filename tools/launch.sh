#!/usr/bin/env bash
# Starts train.py or test.py, and so MMPretrain's own script, under torchrun or Slurm. MMPretrain's
# launchers cannot be called for this: they fix the script's path and split paths at spaces.
set -euo pipefail
script="$(dirname "$0")/$2.py"

if [[ $1 == dist ]]; then
    exec python -m torch.distributed.run --nproc-per-node="$3" \
        --nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}" \
        --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}" \
        "$script" "${@:4}" --launcher pytorch
fi

per_node="${GPUS_PER_NODE:-8}"
read -ra extra <<<"${SRUN_ARGS:-}"
exec srun --partition="$3" --job-name="$4" --kill-on-bad-exit=1 \
    --ntasks="${GPUS:-8}" --ntasks-per-node="$per_node" --gres="gpu:$per_node" \
    --cpus-per-task="${CPUS_PER_TASK:-5}" ${extra[@]+"${extra[@]}"} \
    python -u "$script" "${@:5}" --launcher slurm
