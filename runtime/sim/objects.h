/* Which of the program's objects an address belongs to: a variable, or one line's allocations. */
#pragma once

#include "runtime/sim/machine.h"

struct object {
    const char *name, *kind, *file;
    unsigned line;
    uint64_t size_bytes; /* for the heap, of the largest block */
    struct sim_misses misses;
};

/* Objects past the limit count as OBJECT_OTHER. */
enum { OBJECT_OTHER, OBJECT_STACKS, MAX_OBJECTS = UINT16_MAX };

extern struct object objects[MAX_OBJECTS];
extern unsigned object_count;

/* Adds the fixed objects and every module's variables. */
void objects_start(void);

/* Gives a block to the object of the line that allocated it with `function`. */
void objects_add_block(uintptr_t address, size_t size_bytes, const char *function,
                       struct sim_line *line);

void objects_assign(uintptr_t address, size_t size_bytes, unsigned object);

struct object *objects_find(uintptr_t address);

/* Whether one object has all of the aligned `size_bytes`, at most a page, around `address`. */
bool objects_is_whole(uintptr_t address, size_t size_bytes);
