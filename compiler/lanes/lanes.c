/* Chooses the loops to vectorize. From the inside out, each loop is written for several numbers of
 * lanes, and the price of that code is set against the best that its inner loops can do. */
#include "compiler/lanes/lanes.h"

#include "compiler/ir/vector.h"
#include "compiler/lanes/interior.h"
#include "compiler/lanes/price.h"
#include "compiler/lanes/scan.h"
#include "compiler/lanes/shift.h"
#include "compiler/lanes/strip.h"
#include "compiler/lanes/versions.h"
#include "compiler/normalize/leader.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/cost.h"

#include <math.h>

enum {
    FEWEST_TRIPS = 8,
    TINY_TRIPS = 16,
    MAX_REGISTERS_A_VALUE = 4,
    MAX_INTERLEAVED_WEIGHT = 5000, /* of a body, times the registers that each value fills */
};

/* Prices are estimates, so a change must promise this much. */
static const double LEAST_GAIN = 1.2, LEAST_DIVERGENT_GAIN = 1.6, LEAST_WIDER_GAIN = 1.05;
static const double LEAST_TREE_GAIN = 1.1;

/* More lanes will not make up for being this many times slower. */
static const double HOPELESS = 3;

G_GNUC_PRINTF(3, 4)
static void explain(const struct plan *plan, const struct stmt *loop, const char *format, ...)
{
    if (!plan_dumps(plan, "lanes"))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_printerr("lanes: %s:%d: %s\n", loop->loc.file, loop->loc.line, text);
}

struct chooser {
    struct plan *plan;
    const struct lanes_piece *piece; /* or NULL */
    int piece_lanes;
    bool races_piece, has_filter;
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
    /* A few iterations, and not always as many, are better unrolled. */
    enum { FEW_TRIPS = 8 };
    if (trips < FEW_TRIPS && !stmt_contains_loop(nest->source->body) &&
        nest->source->lower->kind != EXPR_INT)
        return NULL;
    for (int lanes = MAX(2, 2 * nest->span); lanes <= VECTOR_MAX_LANES; lanes *= 2) {
        int registers = lanes / full;
        if (lanes < full && 2 * lanes <= iterations)
            continue;
        if (best && (lanes >= 2 * iterations || registers > MAX_REGISTERS_A_VALUE ||
                     registers * weight > MAX_INTERLEAVED_WEIGHT))
            break;
        struct widening *widening = strip_loop(nest, lanes, scalar_cycles / MAX(trips, 1));
        explain(nest->plan, nest->source, "%d lanes%s: %.0f cycles, against %.0f", lanes,
                nest->inner ? " over two loops" : "", widening->cycles, to_beat);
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

/* clang unrolls such a loop, which may free its arrays. */
static bool is_tiny(const struct stmt *loop)
{
    int64_t trips = loop_constant_trips(loop);
    return trips >= 0 && trips <= TINY_TRIPS;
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
    if (!best) {
        explain(chooser->plan, loop, "its body has no vector form");
        return NULL;
    }
    if (stmt_any(nest->body, has_divergent_loop, nest))
        best->is_doubtful = true;
    if (nest->defeats_clang && best->features->len == 0 && !stmt_contains_loop(loop->body) &&
        !is_tiny(loop)) {
        g_ptr_array_add(best->features, "strided or unsigned subscripts");
        best->is_doubtful = true;
    }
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
    return span >= 2 && independence->holds && span <= VECTOR_MAX_LANES / 2 &&
           (span & (span - 1)) == 0 && guard_is_empty(independence->guard) &&
           independence->private_objects->len == 0;
}

/* clang makes a call of a fill or a copy. */
static bool is_best_left(const struct stmt *loop)
{
    const struct stmt *only = loop->body->children->len == 1 ? block_at(loop->body, 0) : NULL;
    return only && only->kind == STMT_ASSIGN &&
           (expr_is_lvalue(only->value) || !expr_mentions(only->value, loop->var));
}

/* What lanes gain when they run loops of different lengths depends on the data. */
static bool is_raced(const struct chooser *chooser, struct stmt *loop,
                     const struct widening *widening)
{
    enum { LEAST_CYCLES = 1000 };
    const struct plan *plan = chooser->plan;
    return widening->is_doubtful && widening->cycles >= LEAST_CYCLES &&
           stmt_contains_loop(loop->body) && !plan->target->simulated && !plan->options->force;
}

static void adopt(struct chooser *chooser, struct stmt *loop, struct widening *widening)
{
    bool is_forced = chooser->plan->options->force;
    if (!widening)
        return;
    const struct target *target = chooser->plan->target;
    double least_gain = widening->is_doubtful && !is_raced(chooser, loop, widening)
                            ? LEAST_DIVERGENT_GAIN
                            : LEAST_GAIN;
    if (!is_forced &&
        (widening->cycles * least_gain > price_code(target, loop, NULL, chooser->clangs) ||
         widening->cycles * LEAST_WIDER_GAIN > price_code(target, loop, NULL, chooser->ours)))
        return;
    settle_price(chooser->ours, loop, widening->cycles);
    if (widening->features->len == 0)
        settle_price(chooser->clangs, loop, widening->cycles);
    if (widening->features->len > 0 || is_forced || !is_best_left(loop))
        g_hash_table_insert(chooser->chosen, loop, widening);
}

/* Lanes pay for both sides of a branch, and scalar code for the one that the data picks. If they
 * would win where that is the heavier one, they get a race, at a price for that case. */
static struct widening *for_busy_branches(const struct chooser *chooser, struct stmt *loop,
                                          struct widening *widening)
{
    const struct target *target = chooser->plan->target;
    double busiest = price_at_busiest(target, loop, chooser->ours);
    struct widening *hopeful = arena_copy(widening, sizeof *widening);
    hopeful->is_doubtful = true;
    hopeful->cycles *= price_code(target, loop, NULL, chooser->ours) / MAX(busiest, 1);
    return widening->cycles * LEAST_DIVERGENT_GAIN < busiest && is_raced(chooser, loop, hopeful)
               ? hopeful
               : NULL;
}

static void choose(struct chooser *chooser, struct stmt *stmt, bool may_split);

static bool is_piece(const struct chooser *chooser, const struct stmt *loop)
{
    return chooser->piece && loop->var == chooser->piece->counter;
}

/* The bounds of the whole loop, where a piece is cut from the counter's own values. */
static struct stmt range_of(const struct chooser *chooser, const struct stmt *loop)
{
    const struct stmt *parallel = is_piece(chooser, loop) ? chooser->piece->parallel : NULL;
    if (!parallel || !poly_equal(poly_modular(loop->lower), poly_atom(expr_var(parallel->var))))
        return *loop;
    return (struct stmt){ STMT_FOR, .lower = parallel->lower, .upper = parallel->upper, .step = 1 };
}

/* The interior is planned like any loop. So is the border if that pays, in case it is long. */
static struct widening *split_borders(struct chooser *chooser, struct stmt *loop)
{
    enum { BORDER_TRIPS = 3 };
    struct interior interior;
    struct stmt range = range_of(chooser, loop);
    if (cost_trips(loop) < 8 * BORDER_TRIPS || !interior_split(loop, &range, &interior))
        return NULL;
    choose(chooser, interior.middle, false);

    /* Two short borders would not repay a guard that walks memory. */
    const struct independence *independence = g_hash_table_lookup(chooser->independent, loop);
    if (g_hash_table_contains(chooser->chosen, loop) && independence &&
        !independence->guard->checks->len)
        choose(chooser, interior.border, false);
    if (!g_hash_table_contains(chooser->ours, loop) && !stmt_contains_loop(loop->body))
        interior.border->pragma = "vectorize(disable) unroll(disable)";
    const struct target *target = chooser->plan->target;
    const struct widening *middle = g_hash_table_lookup(chooser->chosen, interior.middle);
    double border = price_code(target, loop->body, NULL, chooser->ours) * BORDER_TRIPS;
    /* Inner loops of the border keep what was chosen for them. */
    if (!g_hash_table_contains(chooser->chosen, interior.border))
        FOR_EACH_STMT(child, interior.border)
            choose(chooser, child, false);
    struct widening *split = NEW(struct widening);
    *split = (struct widening){ interior.code,
                                border + price_code(target, interior.middle, NULL, chooser->ours),
                                middle ? middle->lanes : 1, g_ptr_array_new(), false };
    g_ptr_array_add(split->features, "borders peeled");
    return split;
}

static struct widening *scan_row(struct chooser *chooser, struct stmt *loop)
{
    /* For each iteration: the wait for the previous store, which prices leave out, and the scan. */
    static const double FORWARDING_CYCLES = 4, SCAN_CYCLES = 0.6;
    const struct target *target = chooser->plan->target;
    struct scan scan;
    if (target->vector_bytes < 32 || !scan_split(loop, &scan))
        return NULL;
    double trips = cost_trips(loop), each = SCAN_CYCLES;
    for (int i = 0; i < SCAN_LOOPS; i++) {
        choose(chooser, scan.loops[i], false);
        each += price_code(target, scan.loops[i], NULL, chooser->ours) / cost_trips(scan.loops[i]);
    }
    double serial = price_code(target, loop, NULL, NULL) + FORWARDING_CYCLES * trips;
    settle_price(chooser->ours, loop, serial);
    settle_price(chooser->clangs, loop, serial);
    struct widening *row = NEW(struct widening);
    *row = (struct widening){ scan.code, each * trips, 1, g_ptr_array_new(), false };
    g_ptr_array_add(row->features, "prefix scan");
    return row;
}

static void choose_width(struct chooser *chooser, struct stmt *loop)
{
    /* The mark passes to the loop's interior and border. */
    loop->shares_no_memory |= is_piece(chooser, loop) && chooser->piece->is_proved;
    struct independence *independence = shift_test(loop);
    independence = independence ? independence : dependence_test(loop);
    g_autoptr(GPtrArray) ordered = g_ptr_array_new();
    if (!ordered_find(loop, independence, ordered)) {
        explain(chooser->plan, loop, "%s",
                independence->holds ? "it updates a histogram in several places"
                                    : independence->reason);
        return;
    }
    g_hash_table_insert(chooser->independent, loop, independence);
    double scalar_cycles = price_code(chooser->plan->target, loop, NULL, chooser->clangs);
    struct widening *best = widen(chooser, loop, false, scalar_cycles);
    if (can_share_lanes(chooser, loop))
        keep_better(&best, widen(chooser, loop, true, scalar_cycles), 1);
    adopt(chooser, loop, best);
    if (best && !g_hash_table_contains(chooser->chosen, loop))
        adopt(chooser, loop, for_busy_branches(chooser, loop, best));
}

typedef bool version_maker(struct stmt *loop, struct version *version);

static struct widening *try_version(struct chooser *chooser, struct stmt *loop, version_maker *make)
{
    struct version version;
    if (chooser->plan->target->scratchpad_bytes || !make(loop, &version))
        return NULL;
    choose(chooser, version.loop, false);
    if (version.may_scan && !g_hash_table_contains(chooser->chosen, version.loop))
        adopt(chooser, version.loop, scan_row(chooser, version.loop));
    const struct widening *inner = g_hash_table_lookup(chooser->chosen, version.loop);
    if (!inner || (version.is_known_to_clang && inner->features->len == 0))
        return NULL;
    double cycles = inner->cycles;
    if (version.second) {
        choose(chooser, version.second, false);
        cycles += price_code(chooser->plan->target, version.second, NULL, chooser->ours);
    }
    struct widening *whole = NEW(struct widening);
    *whole = (struct widening){ version.code,
                                cycles * cost_trips(loop) / MAX(cost_trips(version.loop), 1),
                                inner->lanes, g_ptr_array_new(), inner->is_doubtful };
    g_ptr_array_add(whole->features, (char *)version.feature);
    return whole;
}

/* Prices leave out the wait that this version saves. */
static void avoid_overlapped_stores(struct chooser *chooser, struct stmt *loop)
{
    struct widening *late = g_hash_table_contains(chooser->chosen, loop)
                                ? try_version(chooser, loop, version_with_late_stores)
                                : NULL;
    if (late)
        g_hash_table_insert(chooser->chosen, loop, late);
}

/* No price knows how few iterations pass, so this leaves the loop's as it is. */
static void filter_first(struct chooser *chooser, struct stmt *loop)
{
    struct version version;
    if (!version_with_filter(loop, &version))
        return;
    choose(chooser, version.loop, false);
    const struct widening *test = g_hash_table_lookup(chooser->chosen, version.loop);
    if (!test)
        return;
    choose(chooser, version.second, true);
    struct widening *whole = NEW(struct widening);
    *whole = (struct widening){ version.code, 0, test->lanes, g_ptr_array_new(), false };
    g_ptr_array_add(whole->features, (char *)version.feature);
    g_hash_table_insert(chooser->chosen, loop, whole);
    chooser->has_filter = true;
}

static bool has_scratch_behind_pointer(const struct chooser *chooser, const struct stmt *loop)
{
    const struct independence *independence = g_hash_table_lookup(chooser->independent, loop);
    for (guint i = 0; independence && i < independence->private_objects->len; i++)
        if (!((struct private_object *)independence->private_objects->pdata[i])->var)
            return !chooser->plan->target->simulated;
    return false;
}

static void choose(struct chooser *chooser, struct stmt *stmt, bool may_split)
{
    FOR_EACH_STMT(child, stmt)
        choose(chooser, child, may_split);
    if (stmt->kind != STMT_FOR || stmt->claim == CLAIM_SERIAL ||
        !plan_target_for(chooser->plan, stmt)->vector_bytes)
        return;
    if (may_split && stmt_weight(stmt) <= LANES_MAX_LOOP_WEIGHT)
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_fixed_arrays));
    if (lanes_is_candidate(stmt))
        choose_width(chooser, stmt);
    if (may_split && stmt_weight(stmt) <= LANES_MAX_LOOP_WEIGHT &&
        !g_hash_table_contains(chooser->independent, stmt) && !chooser->plan->target->simulated) {
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_marks));
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_delays));
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_settled_flag));
    }
    if (may_split && stmt_weight(stmt) <= LANES_MAX_LOOP_WEIGHT &&
        !g_hash_table_contains(chooser->chosen, stmt) && !chooser->plan->target->simulated)
        filter_first(chooser, stmt);
    if (!lanes_is_candidate(stmt))
        return;
    if (may_split && has_scratch_behind_pointer(chooser, stmt))
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_fixed_scratch));
    if (may_split) {
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_leaps));
        adopt(chooser, stmt, try_version(chooser, stmt, version_with_powers));
        avoid_overlapped_stores(chooser, stmt);
    }
    if (may_split)
        adopt(chooser, stmt, split_borders(chooser, stmt));
    if (may_split && !g_hash_table_contains(chooser->chosen, stmt))
        adopt(chooser, stmt, scan_row(chooser, stmt));
}

static void apply(struct chooser *chooser, struct stmt *stmt);

/* Leaves the choice between the vector code and the loop to the running program. */
static void race(struct chooser *chooser, struct stmt *place, struct stmt *code)
{
    struct srcloc loc = place->loc;
    struct stmt *loop = stmt_detach(place);
    FOR_EACH_STMT(child, loop)
        apply(chooser, child);
    struct expr *trips = block_let(place, "trips",
                                   expr_binary(OP_SUB, expr_cast(type_index(), loop->upper),
                                               expr_cast(type_index(), loop->lower)));
    struct expr *form = block_let(place, "form", expr_int(type_int(), 0));
    struct expr *site = expr_int(type_int(), chooser->plan->races++);
    block_append(place, stmt_evaluate(loc, form, PRIMITIVE(type_int(), "weft_race_start", site)));
    block_append(place, stmt_if(loc, form, loop, NULL));
    struct stmt *vectors = block_last(place)->otherwise;
    block_append(vectors, code);
    block_append(place,
                 stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_race_stop", site, trips)));
    loop_note_transform(loop, "raced");
    chooser->races_piece |= is_piece(chooser, loop);
    apply(chooser, vectors);
}

static void apply(struct chooser *chooser, struct stmt *stmt)
{
    const struct widening *widening = g_hash_table_lookup(chooser->chosen, stmt);
    if (widening) {
        if (widening->lanes > 1)
            loop_note_transform(stmt, "vectorized");
        FOR_EACH(char, feature, widening->features)
            loop_note_transform(stmt, feature);
        explain(chooser->plan, stmt, "chosen, with %d lanes", widening->lanes);
        if (is_piece(chooser, stmt))
            chooser->piece_lanes = widening->lanes;
        if (is_raced(chooser, stmt, widening)) {
            race(chooser, stmt, widening->code);
            return;
        }
        stmt_detach(stmt);
        block_append(stmt, widening->code);
    }
    FOR_EACH_STMT(child, stmt)
        apply(chooser, child);
}

static bool vectorize(struct chooser *chooser, struct stmt *tree)
{
    const struct target *target = chooser->plan->target;

    /* clang unrolls these, and then keeps small arrays in registers. */
    if (!target->scratchpad_bytes)
        prepare_triangles(tree, TINY_TRIPS);
    prepare_unroll(tree, FEWEST_TRIPS - 1);
    prepare_merge_stores(tree);
    normalize_again(tree);
    normalize_inner_loads(tree);
    if (target->vector_bytes < 16)
        return false;
    leaders_keep(tree);
    g_autoptr(GHashTable) chosen = chooser->chosen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ours = chooser->ours = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) clangs = chooser->clangs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) independent = chooser->independent = g_hash_table_new(NULL, NULL);
    choose(chooser, tree, true);
    if (g_hash_table_size(chosen) == 0)
        return false;
    bool gains = chooser->plan->options->force || chooser->has_filter ||
                 price_code(target, tree, NULL, ours) * LEAST_TREE_GAIN <
                     price_code(target, tree, NULL, clangs);
    apply(chooser, tree);
    return gains;
}

bool lanes_plan(struct plan *plan, struct stmt *tree)
{
    return vectorize(&(struct chooser){ .plan = plan }, tree);
}

void lanes_plan_piece(struct plan *plan, struct stmt *tree, const struct lanes_piece *piece)
{
    struct stmt *parallel = piece->parallel;
    int cores = MAX(plan->target->cores, 1);
    int64_t most = piece->capacity ? piece->capacity : INT32_MAX;
    struct stmt whole = { STMT_FOR, .lower = parallel->lower, .upper = parallel->upper, .step = 1 };
    parallel->var->likely = expr_int(type_index(), 0);
    parallel->end->likely =
        expr_int(type_index(), (int64_t)MIN(ceil(cost_trips(&whole) / cores), (double)most));
    struct chooser chooser = { .plan = plan, .piece = piece };
    vectorize(&chooser, tree);
    if (chooser.piece_lanes < 2)
        return;
    /* Whole vectors to each piece, unless that would leave a core idle. */
    struct expr *span = expr_binary(OP_SUB, parallel->upper, parallel->lower);
    struct expr *share = expr_binary_int(OP_DIV, expr_binary_int(OP_ADD, span, cores - 1), cores);
    parallel->grain = expr_binary(OP_MAX, parallel->grain,
                                  expr_binary_int(OP_MIN, share, MIN(chooser.piece_lanes, most)));
    if (!chooser.races_piece || parallel->schedule != SCHEDULE_GUIDED)
        return;
    /* A race needs many pieces of one size. */
    enum { PIECES_FOR_EACH_CORE = 128 };
    struct expr *grain = expr_binary_int(OP_MAX, parallel->grain, 1);
    struct expr *grains =
        expr_binary(OP_DIV, expr_binary_int(OP_DIV, share, PIECES_FOR_EACH_CORE), grain);
    parallel->schedule = SCHEDULE_DYNAMIC;
    parallel->grain = expr_binary(OP_MUL, grain, expr_binary_int(OP_MAX, grains, 1));
}
