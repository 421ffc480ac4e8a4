#include "spe.h"

static volatile char table[262000]; /* table */

static void run(const char *name)
{
    table[*name] = 1;
}
