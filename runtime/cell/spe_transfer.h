/* Transfers of any size and alignment, for the rest of the SPE's runtime. The two ends of a
 * transfer must be equal modulo 16. */
#ifndef WEFT_SPE_TRANSFER_H
#define WEFT_SPE_TRANSFER_H

#include "weft_spe.h"

/* Streams use the tags below these. */
enum { WEFT_MIRROR_TAG = 29, WEFT_CACHE_TAG = 30, WEFT_CONTROL_TAG = 31 };

#ifndef WEFT_STACK_ROOM
extern char _end[];
#define WEFT_STACK_ROOM() ((char *)__builtin_frame_address(0) - _end)
#define WEFT_SPARE_STORE(bytes) ((unsigned char *)_end)
#endif

/* spe_main.c: sends a message, and waits for the answer. */
void weft_ask(enum weft_request request, unsigned subject, long long value);

/* spe_measure.c. WEFT_COMMAND stands before each command, with the fields of a weft_command. */
#if WEFT_MEASURES
void weft_measure_command(struct weft_command command);
void weft_measure_end(void);
#define WEFT_COMMAND(...)                                                                          \
    (weft_batch_address ? weft_measure_command((struct weft_command){ __VA_ARGS__, 0 }) : (void)0)
#else
#define WEFT_COMMAND(address, bytes, useful, tag, is_put, elements, pitch)                         \
    ((useful) < (bytes) ? WEFT_DMA_USEFUL((useful) * (elements)) : (void)0)
#define weft_measure_end() ((void)0)
#endif

void weft_wait_tags(unsigned mask);
/* Also gets the rest of the first and last quadwords, which lie in the same pages. */
void weft_get_rounded(unsigned char *local, unsigned address, unsigned bytes, unsigned useful,
                      unsigned tag);
void weft_put_exact(const unsigned char *local, unsigned address, unsigned bytes, unsigned tag);
/* Puts the bytes whose marks are set, and clears those. `marks` is aligned like `local`. */
void weft_put_where_marked(const unsigned char *local, unsigned char *marks, unsigned address,
                           unsigned bytes, unsigned tag);

#endif
