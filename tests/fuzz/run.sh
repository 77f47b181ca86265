#!/bin/sh
# Builds the fuzz targets in build-fuzz/ and runs them, from seeds made of the test data.
#   tests/fuzz/run.sh [SECONDS [TARGET...]]
set -eu
cd "$(dirname "$0")/../.."
seconds=${1:-600}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- log machine saved-report

mkdir -p build-fuzz
cd build-fuzz
[ -f Makefile ] || ../configure -q CC=clang CFLAGS='-O1 -g' --enable-fuzzers --without-dnnl
make -s -j"$(nproc)" fuzzers

data=../tests/data
mkdir -p corpus/log corpus/machine corpus/saved-report
cp "$data"/dialects/*.log "$data"/cases/*.log "$data"/faults/*.log corpus/log/
for trace in "$data"/traces/*.gz ../samples/*.gz; do
    gzip -dc "$trace" | tail -n 40 >"corpus/log/$(basename "$trace" .gz)"
done
gzip -dc "$data"/stored/recording-v1.log.gz | awk '/^dnnlens/ || ++calls < 12' | cut -c 1-260 >corpus/log/recording
gzip -dc "$data"/stored/modules-v1.log.gz | grep -E 'Causal|layers.[01]$|lm_head|,4000,' | head -n 28 >corpus/log/modules
cp "$data"/stored/machine-*.json corpus/machine/
cp "$data"/stored/report-*.json corpus/saved-report/

for target; do
    case $target in
    # With this many edges, the entropic schedule's own tables take half of the time.
    log) options='-entropic=0 -max_len=3000 -dict=../tests/fuzz/log.dict' ;;
    *) options=-max_len=8192 ;;
    esac
    # shellcheck disable=SC2086 # several options
    "tests/fuzz-$target" -max_total_time="$seconds" -timeout=20 $options "corpus/$target"
done
