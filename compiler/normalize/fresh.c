/* After  rows[i] = malloc(...)  a store to rows[i][k] goes to that new block. Under the block's own
 * name, the analyses see that no other iteration has it. */
#include "compiler/normalize/passes.h"

static struct expr *allocated_before(const struct stmt *block, guint at)
{
    const struct stmt *store = block_at(block, at);
    if (store->kind != STMT_ASSIGN || expr_is_register(store->target) ||
        store->target->type->kind != TYPE_POINTER)
        return NULL;
    struct expr *value = expr_uncast(store->value);
    const struct stmt *call = at > 0 ? block_at(block, at - 1) : NULL;
    return call && call->target == value && expr_is_register(value) && stmt_allocates(call) &&
                   !tree_may_change((struct stmt *)store, expr_address(store->target))
               ? value
               : NULL;
}

void name_fresh_blocks(struct stmt *tree)
{
    FOR_EACH_STMT(child, tree) {
        name_fresh_blocks(child);
        struct expr *name = tree->kind == STMT_BLOCK ? allocated_before(tree, child_at) : NULL;
        struct stmt *later;
        for (guint at = child_at + 1; name && (later = stmt_child(tree, at)); at++) {
            if (tree_may_change(later, child->target) || stmt_assigns(later, name->var))
                break;
            stmt_replace_value(later, child->target, child->value);
        }
    }
}
