/* Transfers of any size and alignment, for the rest of the SPE's runtime. The two ends of a
 * transfer must be equal modulo 16. */
#ifndef WEFT_SPE_TRANSFER_H
#define WEFT_SPE_TRANSFER_H

#include "weft_spe.h"

/* Streams use the tags below these. */
enum { WEFT_CACHE_TAG = 30, WEFT_CONTROL_TAG = 31 };

void weft_wait_tags(unsigned mask);
/* Also gets the rest of the first and last quadwords, which lie in the same pages. */
void weft_get_rounded(unsigned char *local, unsigned address, unsigned bytes, unsigned useful,
                      unsigned tag);
void weft_put_exact(const unsigned char *local, unsigned address, unsigned bytes, unsigned tag);
/* Puts the bytes whose marks are set, and clears those. `marks` is aligned like `local`. */
void weft_put_where_marked(const unsigned char *local, unsigned char *marks, unsigned address,
                           unsigned bytes, unsigned tag);

#endif
