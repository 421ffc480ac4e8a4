#pragma once

/* The calling thread's place in the pool; 0 for the user's own threads. */
extern _Thread_local int weft_seat __attribute__((visibility("hidden")));
