/* Finds a buffer's subscripts, and moves their tests out of loops: a loop whose bounds pass them on
 * entry runs without them. */
#include "compiler/analysis/guard.h"
#include "compiler/scratchpad/directives.h"
#include "compiler/scratchpad/stager.h"

/* The terms of `flat` that look like a number of `step`s, as that number. */
static struct poly *guess_steps(const struct poly *flat, const struct poly *step)
{
    const struct term *leading = NULL;
    for (int i = 0; i < step->count; i++)
        leading = !leading || step->terms[i].degree > leading->degree ? &step->terms[i] : leading;
    struct poly *steps = poly_constant(0);
    for (int i = 0; leading && i < flat->count; i++) {
        struct poly *part = poly_divide(poly_of_term(&flat->terms[i]), poly_of_term(leading));
        steps = part ? poly_add(steps, part) : steps;
    }
    return steps;
}

void directives_split_subscript(struct expr *flat, struct expr *const *pitches, int last,
                                struct expr **indexes)
{
    indexes[last] = flat;
    for (int i = 0; i < last; i++) {
        struct poly *rest = poly_modular(indexes[last]);
        struct poly *step = poly_divide(poly_modular(pitches[i]), poly_modular(pitches[last]));
        struct poly *index = step ? guess_steps(rest, step) : NULL;
        rest = index ? poly_sub(rest, poly_mul(index, step)) : NULL;
        indexes[i] = rest ? poly_to_expr(index, type_int()) : int_constant(0);
        indexes[last] = rest ? poly_to_expr(rest, type_int()) : indexes[last];
    }
    /* a[i][n - 1] has been taken for a[i + 1][-1]. */
    for (int i = last; i > 0; i--) {
        struct poly *exact = poly_divide(poly_modular(pitches[i - 1]), poly_modular(pitches[i]));
        struct expr *length = exact ? poly_to_expr(exact, type_int())
                                    : expr_binary(OP_DIV, pitches[i - 1], pitches[i]);
        struct expr *carry = PRIMITIVE(type_int(), "weft_scm_carry", indexes[i], length);
        indexes[i] = expr_binary(OP_SUB, indexes[i], expr_binary(OP_MUL, carry, length));
        indexes[i - 1] = expr_binary(OP_ADD, indexes[i - 1], carry);
    }
}

struct proof {
    const struct region *region;
    const struct scope *scope;
    struct guard *guard;
};

static struct expr *divide_exactly(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (!expr_is_primitive(expr, "weft_scm_steps"))
        return NULL;
    struct poly *steps =
        poly_divide(poly_from_expr(expr->operands[0], NULL), poly_modular(expr->operands[1]));
    return steps ? poly_to_expr(steps, expr->type) : NULL;
}

static struct expr *drop_test(struct expr *expr, void *data)
{
    struct proof *proof = data;
    bool is_carry = expr_is_primitive(expr, "weft_scm_carry");
    if (!is_carry && !expr_is_primitive(expr, "weft_scm_within"))
        return NULL;
    struct expr *value = expr_map(expr->operands[0], drop_test, proof);
    struct poly *index = poly_from_expr(expr_map(value, divide_exactly, NULL), NULL);
    struct poly *room = poly_plus(poly_sub(poly_from_expr(expr->operands[1], NULL), index), -1);
    bool is_proved = room &&
                     guard_require_nonnegative(proof->guard, proof->region, proof->scope, index) &&
                     guard_require_nonnegative(proof->guard, proof->region, proof->scope, room);
    return !is_proved ? NULL : is_carry ? int_constant(0) : value;
}

static void drop_tests(struct proof proof, struct stmt *tree)
{
    stmt_map_own(tree, drop_test, &proof);
    if (stmt_is_loop(tree))
        proof.scope = arena_copy(&(struct scope){ proof.scope, tree, false }, sizeof *proof.scope);
    FOR_EACH_STMT(child, tree)
        drop_tests(proof, child);
}

static bool calls_runtime(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_calls_name_starting(stmt, "weft_scm_") && !stmt_callee(stmt)->unit;
}

static void hoist_tests(struct stmt *tree)
{
    if (!stmt_any_expr(tree, expr_is_primitive, "weft_scm_within"))
        return;
    if (tree->kind != STMT_FOR || stmt_any(tree, calls_runtime, NULL)) {
        FOR_EACH_STMT(child, tree)
            hoist_tests(child);
        return;
    }
    struct stmt *fast = stmt_clone(tree);
    g_autoptr(Region) region = region_new(fast);
    struct proof proof = { region, NULL, guard_new() };
    drop_tests(proof, fast);
    struct stmt *tested = stmt_detach(tree);
    block_append(tree, guard_wrap(proof.guard, fast, tested));
}

/* They were calls for the analyses' sake. The runtime's header tells the C compiler more. */
static bool make_primitive(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (!calls_runtime(stmt, NULL))
        return false;
    const struct function *callee = stmt->value->function;
    stmt->kind = STMT_EVALUATE;
    stmt->value = expr_primitive(callee->type->element, callee->name, (int)stmt->arguments->len,
                                 (struct expr **)stmt->arguments->pdata);
    stmt->arguments = NULL;
    return false;
}

void directives_finish(struct stmt *tree)
{
    stmt_map(tree, divide_exactly, NULL);
    hoist_tests(tree);
    stmt_any(tree, make_primitive, NULL);
}
