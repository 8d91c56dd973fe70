#!/usr/bin/env bash
# Check and time the models on a CUDA GPU. It needs torch, torchvision, timm and pytest, and no install.
#
#   benchmarks/gpu.sh [tests] [compiled] [eager]      all three by default
#
# Results go to $RESULTS (benchmarks/results). The defaults suit a card of 140 GB and 16 cores: on a smaller
# one lower BATCH (8), or set WARM_TOGETHER=1 so that only one process holds the card at a time.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
results=${RESULTS:-benchmarks/results}
export PYTHONPATH=$PWD PYTHONUNBUFFERED=1
bench=("$python" benchmarks/models.py --device cuda --batch "${BATCH:-8}" --warm-up-limit "${LIMIT:-1800}")

for step in ${*:-tests compiled eager}; do
  case $step in
    tests) "$python" -m pytest -q --tb=short tests/models/test_{parity,kernels,contract}.py -k "gpu or cuda" ;;
    compiled)
      "${bench[@]}" --models mvit_v2_s swin3d_t --frames 32 --contenders stock stock_compiled ours \
        --warm-together "${WARM_TOGETHER:-6}" --out "$results/models_gpu_compiled.json" ;;
    eager)
      "${bench[@]}" --models mvit_v2_s swin3d_t --frames 16 32 48 --contenders stock ours \
        --warm-together "${WARM_TOGETHER:-6}" --out "$results/models_gpu.json" ;;
    *) echo "Unknown step $step: choose tests, compiled or eager." >&2; exit 2 ;;
  esac
done
