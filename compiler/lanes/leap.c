#include "compiler/analysis/congruence.h"
#include "compiler/lanes/versions.h"
#include "compiler/plan/copies.h"

/* The factors, or the terms, of 0 to VERSION_STRIP steps. */
static struct expr *table_of(struct congruence step, struct type *type, bool of_terms)
{
    uint64_t values[VERSION_STRIP + 1];
    for (int times = 0; times <= VERSION_STRIP; times++) {
        struct congruence all = congruence_repeated(step, (uint64_t)times);
        values[times] = of_terms ? all.term : all.factor;
    }
    return version_table(of_terms ? "terms" : "factors", type, values);
}

bool version_with_leaps(struct stmt *loop, struct version *version)
{
    struct congruence step;
    struct var *state = NULL;
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (!state && stmt_assigns(loop, var) && congruence_of(loop->body, var, &step))
            state = var;
    if (!state)
        return false;

    struct srcloc loc = loop->loc;
    struct type *type = congruence_type(state);
    struct expr *factors = table_of(step, type, false), *terms = table_of(step, type, true);
    struct stmt *strips = version_strips(loop), *inner = version_strip_loop(strips, loop);
    struct expr *x = expr_var(state), *at = expr_var(inner->var),
                *own = expr_var(private_copy(state));
    struct stmt *body = version_at(strips, loop, inner, loop->body);
    stmt_substitute(body, state, own);
    block_append(inner->body, stmt_declare(loc, own->var));
    block_append(inner->body, stmt_assign(loc, own,
                                          congruence_apply(step, x, expr_index(factors, at),
                                                           expr_index(terms, at))));
    block_append(inner->body, body);
    block_append(strips->body,
                 stmt_assign(loc, x,
                             congruence_apply(step, x, expr_index(factors, inner->upper),
                                              expr_index(terms, inner->upper))));
    /* A seed may have bits that the first step drops. */
    struct expr *is_reduced =
        expr_binary(OP_EQ, x, congruence_apply(step, x, expr_int(type, 1), expr_int(type, 0)));
    *version = (struct version){ step.mask == UINT64_MAX
                                     ? strips
                                     : stmt_if(loc, is_reduced, strips, stmt_clone(loop)),
                                 inner, NULL, .feature = "generator leaps ahead" };
    return true;
}
