// The rules' checks, by the file that holds them. rules.c says what each one looks for.
#pragma once

#include "doctor/exam.h"
#include "doctor/thresholds.h"

// missing.c
void check_missing_matmul(Exam *exam);
void check_missing_class(Exam *exam);

// coverage.c
void check_no_records(Exam *exam);
void check_unlogged_time(Exam *exam);

// slow.c
void check_reference_kernel(Exam *exam);
void check_fallback_kernel(Exam *exam);
void check_slow_op(Exam *exam);

// kernels.c
void check_thread_overhead(Exam *exam);
void check_unfused_eltwise(Exam *exam);
void check_far_from_bound(Exam *exam);

// hardware.c
void check_low_isa(Exam *exam);
void check_dtype_without_hardware(Exam *exam);
void check_slow_blas(Exam *exam);
AmxUse measure_amx_use(const Exam *exam);

// layouts.c
void check_weights_repacked(Exam *exam);
void check_layout_ping_pong(Exam *exam);
void check_data_movement(Exam *exam);

// startup.c
void check_creation_cost(Exam *exam);
void check_dynamic_shapes(Exam *exam);
void check_cache_thrash(Exam *exam);
void check_warm_up(Exam *exam);

// sampled.c
void check_page_faults(Exam *exam);
void check_framework_overhead(Exam *exam);
void check_logging_cost(Exam *exam);

// workers.c
void check_oversubscription(Exam *exam);
void check_cpu_contention(Exam *exam);
void check_straggler(Exam *exam);

// messages.c
void check_no_implementation(Exam *exam);
void check_library_errors(Exam *exam);
