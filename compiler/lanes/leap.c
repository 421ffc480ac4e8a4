#include "compiler/analysis/congruence.h"
#include "compiler/lanes/versions.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/cost.h"

enum { STRIP = 128 };

/* The factors, or the terms, of 0 to STRIP steps. */
static struct expr *table_of(struct congruence step, struct type *type, bool of_terms)
{
    struct var *table = var_new(of_terms ? "terms" : "factors", type_array(type, STRIP + 1));
    table->storage = STORAGE_STATIC;
    table->is_const = table->address_taken = true;
    table->align = 64;
    table->initial = g_array_new(false, false, sizeof(struct initial_value));
    for (int times = 0; times <= STRIP; times++) {
        struct congruence all = congruence_repeated(step, (uint64_t)times);
        struct initial_value entry = {
            8 * type->size * times, 0, expr_int(type, (int64_t)(of_terms ? all.term : all.factor))
        };
        g_array_append_val(table->initial, entry);
    }
    return expr_var(table);
}

bool version_with_leaps(struct stmt *loop, struct version *version)
{
    struct congruence step;
    struct var *state = NULL;
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (!state && stmt_assigns(loop, var) && congruence_of(loop->body, var, &step))
            state = var;
    if (!state || loop->step != 1)
        return false;

    struct srcloc loc = loop->loc;
    struct type *type = congruence_type(state);
    struct expr *x = expr_var(state), *zero = expr_int(type_int64(), 0);
    struct expr *factors = table_of(step, type, false), *terms = table_of(step, type, true);
    struct expr *lower = expr_cast(type_int64(), loop->lower);
    struct expr *trips = expr_binary(OP_SUB, expr_cast(type_int64(), loop->upper), lower);
    struct stmt *strips = stmt_for(loc, var_new("strip", type_int64()), zero, trips, STRIP, NULL);
    struct expr *count = block_let(
        strips->body, "count",
        expr_binary_int(OP_MIN, expr_binary(OP_SUB, trips, expr_var(strips->var)), STRIP));
    count->var->likely = expr_int(count->type, (int64_t)MIN(cost_trips(loop), STRIP));
    struct stmt *inner = stmt_for(loc, var_new("at", type_int64()), zero, count, 1, NULL);
    inner->origin = loop->origin;
    struct expr *at = expr_var(inner->var), *own = expr_var(private_copy(state));
    struct stmt *body = stmt_clone(loop->body);
    stmt_substitute(body, state, own);
    struct expr *counter =
        expr_binary(OP_ADD, expr_binary(OP_ADD, lower, expr_var(strips->var)), at);
    stmt_substitute(body, loop->var, expr_cast_exact(loop->var->type, counter));
    block_append(inner->body, stmt_declare(loc, own->var));
    block_append(inner->body, stmt_assign(loc, own,
                                          congruence_apply(step, x, expr_index(factors, at),
                                                           expr_index(terms, at))));
    block_append(inner->body, body);
    block_append(strips->body, inner);
    block_append(strips->body, stmt_assign(loc, x,
                                           congruence_apply(step, x, expr_index(factors, count),
                                                            expr_index(terms, count))));
    /* A seed may have bits that the first step drops. */
    struct expr *is_reduced =
        expr_binary(OP_EQ, x, congruence_apply(step, x, expr_int(type, 1), expr_int(type, 0)));
    struct expr *runs = expr_binary(OP_LT, loop->lower, loop->upper);
    *version = (struct version){ step.mask == UINT64_MAX
                                     ? stmt_if(loc, runs, strips, NULL)
                                     : stmt_if(loc, expr_binary(OP_LOGICAL_AND, runs, is_reduced),
                                               strips, stmt_clone(loop)),
                                 inner, "generator leaps ahead" };
    return true;
}
