#include "compiler/plan/kernel.h"

#include "compiler/analysis/readers.h"
#include "compiler/analysis/summary.h"
#include "compiler/ir/print.h"
#include "compiler/ir/verify.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/onchip.h"
#include "compiler/plan/overlap.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/tree.h"
#include "compiler/plan/usual.h"
#include "compiler/scratchpad/directives.h"
#include "compiler/scratchpad/scratchpad.h"

/* In stmt_weight. Past the first, the serial part of a kernel is better left as the user's text. */
enum { SMALL_KERNEL_WEIGHT = 1500, LARGE_NEST_WEIGHT = 3000 };

static void dump(const struct plan *plan, const char *stage, struct stmt *site, struct stmt *tree)
{
    if (plan_dumps(plan, "verify"))
        verify_after(stage, tree);
    if (!plan_dumps(plan, stage))
        return;
    fprintf(stderr, "/* %s: %s:%d */\n", stage, site->loc.file, site->loc.line);
    stmt_dump(stderr, tree);
}

bool expr_has_no_spelling(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_VAR && expr->var->storage == STORAGE_LOCAL && !expr->var->spelling;
}

struct stmt *site_loop(const struct stmt *stmt)
{
    FOR_EACH_STMT(child, stmt)
        if (child->origin && child->loc.line == stmt->loc.line &&
            child->loc.column == stmt->loc.column)
            return child;
    return NULL;
}

bool stmt_is_heavy(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind != STMT_CALL)
        return stmt_is_loop(stmt);
    struct summary summary = summary_of_call(stmt);
    return !summary.unbounded && summary.has_loop;
}

static bool is_statement_inside(struct stmt *stmt, void *outer)
{
    return stmt != outer && (stmt->text_end || stmt_is_loop(stmt));
}

bool site_is_simple(struct stmt *site)
{
    return site->text_end && !stmt_any(site, is_statement_inside, site);
}

bool site_is_call_in_place(struct stmt *site)
{
    return site_is_simple(site) && stmt_any(site, works_in_place, NULL);
}

/* A loop such as `while (n--)` counts to a copy of n that is made just before it. */
static struct estimate estimate_on_entry(struct stmt *body)
{
    struct estimate whole = cost_estimate(body);
    struct stmt *loop = NULL;
    guint at = 0;
    while ((loop = stmt_child(body, at)) &&
           (loop->kind == STMT_DECLARE || loop->kind == STMT_ASSIGN))
        at++;
    if (!whole.is_guess || !loop || loop->kind != STMT_FOR)
        return whole;
    for (guint later = at + 1; later < body->children->len; later++)
        if (stmt_any(block_at(body, later), stmt_is_heavy, NULL))
            return whole;
    struct estimate work = cost_estimate(loop);
    while (work.varying && at-- > 0) {
        const struct stmt *earlier = block_at(body, at);
        if (earlier->target && expr_is_register(earlier->target))
            work.varying = expr_replace(work.varying, earlier->target, earlier->value);
    }
    return work.varying && !expr_reads_memory(work.varying) && !expr_may_trap(work.varying) ? work
                                                                                            : whole;
}

/* The user's text does not know the names that Weft gives to records. */
static bool is_foreign_to_text(struct expr *expr, void *data)
{
    const struct type *type = expr->type;
    while (type->kind == TYPE_POINTER)
        type = type->element;
    return expr_has_no_spelling(expr, data) ||
           (expr->kind == EXPR_VAR && !type_is_scalar(expr->type)) ||
           (expr->kind != EXPR_VAR && expr->kind != EXPR_FUNCTION && type->kind == TYPE_RECORD);
}

/* Short runs are left to the user's text, which costs no call. */
static struct expr *worthwhile_test(const struct plan *plan, struct estimate work, struct gain gain)
{
    enum { LEAST_VECTOR_CYCLES = 200 };
    if (!work.varying || work.is_guess || plan->options->force ||
        expr_any(work.varying, is_foreign_to_text, NULL))
        return NULL;
    double least = gain.vectors > 0 ? LEAST_VECTOR_CYCLES : least_shared_cycles(plan);
    return expr_binary(OP_GE, estimate_expr(work), cost_constant(least));
}

bool note_needed(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_FUNCTION && expr->function->summary)
        expr->function->summary->is_needed = true;
    return false;
}

void note_serial_calls(struct stmt *stmt)
{
    stmt_any_own(stmt, note_needed, NULL);
    if (stmt->kind != STMT_PARALLEL)
        FOR_EACH_STMT(child, stmt)
            note_serial_calls(child);
}

void kernel_add(struct plan *plan, struct kernel *kernel)
{
    kernel->index = (int)plan->kernels->len;
    g_ptr_array_add(plan->kernels, kernel);
    plan_sorts(plan, kernel);
    if (!plan->target->simulated) {
        normalize_stores(kernel->body);
        normalize_reloads(kernel->body);
        if (!plan->options->force && !plan->options->check_claims)
            contests_add(plan, kernel->body);
    }
    note_serial_calls(kernel->body);
    for (guint i = 0; kernel->functions && i < kernel->functions->len; i++)
        note_serial_calls(((struct function *)kernel->functions->pdata[i])->body);
}

static bool is_unending(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_WHILE || stmt->kind == STMT_CALL;
}

/* Whether all that a loop does is to store in the function's own blocks, which nothing reads. */
static bool is_dead_work(const struct plan *plan, const struct function *owner, struct stmt *loop)
{
    if (stmt_any(loop, is_unending, NULL) || stmt_jumps_out(loop))
        return false;
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (g_hash_table_contains(region->assigned, var))
            return false;
    FOR_EACH(struct access, access, region->accesses) {
        struct expr *base = access->address.base;
        if (access->is_write &&
            (!expr_is_register(base) || g_ptr_array_find(owner->parameters, base->var, NULL) ||
             is_read_outside(plan->program, NULL, access->lvalue)))
            return false;
    }
    return true;
}

/* clang deletes such loops, and could not once a kernel is given their blocks. */
static void drop_dead_work(const struct plan *plan, const struct function *owner, struct stmt *stmt)
{
    if (stmt->kind == STMT_FOR && is_dead_work(plan, owner, stmt))
        note_loops_inside(stmt_detach(stmt), "nothing reads what it stores");
    else if (!stmt_is_loop(stmt) || stmt_contains_kind(stmt, STMT_CALL))
        FOR_EACH_STMT(child, stmt)
            drop_dead_work(plan, owner, child);
}

double kernel_try(struct plan *plan, struct function *owner, struct stmt *site, bool *is_settled)
{
    struct stmt *body = normalize(owner, site);
    dump(plan, "normal", site, body);
    if (!plan->options->force && !plan->target->simulated)
        drop_dead_work(plan, owner, body);
    find_sole_users(body, owner, site);
    struct estimate work = estimate_on_entry(body);
    int weight = stmt_weight(body);
    bool is_claimed = stmt_any(body, stmt_is_claimed_parallel, NULL);
    /* A large loop that stays serial is not worth a copy of all that it calls. */
    bool is_large = weight > LARGE_NEST_WEIGHT && weight > 2 * stmt_weight(site);
    struct stmt *touches = site_loop(site) ? first_touches(plan, site_loop(site), body) : NULL;
    struct stmt *whole = body;
    if (!plan->target->simulated)
        body = assume_usual_sizes(whole);
    double cycles = MAX(cost_of_stmt(body), 1);
    g_autoptr(GArray) verdicts = verdicts_save(body);
    /* Planning a callee may come in between. */
    struct stmt *outer_site = plan->site, *outer_copy = plan->site_copy;
    struct stay *outer_stay = g_steal_pointer(&plan->stay);
    plan->site = site;
    plan->site_copy = body;
    struct gain gain =
        plan->target->scratchpad_beside_cache ? plan_on_chip(plan, body, !site_loop(site))
        : !site_loop(site) && (site_is_call_in_place(site) || overlap_is_possible(plan, body))
            ? plan_tree(plan, body)
        : site == owner->body && !site_loop(site) ? plan_returning_loops(plan, body)
        : !site_loop(site)                        ? plan_across_statements(plan, body)
        : is_large                                ? plan_outermost(plan, body)
                                                  : plan_tree(plan, body);
    plan->site = outer_site;
    plan->site_copy = outer_copy;
    plan->stay = outer_stay;
    if (touches && gain.threads == 0) {
        block_insert(whole, 0, touches);
        gain.vectors = cycles;
        loop_note_transform(site_loop(site), "first-touch");
    }
    double improved = MAX(gain.threads, gain.vectors);
    *is_settled = site_loop(site) && !is_large && improved == 0 && !holds_sort(plan, body);
    /* A copy of the rest may run a little slower, and on one core nothing makes up for that. */
    bool spares_rest = weight > SMALL_KERNEL_WEIGHT || plan->target->scratchpad_beside_cache;
    /* An in-order control core suffers most from the copy's lack of type-based aliasing. */
    bool is_mostly_copy =
        plan->target->scratchpad_bytes && !plan->options->force && improved < 0.1 * cycles;
    if (improved == 0 || (improved < 0.5 * cycles && spares_rest) || is_mostly_copy) {
        if (improved > 0)
            verdicts_withdraw_parallel(verdicts);
        return -1;
    }
    scratchpad_finish_kernel(plan, site, body);
    dump(plan, "plan", site, whole);
    struct kernel kernel = { .owner = owner,
                             .site = site,
                             .body = whole,
                             .worthwhile = is_claimed ? NULL : worthwhile_test(plan, work, gain) };
    kernel_add(plan, arena_copy(&kernel, sizeof kernel));
    return MIN(gain.threads / cycles, 1);
}

void kernel_from_directives(struct plan *plan, struct function *owner, struct stmt *site)
{
    if (!can_be_site(site, owner)) {
        plan_refuse(plan, directives_first_in(site)->loc,
                    "scm begin needs a block that is not left early and holds no goto, asm or "
                    "volatile access; put braces around it and its scm end");
        return;
    }
    struct stmt *body = normalize(owner, site);
    dump(plan, "normal", site, body);
    plan_on_chip(plan, body, false);
    note_serial_calls(body);
    directives_finish(body);
    dump(plan, "plan", site, body);
    struct kernel kernel = {
        .index = (int)plan->kernels->len, .owner = owner, .site = site, .body = body
    };
    g_ptr_array_add(plan->kernels, arena_copy(&kernel, sizeof kernel));
}
