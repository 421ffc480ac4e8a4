/* What the emitters of staged code print alike. */
#pragma once

#include "compiler/ir/print.h"
#include "compiler/scratchpad/scratchpad.h"

struct staged_text {
    GString *functions;            /* gets what must stand before the function being printed */
    const struct staging *staging; /* being printed */
    struct stmt *tile_loop;        /* whose function is being printed */
    int tile_functions;
};

void staged_print_tables(struct printer *printer, struct staged_text *text);

/* Prints the statement if it is a tile's loop: as a call of a function, since compilers believe
 * `restrict` of parameters only. A rare loop gets one too, which is not inlined: the time to
 * compile a function grows faster than its size. */
bool staged_print_tile_loop(struct printer *printer, struct stmt *stmt, struct staged_text *text);
