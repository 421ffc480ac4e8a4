/* Which loops suit the vectorizer, judged without writing any vector code. */
#include "compiler/analysis/dependence.h"
#include "compiler/analysis/library.h"
#include "compiler/lanes/lanes.h"

static bool is_lasting_call(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL && !library_byte_count(stmt);
}

bool lanes_is_candidate(struct stmt *loop)
{
    return loop->kind == STMT_FOR && loop->claim != CLAIM_SERIAL && loop->var->type->size >= 4 &&
           stmt_weight(loop) <= LANES_MAX_LOOP_WEIGHT && !stmt_any(loop, is_lasting_call, NULL) &&
           !stmt_contains_kind(loop, STMT_EVALUATE) && !stmt_contains_kind(loop, STMT_ORDERED);
}

static bool is_slow_call(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_CALL &&
           library_is_one_of(expr->function, "exp expf log logf sin sinf cos cosf");
}

bool lanes_has_maths(const struct plan *plan, struct stmt *tree)
{
    return plan->target->vector_bytes >= 64 && stmt_any_expr(tree, is_slow_call, NULL);
}

static bool is_clamp(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->op == OP_MIN || expr->op == OP_MAX || expr->kind == EXPR_SELECT;
}

/* A clamped subscript, or a row that is picked by a remainder, as in a polyphase filter. */
static bool is_uneven_access(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_INDEX &&
           (expr_any(expr->operands[1], is_clamp, NULL) ||
            (expr->type->kind == TYPE_ARRAY && expr_uncast(expr->operands[1])->op == OP_MOD));
}

static bool is_irregular(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_any_own(stmt, is_slow_call, NULL) || stmt_any_own(stmt, is_uneven_access, NULL) ||
           (stmt->kind == STMT_IF &&
            (expr_reads_memory(stmt->value) || expr_any(stmt->value, expr_is_float, NULL)));
}

static bool is_preferred(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return lanes_is_candidate(stmt) && stmt_contains_loop(stmt->body) &&
           stmt_any(stmt, is_irregular, NULL) && dependence_test(stmt)->holds;
}

bool lanes_prefers(struct stmt *tree)
{
    return stmt_any(tree, is_preferred, NULL);
}
