// Where the rules fire. The checks apply these and rules.c quotes them, so each must be a plain
// number.
#pragma once

#define EXPLAINED_PCT 90
#define SAMPLED_MATMUL_PCT 10
#define UNLOGGED_NOTE_PCT 25
#define UNLOGGED_WARNING_PCT 50
#define UNLOGGED_LEAST_MS 1
#define UNLOGGED_US_PER_CALL 30 // less is the cost of writing the log

#define FEWEST_SAMPLES 100
#define FAULT_PCT 10
#define CONTENTION_PCT 10
#define OVERSUBSCRIBED 1.25
#define STRAGGLER_PCT 15
#define FRAMEWORK_PCT 25
#define LOGGING_PCT 10

#define LOST_PCT 10
#define JUDGED_PCT 75
#define MOVEMENT_PCT 30
#define REFERENCE_PCT 2
#define REORDER_PCT 3
#define UNFUSED_PCT 3

#define CREATION_NOTE_PCT 20
#define CREATION_NOTE_MS 10
#define CREATION_WARNING_PCT 50
#define CREATION_WARNING_S 1
#define NEW_SHAPES 3
#define NEW_SHAPES_WITHOUT_PASSES 8
#define REPEATED_MISSES 3
#define MISS_WARNING_PCT 2
#define WARM_UP_TIMES_MEDIAN 2
#define WARM_UP_PCT 10

#define MISFIT_PCT 10
#define SLOW_BLAS_PCT 25
#define SLOW_BLAS_ROWS 16 // with fewer, memory limits a product, and wider vectors gain nothing

#define MANY_THREADS 8
#define TINY_US 20
#define TIMES_ONE_THREAD 3
#define OVERHEAD_PCT 10

#define FAR_FROM_BOUND 5
#define FAR_FROM_PREDICTION 3
#define FAR_PCT 5

#define SHARE(percent) ((percent) / 100.0)
