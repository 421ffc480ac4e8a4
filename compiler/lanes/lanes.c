/* Chooses the loops to vectorize. From the inside out, each loop is written for several numbers of
 * lanes, and the price of that code is set against the best that its inner loops can do. */
#include "compiler/lanes/lanes.h"

#include "compiler/ir/vector.h"
#include "compiler/lanes/interior.h"
#include "compiler/lanes/price.h"
#include "compiler/lanes/strip.h"
#include "compiler/plan/cost.h"

#include <stdio.h>

enum {
    MAX_LOOP_WEIGHT = 6000,
    MAX_REGISTERS_A_VALUE = 4,
    MAX_INTERLEAVED_WEIGHT = 5000, /* of a body, times the registers that each value fills */
};

/* Prices are estimates, so a change must promise this much. */
static const double LEAST_GAIN = 1.2, LEAST_DIVERGENT_GAIN = 1.6, LEAST_WIDER_GAIN = 1.05;

/* More lanes will not make up for being this many times slower. */
static const double HOPELESS = 3;

struct chooser {
    struct plan *plan;
    GHashTable *chosen;      /* loop -> struct widening */
    GHashTable *ours;        /* loop -> its price as planned */
    GHashTable *clangs;      /* loop -> its price once clang has vectorized it */
    GHashTable *independent; /* loop -> struct independence, for those where it holds */
};

static void settle_price(GHashTable *prices, struct stmt *loop, double cycles)
{
    g_hash_table_insert(prices, loop, arena_copy(&cycles, sizeof cycles));
}

static void keep_better(struct widening **best, struct widening *other, double least_gain)
{
    if (other && (!*best || other->cycles * least_gain < (*best)->cycles))
        *best = other;
}

static struct widening *best_width(struct nest *nest, double scalar_cycles, double to_beat)
{
    const struct target *target = nest->plan->target;
    double trips = cost_trips(nest->source), iterations = trips * nest->span;
    int full = target->vector_bytes / nest->widest, weight = stmt_weight(nest->body);
    struct widening *best = NULL;
    for (int lanes = MAX(2, 2 * nest->span); lanes <= VECTOR_MAX_LANES; lanes *= 2) {
        int registers = lanes / full;
        if (lanes < full && 2 * lanes <= iterations)
            continue;
        if (best && (lanes >= 2 * iterations || registers > MAX_REGISTERS_A_VALUE ||
                     registers * weight > MAX_INTERLEAVED_WEIGHT))
            break;
        struct widening *widening = strip_loop(nest, lanes, scalar_cycles / MAX(trips, 1));
        if (plan_dumps(nest->plan, "lanes"))
            fprintf(stderr, "lanes: %s:%d: %d lanes%s: %.0f cycles, against %.0f\n",
                    nest->source->loc.file, nest->source->loc.line, lanes,
                    nest->inner ? " over two loops" : "", widening->cycles, scalar_cycles);
        keep_better(&best, widening, LEAST_WIDER_GAIN);
        if (best != widening || widening->cycles > HOPELESS * to_beat)
            break;
    }
    return best;
}

static bool has_divergent_loop(struct stmt *stmt, void *nest)
{
    GHashTable *divergent = ((struct nest *)nest)->divergent;
    return g_hash_table_contains(divergent, stmt) && stmt_contains_loop(stmt);
}

static struct widening *widen(struct chooser *chooser, struct stmt *loop, bool with_inner,
                              double scalar_cycles)
{
    g_autoptr(Nest) nest =
        nest_new(chooser->plan, loop, g_hash_table_lookup(chooser->independent, loop), with_inner);
    struct widening *best =
        nest ? best_width(nest, scalar_cycles,
                          price_code(chooser->plan->target, loop, NULL, chooser->ours))
             : NULL;
    if (!best)
        return NULL;
    if (stmt_any(nest->body, has_divergent_loop, nest))
        best->cycles *= LEAST_DIVERGENT_GAIN / LEAST_GAIN;
    if (stmt_contains_loop(loop->body))
        g_ptr_array_insert(best->features, 0,
                           with_inner ? "two loops in one vector" : "outer loop across lanes");
    return best;
}

/* A short inner loop that is all of the body can share a vector with this one. */
static bool can_share_lanes(const struct chooser *chooser, const struct stmt *loop)
{
    struct stmt *inner = loop_only_child(loop);
    const struct independence *independence = g_hash_table_lookup(chooser->independent, inner);
    int64_t span = independence ? loop_constant_trips(inner) : 0;
    return span >= 2 && span <= VECTOR_MAX_LANES / 2 && (span & (span - 1)) == 0 &&
           guard_is_empty(independence->guard) && independence->private_objects->len == 0;
}

static bool is_candidate(struct stmt *loop)
{
    return loop->kind == STMT_FOR && loop->claim != CLAIM_SERIAL && loop->var->type->size >= 4 &&
           stmt_weight(loop) <= MAX_LOOP_WEIGHT && !stmt_contains_kind(loop, STMT_CALL) &&
           !stmt_contains_kind(loop, STMT_EVALUATE) && !stmt_contains_kind(loop, STMT_ORDERED);
}

static void adopt(struct chooser *chooser, struct stmt *loop, struct widening *widening)
{
    bool is_forced = chooser->plan->options->force;
    double otherwise = price_code(chooser->plan->target, loop, NULL, chooser->ours);
    if (!widening || (!is_forced && widening->cycles * LEAST_GAIN > otherwise))
        return;
    settle_price(chooser->ours, loop, widening->cycles);
    if (widening->features->len > 0 || is_forced)
        g_hash_table_insert(chooser->chosen, loop, widening);
    else
        settle_price(chooser->clangs, loop, widening->cycles);
}

static void choose(struct chooser *chooser, struct stmt *stmt, bool may_split);

/* The interior is planned like any loop. So is the border if that pays, in case it is long. */
static struct widening *split_borders(struct chooser *chooser, struct stmt *loop)
{
    enum { BORDER_TRIPS = 3 };
    struct interior interior;
    if (cost_trips(loop) < 8 * BORDER_TRIPS || !interior_split(loop, &interior))
        return NULL;
    choose(chooser, interior.middle, false);
    if (!g_hash_table_contains(chooser->ours, interior.middle))
        return NULL;
    if (g_hash_table_contains(chooser->chosen, loop))
        choose(chooser, interior.border, false);
    if (!g_hash_table_contains(chooser->ours, loop))
        interior.border->pragma = "vectorize(disable) unroll(disable)";
    const struct target *target = chooser->plan->target;
    const struct widening *middle = g_hash_table_lookup(chooser->chosen, interior.middle);
    double border = price_code(target, loop->body, NULL, chooser->ours) * BORDER_TRIPS;
    struct widening *split = NEW(struct widening);
    *split = (struct widening){ interior.code,
                                border + price_code(target, interior.middle, NULL, chooser->ours),
                                middle ? middle->lanes : 1, g_ptr_array_new() };
    g_ptr_array_add(split->features, "borders peeled");
    return split;
}

static void choose(struct chooser *chooser, struct stmt *stmt, bool may_split)
{
    FOR_EACH_STMT(child, stmt)
        choose(chooser, child, may_split);
    if (!is_candidate(stmt))
        return;
    struct independence *independence = dependence_test(stmt);
    if (plan_dumps(chooser->plan, "lanes") && !independence->holds)
        fprintf(stderr, "lanes: %s:%d: %s\n", stmt->loc.file, stmt->loc.line, independence->reason);
    if (!independence->holds)
        return;
    g_hash_table_insert(chooser->independent, stmt, independence);
    double scalar_cycles = price_code(chooser->plan->target, stmt, NULL, chooser->clangs);
    struct widening *best = widen(chooser, stmt, false, scalar_cycles);
    if (can_share_lanes(chooser, stmt))
        keep_better(&best, widen(chooser, stmt, true, scalar_cycles), 1);
    adopt(chooser, stmt, best);
    if (may_split)
        adopt(chooser, stmt, split_borders(chooser, stmt));
}

static void apply(const struct chooser *chooser, struct stmt *stmt)
{
    const struct widening *widening = g_hash_table_lookup(chooser->chosen, stmt);
    if (widening) {
        loop_note_transform(stmt, "vectorized");
        FOR_EACH(char, feature, widening->features)
            loop_note_transform(stmt, feature);
        if (plan_dumps(chooser->plan, "lanes"))
            fprintf(stderr, "lanes: %s:%d: chosen, with %d lanes\n", stmt->loc.file, stmt->loc.line,
                    widening->lanes);
        stmt_detach(stmt);
        block_append(stmt, widening->code);
    }
    FOR_EACH_STMT(child, stmt)
        apply(chooser, child);
}

/* `lanes`, if not NULL, gets those of `loop`. */
static bool vectorize(struct plan *plan, struct stmt *tree, struct stmt *loop, int *lanes)
{
    if (plan->target->vector_bytes < 16)
        return false;
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ours = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) clangs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) independent = g_hash_table_new(NULL, NULL);
    struct chooser chooser = { plan, chosen, ours, clangs, independent };
    choose(&chooser, tree, true);
    if (g_hash_table_size(chosen) == 0)
        return false;
    bool gains = plan->options->force || price_code(plan->target, tree, NULL, ours) * 1.1 <
                                             price_code(plan->target, tree, NULL, clangs);
    const struct widening *widening = g_hash_table_lookup(chosen, loop);
    if (widening)
        *lanes = widening->lanes;
    apply(&chooser, tree);
    return gains;
}

bool lanes_plan(struct plan *plan, struct stmt *tree)
{
    return vectorize(plan, tree, NULL, NULL);
}

struct stmt *lanes_widen(struct plan *plan, struct stmt *loop, int lanes, int copies)
{
    g_autoptr(Nest) nest = nest_new(plan, loop, NULL, false);
    if (!nest)
        return NULL;
    double scalar_cycles = price_code(plan->target, loop, NULL, NULL) / MAX(cost_trips(loop), 1);
    loop_note_transform(loop, "vectorized");
    return strip_loop(nest, MIN(lanes * copies, VECTOR_MAX_LANES), scalar_cycles)->code;
}
