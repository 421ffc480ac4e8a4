#include "compiler/normalize/passes.h"

enum { INLINE_BUDGET = 12000, MAX_ROUNDS = 6 };

/* Each step can make room for the others: a pointer that becomes known names a function to inline
 * or a record to split, whose fields then hold more pointers. */
static void expose(struct stmt *block, bool inlines_all, GHashTable *live_after)
{
    int budget = INLINE_BUDGET;
    inline_calls(block, inlines_all, &budget);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        tidy_blocks(block);
        propagate_values(block);
        shrink_lifetimes(block, live_after);
        bool inlined = inline_calls(block, inlines_all, &budget);
        if (!split_records(block) && !inlined)
            break;
    }
}

void normalize_inner_loads(struct stmt *tree)
{
    if (stmt_is_loop(tree))
        tree = hoist_memory(tree, true);
    FOR_EACH_STMT(child, tree)
        normalize_inner_loads(child);
}

static bool is_exact_cast(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_CAST && expr->value;
}

/* Counting leaves subscripts like (long)((int)(n - 1 - k) * 8 + j), in which clang sees no stride.
 */
static struct expr *simplify_subscript(struct expr *expr, void *data)
{
    if (expr->kind != EXPR_INDEX || !expr_any(expr->operands[1], is_exact_cast, NULL))
        return NULL;
    struct expr *subscript = expr_map(expr->operands[1], simplify_subscript, data);
    return expr_index(expr_map(expr->operands[0], simplify_subscript, data),
                      poly_to_expr(poly_from_expr(subscript, NULL), type_index()));
}

static struct expr *pointer_in(struct expr *number)
{
    return number->kind == EXPR_CAST && number->type->size == type_address()->size &&
                   number->operands[0]->type->kind == TYPE_POINTER
               ? number->operands[0]
               : NULL;
}

/* A pointer walk counts to the distance between its ends, which may turn out to share a base. */
static struct expr *simplify_distance(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->op != OP_SUB || !pointer_in(expr->operands[0]) || !pointer_in(expr->operands[1]))
        return NULL;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct address to = address_of_pointer(pointer_in(expr->operands[0]), needs);
    struct address from = address_of_pointer(pointer_in(expr->operands[1]), needs);
    struct expr *distance = to.base == from.base && !needs->len
                                ? poly_to_expr(poly_sub(to.offset, from.offset), type_int64())
                                : NULL;
    return distance ? expr_cast(expr->type, distance) : NULL;
}

static void clean(struct stmt *block, GHashTable *live_after)
{
    tidy_blocks(block);
    propagate_values(block);
    stmt_map(block, simplify_distance, NULL);
    shrink_lifetimes(block, live_after);
    note_ranges(block);
    stmt_map(block, simplify_subscript, NULL);
}

static bool change_and_clean(struct stmt *block, void (*change)(struct stmt *),
                             GHashTable *live_after)
{
    int weight = stmt_weight(block);
    change(block);
    if (stmt_weight(block) == weight)
        return false;
    clean(block, live_after);
    return true;
}

/* Counted loops tell which loads are sure to happen, and hoisted loads let more loops count. */
static void count_and_hoist(struct stmt *block, GHashTable *live_after)
{
    for (int round = 0; round < 2; round++) {
        count_loops(block);
        clean(block, live_after);
        if (!change_and_clean(block, hoist_outermost, live_after))
            break;
    }
}

void normalize_inner_nests(struct stmt *block)
{
    if (change_and_clean(block, hoist_outermost, NULL))
        count_and_hoist(block, NULL);
}

static bool is_out_of_scope(struct expr *expr, void *site)
{
    return expr->kind == EXPR_VAR && expr->var->storage == STORAGE_LOCAL &&
           !stmt_mentions(site, expr->var);
}

static bool stores_through(struct stmt *stmt, void *pointer)
{
    return stmt->target && !expr_is_register(stmt->target) &&
           address_of_lvalue(stmt->target, NULL).base == pointer;
}

/* Such a size limits the subscripts that nothing else does. */
static void note_block_sizes(struct stmt *block, struct function *owner, struct stmt *site)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(block);
    FOR_EACH(struct var, var, vars) {
        var->block_bytes = NULL;
        if (var->type->kind != TYPE_POINTER || pointsto_block_bytes(expr_var(var)) > 0 ||
            !stmt_any(block, stores_through, expr_var(var)))
            continue;
        struct expr *bytes = pointsto_block_size(expr_var(var), owner, site);
        if (!bytes || expr_may_trap(bytes) || expr_any(bytes, is_out_of_scope, site))
            continue;
        if (expr_reads_memory(bytes)) {
            struct stmt *load = stmt_block(block->loc);
            bytes = block_let(load, "block_bytes", bytes);
            bytes->var->is_hoisted = true;
            FOR_EACH(struct stmt, stmt, load->children)
                block_insert(block, stmt_at, stmt);
        }
        var->block_bytes = bytes;
    }
}

struct stmt *normalize(struct function *owner, struct stmt *site)
{
    g_autoptr(GHashTable) live_after = registers_live_after(owner, site);
    struct stmt *block = stmt_block(site->loc);
    block_append(block, stmt_clone(site));
    fold_constants(block);
    expose(block, false, live_after);
    name_fresh_blocks(block);
    count_and_hoist(block, live_after);
    if (change_and_clean(block, unify_magnitudes, live_after))
        change_and_clean(block, unify_magnitudes, live_after);
    change_and_clean(block, unify_extrema, live_after);
    note_block_sizes(block, owner, site);
    return block;
}

void normalize_without_calls(struct stmt *block)
{
    expose(block, true, NULL);
    count_and_hoist(block, NULL);
}

void normalize_again(struct stmt *block)
{
    clean(block, NULL);
}
