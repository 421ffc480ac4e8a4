/* Variables that outlive the loop. Each lane works on a copy of its own, and the copies are merged
 * afterwards. Where the order of assignments matters, each lane notes when it made its last. */
#include "compiler/lanes/gang.h"

static bool prefers_less(enum op comparison)
{
    return comparison == OP_LT || comparison == OP_LE;
}

/* The operator that merges the lanes, or OP_NONE if the order of assignments decides. */
static enum op reduction_of(const struct carry *carry)
{
    if (carry->kind == CARRY_REDUCTION)
        return carry->op;
    if (carry->kind == CARRY_EXTREMUM && carry->var->type->kind == TYPE_INT &&
        carry->companions->len == 0)
        return prefers_less(carry->op) ? OP_MIN : OP_MAX;
    return OP_NONE;
}

static struct expr *initial_lanes(struct gang *gang, const struct carried *carried)
{
    const struct carry *carry = carried->carry;
    struct type *type = gang_type(gang, carried->outside->type);
    enum op op = reduction_of(carry);
    if (op == OP_ADD || op == OP_XOR || carry->kind == CARRY_LAST || carry->var != carried->outside)
        return vector_zero(type);
    return op == OP_MUL ? vector_splat_int(type, 1) : vector_splat(type, expr_var(carry->var));
}

void carries_open(struct gang *gang)
{
    struct range counter = range_of_expr(expr_var(gang->nest->loop->var));
    bool is_short =
        range_fits(range_mul(counter, (struct range){ 1, gang->nest->span }), type_int());
    struct type *positions = gang_type(gang, type_integer(is_short ? 4 : 8, false));
    FOR_EACH(struct carried, carried, gang->nest->carried) {
        g_hash_table_insert(gang->wide, carried->inside,
                            gang_let(gang, carried->inside->name, initial_lanes(gang, carried)));
        if (carried->carry->var != carried->outside || reduction_of(carried->carry))
            continue;
        g_hash_table_insert(gang->stamps, (void *)carried->carry,
                            gang_let(gang, "assigned_at", vector_zero(positions)));
        if (carried->carry->kind == CARRY_EXTREMUM)
            gang_note(gang, "extremum across lanes");
    }
    if (g_hash_table_size(gang->stamps) > 0)
        gang->position = gang_let(
            gang, "position",
            expr_binary(OP_ADD, vector_iota(positions, 1), vector_splat_int(positions, 1)));
}

void carries_step(struct gang *gang)
{
    if (gang->position)
        gang_set(gang, gang->position,
                 expr_binary(OP_ADD, gang->position,
                             vector_splat_int(gang->position->type, gang->lanes)));
}

static struct expr *without_widening(struct expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_INT &&
           range_fits(range_of_expr(expr->operands[0]), expr->type))
        expr = expr->operands[0];
    return expr;
}

static bool all_fit(struct expr *operation, struct type *type)
{
    return range_fits(range_of_expr(operation->operands[0]), type) &&
           range_fits(range_of_expr(operation->operands[1]), type);
}

/* Sums of neighbouring terms, for |a - b| over bytes and a * b over 16 bits; else NULL. */
static struct expr *sum_neighbours(struct gang *gang, struct expr *term, const struct type *total)
{
    struct expr *difference = expr_abs_operand(term);
    struct type *element = type_byte(),
                *sums = type_vector(type_integer(8, false), gang->lanes / 8);
    if (difference && difference->op == OP_SUB && all_fit(difference, element)) {
        term = difference;
    } else if (term->op == OP_MUL && total->size <= 4 && all_fit(term, type_integer(2, true))) {
        element = type_integer(2, true);
        sums = type_vector(type_int(), gang->lanes / 2);
    } else {
        return NULL;
    }
    struct expr *operands[2];
    for (int i = 0; i < 2; i++) {
        struct expr *operand = gang_integer(gang, term->operands[i], element);
        operands[i] = vector_blend(gang->mask, operand, vector_zero(operand->type));
    }
    return PRIMITIVE(sums, element->size == 1 ? "weft_sum_differences" : "weft_sum_products",
                     vector_zero(sums), operands[0], operands[1]);
}

static bool add_narrow_term(struct gang *gang, struct carried *carried, struct expr *sum)
{
    struct expr *own = expr_var(carried->inside);
    if (sum->op != OP_ADD || (sum->operands[0] != own && sum->operands[1] != own) ||
        gang->lanes < 16 || !gang->target->has_vector_masks)
        return false;
    struct expr *term = without_widening(sum->operands[sum->operands[0] == own]);
    struct expr *sums =
        expr_mentions(term, own->var) ? NULL : sum_neighbours(gang, term, own->type);
    if (!sums)
        return false;
    struct expr *total = NULL;
    FOR_EACH(struct partial_sum, partial, gang->partial_sums)
        if (partial->carried == carried && partial->total->type == sums->type)
            total = partial->total;
    if (!total) {
        struct partial_sum partial = { carried, expr_var(var_new("partial", sums->type)) };
        g_ptr_array_add(gang->partial_sums, arena_copy(&partial, sizeof partial));
        total = partial.total;
    }
    gang_set(gang, total, expr_binary(OP_ADD, total, sums));
    return true;
}

bool carries_assign(struct gang *gang, struct stmt *assignment)
{
    FOR_EACH(struct carried, carried, gang->nest->carried) {
        if (carried->inside != assignment->target->var || carried->carry->var != carried->outside)
            continue;
        struct expr *stamp = g_hash_table_lookup(gang->stamps, carried->carry);
        if (stamp)
            gang_set(gang, stamp, vector_blend(gang->mask, gang->position, stamp));
        return reduction_of(carried->carry) == OP_ADD &&
               add_narrow_term(gang, carried, assignment->value);
    }
    return false;
}

/* Partial results may overflow where the serial sum did not, so they wrap. */
static void merge_into(struct gang *gang, struct var *var, enum op op, struct expr *lanes)
{
    struct expr *merged = vector_reduce(op, lanes);
    if (op == OP_ADD || op == OP_MUL || op == OP_XOR) {
        struct type *wrapping = type_integer((int)MAX(var->type->size, 4), false);
        merged = expr_binary(op, expr_cast(wrapping, expr_var(var)), expr_cast(wrapping, merged));
    }
    gang_set(gang, expr_var(var), merged);
}

/* The lanes that hold the best value. None is a NaN, unless all are the NaN they started with. */
static struct expr *best_lanes(struct gang *gang, struct expr *values, enum op comparison)
{
    struct expr *best = values;
    while (best->type->count > 1) {
        int half = (int)best->type->count / 2;
        struct expr *low = vector_slice(best, 0, half), *high = vector_slice(best, half, half);
        best = gang_hold(gang, (prefers_less(comparison) ? vector_min : vector_max)(low, high));
    }
    return expr_binary(OP_EQ, values,
                       vector_splat(values->type, vector_extract(best, expr_int(type_int(), 0))));
}

/* Takes the variable and its companions from the lane whose assignment would have stood. */
static void merge_by_position(struct gang *gang, const struct carried *leader)
{
    const struct carry *carry = leader->carry;
    struct expr *stamps = g_hash_table_lookup(gang->stamps, carry);
    if (carry->kind == CARRY_EXTREMUM)
        stamps = vector_blend(
            best_lanes(gang, g_hash_table_lookup(gang->wide, leader->inside), carry->op), stamps,
            vector_zero(stamps->type));
    bool first_wins = carry->kind == CARRY_EXTREMUM && (carry->op == OP_LT || carry->op == OP_GT);
    /* Less one, the stamp of a lane that assigned nothing is the largest of all. */
    struct expr *winner =
        first_wins
            ? vector_reduce(OP_MIN, expr_binary(OP_SUB, stamps, vector_splat_int(stamps->type, 1)))
            : expr_binary_int(OP_SUB, vector_reduce(OP_MAX, stamps), 1);
    winner = gang_let(gang, "winner", winner);
    struct stmt *found = stmt_if(gang->loc, expr_binary_int(OP_NE, winner, -1), NULL, NULL);
    gang_emit(gang, found);
    FOR_EACH(struct carried, carried, gang->nest->carried)
        if (carried->carry == carry)
            block_append(
                found->body,
                stmt_assign(gang->loc, expr_var(carried->outside),
                            vector_extract(g_hash_table_lookup(gang->wide, carried->inside),
                                           expr_binary_int(OP_MOD, winner, gang->lanes))));
}

void carries_close(struct gang *gang, struct stmt *before)
{
    FOR_EACH(struct partial_sum, partial, gang->partial_sums) {
        block_append(before, stmt_declare(gang->loc, partial->total->var));
        block_append(before,
                     stmt_assign(gang->loc, partial->total, vector_zero(partial->total->type)));
        merge_into(gang, partial->carried->outside, OP_ADD, partial->total);
    }
    FOR_EACH(struct carried, carried, gang->nest->carried) {
        struct expr *lanes = g_hash_table_lookup(gang->wide, carried->inside);
        enum op op = reduction_of(carried->carry);
        if (carried->carry->var != carried->outside)
            continue;
        if (!op)
            merge_by_position(gang, carried);
        else if (stmt_assigns(gang->out, lanes->var))
            merge_into(gang, carried->outside, op, lanes);
    }
}
