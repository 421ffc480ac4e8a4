/* Blocks for kernels' temporary arrays. They are kept between calls, since fresh memory is dear,
 * and by each thread for itself, since its cache still holds them. */
#include "pages.h"
#include "pool.h"
#include "weft.h"

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>

enum { SHELVES = 64, BLOCKS_ON_SHELF = 16 };

struct block {
    size_t bytes;
    _Alignas(64) char memory[];
};

/* Threads may share a shelf. A block belongs to whoever has taken its pointer out. */
static _Alignas(128) struct block *shelves[SHELVES][BLOCKS_ON_SHELF];

static void shelve(struct block *block)
{
    struct block **shelf = shelves[weft_seat % SHELVES];
    for (int i = 0; block && i < BLOCKS_ON_SHELF; i++)
        if (!__atomic_load_n(&shelf[i], __ATOMIC_RELAXED))
            block = __atomic_exchange_n(&shelf[i], block, __ATOMIC_ACQ_REL);
    free(block);
}

/* The smallest block that is large enough. If there is none, all are freed to make room. */
static struct block *take_from_shelf(size_t bytes)
{
    struct block **shelf = shelves[weft_seat % SHELVES];
    struct block *blocks[BLOCKS_ON_SHELF], *best = NULL;
    int count = 0;
    for (int i = 0; i < BLOCKS_ON_SHELF; i++) {
        struct block *block = __atomic_load_n(&shelf[i], __ATOMIC_RELAXED)
                                  ? __atomic_exchange_n(&shelf[i], NULL, __ATOMIC_ACQUIRE)
                                  : NULL;
        if (!block)
            continue;
        blocks[count++] = block;
        if (block->bytes >= bytes && (!best || block->bytes < best->bytes))
            best = block;
    }
    for (int i = 0; i < count; i++) {
        if (!best)
            free(blocks[i]);
        else if (blocks[i] != best)
            shelve(blocks[i]);
    }
    return best;
}

static struct block *new_block(size_t bytes)
{
    if (bytes > SIZE_MAX / 2)
        return NULL;
    size_t total = sizeof(struct block) + bytes;
    /* A virtual machine may take milliseconds to supply a huge page, which a small nest never wins
     * back. */
    bool is_large = total >= HUGE_PAGE_BYTES;
    if (is_large)
        total = pages_round_up(total);
    struct block *block = memalign(is_large ? HUGE_PAGE_BYTES : _Alignof(struct block), total);
    if (!block)
        return NULL;
    if (is_large)
        pages_advise_huge(block, total);
    block->bytes = total - sizeof *block;
    return block;
}

void *weft_scratch_take(size_t bytes)
{
    int error = errno;
    struct block *block = take_from_shelf(bytes);
    if (!block)
        block = new_block(bytes);
    errno = error;
    return block ? block->memory : NULL;
}

void weft_scratch_give(void *scratch)
{
    if (scratch)
        shelve((struct block *)((char *)scratch - offsetof(struct block, memory)));
}
