/* The polyhedral model of a tree: its assignments, the instances of each, the array elements that
 * an instance touches, and the dependences between instances.
 *
 * isl works under a budget of operations. Once that is spent, or after any other error, isl gives
 * NULL or isl_bool_error for everything and model_failed holds: code that uses a model only has to
 * come to an end, and its result is then thrown away. */
#pragma once

#include "compiler/affine/isl.h"
#include "compiler/analysis/guard.h"

enum { MODEL_MAX_DEPTH = 8, MODEL_MAX_RANK = 12, MODEL_MAX_STATEMENTS = 40 };

/* Positions start out as multiples of this, which leaves room to insert statements. */
enum { POSITION_GAP = 8 };

/* A loop's coordinate. It takes consecutive values whatever the loop's step, and it falls if the
 * loop walks backwards through memory, so that subscripts rise with it. */
struct dim {
    struct var *var; /* of type_index() */
    bool descends;
    struct stmt *loop; /* for the report */
};

/* A scalar variable, or all the memory that is reached through one base or one table of rows. */
struct array {
    int index;
    struct expr *base; /* the pointer or table; the variable itself for a register variable */
    int tables;        /* how many pointers are loaded on the way: 1 for rows[i][j] */
    struct type *element;
    bool is_written;
    const struct layout *layout; /* its strides, which stay when the loops change */

    /* A temporary is dead after the tree, and has a copy for each value of its keys. The keys are
     * its first subscripts, so that no dependence comes from the reuse of its memory. */
    bool is_temporary;
    int key_count;
    struct dim *keys[MODEL_MAX_DEPTH];
    struct buffer *storage; /* where it lives at this point of the new code; see storage.h */
};

struct reference {
    struct statement *statement;
    struct array *array;
    struct expr *lvalue; /* as it stands in the statement */
    bool certain;        /* every instance makes the access */
    /* Affine in the statement's dims, outermost first. Only an array that is not written may have
     * a reference that is not affine: `elements` is then NULL. */
    int rank;
    struct poly *subscripts[MODEL_MAX_RANK];
    isl_map *elements; /* from instances to elements; not restricted to the domain */
};

/* `if (condition) target = value`, for each point of the domain. The expressions use the dims in
 * place of the loops' counters. */
struct statement {
    int index;
    struct srcloc loc;
    int depth;
    struct dim *dims[MODEL_MAX_DEPTH];
    /* The original order: by positions[0], then along dims[0], then by positions[1], and so on. */
    int positions[MODEL_MAX_DEPTH + 1];
    isl_set *domain;        /* the user pointer of its tuple's id is the statement */
    struct expr *condition; /* depends on data; usually NULL */
    struct expr *target, *value;

    /* From model_find_references */
    struct reference *write;
    GPtrArray *reads;      /* of struct reference, each lvalue once */
    GPtrArray *references; /* the write, then the reads */
};

struct model {
    isl_ctx *isl;
    struct stmt *tree;
    struct region *region;
    struct guard *guard; /* the model is true of the tree when this holds */
    GPtrArray *statements, *arrays;
    GPtrArray *dims;

    /* Private to the model's own files */
    GHashTable *temporaries; /* from variables to their struct array */
    GHashTable *required;    /* the conditions that are in the guard already */
    GPtrArray *kept_sets, *kept_maps;
    isl_map **conflicts, **orderings;
    bool refused;
};

/* NULL if the tree, a block or a loop, is not affine or is too large. The tree is not changed. */
struct model *model_new(struct stmt *tree);
void model_free(struct model *model);
typedef struct model Model;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

/* A new model has a small budget. This one is enough to schedule it. */
void model_extend_budget(struct model *model);
bool model_failed(const struct model *model);

/* These take an object, and lend it back until the model is freed. */
isl_set *model_keep_set(struct model *model, isl_set *set);
isl_map *model_keep_map(struct model *model, isl_map *map);

/* Adds a statement like `shape`, whose index and references are ignored. Takes the domain. */
struct statement *model_add_statement(struct model *model, const struct statement *shape,
                                      isl_set *domain);
/* Makes a variable a temporary with the given keys. */
struct array *model_add_temporary(struct model *model, struct var *var, int key_count,
                                  struct dim *const *keys);
/* Finds arrays and references, and forgets the dependences. Call it after changing statements. */
void model_find_references(struct model *model);

/* Adds to the guard that no point of `violations` exists. Takes the set. */
void model_exclude(struct model *model, isl_set *violations);

struct statement *model_statement(const struct model *model, int index);
/* Where the dim is among the statement's, or -1. */
int statement_find_dim(const struct statement *statement, const struct dim *dim);
struct reference *statement_find_read(const struct statement *statement, const struct expr *lvalue);
bool statement_uses(const struct statement *statement, const struct array *array);
/* Replaces a part of each of its expressions. */
void statement_replace(struct statement *statement, struct expr *part, struct expr *value);
/* Whether the element changes with the dim. */
bool reference_follows(const struct reference *reference, const struct dim *dim);
/* The elements that some borrowed instances touch, for an affine reference. */
isl_set *reference_range(const struct reference *reference, isl_set *instances);
/* How many loops are around both. */
int statement_common_depth(const struct statement *a, const struct statement *b);

/* The isl parameter that stands for an invariant expression of type_index(), which is its id's user
 * pointer. Variables of the new code can be parameters too. */
isl_id *model_parameter(struct model *model, struct expr *value);
/* A polynomial in `dims` and parameters as a function on `space`, whose dimensions are those dims;
 * NULL if it is not affine. Borrows the space. */
isl_pw_aff *model_affine(struct model *model, isl_space *space, struct dim *const *dims,
                         const struct poly *value);
/* The bytes that an lvalue moves when the variable grows by one; NULL if that is not uniform. */
struct poly *lvalue_stride(struct expr *lvalue, struct var *var);

/* Dependences (dependences.c). They come from memory, not values, so they hold all pairs. */

/* The instances of `from` and later ones of `to` that touch one element, which one of them writes.
 * They must not run at the same time. Borrowed. */
isl_map *model_conflicts(struct model *model, const struct statement *from,
                         const struct statement *to);
/* The conflicts whose order matters: all but those between integer updates that commute. */
isl_map *model_orderings(struct model *model, const struct statement *from,
                         const struct statement *to);
/* Pairs of instances. These take the pairs and borrow the rest. */
/* Those in which two affine references to one array touch the same element. */
isl_map *pairs_overlapping(const struct reference *a, const struct reference *b);
/* Those in which the instance of `from` runs first. */
isl_map *pairs_in_order(isl_map *pairs, const struct statement *from, const struct statement *to);
/* Those in the same iteration of the outermost `depth` loops. */
isl_map *pairs_in_step(isl_map *pairs, int depth);
isl_map *pairs_between(isl_map *pairs, isl_set *from, isl_set *to);
/* True after an error too. */
bool pairs_exist(isl_map *pairs);

/* All conflicts. */
isl_union_map *model_dependences(struct model *model);
/* From instances to their times in the original order, all in one space. */
isl_map *statement_order(const struct statement *statement);
/* Whether a map from all instances to times in one space keeps every conflict in order. Borrows. */
bool model_allows(struct model *model, isl_union_map *schedule);
