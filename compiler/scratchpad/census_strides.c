/* How far an address is likely to move in one iteration of a loop. */
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/census_sweeps.h"
#include "compiler/scratchpad/stager.h"

#include <math.h>

/* How far one step of a loop's counter moves things, at a place inside it. */
struct motion {
    const struct region *region;
    const struct scope *place, *loop;
};

static double poly_slope(const struct motion *motion, const struct poly *value);

static double expr_slope(const struct motion *motion, struct expr *expr)
{
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    return poly_slope(motion, poly_from_expr(region_expand(motion->region, expr), hopes));
}

static double var_slope(const struct motion *motion, struct var *var)
{
    for (const struct scope *scope = motion->place;; scope = scope->outer) {
        if (scope->stmt->kind == STMT_FOR && scope->stmt->var == var)
            return scope == motion->loop ? 1 : expr_slope(motion, scope->stmt->lower);
        if (scope == motion->loop)
            return stmt_assigns(scope->stmt, var) ? NAN : 0;
    }
}

static double atom_slope(const struct motion *motion, struct expr *atom);

static double operand_slope(const struct motion *motion, struct expr *operand)
{
    return type_is_integer(operand->type) ? expr_slope(motion, operand)
                                          : atom_slope(motion, operand);
}

static double atom_slope(const struct motion *motion, struct expr *atom)
{
    if (atom->kind == EXPR_VAR)
        return var_slope(motion, atom->var);
    double steepest = 0;
    for (int i = atom->kind == EXPR_SELECT; i < atom->count; i++) {
        double slope = operand_slope(motion, atom->operands[i]);
        steepest = isnan(slope) || fabs(slope) > fabs(steepest) ? slope : steepest;
    }
    if (steepest == 0 || atom->kind == EXPR_SELECT || atom->op == OP_MIN || atom->op == OP_MAX)
        return steepest;
    if ((atom->op != OP_DIV && atom->op != OP_FLOOR_DIV && atom->op != OP_SHR) ||
        atom->operands[1]->kind != EXPR_INT)
        return NAN;
    double by = (double)atom->operands[1]->value;
    return steepest / (atom->op == OP_SHR ? exp2(by) : by);
}

static double poly_slope(const struct motion *motion, const struct poly *value)
{
    double sum = 0;
    for (const struct term *term = value->terms; term < value->terms + value->count; term++)
        for (int k = 0; k < term->degree; k++) {
            double slope = (double)term->coefficient * atom_slope(motion, term->atoms[k]);
            for (int other = 0; other < term->degree; other++)
                slope *= other == k ? 1 : likely_value(term->atoms[other], GUESSED_FACTOR);
            sum += slope;
        }
    return sum;
}

static double stride_of(const struct motion *motion, struct address address)
{
    if (!address.offset)
        return NAN;
    struct expr *base = address.base;
    if (!address.object && atom_slope(motion, base) != 0) {
        base = base->kind == EXPR_SELECT ? base->operands[1] : base;
        if (base->kind != EXPR_INDEX)
            return NAN;
        return isnan(stride_of(motion, address_of_lvalue(base, NULL))) ? NAN : NEW_ROW_BYTES;
    }
    return fabs(poly_slope(motion, address.offset)) * (double)MAX(motion->loop->stmt->step, 1);
}

double stride_in_loop(const struct region *region, const struct scope *place,
                      const struct scope *loop, struct address address)
{
    return stride_of(&(struct motion){ region, place, loop }, address);
}
