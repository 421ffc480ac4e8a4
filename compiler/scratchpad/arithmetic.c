/* Floating point on a core whose units are not quite IEEE's. Every float operation is done in
 * double and rounded back, which gives the same bits for + - * / and square roots. Careful code
 * also keeps denormals and NaNs from the double unit; see runtime/cell/spe_exact.h. */
#include "compiler/analysis/library.h"
#include "compiler/scratchpad/stager.h"

#include <string.h>

static const char ROUNDING_FUNCTIONS[] =
    "sqrt floor ceil trunc round sqrtf floorf ceilf truncf roundf";

static struct type *element_of(const struct expr *expr)
{
    return type_lane(expr->type);
}

static bool is_real(const struct expr *expr)
{
    return element_of(expr)->kind == TYPE_FLOAT;
}

static bool is_single(const struct expr *expr)
{
    return is_real(expr) && element_of(expr)->size == 4;
}

static struct expr *as_real(int bytes, struct expr *value)
{
    struct type *real = type_float(bytes);
    bool is_vector = value->type->kind == TYPE_VECTOR;
    return expr_cast(is_vector ? type_vector(real, (int)value->type->count) : real, value);
}

static struct expr *rounded(struct expr *value)
{
    return PRIMITIVE(value->type, "weft_rounded", value);
}

static struct expr *widened(struct expr *value, bool is_careful)
{
    return is_careful && is_single(value) ? PRIMITIVE(type_float(8), "weft_exact_widen", value)
                                          : as_real(8, value);
}

/* From a double, to the type of `original`. */
static struct expr *narrowed(struct expr *value, const struct expr *original, bool is_careful)
{
    if (is_careful)
        return is_single(original) ? PRIMITIVE(original->type, "weft_exact_narrow", value)
                                   : expr_cast(original->type, value);
    return expr_cast(original->type, rounded(value));
}

/* A long integer would be rounded twice on its way to a float. The bits that a double cannot hold
 * only matter by whether any is set. */
static struct expr *with_sticky_bit(struct expr *integer)
{
    enum { SPARE = 0x7ff };
    struct expr *bits = expr_cast(type_integer(8, false), integer);
    struct expr *carry = expr_binary_int(OP_ADD, expr_binary_int(OP_AND, bits, SPARE), SPARE);
    struct expr *sticky = expr_binary_int(OP_AND, expr_binary(OP_OR, bits, carry), ~SPARE);
    struct expr *top = expr_binary_int(OP_ADD, expr_binary_int(OP_SHR, integer, 53), 1);
    struct expr *is_long = expr_binary_int(OP_GT, expr_cast(bits->type, top), 1);
    return expr_select(is_long, expr_cast(integer->type, sticky), integer);
}

static struct expr *exact_conversion(struct expr *cast, struct expr *value, bool is_careful)
{
    if (is_single(cast) && value->type->kind == TYPE_INT && value->type->size == 8)
        value = with_sticky_bit(value);
    return narrowed(widened(value, is_careful), cast, is_careful);
}

static struct expr *exact_call(struct expr *call, struct expr *argument, bool is_careful)
{
    const char *name = call->function->name;
    name += g_str_has_prefix(name, "__builtin_") ? strlen("__builtin_") : 0;
    name = arena_printf("%s%.*s", is_careful ? "weft_exact_" : "__builtin_",
                        (int)strlen(name) - is_single(call), name);
    return narrowed(PRIMITIVE(type_float(8), name, widened(argument, is_careful)), call,
                    is_careful);
}

static struct expr *exact_operation(struct expr *expr, enum op op, struct expr *left,
                                    struct expr *right, bool is_careful)
{
    static const char *const names[] = { [OP_ADD] = "weft_exact_add",
                                         [OP_SUB] = "weft_exact_subtract",
                                         [OP_MUL] = "weft_exact_multiply",
                                         [OP_DIV] = "weft_exact_divide" };
    left = widened(left, is_careful);
    right = widened(right, is_careful);
    if (!op_is_comparison(op))
        return narrowed(is_careful ? PRIMITIVE(left->type, names[op], left, right)
                                   : expr_binary(op, left, right),
                        expr, is_careful);
    if (!is_careful)
        return expr_cast(expr->type, expr_binary(op, rounded(left), right));
    return expr_binary(op, PRIMITIVE(left->type, "weft_exact_compare", left, right),
                       expr_float(left->type, "0.0"));
}

static struct expr *make_exact(struct expr *expr, void *data)
{
    bool is_careful = *(bool *)data;
    if (expr->count == 0)
        return NULL;
    struct expr *first = expr->operands[0];
    bool matters = is_single(first) || (is_real(first) && (is_careful || expr->op == OP_MUL));
    if (expr->kind == EXPR_CAST && (is_single(first) || is_single(expr)))
        return exact_conversion(expr, expr_map(first, make_exact, data), is_careful);
    if (!matters)
        return NULL;
    if (expr->kind == EXPR_CALL && library_is_one_of(expr->function, ROUNDING_FUNCTIONS))
        return exact_call(expr, expr_map(first, make_exact, data), is_careful);
    if (expr->kind != EXPR_BINARY)
        return NULL;
    return exact_operation(expr, expr->op, expr_map(first, make_exact, data),
                           expr_map(expr->operands[1], make_exact, data), is_careful);
}

static struct expr *truth_of(struct expr *value)
{
    return value->type->kind == TYPE_FLOAT
               ? expr_binary(OP_NE, value, expr_cast(value->type, int_constant(0)))
               : value;
}

/* A number that stands for a condition is compared too. */
static struct expr *spell_out_tests(struct expr *expr, void *data)
{
    bool is_logical = expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR;
    if (!is_logical && expr->op != OP_NOT && expr->kind != EXPR_SELECT &&
        (expr->kind != EXPR_CAST || expr->type->kind != TYPE_BOOL))
        return NULL;
    struct expr *operands[3];
    for (int i = 0; i < expr->count; i++) {
        operands[i] = expr_map(expr->operands[i], spell_out_tests, data);
        operands[i] = i == 0 || is_logical ? truth_of(operands[i]) : operands[i];
    }
    return expr_rebuild(expr, operands);
}

static bool needs_care(const struct stager *stager)
{
    return !stager->machine->has_exact_float && !stager->plan->options->fast_math;
}

void stager_make_own_exact(const struct stager *stager, struct stmt *stmt, bool is_careful)
{
    if (!needs_care(stager))
        return;
    stmt_map_own(stmt, spell_out_tests, NULL);
    if (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE)
        stmt->value = truth_of(stmt->value);
    stmt_map_own(stmt, make_exact, &is_careful);
}

void stager_make_exact(const struct stager *stager, struct stmt *tree, bool is_careful)
{
    stager_make_own_exact(stager, tree, is_careful);
    FOR_EACH_STMT(child, tree)
        stager_make_exact(stager, child, is_careful);
}

/* Copies, signs and magnitudes do not go through the unit. */
static bool uses_unit(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->count > 0 && is_real(expr->operands[0]) && expr->kind != EXPR_ADDRESS &&
           expr->op != OP_NEGATE && !expr_is_primitive(expr, "weft_times");
}

static bool stmt_uses_unit(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    bool tests_real = (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE) && is_real(stmt->value);
    return tests_real || stmt_any_own(stmt, uses_unit, NULL);
}

bool stager_may_err(const struct stager *stager, struct stmt *tree)
{
    return needs_care(stager) && stager->machine->flushes_denormals &&
           stmt_any(tree, stmt_uses_unit, NULL);
}

struct tally {
    const struct stager *stager;
    struct stmt *loop; /* the innermost around the statement, or NULL */
    double cycles;
};

/* A C compiler moves out of a loop what does not change in it. */
static double division_cycles(const struct tally *tally, struct expr *division)
{
    struct stmt *loop = tally->loop;
    bool is_moved = loop && !expr_reads_memory(division) &&
                    !(loop->var && expr_mentions(division, loop->var)) &&
                    !expr_any(division, expr_is_assigned_in, loop);
    return tally->stager->machine->divide_cycles /
           (is_moved ? MAX(1, stager_trips(tally->stager, loop)) : 1);
}

static bool tally_operation(struct expr *expr, void *data)
{
    struct tally *tally = data;
    const struct machine *machine = tally->stager->machine;
    if (expr->kind != EXPR_BINARY)
        return false;
    struct expr *right = expr->operands[1];
    if ((expr->op == OP_DIV || expr->op == OP_MOD) && right->kind != EXPR_INT)
        tally->cycles += division_cycles(tally, expr);
    else if (is_single(right)) /* with its two conversions */
        tally->cycles += needs_care(tally->stager) ? 3 * machine->double_cycles : 0;
    else if (right->type->kind == TYPE_FLOAT)
        tally->cycles += machine->double_cycles;
    return false;
}

static double arithmetic_cycles(const struct stager *stager, struct stmt *tree, struct stmt *loop)
{
    struct tally tally = { stager, loop, 0 };
    stmt_any_own(tree, tally_operation, &tally);
    double inner = 0;
    FOR_EACH_STMT(child, tree)
        inner += arithmetic_cycles(stager, child, stmt_is_loop(tree) ? tree : loop);
    return tally.cycles + inner * (stmt_is_loop(tree)      ? stager_trips(stager, tree)
                                   : tree->kind == STMT_IF ? 0.5
                                                           : 1);
}

double stager_arithmetic_cycles(const struct stager *stager, struct stmt *tree)
{
    return arithmetic_cycles(stager, tree, NULL);
}
