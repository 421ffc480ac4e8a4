/* A cheap test that guards much work runs first for a whole strip, as vector code. The iterations
 * that pass then run as they were written, so little is lost even if all do. */
#include "compiler/analysis/region.h"
#include "compiler/analysis/summary.h"
#include "compiler/lanes/versions.h"
#include "compiler/plan/cost.h"

enum { LEAST_TIMES_THE_TEST = 30 };

static bool has_effect(struct stmt *stmt, void *own)
{
    return stmt->kind == STMT_CALL || stmt->kind == STMT_OPAQUE || stmt->kind == STMT_EVALUATE ||
           stmt->kind == STMT_WHILE ||
           (stmt->target && !(expr_is_register(stmt->target) && expr_is_var_in(stmt->target, own)));
}

/* Whether the test gives the same answer ahead of earlier iterations, and is sure to be reached. */
static bool can_run_ahead(struct stmt *test, struct stmt *loop)
{
    g_autoptr(GHashTable) own = stmt_declared_vars(test);
    g_autoptr(GPtrArray) given = stmt_free_vars(test);
    g_autoptr(Region) region = region_new(loop);
    FOR_EACH(struct var, var, given)
        if (g_hash_table_contains(region->assigned, var) && var != loop->var)
            return false;
    FOR_EACH(struct stmt, call, region->calls)
        if (call->kind != STMT_CALL || summary_of_call(call).unbounded)
            return false;
    g_autoptr(Region) reads = region_new(test);
    FOR_EACH(struct access, access, reads->accesses)
        if (!region_keeps(region, access->lvalue))
            return false;
    /* A test of the counters alone is cheap, and well predicted. */
    return reads->accesses->len && !stmt_any(test, has_effect, own);
}

bool version_with_filter(struct stmt *loop, struct version *version)
{
    struct stmt *body = loop->body, *branch = body->children->len ? block_last(body) : NULL;
    if (!branch || branch->kind != STMT_IF || branch->otherwise->children->len ||
        stmt_jumps_out(body) || stmt_jumps_to(body, body) ||
        cost_trips(loop) < VERSION_FEWEST_TRIPS || program_habits()->watches_exceptions)
        return false;
    struct stmt *test = stmt_clone(body), *passed = block_last(test)->body;
    g_ptr_array_set_size(passed->children, 0);
    if (cost_of_stmt(cost_cheapest_path(branch->body)) <
            LEAST_TIMES_THE_TEST * (cost_of_stmt(test) + 1) ||
        !can_run_ahead(test, loop))
        return false;

    struct stmt *code = stmt_block(loop->loc), *strips = version_strips(loop);
    struct expr *marks = version_marks(code, strips);
    struct stmt *testing = version_strip_loop(strips, loop);
    block_append(passed, version_mark(marks, testing));
    block_append(testing->body, version_at(strips, loop, testing, test));
    struct stmt *visit =
        stmt_for(loop->loc, var_copy(testing->var), testing->lower, testing->upper, 1, NULL);
    struct stmt *work = version_at(strips, loop, visit, body);
    block_append(strips->body, version_visit_marks(marks, visit->var, work));
    block_append(code, strips);
    *version = (struct version){ code, testing, work, .feature = "test first, for each strip" };
    return true;
}
