#include "spe_transfer.h"

#include "spe_vector.h"

enum { MAX_BYTES = 16384, ALL_MARKED = 0x01010101 };

void weft_wait_tags(unsigned mask)
{
    weft_measure_end();
    mfc_write_tag_mask(mask);
    mfc_read_tag_status_all();
}

void weft_get_rounded(unsigned char *local, unsigned address, unsigned bytes, unsigned useful,
                      unsigned tag)
{
    unsigned shift = address % 16;
    bytes = (shift + bytes + 15) & ~15U;
    local -= shift;
    address -= shift;
    while (bytes > 0) {
        unsigned size = bytes < MAX_BYTES ? bytes : MAX_BYTES;
        unsigned needed = useful < size ? useful : size;
        WEFT_COMMAND(address, size, needed, tag, 0, 1, 0);
        mfc_get(local, address, size, tag, 0, 0);
        useful -= needed;
        local += size;
        address += size;
        bytes -= size;
    }
}

void weft_put_exact(const unsigned char *local, unsigned address, unsigned bytes, unsigned tag)
{
    while (bytes > 0) {
        /* The largest power of two up to 16 that divides the address and is at most `bytes`. */
        unsigned largest = 0x80000000U >> __builtin_clz(bytes);
        unsigned limits = address | largest | 16;
        unsigned size = limits & -limits;
        if (size == 16)
            size = bytes < MAX_BYTES ? bytes & ~15U : MAX_BYTES;
        WEFT_COMMAND(address, size, size, tag, 1, 1, 0);
        mfc_put((void *)local, address, size, tag, 0, 0);
        local += size;
        address += size;
        bytes -= size;
    }
}

static inline int are_all(const unsigned char *marks, int quadwords, unsigned word)
{
    const vec_uint4 *vectors = (const vec_uint4 *)marks;
    vec_uint4 expected = { word, word, word, word }, difference = vectors[0] ^ expected;
    for (int i = 1; i < quadwords; i++)
        difference |= vectors[i] ^ expected;
    return !weft_any(difference);
}

/* The first position from `at` whose mark is not `mark`, or `end`. */
static inline unsigned skip_marks(const unsigned char *marks, unsigned at, unsigned end,
                                  unsigned mark)
{
    unsigned word = mark * ALL_MARKED;
    while (at < end) {
        unsigned place = (unsigned)(unsigned long)(marks + at);
        if (place % 16 == 0) {
            while (at + 128 <= end && are_all(marks + at, 8, word))
                at += 128;
            while (at + 16 <= end && are_all(marks + at, 1, word))
                at += 16;
        }
        if (place % 4 == 0 && at + 4 <= end && *(const unsigned *)(marks + at) == word)
            at += 4;
        else if (at < end && marks[at] == mark)
            at++;
        else
            break;
    }
    return at;
}

void weft_put_where_marked(const unsigned char *local, unsigned char *marks, unsigned address,
                           unsigned bytes, unsigned tag)
{
    unsigned at = skip_marks(marks, 0, bytes, 0);
    if (at == bytes)
        return;
    while (at < bytes) {
        unsigned end = skip_marks(marks, at, bytes, 1);
        weft_put_exact(local + at, address + at, end - at, tag);
        at = skip_marks(marks, end, bytes, 0);
    }
    __builtin_memset(marks, 0, bytes);
}
