// The unit tests' cases, and what they share.
#pragma once

#include <check.h>

#include "trace/builder.h"

TCase *base_tests(void);
TCase *parser_tests(void);
TCase *cost_tests(void);
TCase *trace_tests(void);
TCase *structure_tests(void);
TCase *model_tests(void);
TCase *record_tests(void);

#define F32_TENSORS "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
#define MATMUL_BODY "primitive,exec,cpu,matmul,jit,undef," F32_TENSORS ",,,8x16:16x4,"
#define MATMUL "onednn_verbose,v1," MATMUL_BODY

// Reads a log in slices of `step` bytes.
Trace *trace_in_steps(Slice log, size_t step);
Trace *trace_of(const char *log);

// Seeded, so that a failure can be repeated.
uint32_t random_below(uint64_t *state, uint32_t limit);
