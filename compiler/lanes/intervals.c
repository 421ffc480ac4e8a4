#include "compiler/lanes/nest.h"

struct type *type_for_range(struct range range, int bytes, struct type *widest)
{
    for (; bytes < widest->size; bytes *= 2) {
        /* Signed lanes have more instructions, but bytes are mostly unsigned. */
        struct type *first = type_integer(bytes, bytes > 1);
        struct type *second = type_integer(bytes, bytes == 1);
        if (!widest->is_signed && range.low < 0)
            break;
        if (range_fits(range, first))
            return first;
        if (range_fits(range, second))
            return second;
    }
    return widest;
}

/* Ranges come from running the body on intervals. A variable's range only grows until it is
 * declared again, so it covers whichever way branches and jumps go. */
struct intervals {
    GHashTable *held;   /* variable -> struct range: all that it ever holds */
    GHashTable *fresh;  /* variables not assigned since their declaration */
    GPtrArray *changes; /* the variables whose ranges grew, in order */
    int budget;
};

static void set_range(struct var *var, struct range range)
{
    var->has_range = true;
    var->low = range.low;
    var->high = range.high;
}

static void admit(struct intervals *intervals, struct var *var, struct range range)
{
    struct range *held = g_hash_table_lookup(intervals->held, var);
    if (!held)
        return;
    if (g_hash_table_remove(intervals->fresh, var)) {
        set_range(var, range);
    } else if (range.low < var->low || range.high > var->high) {
        set_range(var, range_union(range, (struct range){ var->low, var->high }));
    } else {
        return;
    }
    g_ptr_array_add(intervals->changes, var);
    *held = range_union(*held, range);
}

static void run_on_intervals(struct intervals *intervals, struct stmt *stmt);

static void run_loop_on_intervals(struct intervals *intervals, struct stmt *loop)
{
    enum { MAX_FOLLOWED_TRIPS = 64 };
    g_autoptr(GHashTable) own = stmt_declared_vars(loop);
    int64_t trips = loop_constant_trips(loop);
    bool is_short = trips > 0 && trips <= MAX_FOLLOWED_TRIPS;
    for (int64_t trip = 0; trip != trips || !is_short; trip++) {
        guint mark = intervals->changes->len;
        run_on_intervals(intervals, loop->body);
        bool settled = true, gives_up = intervals->budget < 0 || (!is_short && trip > 0);
        for (guint i = mark, end = intervals->changes->len; i < end; i++) {
            struct var *var = intervals->changes->pdata[i];
            if (g_hash_table_contains(own, var))
                continue;
            settled = false;
            if (gives_up)
                admit(intervals, var, range_of_type(var->type));
        }
        if (settled)
            return;
    }
}

static void track(struct intervals *intervals, struct var *var)
{
    if (var->type->kind != TYPE_INT || !var_is_register(var))
        return;
    if (!var->has_range && !g_hash_table_contains(intervals->held, var)) {
        struct range nothing = { INT64_MAX, INT64_MIN };
        g_hash_table_insert(intervals->held, var, arena_copy(&nothing, sizeof nothing));
    }
    if (g_hash_table_contains(intervals->held, var)) {
        set_range(var, (struct range){ 0, 0 });
        g_hash_table_add(intervals->fresh, var);
    }
}

static void track_counter(struct intervals *intervals, struct stmt *loop)
{
    struct range lower = range_of_expr(loop->lower), upper = range_of_expr(loop->upper);
    struct range range = { lower.low, upper.high - (upper.high != INT64_MAX) };
    bool is_ordered = loop->var->type->is_signed || (lower.low >= 0 && upper.low >= 0);
    track(intervals, loop->var);
    admit(intervals, loop->var,
          is_ordered && range.low <= range.high ? range : range_of_type(loop->var->type));
}

static void run_on_intervals(struct intervals *intervals, struct stmt *stmt)
{
    intervals->budget--;
    if (stmt->kind == STMT_DECLARE)
        track(intervals, stmt->var);
    if (stmt->kind == STMT_FOR)
        track_counter(intervals, stmt);
    if (stmt->target && stmt->target->kind == EXPR_VAR)
        admit(intervals, stmt->target->var, range_of_expr(stmt->value));
    if (stmt_is_loop(stmt)) {
        run_loop_on_intervals(intervals, stmt);
        return;
    }
    FOR_EACH_STMT(child, stmt)
        run_on_intervals(intervals, child);
}

static bool note_long_variable(struct stmt *stmt, void *data)
{
    struct nest *nest = data;
    struct expr *var = stmt->kind == STMT_DECLARE ? expr_var(stmt->var) : NULL;
    if (var && var->type->kind == TYPE_INT && nest_varies(nest, var) &&
        type_for_range(range_of_expr(var), 4, var->type)->size == 8)
        nest->widest = 8;
    return false;
}

void prepare_ranges(struct nest *nest)
{
    enum { BUDGET = 4000 };
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    struct intervals intervals = { held, fresh, changes, BUDGET };
    track_counter(&intervals, nest->loop);
    if (nest->inner)
        track_counter(&intervals, nest->inner);
    run_on_intervals(&intervals, nest->body);
    FOR_EACH(struct var, var, changes)
        set_range(var, *(struct range *)g_hash_table_lookup(held, var));
    stmt_any(nest->body, note_long_variable, nest);
}
