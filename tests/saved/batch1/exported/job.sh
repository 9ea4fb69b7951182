#!/bin/bash
#SBATCH --job-name=mptstan
#SBATCH --cpus-per-task=2
# Samples one MPT model. In this folder, run "sbatch job.sh" or "bash job.sh".
# Then "mptstan import FOLDER" reads the chains' CSV files into a fit.

set -eu
: "${CMDSTAN:?must name the folder of CmdStan 2.35 or later}"
[ -f model.stan ] || { echo "Run this in the folder that holds model.stan." >&2; exit 1; }

# make takes no blanks in paths, so it builds in a scratch folder.
if [ ! model -nt model.stan ]; then
  build=$(mktemp -d)
  trap 'rm -rf "$build"' EXIT
  cp model.stan "$build"
  make -C "$CMDSTAN" --silent "$build/model"
  cp "$build/model" model
fi

chains=()
./model id=1 random seed=1009388424 data file=data.json init=start1.json output file=chain1.csv sig_figs=10 refresh=20 sample num_warmup=100 num_samples=40 thin=1 adapt delta=0.9 save_metric=true init_buffer=12 window=63 term_buffer=25 algorithm=hmc stepsize=0.2 metric_file=metric1.json > chain1.log 2>&1 &
chains+=($!)
./model id=2 random seed=1009388424 data file=data.json init=start2.json output file=chain2.csv sig_figs=10 refresh=20 sample num_warmup=100 num_samples=40 thin=1 adapt delta=0.9 save_metric=true init_buffer=12 window=63 term_buffer=25 algorithm=hmc stepsize=0.2 metric_file=metric2.json > chain2.log 2>&1 &
chains+=($!)
for chain in "${chains[@]}"; do wait "$chain"; done
