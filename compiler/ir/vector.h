/* Builders of vector code. The primitives that they name are in runtime/vector/weft_vector.h.
 *
 * A vector has a power of two of lanes, of an integer type, float or double; it may be wider or
 * narrower than a register. expr_binary, expr_unary and expr_cast work lane by lane on vectors of
 * one type. A mask is what a comparison gives: signed lanes, 0 or -1. Builders take masks of any
 * lane width, and a NULL mask means all lanes. Pointers may have any type and alignment. Stores are
 * primitives for stmt_evaluate. */
#pragma once

#include "compiler/ir/stmt.h"

enum { VECTOR_MAX_LANES = 64 };

/* The type that comparing two such vectors gives. */
struct type *vector_mask_type(const struct type *vector);

struct expr *vector_zero(struct type *vector);
/* These cast scalars to the element type. */
struct expr *vector_splat(struct type *vector, struct expr *scalar);
struct expr *vector_splat_int(struct type *vector, int64_t value);
struct expr *vector_of(struct type *vector, struct expr *const *scalars);
/* 0, step, 2 * step and so on, in integer lanes. */
struct expr *vector_iota(struct type *vector, int64_t step);
/* The same bytes as another vector type. */
struct expr *vector_bitcast(struct type *vector, struct expr *value);
struct expr *vector_extract(struct expr *value, struct expr *lane);

/* Lane i is lane picks[i] of `a` followed by `b`; -1 leaves it undefined. `b` may be NULL. */
struct expr *vector_shuffle(struct expr *a, struct expr *b, int lanes, const int *picks);
struct expr *vector_slice(struct expr *value, int first, int lanes);
/* Joins a power of two of vectors of one type. */
struct expr *vector_concat(int count, struct expr *const *parts);
/* Transposes in place as many rows as each has lanes, with temporaries appended to `block`. */
void vector_transpose(struct stmt *block, struct expr **rows);

/* The mask for `vector` in which the first `count` lanes are on; any integer count will do. */
struct expr *vector_first(struct type *vector, struct expr *count);
struct expr *vector_blend(struct expr *mask, struct expr *then, struct expr *otherwise);
/* Gives an int, 0 or 1. */
struct expr *vector_any(struct expr *mask);

struct expr *vector_load(struct type *vector, struct expr *pointer);
struct expr *vector_store(struct expr *pointer, struct expr *value);
/* Lanes that are off touch no memory, and load as zero. */
struct expr *vector_load_masked(struct type *vector, struct expr *pointer, struct expr *mask);
struct expr *vector_store_masked(struct expr *pointer, struct expr *value, struct expr *mask);
struct expr *vector_load_first(struct type *vector, struct expr *pointer, struct expr *count);
/* The indexes count elements from `base`, in signed lanes of 32 or 64 bits. */
struct expr *vector_gather(struct type *vector, struct expr *base, struct expr *indexes,
                           struct expr *mask);
struct expr *vector_scatter(struct expr *base, struct expr *indexes, struct expr *value,
                            struct expr *mask);
/* The same with offsets in bytes. */
struct expr *vector_gather_bytes(struct type *vector, struct expr *base, struct expr *offsets,
                                 struct expr *mask);
struct expr *vector_scatter_bytes(struct expr *base, struct expr *offsets, struct expr *value,
                                  struct expr *mask);

/* Over integer lanes; `op` is OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN or OP_MAX. */
struct expr *vector_reduce(enum op op, struct expr *value);
struct expr *vector_sqrt(struct expr *value);
struct expr *vector_abs(struct expr *value);
/* a < b ? a : b and a > b ? a : b, exactly so for NaNs and zeros. */
struct expr *vector_min(struct expr *a, struct expr *b);
struct expr *vector_max(struct expr *a, struct expr *b);
