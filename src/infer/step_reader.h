// Reads a stream's calls as steps, through a window that moves along it. Every call is in one step.
#pragma once

#include "infer/signatures.h"
#include "infer/step.h"

typedef struct StepReader StepReader;

// Marks the ops that it finds to be tiles in `signatures`.
StepReader *step_reader_new(const Trace *trace, OpSignature *signatures, const Thread *thread,
                            Error *failure);
void step_reader_free(StepReader *reader);

// The steps ahead: at least `wanted`, unless the last one is the barrier that ends the stream.
// They are valid until the next peek.
StepView step_reader_peek(StepReader *reader, size_t wanted);
void step_reader_take(StepReader *reader, size_t count);
