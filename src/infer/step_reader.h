// Reads the events of a stream's threads as steps, one thread after the other, through a window
// that moves along them. Every event but a marker is in one step.
#pragma once

#include "infer/signatures.h"
#include "infer/step.h"

typedef struct StepReader StepReader;

typedef struct {
    uint64_t events;     // the first ones are left out
    uint64_t spans_from; // spans up to this line do not count
} ReadingStart;

// Marks the ops that it finds to be tiles in `signatures`.
StepReader *step_reader_new(const Trace *trace, OpSignature *signatures, const Stream *stream,
                            ReadingStart start);
void step_reader_free(StepReader *reader);

// The steps ahead: at least `wanted`, unless the last one is the barrier that ends the stream.
// They are valid until the next peek.
StepView step_reader_peek(StepReader *reader, size_t wanted);
void step_reader_take(StepReader *reader, size_t count);
