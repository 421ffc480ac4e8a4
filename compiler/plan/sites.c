/* Picks the statements of the user's program that become kernels. Callers come before callees, so
 * that a function which runs only inside parallel loops is never planned for its own sake. */
#include "compiler/analysis/constants.h"
#include "compiler/analysis/fields.h"
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/kernel.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/tree.h"
#include "compiler/scratchpad/directives.h"

/* In stmt_weight. Past this, a statement is planned in parts. */
enum { MAX_SITE_WEIGHT = 20000 };

/* The analyses' memory grows with their work, so it serves as a budget that is the same on every
 * machine. */
static const size_t BUDGET_BYTES = (size_t)900 << 20;

/* A site's locals take room twice: in the user's frame, and in the kernel's. */
enum { MAX_SITE_STACK_BYTES = 1 << 20 };

bool can_be_site(struct stmt *stmt, const struct function *owner)
{
    if (!stmt->text_end || stmt_contains_kind(stmt, STMT_OPAQUE) ||
        (stmt != owner->body && stmt_jumps_out(stmt)) ||
        stmt_stack_bytes(stmt) > MAX_SITE_STACK_BYTES)
        return false;
    g_autoptr(GPtrArray) vars = stmt_free_vars(stmt);
    FOR_EACH(struct var, var, vars)
        if (expr_has_no_spelling(expr_var(var), NULL))
            return false;
    return true;
}

static bool may_hold_tasks(const struct plan *plan, struct stmt *stmt)
{
    if (stmt->kind != STMT_BLOCK)
        return false;
    int heavy = 0;
    FOR_EACH_STMT(child, stmt)
        heavy += stmt_any(child, stmt_is_heavy, NULL);
    return heavy > 1 || (heavy == 0 && cost_of_stmt(stmt) >= least_near_fine_cycles(plan));
}

static bool is_opaque(struct stmt *stmt, void *line)
{
    *(int *)line = stmt->loc.line;
    return stmt->kind == STMT_OPAQUE;
}

static void explain_unplanned(struct stmt *site)
{
    struct stmt *loop = site_loop(site);
    int line;
    if (!loop)
        return;
    if (stmt_any(site, is_opaque, &line))
        note_serial(loop,
                    arena_printf("line %d holds C that Weft does not analyse, such as a volatile "
                                 "access, asm or a goto",
                                 line),
                    NULL);
    else if (stmt_jumps_out(site))
        note_serial(loop, "it may end early, by a return or a goto",
                    "let it run to the end, and note the first match in a variable");
    else if (stmt_stack_bytes(site) > MAX_SITE_STACK_BYTES)
        note_serial(loop, "the arrays that it declares are too large to have twice on the stack",
                    "allocate them with malloc");
    else if (stmt_weight(site) > MAX_SITE_WEIGHT)
        note_serial(loop, "it is too large to analyse as a whole", NULL);
}

/* A kernel makes its file compile a second time. In a large program, that is not spent on the many
 * little loops that copy or clear something. */
static bool is_minor(const struct plan *plan, struct stmt *site)
{
    enum { LIGHT_CYCLES = 20 };
    struct stmt *loop = site_loop(site);
    return loop && loop->origin->cycles < plan->minor_cycles &&
           cost_of_stmt(loop->body) < LIGHT_CYCLES &&
           cost_of_stmt(loop) < least_shared_cycles(plan) &&
           !stmt_any(loop->body, stmt_is_heavy, NULL) &&
           !stmt_any(loop, stmt_is_claimed_parallel, NULL);
}

static bool ends_in_recursion(struct stmt *block, G_GNUC_UNUSED void *data)
{
    for (guint at = block->kind == STMT_BLOCK ? block->children->len : 0; at-- > 0;) {
        struct stmt *stmt = block_at(block, at);
        if (stmt->kind != STMT_RETURN && stmt->kind != STMT_DECLARE &&
            !(stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target)))
            return calls_recursion(stmt, NULL);
    }
    return false;
}

/* clang makes a loop of a tail call, unless a kernel holds the call or has seen a local's address.
 */
static bool would_spoil_tail_call(struct function *owner, struct stmt *site)
{
    if (!owner->summary->is_recursive || !stmt_any(owner->body, ends_in_recursion, NULL))
        return false;
    g_autoptr(GPtrArray) vars = stmt_free_vars(site);
    FOR_EACH(struct var, var, vars)
        if (var->storage == STORAGE_LOCAL && !var_is_register(var) &&
            !stmt_any(site, calls_recursion, NULL))
            return true;
    return !site_loop(site) && stmt_any(site, calls_recursion, NULL);
}

static double minor_cycles_of(const struct program *program)
{
    enum { LARGE_PROGRAM_WEIGHT = 25000, MINOR_PARTS = 100 };
    double weight = 0, hottest = 0;
    FOR_EACH(struct function, function, program->functions)
        weight += function->body ? stmt_weight(function->body) : 0;
    FOR_EACH(struct source_loop, loop, program->loops)
        hottest = MAX(hottest, loop->cycles);
    return weight > LARGE_PROGRAM_WEIGHT ? hottest / MINOR_PARTS : 0;
}

static bool is_nest(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) && stmt_contains_loop(stmt->body);
}

static bool is_returning_nest(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) && stmt_any(stmt->body, is_nest, NULL) &&
           stmt_contains_kind(stmt, STMT_RETURN);
}

static bool calls_back(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL && library_callback(stmt);
}

static bool try_sort(struct plan *plan, struct function *owner, struct stmt *site)
{
    if (!site_is_simple(site) || !stmt_any(site, calls_back, NULL) || !can_be_site(site, owner) ||
        would_spoil_tail_call(owner, site))
        return false;
    struct kernel kernel = { .owner = owner, .site = site, .body = normalize(owner, site) };
    bool is_sort = holds_sort(plan, kernel.body);
    if (is_sort)
        kernel_add(plan, arena_copy(&kernel, sizeof kernel));
    return is_sort;
}

/* Gives the cycles of the statement that run on several cores. */
static double plan_source(struct plan *plan, struct function *owner, struct stmt *stmt)
{
    bool is_directed = plan->target->scratchpad_beside_cache && directives_first_in(stmt);
    if (is_directed && directives_live_in(stmt)) {
        kernel_from_directives(plan, owner, stmt);
        return 0;
    }
    if (is_directed)
        note_loops_inside(stmt, "the target has one core");
    else if (arena_used_bytes() > BUDGET_BYTES)
        note_loops_inside(stmt, "the program's analysis budget was spent before its turn");
    else if (site_loop(stmt) && would_spoil_tail_call(owner, stmt))
        note_serial(site_loop(stmt),
                    "it uses a local array or record of a function that ends in a recursive call",
                    "write the last call as a loop");
    else if (is_minor(plan, stmt))
        note_loops_inside(
            stmt, "it is a light loop in a large program, and likely to take little of its time");
    else if ((site_loop(stmt) || may_hold_tasks(plan, stmt) || site_is_call_in_place(stmt) ||
              (stmt == owner->body && stmt_any(stmt, is_returning_nest, NULL))) &&
             stmt_weight(stmt) <= MAX_SITE_WEIGHT && can_be_site(stmt, owner) &&
             !would_spoil_tail_call(owner, stmt)) {
        bool is_settled;
        double share = kernel_try(plan, owner, stmt, &is_settled);
        if (share >= 0)
            return share * cost_of_stmt(stmt);
        if (is_settled) {
            note_serial_calls(stmt);
            return 0;
        }
    }
    if (try_sort(plan, owner, stmt))
        return 0;
    explain_unplanned(stmt);
    stmt_any_own(stmt, note_needed, NULL);
    double cycles = 0;
    if (stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION &&
        stmt->value->function->body)
        cycles = plan_function(plan, stmt->value->function) * cost_of_stmt(stmt);
    FOR_EACH_STMT(child, stmt)
        cycles += plan_source(plan, owner, child);
    return stmt_is_loop(stmt) ? cycles * cost_trips(stmt) : cycles;
}

double plan_function(struct plan *plan, struct function *function)
{
    struct summary *summary = function->summary;
    if (!summary->is_planned) {
        summary->is_planned = true;
        struct kernel *recursion = plan_recursion(plan, function);
        if (recursion)
            kernel_add(plan, recursion);
        summary->parallel_share = recursion ? 1
                                            : plan_source(plan, function, function->body) /
                                                  MAX(cost_of_stmt(function->body), 1);
    }
    return summary->parallel_share;
}

static bool is_entered_from_outside(struct function *function)
{
    return function->escapes || function->summary->is_needed;
}

void plan_analyse(struct program *program)
{
    inline_generic_helpers(program);
    pointsto_solve(program);
    rows_find_copied(program);
    summaries_compute(program);
    constants_find(program);
    fields_find(program);
}

struct plan *plan_program(struct program *program, const struct target *target,
                          const struct plan_options *options)
{
    struct plan *plan = plan_new(program, target, options);
    if (target->scratchpad_beside_cache)
        directives_lower(plan);
    if (program->has_errors)
        return plan;
    plan_analyse(program);
    cost_fit(target);
    cost_survey(program);
    plan->minor_cycles = minor_cycles_of(program);
    if (program_habits()->jumps_from_handler) {
        FOR_EACH(struct function, function, program->functions)
            if (function->body)
                note_loops_inside(
                    function->body,
                    "a signal handler may jump out of it, which the other cores would not notice");
        return plan;
    }
    FOR_EACH(struct var, var, program->statics)
        var_any_initial(var, note_needed, NULL);
    for (bool again = true; again;) {
        again = false;
        for (guint i = program->functions->len; i-- > 0;) {
            struct function *function = program->functions->pdata[i];
            if (function->body && !function->summary->is_planned &&
                is_entered_from_outside(function)) {
                plan_function(plan, function);
                again = true;
            }
        }
    }
    FOR_EACH(struct function, function, program->functions)
        if (function->body)
            note_loops_inside(function->body, function->summary->is_planned
                                                  ? "it stands in code that Weft leaves as it is"
                                                  : "it runs only inside parallel loops, or never");
    return plan;
}
