/* libclang's types to the IR's. Records of the same shape are one type in all files; what their
 * pointers point to is compared by name only, so a pointer read from a field may need a cast.
 *
 * A variable-length array is a flat array of its innermost fixed-size element, and a pointer to one
 * is a pointer to that element. */
#pragma once

#include "compiler/front/cursor.h"

/* Call it before reading from another parse. */
void types_forget_unit(void);

struct type *types_convert(CXType type);
/* With arrays and functions as the pointers that they decay to. */
struct type *types_convert_value(CXType type);
struct type *types_function(struct type *result, int count, struct type **parameters,
                            bool is_variadic, bool has_prototype);

bool types_is_array(CXType type);
/* The canonical type that a pointer or array leads to; invalid for any other type. */
CXType types_inner(CXType type);
/* How many variable-length arrays the chain of pointers and arrays holds. */
int types_variable_levels(CXType type);

/* The index of the field that is `name`, or is an anonymous member that holds it; or -1. */
int types_find_field(const struct type *record, const char *name);
/* The name of a field's declaration, or NULL if it has none. */
const char *types_field_name(CXCursor field);

/* Whether `float _Complex` and `double _Complex` become records, which is right where they are
 * passed like them. Otherwise they are opaque. */
void types_set_complex_records(bool are_records);
/* The record for a complex number with such parts, or NULL. */
struct type *types_complex(struct type *element);
