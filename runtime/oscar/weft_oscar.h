/* What generated code calls, besides weft.h, where threads are forked once by OSCAR directives. */
#ifndef WEFT_OSCAR_TEAM_H
#define WEFT_OSCAR_TEAM_H

#include "weft.h"

/* Generated code defines this as 0 if the program leaves all homes to LD_CACHE_HASH. */
extern const int weft_chooses_homes;

/* Each section calls this. Thread 0 runs `program`, which does not return; the others serve its
 * parallel loops. */
void weft_join_team(void (*program)(void));

/* As weft_await and weft_post, for a counter that takes every value that anyone waits for. Only the
 * thread whose turn comes is disturbed. */
void weft_await_turn(weft_counter *turn, weft_index piece);
void weft_pass_turn(weft_counter *turn, weft_index piece);

/* malloc and free for blocks that never leave their thread. They are homed near it. weft_near_free
 * also takes malloc's. */
__attribute__((malloc)) void *weft_near_malloc(__SIZE_TYPE__ bytes);
void *weft_near_calloc(__SIZE_TYPE__ count, __SIZE_TYPE__ bytes);
void weft_near_free(void *block);

/* A copy of a table that does not change during the running loop, homed on the caller's tile; or
 * the table itself. */
void *weft_near_table(const void *table, __SIZE_TYPE__ bytes);

/* The threads start the next loop one after another, within a tenth of a piece's estimated time. */
void weft_stagger(void);

/* A hint, which never faults. */
void weft_prefetch(const void *start, __SIZE_TYPE__ bytes);

/* Before a WEFT_STATIC loop whose iteration i uses the `stride` bytes at `offset + i * stride` in
 * an object: homes each page on the tile that uses it, if that gains. With `bytes` 0 the object is
 * a block from malloc. */
void weft_home_by_loop(void *object, __SIZE_TYPE__ bytes, weft_index offset, weft_index stride,
                       weft_index lower, weft_index upper, weft_index grain);

/* The same before a loop that writes all those bytes and reads none: their contents may be lost. */
void weft_home_filled(void *object, weft_index offset, weft_index stride, weft_index lower,
                      weft_index upper, weft_index grain);

/* Hashes the pages of an array on the caller's stack, which all tiles are about to use. */
void weft_home_hashed(void *array, __SIZE_TYPE__ bytes);

#endif
