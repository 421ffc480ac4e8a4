/* Variables that every iteration moves by the same amount, such as `dst` in `*dst++ = x`. */
#include "compiler/normalize/passes.h"

struct search {
    struct stmt *loop;
    struct induction induction;
};

static bool is_variant(struct expr *atom, void *loop)
{
    return expr_reads_memory(atom) || expr_may_trap(atom) || tree_may_change(loop, atom);
}

static struct poly *step_of_assignment(struct search *search, struct expr *value)
{
    struct expr *self = expr_var(search->induction.var);
    struct poly *step;
    if (self->type->kind == TYPE_POINTER) {
        struct address address = address_of_pointer(value, NULL);
        step = address.base == self ? address.offset : NULL;
    } else {
        step = poly_sub(poly_modular(value), poly_atom(self));
        bool is_exact = self->type->is_signed && self->type->size >= 4 &&
                        (value->kind != EXPR_CAST || value->value) &&
                        poly_equal(poly_sub(poly_from_expr(value, NULL), poly_atom(self)), step);
        search->induction.wraps |= !is_exact;
    }
    return poly_any_atom(step, is_variant, search->loop) ? NULL : step;
}

/* NULL unless it is the same on every path that reaches the next iteration. */
static struct poly *step_of(struct search *search, struct stmt *stmt)
{
    if (!stmt_assigns(stmt, search->induction.var))
        return poly_constant(0);
    if (stmt->kind == STMT_ASSIGN)
        return step_of_assignment(search, stmt->value);
    if (stmt->kind == STMT_IF && !stmt_jumps_to(stmt, stmt)) {
        struct poly *step = step_of(search, stmt->body);
        return poly_equal(step, step_of(search, stmt->otherwise)) ? step : NULL;
    }
    if (stmt->kind != STMT_BLOCK)
        return NULL;
    struct poly *total = poly_constant(0);
    bool may_have_left = false;
    FOR_EACH(struct stmt, child, stmt->children) {
        may_have_left |= stmt_jumps_to(child, stmt);
        if (may_have_left && stmt_assigns(child, search->induction.var))
            return NULL;
        total = poly_add(total, step_of(search, child));
    }
    return total;
}

GArray *inductions_find(struct stmt *loop)
{
    GArray *found = g_array_new(false, false, sizeof(struct induction));
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(loop);
    FOR_EACH(struct var, var, vars) {
        if (!g_hash_table_contains(assigned, var) ||
            (var->type->kind != TYPE_INT && var->type->kind != TYPE_POINTER))
            continue;
        struct search search = { loop, { .var = var } };
        search.induction.step = step_of(&search, loop->body);
        if (search.induction.step)
            g_array_append_val(found, search.induction);
    }
    return found;
}

static struct expr *times(const struct poly *step, struct expr *iterations, struct type *type)
{
    return expr_binary(OP_MUL, expr_cast(type, iterations), poly_to_expr(step, type));
}

static struct expr *add_times(struct expr *start, const struct poly *step, struct expr *iterations)
{
    int64_t constant;
    if (poly_is_constant(step, &constant) && constant < 0 && constant != INT64_MIN)
        return expr_binary(OP_SUB, start, times(poly_scale(step, -1), iterations, start->type));
    return expr_binary(OP_ADD, start, times(step, iterations, start->type));
}

struct expr *induction_value(const struct induction *induction, struct expr *start,
                             struct expr *iterations)
{
    struct type *type = induction->var->type;
    if (type->kind == TYPE_POINTER) {
        struct poly *elements = poly_divide(induction->step, poly_constant(type->element->size));
        if (elements && type->element->size > 0 && type->element->kind != TYPE_VOID)
            return expr_advance(start, times(elements, iterations, type_index()));
        return expr_advance_bytes(start, times(induction->step, iterations, type_index()));
    }
    if (induction->wraps) {
        struct type *modular = type_integer(MAX((int)type->size, 4), false);
        return expr_cast(type, add_times(expr_cast(modular, start), induction->step, iterations));
    }
    return expr_cast_exact(type,
                           add_times(expr_cast(type_int64(), start), induction->step, iterations));
}
