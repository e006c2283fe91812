# Shared by the scripts in hack/. Sourced, not run.
# shellcheck shell=bash

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
TOOLS=$ROOT/.tools

# Every variable that the tests and scripts need; `hack/cluster env` prints the same list.
export KUBEBUILDER_ASSETS=$TOOLS/bin TF_CLI_CONFIG_FILE=$TOOLS/tofurc
export AWS_EC2_METADATA_DISABLED=true CHECKPOINT_DISABLE=1
export PATH=$ROOT/bin:$TOOLS/bin:$PATH
# Never the caller's own kubeconfig: these scripts delete namespaces.
export KUBECONFIG=$TOOLS/cluster/state/kubeconfig

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }
