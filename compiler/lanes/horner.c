/* h = h * 31 + x[i] is a sum of the x[i], each times a power of 31, modulo the width of h. */
#include "compiler/analysis/congruence.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/lanes/versions.h"

static bool holds(struct expr *atom, void *var)
{
    return expr_mentions(atom, var);
}

/* The factor of such a step, or 0. */
static int64_t factor_of(const struct stmt *stmt)
{
    struct poly *factor, *rest;
    int64_t value;
    bool is_step = stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
                   stmt->target->type->kind == TYPE_INT && stmt->target->type->size >= 4 &&
                   stmt->target->type->size <= 8 &&
                   poly_split(poly_modular(stmt->value), stmt->target, &factor, &rest) &&
                   poly_is_constant(factor, &value) && value != 1 && rest &&
                   !poly_any_atom(rest, holds, stmt->target->var);
    return is_step ? value : 0;
}

/* The place in the body of a step that every iteration takes, and that is its variable's only use.
 */
static int find_step(struct stmt *body)
{
    FOR_EACH(struct stmt, step, body->children) {
        if (stmt_jumps_out(step))
            break;
        bool is_alone = factor_of(step);
        FOR_EACH(struct stmt, other, body->children)
            is_alone = is_alone && (other == step || (other->var != step->target->var &&
                                                      !stmt_mentions(other, step->target->var)));
        if (is_alone)
            return (int)step_at;
    }
    return -1;
}

bool version_with_powers(struct stmt *loop, struct version *version)
{
    int place = stmt_jumps_out(loop->body) ? -1 : find_step(loop->body);
    if (place < 0)
        return false;
    struct stmt *strips = version_strips(loop);
    struct expr *hash = block_at(loop->body, place)->target;
    struct type *type = congruence_type(hash->var);
    uint64_t powers[VERSION_STRIP + 1] = { [VERSION_STRIP] = 1 };
    for (int at = VERSION_STRIP; at > 0; at--)
        powers[at - 1] = powers[at] * (uint64_t)factor_of(block_at(loop->body, place));
    struct expr *table = version_table("powers", type, powers);

    struct expr *sum = block_let(strips->body, "sum", expr_int(type, 0));
    struct stmt *inner = version_strip_loop(strips, loop);
    struct expr *first = expr_binary(OP_SUB, expr_int(type_int64(), VERSION_STRIP), inner->upper);
    struct stmt *body = version_at(strips, loop, inner, loop->body), *step = block_at(body, place);
    struct expr *term = expr_cast(type, expr_replace(step->value, hash, expr_int(hash->type, 0)));
    struct expr *power = expr_index(
        table, expr_binary(OP_ADD, expr_binary_int(OP_ADD, first, 1), expr_var(inner->var)));
    *step =
        *stmt_assign(step->loc, sum, expr_binary(OP_ADD, sum, expr_binary(OP_MUL, term, power)));
    block_append(inner->body, body);
    struct expr *earlier = expr_binary(OP_MUL, expr_cast(type, hash), expr_index(table, first));
    block_append(strips->body, stmt_assign(loop->loc, hash, expr_binary(OP_ADD, earlier, sum)));
    *version = (struct version){ strips, inner, NULL, .feature = "hash as a sum of powers" };
    return true;
}
