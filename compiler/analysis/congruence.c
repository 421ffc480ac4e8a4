#include "compiler/analysis/congruence.h"

/* The registers that hold such a function of the generator's value at the start. */
struct tracing {
    GHashTable *values; /* struct var to struct congruence */
    struct var *var;
};

static const struct congruence IDENTITY = { 1, 0, UINT64_MAX };

static struct congruence followed_by(struct congruence first, struct congruence second)
{
    return (struct congruence){ first.factor * second.factor,
                                first.term * second.factor + second.term,
                                first.mask & second.mask };
}

struct congruence congruence_repeated(struct congruence step, uint64_t times)
{
    struct congruence all = IDENTITY;
    for (; times; times /= 2, step = followed_by(step, step))
        all = times % 2 ? followed_by(all, step) : all;
    return all;
}

/* The bits that a mask or a remainder keeps, or 0. */
static uint64_t bits_kept(const struct expr *expr)
{
    if (expr->op != OP_AND && (expr->op != OP_MOD || expr->type->is_signed))
        return 0;
    uint64_t mask = (uint64_t)expr->operands[1]->value - (expr->op == OP_MOD);
    return mask & (mask + 1) ? 0 : mask;
}

/* A value is known in the bits of its mask, and has no others unless `is_loose`. */
static bool evaluate(const struct tracing *tracing, struct expr *expr, struct congruence *value,
                     bool *is_loose)
{
    if (expr->type->kind != TYPE_INT || expr->type->size > 8)
        return false;
    if (expr->kind == EXPR_VAR) {
        const struct congruence *known = g_hash_table_lookup(tracing->values, expr->var);
        *value = known ? *known : IDENTITY;
        *is_loose = false;
        return known;
    }
    if (expr->kind == EXPR_CAST)
        return expr->type->size >= tracing->var->type->size &&
               evaluate(tracing, expr->operands[0], value, is_loose);
    if (expr->kind != EXPR_BINARY)
        return false;
    bool is_mirrored =
        expr->operands[0]->kind == EXPR_INT && (expr->op == OP_ADD || expr->op == OP_MUL);
    const struct expr *constant = expr->operands[!is_mirrored];
    if (constant->kind != EXPR_INT ||
        !evaluate(tracing, expr->operands[is_mirrored], value, is_loose))
        return false;
    uint64_t by = (uint64_t)constant->value, mask = bits_kept(expr);
    uint64_t width = UINT64_MAX >> (64 - 8 * tracing->var->type->size);
    if (mask) {
        /* Bits beyond the variable's width are not known. */
        bool is_known = mask <= (value->mask & width);
        value->mask = mask == width ? UINT64_MAX : mask;
        *is_loose = false;
        return is_known;
    }
    *is_loose = value->mask != UINT64_MAX;
    struct congruence step = { expr->op == OP_MUL ? by : 1,
                               expr->op == OP_ADD   ? by
                               : expr->op == OP_SUB ? -by
                                                    : 0,
                               UINT64_MAX };
    *value = followed_by(*value, step);
    return expr->op == OP_ADD || expr->op == OP_SUB || expr->op == OP_MUL;
}

static bool forget_target(struct stmt *stmt, void *values)
{
    if (stmt->target && stmt->target->kind == EXPR_VAR)
        g_hash_table_remove(values, stmt->target->var);
    return false;
}

static void trace(struct tracing *tracing, struct stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK) {
        bool may_have_left = false;
        FOR_EACH(struct stmt, child, stmt->children) {
            may_have_left |= stmt_jumps_out(child);
            if (may_have_left)
                stmt_any(child, forget_target, tracing->values);
            else
                trace(tracing, child);
        }
        return;
    }
    struct congruence value, step;
    struct var *target = NULL;
    bool is_loose = false;
    if (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target)) {
        target = evaluate(tracing, stmt->value, &value, &is_loose) && !is_loose ? stmt->target->var
                                                                                : NULL;
    } else if (stmt->kind == STMT_FOR && stmt->lower->kind == EXPR_INT &&
               stmt->upper->kind == EXPR_INT && stmt->lower->value >= 0 &&
               stmt->upper->value > stmt->lower->value &&
               evaluate(tracing, expr_var(tracing->var), &value, &is_loose) &&
               congruence_of(stmt->body, tracing->var, &step) &&
               (value.mask == step.mask || (value.factor == 1 && value.mask == UINT64_MAX))) {
        int64_t trips = (stmt->upper->value - stmt->lower->value - 1) / stmt->step + 1;
        value = followed_by(value, congruence_repeated(step, (uint64_t)trips));
        target = tracing->var;
    }
    stmt_any(stmt, forget_target, tracing->values);
    if (target)
        g_hash_table_insert(tracing->values, target, arena_copy(&value, sizeof value));
}

bool congruence_of(struct stmt *stmt, struct var *var, struct congruence *step)
{
    if (var->type->kind != TYPE_INT || var->type->size < 4 || var->type->size > 8 ||
        !var_is_register(var) || stmt_jumps_out(stmt))
        return false;
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(values, var, (void *)&IDENTITY);
    trace(&(struct tracing){ values, var }, stmt);
    const struct congruence *found = g_hash_table_lookup(values, var);
    *step = found ? *found : IDENTITY;
    return step->factor != 1;
}

struct type *congruence_type(const struct var *var)
{
    return type_integer((int)var->type->size, false);
}

struct expr *congruence_apply(struct congruence step, struct expr *x, struct expr *factor,
                              struct expr *term)
{
    struct expr *next =
        expr_binary(OP_ADD, expr_binary(OP_MUL, expr_cast(factor->type, x), factor), term);
    return expr_cast(x->type, expr_binary_int(OP_AND, next, (int64_t)step.mask));
}

struct stmt *congruence_jump(struct srcloc loc, struct congruence step, struct var *var,
                             struct expr *times)
{
    struct type *type = congruence_type(var);
    struct expr *x = expr_var(var);
    struct stmt *code = stmt_block(loc), *round = stmt_block(loc);
    step = times->kind == EXPR_INT ? congruence_repeated(step, (uint64_t)times->value) : step;
    struct expr *factor = expr_int(type, (int64_t)step.factor);
    struct expr *term = expr_int(type, (int64_t)step.term);
    if (times->kind == EXPR_INT)
        return stmt_assign(loc, x, congruence_apply(step, x, factor, term));
    factor = block_let(code, "factor", factor);
    term = block_let(code, "term", term);
    struct expr *left = block_let(code, "steps", expr_cast(type_integer(8, false), times));
    block_append(round,
                 stmt_if(loc, expr_binary_int(OP_AND, left, 1),
                         stmt_assign(loc, x, congruence_apply(step, x, factor, term)), NULL));
    block_append(round, stmt_assign(loc, term,
                                    expr_binary(OP_MUL, term, expr_binary_int(OP_ADD, factor, 1))));
    block_append(round, stmt_assign(loc, factor, expr_binary(OP_MUL, factor, factor)));
    block_append(round, stmt_assign(loc, left, expr_binary_int(OP_DIV, left, 2)));
    block_append(code, stmt_while(loc, left, round));
    return code;
}
