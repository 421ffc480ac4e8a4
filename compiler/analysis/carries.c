/* Scalars that pass from one iteration to the next. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/summary.h"

static bool holds(struct expr *expr, void *part)
{
    return expr_any(expr, expr_is, part);
}

static bool is_chain(struct expr *self, struct expr *value, enum op op)
{
    bool is_bitwise = op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_MUL;
    while (value->kind == EXPR_CAST && value->type->kind == TYPE_INT &&
           value->operands[0]->type->kind == TYPE_INT &&
           (is_bitwise ? value->type->size >= self->type->size
                       : type_includes(value->type, value->operands[0]->type)))
        value = value->operands[0];
    if (value->op != op)
        return value == self;
    bool on_left = holds(value->operands[0], self);
    return !holds(value->operands[on_left], self) && is_chain(self, value->operands[!on_left], op);
}

enum op reduction_operator(struct expr *self, struct expr *value)
{
    if (self->type->kind != TYPE_INT)
        return OP_NONE;
    struct poly *added = poly_sub(poly_modular(value), poly_atom(self));
    if (added && !poly_any_atom(added, holds, self))
        return OP_ADD;
    /* Narrowed back, a minimum is still one if both its operands fit. */
    if (value->kind == EXPR_CAST &&
        (value->operands[0]->op == OP_MIN || value->operands[0]->op == OP_MAX) &&
        range_fits(range_of_expr(value->operands[0]->operands[0]), self->type) &&
        range_fits(range_of_expr(value->operands[0]->operands[1]), self->type))
        value = value->operands[0];
    static const enum op others[] = { OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (is_chain(self, value, others[i]))
            return others[i];
    return OP_NONE;
}

/* x + -0 and x - 0 are x, unless x is 0 and the program rounds downward. */
struct expr *sum_idle_term(const struct stmt *stmt)
{
    struct expr *sum = stmt->value;
    if (program_habits()->sets_rounding || sum->type->kind != TYPE_FLOAT ||
        (sum->op != OP_ADD && sum->op != OP_SUB) || sum->operands[0] != stmt->target)
        return NULL;
    struct expr *zero = expr_cast(sum->type, expr_int(type_int(), 0));
    return sum->op == OP_ADD ? expr_unary(OP_NEGATE, zero) : zero;
}

/* The statements that read or set one variable. */
struct uses {
    struct var *var;
    GPtrArray *readers, *writers;
    bool found;
};

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct uses *uses = data;
    uses->found |= lvalue->kind == EXPR_VAR && lvalue->var == uses->var;
}

static bool reads(struct stmt *stmt, struct var *var)
{
    struct uses uses = { .var = var };
    stmt_visit_own_reads(stmt, note_read, &uses);
    return uses.found;
}

static bool note_use(struct stmt *stmt, void *data)
{
    struct uses *uses = data;
    if (reads(stmt, uses->var))
        g_ptr_array_add(uses->readers, stmt);
    if (stmt->target == expr_var(uses->var))
        g_ptr_array_add(uses->writers, stmt);
    return false;
}

static struct uses uses_of(struct stmt *body, struct var *var)
{
    struct uses uses = { var, g_ptr_array_new(), g_ptr_array_new(), false };
    stmt_any(body, note_use, &uses);
    return uses;
}

/* The first statement that may read the variable before it is set. */
static struct stmt *exposed_read(struct stmt *stmt, struct var *var, bool *is_set)
{
    if (*is_set)
        return NULL;
    if (reads(stmt, var))
        return stmt;
    *is_set = stmt->target == expr_var(var);
    bool on_every_branch = stmt->kind == STMT_IF, may_have_left = false;
    FOR_EACH_STMT(child, stmt) {
        bool inside = false;
        struct stmt *found = exposed_read(child, var, &inside);
        if (found)
            return found;
        on_every_branch &= inside;
        may_have_left |= stmt_jumps_to(child, stmt);
        if (stmt->kind == STMT_BLOCK && inside) {
            *is_set = !may_have_left;
            return NULL;
        }
    }
    *is_set |= on_every_branch && !may_have_left;
    return NULL;
}

static bool match_reduction(const struct uses *uses, struct carry *carry)
{
    FOR_EACH(struct stmt, reader, uses->readers)
        if (!g_ptr_array_find(uses->writers, reader, NULL))
            return false;
    FOR_EACH(struct stmt, writer, uses->writers) {
        enum op op = writer->kind == STMT_ASSIGN ? reduction_operator(writer->target, writer->value)
                                                 : OP_NONE;
        if (op == OP_NONE || (carry->op != OP_NONE && carry->op != op))
            return false;
        carry->op = op;
    }
    carry->kind = CARRY_REDUCTION;
    return true;
}

/* The operator, if the condition is `value op self`, alone or as the last part of a conjunction. */
static enum op comparison_with(struct expr *condition, struct expr *self, struct expr *value)
{
    if (condition->op == OP_LOGICAL_AND)
        return holds(condition->operands[0], self)
                   ? OP_NONE
                   : comparison_with(condition->operands[1], self, value);
    if (condition->op < OP_LT || condition->op > OP_GE || holds(value, self))
        return OP_NONE;
    struct type *type = condition->operands[0]->type;
    if (type != self->type && !(type_is_integer(type) && type_includes(type, self->type)))
        return OP_NONE;
    if (value->kind == EXPR_CAST && value->operands[0]->type == type && type_is_integer(type) &&
        range_fits(range_of_expr(value->operands[0]), self->type))
        value = value->operands[0];
    self = expr_cast(type, self);
    value = expr_cast(type, value);
    if (condition->operands[0] == value && condition->operands[1] == self)
        return condition->op;
    return condition->operands[1] == value && condition->operands[0] == self
               ? op_mirrored(condition->op)
               : OP_NONE;
}

static bool add_companion(struct stmt *body, const struct region *region, struct stmt *stmt,
                          struct carry *carry)
{
    if (stmt->kind == STMT_DECLARE)
        return true;
    if (stmt->kind != STMT_ASSIGN || !expr_is_register(stmt->target) ||
        expr_may_trap(stmt->value) || g_hash_table_contains(region->declared, stmt->target->var))
        return false;
    if (stmt->target->var == carry->var)
        return true;
    struct uses uses = uses_of(body, stmt->target->var);
    bool is_alone = uses.writers->len == 1 && !uses.readers->len;
    g_ptr_array_unref(uses.readers);
    g_ptr_array_unref(uses.writers);
    g_ptr_array_add(carry->companions, stmt->target->var);
    return is_alone;
}

static bool match_extremum(struct stmt *body, const struct region *region, const struct uses *uses,
                           struct carry *carry)
{
    if (uses->readers->len != 1 || uses->writers->len != 1)
        return false;
    struct stmt *test = uses->readers->pdata[0], *update = uses->writers->pdata[0];
    carry->kind = CARRY_EXTREMUM;
    if (update->kind != STMT_ASSIGN || test->kind != STMT_IF || test->otherwise->children->len ||
        !g_ptr_array_find(test->body->children, update, NULL))
        return false;
    FOR_EACH(struct stmt, stmt, test->body->children)
        if (!add_companion(body, region, stmt, carry))
            return false;
    carry->op = comparison_with(test->value, update->target, update->value);
    if (carry->op == OP_NONE)
        carry->op = comparison_with(region_expand(region, test->value), update->target,
                                    region_expand(region, update->value));
    return carry->op != OP_NONE;
}

static void add_conflicts(const struct uses *uses, struct stmt *exposed,
                          struct independence *result)
{
    const char *name = uses->var->name;
    struct stmt *writer = uses->writers->pdata[uses->writers->len - 1];
    bool is_sum = uses->var->type->kind == TYPE_FLOAT && writer == exposed;
    const char *reason =
        arena_printf("%s at line %d reads what the previous iteration wrote at line %d", name,
                     exposed->loc.line, writer->loc.line);
    const char *advice =
        is_sum ? "floating-point steps are kept in order, so that the result is exact; keep "
                 "several sums, one for each row or block"
               : arena_printf(
                     "compute %s from the loop's counter, or set it at the start of each iteration",
                     name);
    FOR_EACH(struct stmt, other, uses->readers)
        independence_add_conflict(result, writer, other, reason, advice);
    FOR_EACH(struct stmt, other, uses->writers)
        independence_add_conflict(result, writer, other, reason, advice);
}

static bool is_companion(const GPtrArray *carries, struct var *var)
{
    FOR_EACH(struct carry, carry, carries)
        if (g_ptr_array_find(carry->companions, var, NULL))
            return true;
    return false;
}

void carries_find(struct stmt *loop, const struct region *region, struct independence *result)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars) {
        if (!g_hash_table_contains(region->assigned, var))
            continue;
        struct uses uses = uses_of(loop->body, var);
        g_autoptr(GPtrArray) readers = uses.readers;
        struct carry *carry = NEW(struct carry);
        *carry = (struct carry){ var, CARRY_LAST, .stmts = uses.writers,
                                 .companions = g_ptr_array_new() };
        bool is_set = false;
        struct stmt *exposed = exposed_read(loop->body, var, &is_set);
        if (!exposed || match_reduction(&uses, carry) ||
            match_extremum(loop->body, region, &uses, carry))
            g_ptr_array_add(result->carries, carry);
        else
            add_conflicts(&uses, exposed, result);
    }
    for (guint i = result->carries->len; i-- > 0;)
        if (is_companion(result->carries, ((struct carry *)result->carries->pdata[i])->var))
            g_ptr_array_remove_index(result->carries, i);
}
