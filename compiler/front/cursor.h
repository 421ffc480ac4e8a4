/* Small questions about libclang's cursors. Strings and lists that come back live in the arena. */
#pragma once

#include "compiler/ir/stmt.h"

#include <clang-c/Index.h>

struct cursors {
    int count;
    CXCursor *at;
};

struct cursors cursor_children(CXCursor cursor);
/* The children that are expressions. */
struct cursors cursor_operands(CXCursor cursor);
CXCursor cursors_last(struct cursors cursors);

/* Calls `visit` on the cursor and all below it, parents first, without recursion. */
typedef void cursor_visitor(CXCursor cursor, void *data);
void cursor_walk(CXCursor cursor, cursor_visitor *visit, void *data);

/* Interns the text and disposes of the string. */
const char *cursor_string(CXString string);
const char *cursor_name(CXCursor cursor);
/* The canonical type. libclang shows an array or function parameter, and any expression that has
 * its type, as it was declared and not as the pointer that it is. */
CXType cursor_type(CXCursor cursor);

/* Byte offsets in the unit's text. */
int cursor_begin(CXCursor cursor);
int cursor_end(CXCursor cursor);
int cursor_name_end(CXCursor declaration);
struct srcloc cursor_loc(CXCursor cursor);

bool cursor_is_implicit_cast(CXCursor cursor);
/* Looks through parentheses and __extension__. */
CXCursor cursor_unwrap(CXCursor cursor);
/* Whether it names a builtin that has no address, such as __sync_fetch_and_add or _mm_pause. The
 * type of such a name is a placeholder, and libclang crashes when asked for its size. */
bool cursor_is_intrinsic(CXCursor callee);
/* Side effects are ignored, so ask only of what has none. */
bool cursor_integer(CXCursor cursor, int64_t *value);

/* A table whose keys are declarations or labels. */
GHashTable *cursor_table_new(void);
void cursor_table_set(GHashTable *table, CXCursor key, void *value);
void *cursor_table_get(GHashTable *table, CXCursor key);
