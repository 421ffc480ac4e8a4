/* Picks the statements of the user's program that become kernels. Callers come before callees, so
 * that a function which runs only inside parallel loops is never planned for its own sake. */
#include "compiler/analysis/constants.h"
#include "compiler/analysis/fields.h"
#include "compiler/analysis/library.h"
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

#include <string.h>

/* In stmt_weight. Past the first, a statement is planned in parts; past the second, the serial
 * part of a kernel is better left as the user's text. */
enum { MAX_SITE_WEIGHT = 20000, SMALL_KERNEL_WEIGHT = 1500, LARGE_NEST_WEIGHT = 3000 };

/* The analyses' memory grows with their work, so it serves as a budget that is the same on every
 * machine. */
static const size_t BUDGET_BYTES = (size_t)900 << 20;

/* A site's locals take room twice: in the user's frame, and in the kernel's. */
enum { MAX_SITE_STACK_BYTES = 1 << 20 };

bool plan_dumps(const struct plan *plan, const char *stage)
{
    g_auto(GStrv) stages = g_strsplit(plan->options->dump ? plan->options->dump : "", ",", -1);
    return g_strv_contains((const char *const *)stages, stage);
}

static bool is_beyond_vectors(struct expr *expr, void *plan)
{
    bool is_fast = ((const struct plan *)plan)->options->fast_math;
    return expr->type->kind == TYPE_FLOAT && (expr->type->size > 4 || !is_fast);
}

const struct target *plan_target_for(const struct plan *plan, struct stmt *tree)
{
    /* Lanes that are off may raise exceptions, and so may integer division in lanes. */
    if (!program_habits()->watches_exceptions &&
        (!plan->target->inexact_vector_floats ||
         !stmt_any_expr(tree, is_beyond_vectors, (void *)plan)))
        return plan->target;
    struct target *scalar = arena_copy(plan->target, sizeof *scalar);
    scalar->vector_bytes = scalar->vector_registers = 0;
    return scalar;
}

static void dump(const struct plan *plan, const char *stage, struct stmt *site, struct stmt *tree)
{
    if (plan_dumps(plan, "verify"))
        verify_after(stage, tree);
    if (!plan_dumps(plan, stage))
        return;
    fprintf(stderr, "/* %s: %s:%d */\n", stage, site->loc.file, site->loc.line);
    stmt_dump(stderr, tree);
}

static bool has_no_spelling(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_VAR && expr->var->storage == STORAGE_LOCAL && !expr->var->spelling;
}

bool can_be_site(struct stmt *stmt, const struct function *owner)
{
    if (!stmt->text_end || stmt_contains_kind(stmt, STMT_OPAQUE) ||
        (stmt != owner->body && stmt_jumps_out(stmt)) ||
        stmt_stack_bytes(stmt) > MAX_SITE_STACK_BYTES)
        return false;
    g_autoptr(GPtrArray) vars = stmt_free_vars(stmt);
    FOR_EACH(struct var, var, vars)
        if (has_no_spelling(expr_var(var), NULL))
            return false;
    return true;
}

/* The loop of a block that stands for a `for`, `while` or `do` statement. */
static struct stmt *loop_of(const struct stmt *stmt)
{
    FOR_EACH_STMT(child, stmt)
        if (child->origin && child->loc.line == stmt->loc.line &&
            child->loc.column == stmt->loc.column)
            return child;
    return NULL;
}

static bool is_heavy(struct stmt *stmt, G_GNUC_UNUSED void *data)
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

static bool is_call_in_place(struct stmt *site)
{
    return site->text_end && !stmt_any(site, is_statement_inside, site) &&
           stmt_any(site, works_in_place, NULL);
}

static bool may_hold_tasks(const struct plan *plan, struct stmt *stmt)
{
    if (stmt->kind != STMT_BLOCK)
        return false;
    int heavy = 0;
    FOR_EACH_STMT(child, stmt)
        heavy += stmt_any(child, is_heavy, NULL);
    return heavy > 1 || (heavy == 0 && cost_of_stmt(stmt) >= least_near_fine_cycles(plan));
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
        if (stmt_any(block_at(body, later), is_heavy, NULL))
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
    return has_no_spelling(expr, data) || (expr->kind == EXPR_VAR && !type_is_scalar(expr->type)) ||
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

static bool note_needed(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_FUNCTION && expr->function->summary)
        expr->function->summary->is_needed = true;
    return false;
}

static void note_serial_calls(struct stmt *stmt)
{
    stmt_any_own(stmt, note_needed, NULL);
    if (stmt->kind != STMT_PARALLEL)
        FOR_EACH_STMT(child, stmt)
            note_serial_calls(child);
}

static void add_kernel(struct plan *plan, struct kernel *kernel)
{
    kernel->index = (int)plan->kernels->len;
    g_ptr_array_add(plan->kernels, kernel);
    plan_sorts(plan, kernel);
    if (!plan->target->simulated) {
        normalize_stores(kernel->body);
        normalize_reloads(kernel->body);
    }
    note_serial_calls(kernel->body);
    for (guint i = 0; kernel->functions && i < kernel->functions->len; i++)
        note_serial_calls(((struct function *)kernel->functions->pdata[i])->body);
}

static bool has_claim(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->claim == CLAIM_PARALLEL;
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

/* The share of the site's time that now runs on several cores, or -1 if it is no kernel. */
static double try_site(struct plan *plan, struct function *owner, struct stmt *site,
                       bool *is_settled)
{
    struct stmt *body = normalize(owner, site);
    dump(plan, "normal", site, body);
    if (!plan->options->force && !plan->target->simulated)
        drop_dead_work(plan, owner, body);
    find_sole_users(body, owner, site);
    struct estimate work = estimate_on_entry(body);
    int weight = stmt_weight(body);
    bool is_claimed = stmt_any(body, has_claim, NULL);
    /* A large loop that stays serial is not worth a copy of all that it calls. */
    bool is_large = weight > LARGE_NEST_WEIGHT && weight > 2 * stmt_weight(site);
    struct stmt *touches = loop_of(site) ? first_touches(plan, loop_of(site), body) : NULL;
    struct stmt *whole = body;
    if (!plan->target->simulated)
        body = assume_usual_sizes(whole);
    double cycles = MAX(cost_of_stmt(body), 1);
    /* Planning a callee may come in between. */
    struct stmt *outer_site = plan->site, *outer_copy = plan->site_copy;
    struct stay *outer_stay = g_steal_pointer(&plan->stay);
    plan->site = site;
    plan->site_copy = body;
    struct gain gain =
        plan->target->scratchpad_beside_cache ? plan_on_chip(plan, body, !loop_of(site))
        : !loop_of(site) && (is_call_in_place(site) || overlap_is_possible(plan, body))
            ? plan_tree(plan, body)
        : site == owner->body && !loop_of(site) ? plan_returning_loops(plan, body)
        : !loop_of(site)                        ? plan_across_statements(plan, body)
        : is_large                              ? plan_outermost(plan, body)
                                                : plan_tree(plan, body);
    plan->site = outer_site;
    plan->site_copy = outer_copy;
    plan->stay = outer_stay;
    if (touches && gain.threads == 0) {
        block_insert(whole, 0, touches);
        gain.vectors = cycles;
        loop_note_transform(loop_of(site), "first-touch");
    }
    double improved = MAX(gain.threads, gain.vectors);
    *is_settled = loop_of(site) && !is_large && improved == 0 && !holds_sort(plan, body);
    /* A copy of the rest may run a little slower, and on one core nothing makes up for that. */
    bool spares_rest = weight > SMALL_KERNEL_WEIGHT || plan->target->scratchpad_beside_cache;
    /* An in-order control core suffers most from the copy's lack of type-based aliasing. */
    bool is_mostly_copy =
        plan->target->scratchpad_bytes && !plan->options->force && improved < 0.1 * cycles;
    if (improved == 0 || (improved < 0.5 * cycles && spares_rest) || is_mostly_copy)
        return -1;
    scratchpad_finish_kernel(plan, site, body);
    dump(plan, "plan", site, whole);
    struct kernel kernel = { .owner = owner,
                             .site = site,
                             .body = whole,
                             .worthwhile = is_claimed ? NULL : worthwhile_test(plan, work, gain) };
    add_kernel(plan, arena_copy(&kernel, sizeof kernel));
    return MIN(gain.threads / cycles, 1);
}

/* A block with the user's directives must become a kernel, whatever that gains. */
static void plan_directed(struct plan *plan, struct function *owner, struct stmt *site)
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

static bool is_opaque(struct stmt *stmt, void *line)
{
    *(int *)line = stmt->loc.line;
    return stmt->kind == STMT_OPAQUE;
}

static void explain_unplanned(struct stmt *site)
{
    struct stmt *loop = loop_of(site);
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
    struct stmt *loop = loop_of(site);
    return loop && loop->origin->cycles < plan->minor_cycles &&
           cost_of_stmt(loop->body) < LIGHT_CYCLES &&
           cost_of_stmt(loop) < least_shared_cycles(plan) &&
           !stmt_any(loop->body, is_heavy, NULL) && !stmt_any(loop, has_claim, NULL);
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
    return !loop_of(site) && stmt_any(site, calls_recursion, NULL);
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
    if (!site->text_end || stmt_any(site, is_statement_inside, site) ||
        !stmt_any(site, calls_back, NULL) || !can_be_site(site, owner) ||
        would_spoil_tail_call(owner, site))
        return false;
    struct kernel kernel = { .owner = owner, .site = site, .body = normalize(owner, site) };
    bool is_sort = holds_sort(plan, kernel.body);
    if (is_sort)
        add_kernel(plan, arena_copy(&kernel, sizeof kernel));
    return is_sort;
}

/* Gives the cycles of the statement that run on several cores. */
static double plan_source(struct plan *plan, struct function *owner, struct stmt *stmt)
{
    bool is_directed = plan->target->scratchpad_beside_cache && directives_first_in(stmt);
    if (is_directed && directives_live_in(stmt)) {
        plan_directed(plan, owner, stmt);
        return 0;
    }
    if (is_directed)
        note_loops_inside(stmt, "the target has one core");
    else if (arena_used_bytes() > BUDGET_BYTES)
        note_loops_inside(stmt, "the program's analysis budget was spent before its turn");
    else if (loop_of(stmt) && would_spoil_tail_call(owner, stmt))
        note_serial(loop_of(stmt),
                    "it uses a local array or record of a function that ends in a recursive call",
                    "write the last call as a loop");
    else if (is_minor(plan, stmt))
        note_loops_inside(
            stmt, "it is a light loop in a large program, and likely to take little of its time");
    else if ((loop_of(stmt) || may_hold_tasks(plan, stmt) || is_call_in_place(stmt) ||
              (stmt == owner->body && stmt_any(stmt, is_returning_nest, NULL))) &&
             stmt_weight(stmt) <= MAX_SITE_WEIGHT && can_be_site(stmt, owner) &&
             !would_spoil_tail_call(owner, stmt)) {
        bool is_settled;
        double share = try_site(plan, owner, stmt, &is_settled);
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
            add_kernel(plan, recursion);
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

struct plan *plan_new(struct program *program, const struct target *target,
                      const struct plan_options *options)
{
    struct plan *plan = NEW(struct plan);
    *plan = (struct plan){
        .program = program,
        .target = target,
        .options = options,
        .kernels = g_ptr_array_new(),
        .task_nodes = json_array(),
        .task_edges = json_array(),
        .notes = json_array(),
        .arrays = json_object(),
        .pipelines = g_ptr_array_new(),
        .pipeline_rows = json_array(),
    };
    return plan;
}

void plan_note(struct plan *plan, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (size_t i = 0; i < json_array_size(plan->notes); i++)
        if (g_strcmp0(json_string_value(json_array_get(plan->notes, i)), valid) == 0)
            return;
    json_array_append_new(plan->notes, json_string(valid));
}

void plan_refuse(struct plan *plan, struct srcloc loc, const char *text)
{
    program_complain(plan->program, loc, true, text);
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
