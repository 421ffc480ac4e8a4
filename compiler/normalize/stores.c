/* clang needs no branch for  if (x < a[k]) a[k] = x;  where `a` is a local array. A kernel reaches
 * that array through a pointer, so it has to say that the store does no harm. */
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"

static bool is_part_of_test(struct expr *value, const struct expr *test)
{
    return value == test->operands[0] || value == test->operands[1];
}

static void store_always(struct stmt *branch)
{
    struct expr *test = branch->value;
    struct stmt *store = branch->body->children->len == 1 ? block_at(branch->body, 0) : NULL;
    if (!store || store->kind != STMT_ASSIGN || branch->otherwise->children->len ||
        !op_is_comparison(test->op) || store->target->kind != EXPR_INDEX ||
        !is_part_of_test(store->target, test) || !is_part_of_test(store->value, test))
        return;
    const struct var *array = expr_root_var(store->target);
    if (array && array->storage == STORAGE_LOCAL && !array->is_const)
        *branch =
            *stmt_assign(store->loc, store->target, expr_select(test, store->value, store->target));
}

void normalize_stores(struct stmt *tree)
{
    if (tree->claim == CLAIM_PARALLEL || program_habits()->starts_threads)
        return;
    FOR_EACH_STMT(child, tree)
        normalize_stores(child);
    if (tree->kind == STMT_IF)
        store_always(tree);
}
