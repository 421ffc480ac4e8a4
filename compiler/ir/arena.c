#include "compiler/ir/arena.h"

#include <stdalign.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 20 };

static GSList *chunks;
static char *next;
static size_t left, used;

static void *chunk_new(size_t bytes)
{
    used += bytes;
    chunks = g_slist_prepend(chunks, g_malloc0(bytes));
    return chunks->data;
}

void *arena_alloc(size_t bytes)
{
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > CHUNK_BYTES / 4)
        return chunk_new(bytes);
    if (bytes > left) {
        next = chunk_new(CHUNK_BYTES);
        left = CHUNK_BYTES;
    }
    next += bytes;
    left -= bytes;
    return next - bytes;
}

void *arena_copy(const void *data, size_t bytes)
{
    void *copy = arena_alloc(bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

size_t arena_used_bytes(void)
{
    return used;
}

const char *arena_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(text, strlen(text) + 1);
}
