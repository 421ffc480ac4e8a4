/* Floating point on a core whose float unit is not IEEE's: every float operation is done in double
 * and rounded back, which gives the same bits for + - * / and square roots. */
#include "compiler/analysis/library.h"
#include "compiler/scratchpad/stager.h"

#include <string.h>

static bool is_single(const struct expr *expr)
{
    return expr->type->kind == TYPE_FLOAT && expr->type->size == 4;
}

static struct expr *rounded(struct expr *value)
{
    return PRIMITIVE(value->type, "weft_rounded", value);
}

static struct expr *widened(struct expr *value)
{
    return expr_cast(type_float(8), value);
}

static struct expr *narrowed(struct expr *value)
{
    return expr_cast(type_float(4), rounded(value));
}

static struct expr *compare_in_double(enum op op, struct expr *left, struct expr *right)
{
    return expr_binary(op, rounded(widened(left)), widened(right));
}

static struct expr *make_exact(struct expr *expr, G_GNUC_UNUSED void *data)
{
    bool takes_single = expr->count > 0 && is_single(expr->operands[0]);
    bool is_product = expr->op == OP_MUL && expr->type->kind == TYPE_FLOAT;
    bool is_conversion = expr->kind == EXPR_CAST && (takes_single || is_single(expr));
    bool is_call = expr->kind == EXPR_CALL && takes_single &&
                   library_is_one_of(expr->function, "sqrtf floorf ceilf truncf roundf");
    bool is_operation = expr->kind == EXPR_BINARY && takes_single && expr->op != OP_LOGICAL_AND &&
                        expr->op != OP_LOGICAL_OR;
    if (!is_product && !is_conversion && !is_call && !is_operation)
        return NULL;
    struct expr *left = expr_map(expr->operands[0], make_exact, NULL);
    if (is_conversion)
        return expr_cast(expr->type, rounded(widened(left)));
    if (is_call) {
        const char *name = expr->function->name;
        name += g_str_has_prefix(name, "__builtin_") ? strlen("__builtin_") : 0;
        const char *in_double = arena_printf("__builtin_%.*s", (int)strlen(name) - 1, name);
        return narrowed(PRIMITIVE(type_float(8), in_double, widened(left)));
    }
    struct expr *right = expr_map(expr->operands[1], make_exact, NULL);
    if (op_is_comparison(expr->op))
        return compare_in_double(expr->op, left, right);
    struct expr *result = expr_binary(expr->op, widened(left), widened(right));
    return takes_single ? narrowed(result) : rounded(result);
}

static bool needs_care(const struct stager *stager)
{
    return !stager->machine->has_exact_float && !stager->plan->options->fast_math;
}

void stager_make_exact(struct stager *stager)
{
    if (needs_care(stager))
        stmt_map(stager->staging->body, make_exact, NULL);
}

struct tally {
    const struct stager *stager;
    double cycles;
};

static bool tally_operation(struct expr *expr, void *data)
{
    struct tally *tally = data;
    const struct machine *machine = tally->stager->machine;
    if (expr->kind != EXPR_BINARY)
        return false;
    struct expr *right = expr->operands[1];
    if ((expr->op == OP_DIV || expr->op == OP_MOD) && right->kind != EXPR_INT)
        tally->cycles += machine->divide_cycles;
    else if (is_single(right)) /* with its two conversions */
        tally->cycles += needs_care(tally->stager) ? 3 * machine->double_cycles : 0;
    else if (right->type->kind == TYPE_FLOAT)
        tally->cycles += machine->double_cycles;
    return false;
}

double stager_arithmetic_cycles(const struct stager *stager, struct stmt *tree)
{
    struct tally tally = { stager, 0 };
    stmt_any_own(tree, tally_operation, &tally);
    double inner = 0;
    FOR_EACH_STMT(child, tree)
        inner += stager_arithmetic_cycles(stager, child);
    return tally.cycles + inner * (stmt_is_loop(tree)      ? stager_trips(stager, tree)
                                   : tree->kind == STMT_IF ? 0.5
                                                           : 1);
}
