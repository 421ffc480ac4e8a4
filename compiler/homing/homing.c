/* Shared objects. One that each thread sweeps its own part of, again and again, is homed part by
 * part on those threads' tiles. Any other is hashed, so that no tile has to serve it alone. */
#include "compiler/homing/homing.h"

#include "compiler/analysis/summary.h"
#include "compiler/homing/uses.h"

/* Moving a line takes two copies, which wait for memory, and saves one trip over the mesh on
 * each sweep. Simulated, that breaks even at 20 sweeps. */
enum { LEAST_SWEEPS = 32 };

bool homing_is_chosen(const struct plan *plan)
{
    return !plan->options->homing || g_str_equal(plan->options->homing, "auto");
}

/* NULL if the sweep's pages should go to the tiles that use them, should they turn out to be many.
 */
static const char *why_not_by_loop(const struct uses *uses, const struct sharing *sharing,
                                   const struct sweep *sweep)
{
    const struct target *target = uses->plan->target;
    const struct stmt *parallel = sharing->parallel;
    int64_t bytes;
    struct poly *span = poly_sub(poly_modular(parallel->upper), poly_modular(parallel->lower));
    if (poly_is_constant(poly_mul(span, sweep->stride), &bytes)) {
        if (bytes < target->cores * uses->page_bytes)
            return arena_printf("a thread's part, %d bytes, is less than a page, so a few tiles "
                                "would serve all",
                                (int)(bytes / target->cores));
        if (bytes < 2 * target->l2_bytes * (uses->tiles - target->cores))
            return "it borrows the caches of the idle tiles";
    }
    if (uses_movable_bytes(uses, sweep) < 0)
        return "it is reached through a pointer whose object is not known";
    for (int i = 0; sweep->objects && i < sweep->objects->count; i++) {
        const struct use *use = uses_of(uses, sweep->objects->members[i]);
        if (use && use->cut_runs < 2 * use->other_runs)
            return "its loops do not give each thread the same part";
        if (use && use->cut_runs < LEAST_SWEEPS)
            return "it is swept too seldom to pay for moving its pages";
    }
    return NULL;
}

static void home_by_loop(const struct uses *uses, const struct sharing *sharing,
                         const struct sweep *sweep)
{
    struct stmt *parallel = sharing->parallel;
    if (!sweep->stride || parallel->schedule != SCHEDULE_STATIC)
        return;
    const char *reason = why_not_by_loop(uses, sharing, sweep);
    for (int i = 0; reason && sweep->objects && i < sweep->objects->count; i++) {
        struct use *use = uses_of(uses, sweep->objects->members[i]);
        if (use && !use->reason)
            use->reason = reason;
    }
    if (reason)
        return;
    block_append(sharing->before,
                 stmt_evaluate(parallel->loc, NULL,
                               PRIMITIVE(type_void(), "weft_home_by_loop", sweep->base,
                                         expr_int(type_index(), uses_movable_bytes(uses, sweep)),
                                         poly_to_expr(sweep->offset, type_index()),
                                         poly_to_expr(sweep->stride, type_index()), parallel->lower,
                                         parallel->upper, parallel->grain)));
    uses_decide(
        uses, sweep->objects, "consumer",
        "each thread sweeps the same part again and again, so each page goes to the tile "
        "that uses it, provided that a part is a page or more and idle tiles cannot hold all");
}

static bool is_on_stack(const struct use *use)
{
    return use->object->var && use->object->var->storage == STORAGE_LOCAL;
}

static void hash_off_stack(const struct uses *uses, const struct sharing *sharing,
                           const struct sweep *sweep)
{
    int64_t bytes = uses_movable_bytes(uses, sweep);
    struct use *use = bytes >= 2 * uses->page_bytes && sweep->objects && sweep->objects->count
                          ? uses_of(uses, sweep->objects->members[0])
                          : NULL;
    /* Moving it reads it once from its one home, as a single run would. */
    if (!use || !is_on_stack(use) || use->home || use->cut_runs + use->other_runs < 2 ||
        uses->plan->target->cores < CROWD || !region_is_invariant(sharing->region, sweep->base))
        return;
    block_append(sharing->before,
                 stmt_evaluate(sharing->parallel->loc, NULL,
                               PRIMITIVE(type_void(), "weft_home_hashed", sweep->base,
                                         expr_int(type_index(), bytes))));
    use->is_moved = true;
}

static void decide_rest(struct use *use)
{
    use->home = is_on_stack(use) && !use->is_moved ? "local" : "hashed";
    if (use->is_moved)
        use->reason =
            "it lies on one thread's stack, whose tile would have to serve all the others";
    else if (is_on_stack(use))
        use->reason = "it lies on a stack, and is too small or too little used to be moved";
    else if (use->reason)
        return;
    else if (use->cut_runs + use->other_runs == 0)
        use->reason = "no parallel loop shares it, so it may use every tile's cache";
    else if (use->is_written)
        use->reason = "which thread uses a page is not known beforehand";
    else
        use->reason = "threads only read it, and each keeps copies of the lines that it needs";
}

static const char *kind_of(const struct use *use)
{
    const struct var *var = use->object->var;
    return !var                                 ? "heap"
           : var->storage == STORAGE_LOCAL      ? "stack"
           : var->is_const                      ? "rodata"
           : var->initial && !var->initial->len ? "bss"
                                                : "data";
}

static const char *forced_home(const char *mode, const char *kind)
{
    static const char *const hashed[][2] = {
        { "all", "stack heap data bss rodata" },
        { "allbutstack", "heap data bss rodata" },
        { "static", "data bss rodata" },
        { "ro", "rodata" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hashed); i++) {
        g_auto(GStrv) kinds = g_strsplit(hashed[i][1], " ", -1);
        if (g_str_equal(mode, hashed[i][0]) && g_strv_contains((const char **)kinds, kind))
            return "hashed";
    }
    return "local";
}

static void add_row(struct plan *plan, const struct use *use, const char *kind)
{
    const char *mode = homing_is_chosen(plan) ? NULL : plan->options->homing;
    g_autofree char *name = g_utf8_make_valid(use->name ? use->name : "(blocks)", -1);
    g_autofree char *file = g_utf8_make_valid(use->loc.file ? use->loc.file : "", -1);
    json_array_append_new(
        plan->homes,
        json_pack("{ss ss ss si ss ss}", "object", name, "kind", kind, "file", file, "line",
                  use->loc.line, "home", mode ? forced_home(mode, kind) : use->home, "reason",
                  mode ? arena_printf("homing=%s forces it", mode) : use->reason));
}

static void choose_homes(const struct uses *uses)
{
    FOR_EACH(struct sharing, sharing, uses->sharings)
        FOR_EACH(struct sweep, sweep, sharing->sweeps)
            home_by_loop(uses, sharing, sweep);
    FOR_EACH(struct sharing, sharing, uses->sharings) {
        FOR_EACH(struct sweep, sweep, sharing->sweeps) {
            hash_off_stack(uses, sharing, sweep);
            filled_plan(uses, sharing, sweep);
        }
    }
    FOR_EACH(struct sharing, sharing, uses->sharings)
        near_plan(uses, sharing);
}

GPtrArray *homing_plan(struct plan *plan)
{
    struct uses *uses = uses_find(plan);
    FOR_EACH(struct sharing, sharing, uses->sharings)
        prefetch_plan(plan->target, sharing);
    if (homing_is_chosen(plan))
        choose_homes(uses);
    FOR_EACH(struct sharing, sharing, uses->sharings)
        region_free(sharing->region);

    GPtrArray *padded = g_ptr_array_new();
    struct use stacks = { .name = "(stacks)",
                          .home = "local",
                          .reason = "each thread has its own" };
    plan->homes = json_array();
    add_row(plan, &stacks, "stack");
    FOR_EACH(struct use, use, uses->list) {
        if (!use->home)
            decide_rest(use);
        add_row(plan, use, kind_of(use));
        /* A store to a line takes it from every tile that reads its other variables. */
        if (use->object->var && !is_on_stack(use) && use->cut_runs + use->other_runs > 0)
            g_ptr_array_add(padded, use->object->var);
    }
    return padded;
}
