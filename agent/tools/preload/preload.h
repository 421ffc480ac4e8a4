/* The libraries that are preloaded into a job's program, and the traces that they leave. */
#pragma once

#include "agent/sandbox/wire.h"

/* The loader passes over the folder of the wrong word size. A project's own come last. */
#define PRELOAD_SEARCH_PATH                                                                        \
    "LD_LIBRARY_PATH=" SANDBOX_SUPPORT "/preload:" SANDBOX_SUPPORT "/preload/32:" SANDBOX_OUT
#define PRELOAD_USUAL "LD_PRELOAD=weft-flush.so"
#define PRELOAD_PINNED PRELOAD_USUAL ":weft-pin.so"
/* Makes a simulator pass the program's clock readings on to libc. */
#define PIN_SIMULATOR "WEFT_PINNED=1"

/* Files in SANDBOX_OUT: weft-pin.so was loaded; the program read something that it pins. */
#define PIN_LOADED "pin-loaded"
#define PIN_USED "pin-used"
