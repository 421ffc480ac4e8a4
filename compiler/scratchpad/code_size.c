/* How much machine code a C compiler makes of a tree. */
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/stager.h"

/* A C compiler unrolls or vectorizes a loop until it has about UNROLLED_NODES. */
enum { BYTES_PER_NODE = 6, UNROLLED_NODES = 1500, MAX_UNROLLING = 16, ACCESS_NODES = 6 };

/* Most operands of a vector operation only name types and lanes, and its address is mostly its
 * neighbour's. */
static bool count_operation(struct expr *expr, void *data)
{
    const char *name = expr->kind == EXPR_PRIMITIVE ? expr->text : "";
    bool is_free = expr->count == 0 || expr->operands[0]->kind == EXPR_INT ||
                   g_str_equal(name, "weft_bitcast") || g_str_equal(name, "weft_rounded");
    if (g_str_has_suffix(name, "_lanes"))
        *(int64_t *)data += ACCESS_NODES;
    else if (!is_free && (*name || expr->type->kind == TYPE_VECTOR))
        *(int64_t *)data += 1;
    else if (expr->kind == EXPR_INDEX)
        *(int64_t *)data += 1;
    return false;
}

static int64_t own_nodes(struct stmt *stmt)
{
    int64_t nodes = 0;
    if (stmt->kind == STMT_DECLARE && stmt->var->type->kind == TYPE_VECTOR)
        return 0;
    if (stmt_any_own(stmt, expr_is_vector, NULL)) {
        stmt_any_own(stmt, count_operation, &nodes);
        return nodes;
    }
    nodes = stmt_weight(stmt);
    FOR_EACH_STMT(child, stmt)
        nodes -= stmt_weight(child);
    return nodes;
}

static int64_t unrolled_nodes(struct stmt *tree)
{
    int64_t own = own_nodes(tree), inner = 0;
    FOR_EACH_STMT(child, tree)
        inner += unrolled_nodes(child);
    if (tree->kind != STMT_FOR || inner > UNROLLED_NODES)
        return own + inner;
    bool is_constant = tree->lower->kind == EXPR_INT && tree->upper->kind == EXPR_INT;
    if (is_constant && !tree->pragma && cost_trips(tree) <= MAX_UNROLLING)
        return own + MIN(inner * (int64_t)cost_trips(tree), MAX(inner, UNROLLED_NODES));
    return own + inner * (tree->pragma || stmt_contains_loop(tree->body) ? 1 : 3);
}

void stager_keep_code_small(struct stmt *tree)
{
    enum { TINY_NODES = 24 };
    FOR_EACH_STMT(child, tree)
        stager_keep_code_small(child);
    if (tree->kind == STMT_FOR && !tree->pragma && unrolled_nodes(tree->body) > TINY_NODES)
        tree->pragma = "vectorize(disable) unroll(disable)";
}

int64_t stager_code_bytes(struct stmt *tree)
{
    return unrolled_nodes(tree) * BYTES_PER_NODE;
}
