/* The accesses of a region, grouped by the array that they go to. */
#pragma once

#include "compiler/analysis/guard.h"

struct array {
    /* The base of its accesses; for rows[i][j], that of the loads from `rows`. */
    struct expr *base;
    bool is_table;             /* of row pointers, which the region does not change */
    const struct field *field; /* that holds the pointer, in a table of records */
    bool is_deep;              /* its rows are in tables of their own, as in cube[i][j][k] */
    bool has_own_rows;         /* each is known to be a block that no other entry leads to */
    bool is_written;
    GPtrArray *accesses;

    /* Worked out when first needed. */
    bool is_measured;
    struct bounds bytes, rows; /* touched after a base; of a table, where entries are read */
    struct expr *measure_holds;
    GPtrArray *check; /* that has its spans */
};

/* Of struct array, in the arena; the caller frees the list. The region's own objects are left out.
 */
GPtrArray *arrays_of(const struct region *region);

/* Fewer accesses that cover the same and a little more: neighbours, such as the fields of one
 * element, become one. The caller frees the list. */
GPtrArray *accesses_joined(const struct region *region, const GPtrArray *accesses);

/* For an access to a table's row: the load of the row's pointer. */
struct access array_row_load(const struct access *access);

bool arrays_may_overlap(const struct array *a, const struct array *b);
/* region_footprint for all its accesses together. */
struct bounds array_footprint(const struct region *region, const struct array *array,
                              GPtrArray *needs);
/* The condition for two arrays to share no byte that the region touches. For tables there is one
 * only if they have their own rows. */
struct expr *arrays_apart(const struct region *region, struct array *a, struct array *b);

/* Adds the array's spans to a guard's check, once: one for each row of a table. */
bool array_add_spans(struct guard *guard, GPtrArray *check, const struct region *region,
                     struct array *array);

/* The address `offset` bytes after a pointer, as an integer. */
struct expr *address_plus(struct expr *base, const struct poly *offset);
