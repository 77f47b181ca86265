#!/bin/sh
# Data flows one way: a folder of src/ includes only from itself and the folders before it.
set -eu
cd "$(dirname "$0")/../src"
set -- base input parse record replay trace model infer profile analysis doctor report cli
status=0
while [ $# -gt 1 ]; do
    folder=$1
    shift
    for later; do
        if grep -rn "#include \"$later/" "$folder"; then status=1; fi
    done
done
exit $status
