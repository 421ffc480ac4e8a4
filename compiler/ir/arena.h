/* Memory that lives as long as the compiler runs. Nothing here returns NULL. */
#pragma once

#include <glib.h>
#include <stddef.h>

/* Zeroed, and aligned for any type. */
void *arena_alloc(size_t bytes);
void *arena_copy(const void *data, size_t bytes);
size_t arena_used_bytes(void);
const char *arena_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define NEW(type) ((type *)arena_alloc(sizeof(type)))

/* Declares `item` and visits each pointer of a GPtrArray; the array may grow meanwhile. */
#define FOR_EACH(type, item, array)                                                                \
    for (guint item##_at = 0, item##_go = 1; item##_go && item##_at < (array)->len; item##_at++)   \
        for (type *item = (item##_go = 0, (type *)(array)->pdata[item##_at]); !item##_go;          \
             item##_go = 1)
