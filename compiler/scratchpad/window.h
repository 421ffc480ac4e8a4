/* Windows: the rectangles of memory that a tile of a loop touches.
 *
 * An offset is split into row * pitch + column. Any such split is right, since a window is only a
 * map from rows and columns to addresses; a good one makes the rectangle small. Without a pitch
 * there is one row. */
#pragma once

#include "compiler/scratchpad/stager.h"

/* A loop, cut to `count` iterations from `first`. */
struct tile {
    struct stager *stager;
    struct stmt *loop;
    struct var *first, *count;
    struct region *region;
    double trips; /* of the whole loop, likely */
};

/* A loop around an access whose count does not change in the tile. */
struct dimension {
    struct stmt *loop;
    struct poly *lower, *count;
};

/* scale * table[counter] in an offset, where the table's entries are known. */
struct lookup {
    struct stmt *loop;
    struct expr *atom;
    int64_t scale;
    int64_t *offsets; /* scaled, for each iteration */
    int count;
};

struct box {
    struct bounds rows, columns;
};

/* What one access touches in a tile. */
struct footprint {
    const struct access *access;
    int64_t size;
    struct poly *offset; /* without the lookup */
    struct lookup *lookup;
    struct bounds bytes;
    bool is_anywhere; /* in its variable or its member array, which is all that is known of it */
    GPtrArray *conditions; /* polynomials that must be at least zero */
    GPtrArray *dimensions; /* innermost first; NULL unless the offset is linear in them all */
    bool is_regular;       /* it has dimensions, and happens for all their values */
    double executions;     /* likely, in one iteration */
};

/* A footprint, split by a window's pitch. */
struct member {
    const struct footprint *footprint;
    struct poly *row, *column; /* without the lookup */
};

enum area { AREA_RESIDENT, AREA_INPUT, AREA_OUTPUT, AREA_COUNT };

struct window {
    struct address address; /* of its first member */
    struct poly *pitch;     /* one positive term, or NULL */
    GPtrArray *members;
    struct box box;
    bool is_read, is_written;
    bool is_marked;    /* which bytes are written is known only as they are */
    bool is_tight;     /* the lowest and highest of its members' bytes are really touched */
    GPtrArray *shapes; /* what is written; NULL if it is marked, or else put whole */
    enum area area;
    int kin;      /* the index of its family's first window in the stream */
    GArray *runs; /* what to get of it, if not all: of struct run, from its origin */
};

/* footprint.c */

/* NULL if the access cannot have a window in this tile. */
struct footprint *footprint_find(const struct tile *tile, const struct access *access);
/* The row of a constant offset that leaves the least column. */
int64_t nearest_row(int64_t offset, const struct poly *pitch);
/* False if the parts have no bounds. Constants are split to lie in the rows near `anchor`. */
bool footprint_split(const struct tile *tile, const struct footprint *footprint,
                     const struct poly *pitch, int64_t anchor, struct member *member,
                     struct box *box);
/* The likely value for a tile of so many iterations. */
double tile_estimate(const struct tile *tile, const struct poly *value, int count);
bool tile_is_constant(const struct tile *tile, const struct poly *value, int count,
                      int64_t *result);
bool tile_moves(const struct tile *tile, const struct poly *value);

/* window.c */

/* Windows for footprints with one base. With `is_flat` they have one row, and with `joins_all`
 * footprints at a constant distance share a window whatever that costs. NULL on failure. The caller
 * frees the array. */
GPtrArray *windows_cover(const struct tile *tile, const GPtrArray *footprints, bool is_flat,
                         bool joins_all);
struct poly *window_origin(const struct window *window);
/* 0 if it is known only at run time. */
int64_t window_local_pitch(const struct tile *tile, const struct window *window, int count);
/* Whether its size is known, and no smaller tile has a larger one. */
bool window_is_fixed(const struct tile *tile, const struct window *window, int count);
double window_store_bytes(const struct tile *tile, const struct window *window, int count);
/* What it likely covers of main memory. */
double window_bytes(const struct tile *tile, const struct window *window, int count);
double window_ns(const struct tile *tile, const struct window *window, int count);

/* keep.c */

/* The era for which the window can stay in the scratchpad, or NULL. */
struct expr *window_era(struct stager *stager, const struct window *window);

/* shape.c */

struct stride {
    struct poly *rows, *columns, *count;
};

/* `width` bytes from a row and column, repeated by each stride. */
struct shape {
    struct poly *row, *column, *width;
    GPtrArray *strides;
};

/* The likely number of its runs in a tile of `count` iterations. */
double shape_rows(const struct tile *tile, const struct shape *shape, int count);
/* Exactly what the window's members write, or NULL if that is not known. */
GPtrArray *window_written_shapes(const struct window *window);
/* The runs of bytes that they read in one iteration of `loop`, the tile's or one inside it; NULL if
 * those are not constant or are too many. For the tile's own loop, offsets count from the origin.
 */
GArray *window_read_runs(const struct tile *tile, const struct window *window,
                         const struct stmt *loop);
