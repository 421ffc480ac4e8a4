/* One attempt at staging one parallel statement, and the passes that work on it, in order. */
#pragma once

#include "compiler/analysis/guard.h"
#include "compiler/scratchpad/fusion.h"
#include "compiler/scratchpad/scratchpad.h"

enum cache_kind { CACHE_CONSTANT, CACHE_SHARED, CACHE_KINDS };
enum undo_size { UNDO_USUAL, UNDO_LARGE, UNDO_SIZES };

/* The runtime's limits and sizes. */
enum {
    STORE_ALIGN = 128,
    CACHE_LINE_BYTES = 128, /* twice that in the shared cache */
    MAX_CACHE_SLOTS = 128,
    MAX_LEVELS = 4,
    MAX_WINDOWS = 24,
    MAX_SECTIONS = 16,
    MAX_ARGUMENTS = 256,
    UNDO_BYTES = 8192, /* in which a loop's data is saved, in case it must run again */
};

/* Where an lvalue is while a tile runs. */
struct placement {
    struct expr *lvalue;
    struct expr *marks; /* to be set when it is written, or NULL */
};

struct stager {
    struct plan *plan;
    const struct machine *machine;
    enum fusion fusion;
    struct stmt *parallel;
    struct staging *staging; /* its body starts as a copy of the piece */

    /* Variables that live in the scratchpad, and where the piece's pointer variables lead. */
    GHashTable *local_objects, *local_pointers;
    int64_t private_bytes, table_bytes;
    bool has_private_allocation;
    struct expr *scratch_fits; /* the condition on sizes that only a launch knows, or NULL */
    struct paging *paging;  /* where a cache in hardware serves what has no window; see pages.h */
    struct var *jammed_row; /* the counter that stager_jam has moved inwards */
    struct stmt *bands;     /* the outer loop after stager_jam, which is never a stream */

    /* Accesses of different families never touch the same byte, unless neither writes. */
    struct region *whole; /* of all pieces */
    bool has_one_family;
    GHashTable *written;  /* families */
    GHashTable *families; /* each to the one that it has joined */
    GHashTable *limits;   /* base to struct limits */

    struct expr *store;     /* the aligned start of all buffers */
    int64_t store_bytes;    /* the most that windows need at once */
    GHashTable *placements; /* loop to a table from lvalue to struct placement */
    GHashTable *fallbacks;  /* loops that are not expected to run */
    GHashTable *cached;     /* the families that go through a cache, outside those loops */
    GPtrArray *candidates, *window_codes, *tasks; /* see mirrors.h */
    bool uses_cache[CACHE_KINDS];
    int cache_slots;
    bool has_likely_cache_use;
    double cached_accesses;             /* in one piece */
    struct var *era, *undo[UNDO_SIZES]; /* once they are needed */
    int64_t spare_bytes;                /* that vector code may take */
    int64_t margin_bytes;               /* that neither it nor the windows may take */
    int64_t missing_bytes;              /* if the finished code does not fit */
    bool is_alone;              /* in its program, with all the room for other code as its data's */
    bool is_crowded;            /* its variables leave too little for buffers and caches */
    double extra_cycles;        /* in one piece, beyond the computing */
    double transfer_ns;         /* of its streams */
    double written_bytes;       /* by them */
    GPtrArray *tilings, *notes; /* for the report */
};

/* calls.c */

/* Replaces the library calls that a scratchpad core can do without, but for those of free. */
void stager_lower_library_calls(struct stager *stager);

/* signs.c */

/* Whether the piece does nothing with a call's result but compare it with zero. */
bool only_sign_is_used(struct stmt *piece, struct expr *result);

/* admit.c */

/* Turns what it can into code that a scratchpad core runs, and finds the local variables. Gives
 * the reason why the piece cannot run there, or NULL. */
const char *stager_admit(struct stager *stager);
/* Moves the loads of row pointers out of the loops over their rows. */
void stager_load_rows_early(const struct stager *stager, struct stmt *piece);
bool stager_is_local(const struct stager *stager, struct address address);
/* Notes that the variable leads into the scratchpad. */
void stager_add_local_pointer(struct stager *stager, struct var *var);
/* Whether a statement waits for other pieces, or lets them go on. */
bool stmt_synchronizes(struct stmt *tree);

/* jam.c */

/* False, with nothing changed, if the piece is not a perfect nest of two loops. */
bool stager_jam(struct stager *stager, int max_rows);
/* After the accesses are rewritten: runs each wide tile of the jam row by row again. */
void stager_unjam_tiles(struct stager *stager);

/* family.c */

struct region *region_of_all_pieces(const struct stmt *parallel, struct stmt *piece);
/* Also moves loads that give all pieces the same value into the prologue. */
void stager_find_families(struct stager *stager);
struct expr *stager_family(const struct stager *stager, struct address address);
bool stager_is_written(const struct stager *stager, struct address address);
/* A name for the profile. */
const char *address_name(struct address address);

/* Addresses between which gets may read. */
struct limits {
    struct expr *floor, *ceiling;
};
/* Whether limits can be had that hold for an access in all pieces, and those limits. */
bool stager_can_limit(const struct stager *stager, const struct access *access);
struct limits stager_limits(struct stager *stager, struct address address);
/* So many bytes after a pointer, as the unsigned integer that the runtime takes. */
struct expr *main_address(struct expr *base, const struct poly *offset);

/* keep.c */

/* Whether an address may be another object's afterwards. */
stmt_test stmt_may_reuse_memory;

/* stream.c */

/* A copy that declares the same variables, so that its lvalues are those of the original. */
struct stmt *stmt_twin(const struct stmt *stmt);
/* Turns loops into streams, with buffers of `budget` bytes at most. */
void stager_make_streams(struct stager *stager, int64_t budget);
bool loop_can_be_cut(struct stmt *loop);
/* As an unsigned integer, with `lower` standing for the loop's lower bound. */
struct expr *loop_trips(const struct stmt *loop, struct expr *lower);

/* tiling.c */

/* A loop with the same body, of `count` iterations from `first`. Gives those two their ranges. */
struct stmt *loop_cut(const struct stmt *loop, struct var *first, struct var *count);

/* loops.c */

/* Vectorizes the piece, and makes its floating point give the control core's bits. */
void stager_finish_loops(struct stager *stager);
expr_test expr_is_vector;

/* trial.c */

/* Makes a loop safe to run on the wrong values that the double unit may give it. */
void trial_guard(struct stmt *loop);
bool expr_is_cached_load(const struct expr *expr);

/* frame.c */

/* After all loops are finished: lets copies share their private arrays, and counts what is left. */
void stager_lay_out_frame(struct stager *stager);

/* rewrite.c */

/* Sends each access to main memory to its window, or through a cache. */
void stager_rewrite_accesses(struct stager *stager);
/* Maps each lvalue whose value is read; on NULL, those that it takes to find that lvalue. */
void stmt_map_own_reads(struct stmt *stmt, expr_replacer *replace, void *data);
struct expr *lvalue_map_reads(struct expr *lvalue, expr_replacer *replace, void *data);

/* cursors.c */

/* After the accesses are rewritten: gives each inner loop its own pointers into the windows. */
void stager_add_cursors(struct stager *stager);

/* counters.c */

/* The last step for code of either kind of core. */
void counters_narrow(struct stmt *tree);

/* journal.c */

void journal_follow_kernel(struct plan *plan, const struct stmt *site, struct stmt *body);

/* code_size.c */

int64_t stager_code_bytes(struct stmt *tree);
/* Keeps a C compiler from making several copies of any but the smallest loops. */
void stager_keep_code_small(struct stmt *tree);

/* idiom.c */

void stager_use_idioms(struct stager *stager);

/* arithmetic.c */

/* Makes floating point give the control core's bits: unless `is_careful`, only for operands on
 * which the double unit does not err. */
void stager_make_exact(const struct stager *stager, struct stmt *tree, bool is_careful);
void stager_make_own_exact(const struct stager *stager, struct stmt *stmt, bool is_careful);
bool stager_may_err(const struct stager *stager, struct stmt *tree);
/* What one run of a tree takes on a scratchpad core beyond the plain slowdown. */
double stager_arithmetic_cycles(const struct stager *stager, struct stmt *tree);

/* scratchpad.c */

struct stager stager_new(struct plan *plan, const struct machine *machine, struct stmt *parallel);
void stager_clear(struct stager *stager);

/* With the bounds of a likely piece that starts at 0. */
struct expr *stager_in_first_piece(const struct stager *stager, struct expr *value);
/* The likely iterations of a loop in one piece. */
double stager_trips(const struct stager *stager, const struct stmt *loop);
/* A new table of constants in the scratchpad. */
struct expr *stager_table(struct stager *stager, const char *name, const int *values, int count);

static inline struct expr *int_constant(int64_t value)
{
    return expr_int(type_int(), value);
}

struct expr *string_constant(const char *text);

#define EMIT(block, name, ...)                                                                     \
    block_append(block,                                                                            \
                 stmt_evaluate((block)->loc, NULL, PRIMITIVE(type_void(), name, __VA_ARGS__)))
