/* The library that `verify` preloads to take chance out of a run, and the traces that it leaves. */
#ifndef AGENT_TOOLS_PIN_PIN_H
#define AGENT_TOOLS_PIN_PIN_H

#include "agent/sandbox/wire.h"

/* The loader passes over the folder of the wrong word size. Simulators obey WEFT_PINNED. */
#define PIN_PRELOAD "LD_PRELOAD=weft-pin.so"
#define PIN_SEARCH_PATH "LD_LIBRARY_PATH=" SANDBOX_SUPPORT "/pin:" SANDBOX_SUPPORT "/pin/32"
#define PIN_SIMULATOR "WEFT_PINNED=1"

/* Files in SANDBOX_OUT: the library was loaded; the program read something that it pins. */
#define PIN_LOADED "pin-loaded"
#define PIN_USED "pin-used"

#endif
