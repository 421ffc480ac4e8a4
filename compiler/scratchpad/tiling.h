/* Chooses the windows of a loop's stream, and the size of its tiles. */
#pragma once

#include "compiler/scratchpad/window.h"

struct tiling {
    struct tile tile;
    GPtrArray *windows; /* a family's are consecutive */
    int count;          /* iterations in a tile, unless they turn out not to fit */
    int least_count;    /* in a tile that is cut down; fewer are better left to the cache */
    bool overlaps;      /* transfers with computing */
    int64_t area_bytes[AREA_COUNT];
    GPtrArray *conditions; /* polynomials that must be at least zero for a tile */
    bool may_fail;         /* it takes a run to know that a tile can be staged */
    enum fusion fusion;
};

/* For the accesses of a STMT_FOR whose lvalues are not in `claimed`. With a method other than
 * FUSION_AUTO a tile is one iteration. NULL if no window is worth having, or if that method does
 * not fit. The result lives in the arena, but for tile.region. */
struct tiling *tiling_choose(struct stager *stager, struct stmt *loop, GHashTable *claimed,
                             int64_t budget, enum fusion fusion);

void tiling_note_transforms(const struct tiling *tiling);
int tiling_buffers(const struct tiling *tiling, enum area area);
int64_t tiling_bytes(const struct tiling *tiling);
/* For one run of the loop: the time of its transfers, what the core itself spends on them, and
 * what they write. */
double tiling_ns(const struct tiling *tiling);
double tiling_issue_cycles(const struct tiling *tiling);
double tiling_written_bytes(const struct tiling *tiling);

/* The loop whose iterations the forced methods fetch for: the innermost of a perfect nest that
 * still has a loop inside. NULL if there is none. */
struct stmt *tiling_fusion_loop(struct stmt *loop);
/* Its iterations in a tile. */
struct expr *tiling_fused_iterations(const struct tiling *tiling);
/* What a method would take to get a window's data for one of them; negative if not known. */
double tiling_predict_ns(const struct tiling *tiling, const struct window *window,
                         enum fusion fusion);
