/* Operations cost their share of a wide out-of-order core's throughput, unless the target file
 * gives other prices. */
#include "compiler/plan/cost.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/region.h"
#include "compiler/analysis/summary.h"

#include <math.h>

static const double BRANCH_CYCLES = 1, LIBRARY_CYCLES = 40;
static const double UNKNOWN_SIZE = 256, UNKNOWN_TRIPS = 12, RECURSION_DEPTH = 1000;
static const double MAX_CYCLES = 1e18;

static struct {
    double simple, memory, division, math, vector_gain;
    double floats, doubles; /* for an operation in software; 0 where there is a unit for it */
} prices = { .simple = 0.35, .memory = 0.6, .division = 5, .math = 30, .vector_gain = 4 };

static void read_price(const struct target *target, const char *key, double *price)
{
    double given = g_key_file_get_double(target->file, "planner", key, NULL);
    *price = given > 0 ? given : *price;
}

void cost_fit(const struct target *target)
{
    read_price(target, "simple_cycles", &prices.simple);
    read_price(target, "memory_cycles", &prices.memory);
    read_price(target, "division_cycles", &prices.division);
    read_price(target, "math_cycles", &prices.math);
    read_price(target, "soft_float_cycles", &prices.floats);
    read_price(target, "soft_double_cycles", &prices.doubles);
    read_price(target, "vector_gain", &prices.vector_gain);
}

/* 0 unless the operation is a call of a software routine. */
static double cost_in_software(const struct expr *expr)
{
    enum { DIVISION_STEPS = 3 };
    if (expr->kind != EXPR_BINARY && expr->kind != EXPR_CAST)
        return 0;
    const struct type *type = expr->type->kind == TYPE_FLOAT ? expr->type : expr->operands[0]->type;
    double each = type->kind != TYPE_FLOAT ? 0 : type->size > 4 ? prices.doubles : prices.floats;
    return expr->op == OP_DIV ? DIVISION_STEPS * each : each;
}

bool expr_is_slow_call(struct expr *expr, G_GNUC_UNUSED void *data)
{
    const struct library_function *known =
        expr->kind == EXPR_CALL ? library_lookup(expr->function) : NULL;
    return expr->kind == EXPR_CALL && !(known && known->kind == LIBRARY_PURE) &&
           (prices.floats > 0 || !library_is_one_of(expr->function, "sqrt sqrtf"));
}

static double cost_of_operation(struct expr *expr)
{
    if (expr_is_slow_call(expr, NULL))
        return prices.math;
    if (expr->kind == EXPR_CALL)
        return library_is_one_of(expr->function, "sqrt sqrtf") ? prices.division : prices.simple;
    if (cost_in_software(expr) > 0)
        return cost_in_software(expr);
    if (expr->op == OP_DIV || expr->op == OP_MOD || expr->op == OP_FLOOR_DIV)
        return expr->operands[1]->kind == EXPR_INT ? 4 * prices.simple : prices.division;
    if (expr->kind == EXPR_CAST)
        return (expr->type->kind == TYPE_FLOAT) != (expr->operands[0]->type->kind == TYPE_FLOAT)
                   ? prices.simple
                   : 0;
    return expr->count ? prices.simple : 0;
}

static bool is_table_lookup(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_INDEX && expr_reads_memory(expr->operands[1]);
}

/* Arithmetic in a subscript mostly becomes an increment, or leaves the loop. */
static double cost_of_address(struct expr *lvalue)
{
    if (!expr_is_lvalue(lvalue) || lvalue->type->kind == TYPE_POINTER)
        return expr_is_lvalue(lvalue) ? 0 : cost_of_expr(lvalue);
    double cycles = lvalue->count ? cost_of_address(lvalue->operands[0]) : 0;
    return cycles + (is_table_lookup(lvalue, NULL) ? cost_of_expr(lvalue->operands[1]) : 0);
}

double cost_of_expr(struct expr *expr)
{
    if (expr_is_lvalue(expr))
        return expr_is_register(expr)
                   ? 0
                   : prices.memory * (1 + (double)MAX(expr->type->size, 0) / 32) +
                         cost_of_address(expr);
    if (expr->kind == EXPR_ADDRESS)
        return prices.simple;
    double cycles = cost_of_operation(expr);
    for (int i = 0; i < expr->count; i++)
        cycles += cost_of_expr(expr->operands[i]);
    return cycles;
}

static double while_trips(const struct stmt *loop)
{
    struct expr *test = loop->value;
    GPtrArray *stmts = loop->body->children;
    struct stmt *step = stmts->len ? stmts->pdata[stmts->len - 1] : NULL;
    if (test->op < OP_LT || test->op > OP_NE || !step || step->kind != STMT_ASSIGN ||
        step->target->kind != EXPR_VAR || !expr_mentions(test, step->target->var) ||
        (step->value->op != OP_ADD && step->value->op != OP_SUB) ||
        !type_is_integer(test->operands[1]->type))
        return UNKNOWN_TRIPS;
    /* The user's `for`, before it is counted. */
    double limit =
        step->value->op == OP_ADD ? likely_value(test->operands[1], UNKNOWN_SIZE) : UNKNOWN_SIZE;
    if (limit < 1 && expr_any(test->operands[1], expr_is_any_var, NULL))
        limit = UNKNOWN_TRIPS;
    struct poly *span =
        loop->origin && loop->origin->span ? poly_modular(loop->origin->span) : NULL;
    double length = span ? fabs(poly_likely_value(span, UNKNOWN_SIZE)) : 0;
    if (poly_is_constant(span, NULL) || (length >= UNKNOWN_TRIPS && length < limit))
        limit = length + (test->op == OP_LE || test->op == OP_GE);
    return MAX(limit / MAX(likely_value(step->value->operands[1], 1), 1), 1);
}

struct extent_search {
    struct var *counter;
    double trips;
};

static bool note_extent(struct expr *expr, void *data)
{
    struct extent_search *search = data;
    const struct type *array = expr->kind == EXPR_INDEX ? expr->operands[0]->type : NULL;
    struct poly *factor, *rest;
    /* An inner row is often run past on purpose, by a pointer that walks the whole array. */
    if (array && array->kind == TYPE_ARRAY && array->count > 1 && expr_root_var(expr) &&
        poly_split(poly_modular(expr->operands[1]), expr_var(search->counter), &factor, &rest) &&
        factor->count)
        search->trips =
            MIN(search->trips, (double)expr_root_var(expr)->type->size / (double)expr->type->size);
    return false;
}

/* The most iterations that the bounds' ranges, and the arrays that it indexes, allow. */
static double most_trips(const struct stmt *loop, const struct poly *span)
{
    struct extent_search search = { loop->var, (double)poly_range(span).high };
    if (loop->body && !poly_is_constant(span, NULL))
        stmt_any_expr(loop->body, note_extent, &search);
    return MAX(ceil(search.trips / (double)MAX(loop->step, 1)), 0);
}

double cost_trips(const struct stmt *loop)
{
    if (loop->kind == STMT_WHILE)
        return while_trips(loop);
    struct poly *span = poly_sub(poly_modular(loop->upper), poly_modular(loop->lower));
    double trips = span ? poly_likely_value(span, UNKNOWN_SIZE) : UNKNOWN_SIZE;
    bool is_known = poly_is_constant(span, NULL);
    if (!is_known && trips < 1)
        trips = UNKNOWN_SIZE / 2; /* the difference of two unknowns */
    trips = MAX(ceil(trips / (double)MAX(loop->step, 1)), is_known ? 0 : UNKNOWN_TRIPS);
    return is_known ? trips : MIN(trips, most_trips(loop, span));
}

static double cost_of_call(const struct stmt *call)
{
    const struct object_set *callees = pointsto_targets(call->value);
    struct expr *bytes = library_byte_count(call);
    double per_byte = library_callback(call) ? LIBRARY_CYCLES : 1.0 / 32;
    double cycles = bytes ? 4 + likely_value(bytes, UNKNOWN_SIZE) * per_byte : LIBRARY_CYCLES;
    for (int i = 0; callees && i < callees->count; i++) {
        const struct function *callee = callees->members[i]->function;
        if (callee && callee->summary)
            cycles = i == 0 ? callee->summary->cycles : MAX(cycles, callee->summary->cycles);
    }
    return cycles + 4;
}

static double cost_of_own(struct stmt *stmt)
{
    double cycles = (stmt->target ? cost_of_expr(stmt->target) : 0) +
                    (stmt->value ? cost_of_expr(stmt->value) : 0);
    if (stmt->kind == STMT_CALL)
        return cycles + cost_of_call(stmt);
    return cycles + (stmt->kind == STMT_IF       ? BRANCH_CYCLES
                     : stmt->kind == STMT_OPAQUE ? LIBRARY_CYCLES
                                                 : 0);
}

static const double BRANCH_SHARE = 0.6;

double cost_repeats(const struct stmt *stmt)
{
    return stmt_is_loop(stmt) ? cost_trips(stmt) : stmt->kind == STMT_IF ? BRANCH_SHARE : 1;
}

double cost_of_stmt(struct stmt *tree)
{
    double inside = stmt_is_loop(tree) ? prices.simple : 0;
    FOR_EACH_STMT(child, tree)
        inside += cost_of_stmt(child);
    return MIN(tree->kind == STMT_WHILE ? cost_repeats(tree) * (inside + cost_of_own(tree))
                                        : cost_repeats(tree) * inside + cost_of_own(tree),
               MAX_CYCLES);
}

struct expr *cost_constant(double cycles)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return expr_float(type_float(8), g_ascii_formatd(text, sizeof text, "%.2e", cycles));
}

struct expr *estimate_expr(struct estimate estimate)
{
    if (!estimate.varying || estimate.fixed < 1)
        return estimate.varying ? estimate.varying : cost_constant(estimate.fixed);
    return expr_binary(OP_ADD, estimate.varying, cost_constant(estimate.fixed));
}

static struct estimate estimate_sum(struct estimate a, struct estimate b)
{
    struct expr *varying = a.varying && b.varying ? expr_binary(OP_ADD, a.varying, b.varying)
                           : a.varying            ? a.varying
                                                  : b.varying;
    return (struct estimate){ a.fixed + b.fixed, varying, a.is_guess || b.is_guess,
                              a.most + b.most };
}

static struct estimate estimate_times(struct estimate a, double factor)
{
    a.fixed = MIN(a.fixed * factor, MAX_CYCLES);
    a.most *= factor;
    if (a.varying && factor != 1)
        a.varying = expr_binary(OP_MUL, a.varying, cost_constant(factor));
    return a;
}

static bool blocks_vectors(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    bool is_float_sum = stmt->target && stmt->target->type->kind == TYPE_FLOAT &&
                        stmt->target->kind == EXPR_VAR && stmt->value &&
                        expr_mentions(stmt->value, stmt->target->var);
    return is_float_sum || stmt_is_loop(stmt) || stmt->kind == STMT_CALL ||
           stmt->kind == STMT_LEAVE || stmt_any_own(stmt, is_table_lookup, NULL) ||
           stmt_any_own(stmt, expr_is_slow_call, NULL);
}

static struct estimate estimate_loop(const struct region *region, const struct scope *scope,
                                     struct estimate body)
{
    const struct stmt *loop = scope->stmt;
    if (!stmt_any(loop->body, blocks_vectors, NULL))
        body = estimate_times(body, 1 / prices.vector_gain);
    struct poly *span = poly_sub(poly_modular(loop->upper), poly_modular(loop->lower));
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    struct poly *most = region_bounds(region, scope->outer, span, hopes).high;
    if (!most || poly_is_constant(span, NULL)) {
        body.is_guess |= !most;
        return estimate_times(body, cost_trips(loop));
    }
    double limit = body.most * most_trips(loop, span);
    /* A triangle is half of its box. */
    body = estimate_times(body, (poly_equal(most, span) ? 1 : 0.5) / (double)loop->step);
    int64_t trips;
    if (poly_is_constant(most, &trips))
        return estimate_times(body, (double)MAX(trips, 0));
    struct expr *count =
        expr_cast(type_float(8), expr_binary_int(OP_MAX, poly_to_expr(most, type_int64()), 0));
    return (struct estimate){ 0, expr_binary(OP_MUL, count, estimate_expr(body)), body.is_guess,
                              limit };
}

static struct estimate estimate(const struct region *region, const struct scope *outer,
                                struct stmt *stmt)
{
    struct scope scope = { outer, stmt, false };
    double overhead = stmt_is_loop(stmt) ? prices.simple : 0;
    struct estimate inside = { overhead, NULL, false, overhead };
    FOR_EACH_STMT(child, stmt)
        inside =
            estimate_sum(inside, estimate(region, stmt->kind == STMT_FOR ? &scope : outer, child));
    if (stmt->kind == STMT_FOR)
        return estimate_loop(region, &scope, inside);
    struct estimate own = { cost_of_own(stmt), NULL,
                            stmt->kind == STMT_WHILE ||
                                (stmt->kind == STMT_CALL && summary_of_call(stmt).has_loop),
                            cost_of_own(stmt) };
    if (stmt->kind == STMT_WHILE)
        return estimate_times(estimate_sum(own, inside), cost_repeats(stmt));
    return estimate_sum(own, estimate_times(inside, cost_repeats(stmt)));
}

struct estimate cost_estimate(struct stmt *tree)
{
    g_autoptr(Region) region = region_new(tree);
    return estimate(region, NULL, tree);
}

static void drop_dearer_sides(struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        drop_dearer_sides(child);
    if (tree->kind != STMT_IF)
        return;
    if (cost_of_stmt(tree->body) > cost_of_stmt(tree->otherwise))
        tree->body = stmt_clone(tree->otherwise);
    else
        tree->otherwise = stmt_clone(tree->body);
}

struct stmt *cost_cheapest_path(struct stmt *tree)
{
    struct stmt *copy = stmt_clone(tree);
    drop_dearer_sides(copy);
    return copy;
}

struct expr *cost_at_run_time(struct stmt *tree)
{
    return estimate_expr(cost_estimate(tree));
}

static void spread_runs(struct stmt *stmt, double runs, GHashTable *calls)
{
    if (stmt->origin)
        stmt->origin->cycles = MIN(runs * cost_of_stmt(stmt), MAX_CYCLES);
    const struct object_set *callees =
        stmt->kind == STMT_CALL ? pointsto_targets(stmt->value) : NULL;
    for (int i = 0; callees && i < callees->count; i++) {
        double *count = g_hash_table_lookup(calls, callees->members[i]->function);
        if (count)
            *count += runs / callees->count;
    }
    FOR_EACH_STMT(child, stmt)
        spread_runs(child, runs * cost_repeats(stmt), calls);
}

/* A guess at the runs of a function's body for each call from outside. */
static double recursive_calls(struct function *function)
{
    enum { BRANCHING_GAIN = 30 };
    if (!function->summary->is_recursive)
        return 1;
    return RECURSION_DEPTH *
           (stmt_count_calls(function->body, function, NULL) > 1 ? BRANCHING_GAIN : 1);
}

void cost_survey(struct program *program)
{
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct function, function, program->functions)
        if (function->body) {
            double depth = recursive_calls(function);
            function->summary->cycles = MIN(depth * cost_of_stmt(function->body), MAX_CYCLES);
            g_hash_table_insert(calls, function, NEW(double));
        }
    for (guint i = program->functions->len; i-- > 0;) {
        struct function *function = program->functions->pdata[i];
        if (!function->body)
            continue;
        double runs = *(double *)g_hash_table_lookup(calls, function);
        runs = runs == 0 && function->escapes ? 1 : runs;
        spread_runs(function->body, runs * recursive_calls(function), calls);
    }
}
