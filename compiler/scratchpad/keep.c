/* Finds for how long a window can stay in a scratchpad. An era is a time in which nothing writes
 * the window's memory: one launch, or a whole run of a serial loop around the launches. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/summary.h"
#include "compiler/scratchpad/window.h"

struct stay {
    struct stay *outer;
    struct stmt *loop; /* as it was before planning */
    struct region *region;
    struct var *era; /* once a window needs it */
};

static struct stmt *begin_era(struct srcloc loc, struct var *era)
{
    return stmt_evaluate(loc, expr_var(era), expr_primitive(era->type, "weft_new_era", 0, NULL));
}

static struct var *era_new(void)
{
    return var_new("era", type_integer(8, false));
}

void scratchpad_enter_loop(struct plan *plan, struct stmt *plain)
{
    plan->stay = arena_copy(&(struct stay){ plan->stay, plain, NULL, NULL }, sizeof(struct stay));
}

void scratchpad_leave_loop(struct plan *plan, struct stmt *loop)
{
    struct stay *stay = plan->stay;
    plan->stay = stay->outer;
    g_clear_pointer(&stay->region, region_free);
    if (!stay->era)
        return;
    struct stmt *moved = stmt_detach(loop);
    block_append(loop, stmt_declare(loop->loc, stay->era));
    block_append(loop, begin_era(loop->loc, stay->era));
    block_append(loop, moved);
}

bool stmt_may_reuse_memory(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL && (!library_callee(stmt) || library_callback(stmt) ||
                                       stmt_calls_library(stmt, "free realloc calloc"));
}

static bool lasts(struct stay *stay, struct address address)
{
    struct expr *base = address.base;
    struct var *var = address.object ? address.object : base->kind == EXPR_VAR ? base->var : NULL;
    /* What the planner has made since, such as a pipeline's buffers, is not in the plain loop. */
    g_autoptr(GPtrArray) outer_vars = stmt_free_vars(stay->loop);
    if (!var || !g_ptr_array_find(outer_vars, var, NULL))
        return false;
    stay->region = stay->region ? stay->region : region_new(stay->loop);
    if (!region_is_invariant(stay->region, base) ||
        (!address.object && stmt_any(stay->loop, stmt_may_reuse_memory, NULL)))
        return false;
    FOR_EACH(struct access, access, stay->region->accesses)
        if (access->is_write &&
            pointsto_overlap(pointsto_storage(access->lvalue), pointsto_targets(base)))
            return false;
    FOR_EACH(struct stmt, call, stay->region->calls)
        if (call->kind != STMT_CALL ||
            call_may_write(call, expr_deref(expr_cast(type_pointer(type_byte()), base))))
            return false;
    return true;
}

static bool is_same_for_all_pieces(const struct stager *stager, const struct window *window)
{
    struct poly *parts[] = { window_origin(window), bounds_extent(window->box.rows),
                             bounds_extent(window->box.columns) };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (!region_is_invariant(stager->whole, poly_to_expr(parts[i], type_int64())))
            return false;
    return region_is_invariant(stager->whole, window->address.base);
}

struct expr *window_era(struct stager *stager, const struct window *window)
{
    if (!stager->machine->keeps_windows || window->area != AREA_RESIDENT ||
        stager_is_written(stager, window->address) || !is_same_for_all_pieces(stager, window))
        return NULL;
    struct stay *longest = NULL;
    for (struct stay *stay = stager->plan->stay; stay; stay = stay->outer)
        longest = lasts(stay, window->address) ? stay : longest;
    if (longest) {
        longest->era = longest->era ? longest->era : era_new();
        return expr_var(longest->era);
    }
    if (!stager->era) {
        struct stmt *prologue = stager->staging->prologue;
        stager->era = era_new();
        block_append(prologue, stmt_declare(prologue->loc, stager->era));
        block_append(prologue, begin_era(prologue->loc, stager->era));
    }
    return expr_var(stager->era);
}
