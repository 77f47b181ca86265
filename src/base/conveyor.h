// Blocks that a second thread fills while the caller works on those before.
#pragma once

#include <sys/types.h>

typedef struct Conveyor Conveyor;
typedef void Producer(Conveyor *conveyor, void *context);

// NULL without a second CPU or thread. The caller then does the work itself.
Conveyor *conveyor_new(size_t block_size, Producer *producer, void *context);

// For the producer: the block to fill, or NULL once no more is wanted; and then its size. One of 0
// or less is the last.
char *conveyor_claim(Conveyor *conveyor);
void conveyor_send(Conveyor *conveyor, ssize_t size);

// Returns the size that was sent. The block is valid until the next call.
ssize_t conveyor_next(Conveyor *conveyor, const char **block);
void conveyor_free(Conveyor *conveyor);
