/* A loop such as  for (m = first; m < n; m += p)  is counted by a long long k, and m becomes
 * first + p * (int)k. On cores with 32-bit words and a slow multiplier, that takes twice as long as
 * what the user wrote. So once planning is over, it gets a narrow counter and its additions back.
 */
#include "compiler/scratchpad/stager.h"

struct stepping {
    struct stmt *loop;
    GHashTable *declared;
    struct stmt *before, *steps; /* blocks */
};

static struct expr *as_word(struct expr *value)
{
    return expr_cast(type_address(), value);
}

static bool is_steady(const struct stepping *stepping, struct expr *value)
{
    if (value->kind == EXPR_CAST && type_is_integer(value->operands[0]->type))
        return is_steady(stepping, value->operands[0]);
    return value->kind == EXPR_INT ||
           (expr_is_register(value) && !g_hash_table_contains(stepping->declared, value->var) &&
            !stmt_assigns(stepping->loop, value->var));
}

static struct expr *step_product(struct expr *expr, void *data)
{
    struct stepping *stepping = data;
    struct stmt *loop = stepping->loop;
    if (expr->op != OP_MUL || expr->type->kind != TYPE_INT ||
        expr->type->size != type_address()->size)
        return NULL;
    for (int side = 0; side < 2; side++) {
        struct expr *counter = expr->operands[side], *factor = expr->operands[1 - side];
        if (counter->kind != EXPR_CAST || counter->operands[0] != expr_var(loop->var) ||
            factor->kind == EXPR_INT || !is_steady(stepping, factor))
            continue;
        /* The step comes first in the body, where no `continue` can pass it by. */
        struct expr *earlier = expr_binary_int(OP_SUB, as_word(loop->lower), 1);
        struct expr *product =
            block_let(stepping->before, "stepped", expr_binary(OP_MUL, earlier, as_word(factor)));
        block_append(stepping->steps, stmt_assign(loop->loc, product,
                                                  expr_binary(OP_ADD, product, as_word(factor))));
        return expr_cast(expr->type, product);
    }
    return NULL;
}

/* Gives what has to run before the loop, or NULL. */
static struct stmt *narrow(struct stmt *loop)
{
    /* A launch's arguments name the counter too, and are no part of the tree. */
    if (loop->kind != STMT_FOR || !loop->var->counts_narrow_steps || loop->step != 1 ||
        stmt_contains_kind(loop, STMT_PARALLEL))
        return NULL;
    g_autoptr(GHashTable) declared = stmt_declared_vars(loop);
    struct stepping stepping = { loop, declared, stmt_block(loop->loc), stmt_block(loop->loc) };
    if (!is_steady(&stepping, loop->lower))
        return NULL;
    stmt_map(loop->body, step_product, &stepping);
    struct var *turn = var_new(loop->var->name, type_address());
    stmt_substitute(loop->body, loop->var,
                    expr_binary(OP_ADD, loop->lower, expr_cast(loop->var->type, expr_var(turn))));
    block_insert(loop->body, 0, stepping.steps);
    loop->upper = as_word(loop_trips(loop, loop->lower));
    loop->lower = expr_int(turn->type, 0);
    loop->var = turn;
    return stepping.before;
}

void counters_narrow(struct stmt *tree)
{
    struct stmt *child;
    for (guint at = 0; (child = stmt_child(tree, at)); at++) {
        counters_narrow(child);
        struct stmt *before = tree->kind == STMT_BLOCK ? narrow(child) : NULL;
        if (before)
            FOR_EACH(struct stmt, stmt, before->children)
                block_insert(tree, at++, stmt);
    }
}
