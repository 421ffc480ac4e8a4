/* Calls of library functions. Those that IEEE 754 defines to the last bit have vector forms. A few
 * more have attempts, which give the library's bits in most lanes (weft_vector_math.h). For the
 * other lanes, and for all other functions, the library is called lane by lane. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/lanes/gang.h"

#include <string.h>

struct form {
    const char *function, *primitive;
    double misses; /* the share of lanes that an attempt leaves */
};

static const struct form FORMS[] = {
    { "sqrt", "weft_sqrt", 0 },         { "fabs", "weft_abs", 0 },
    { "floor", "weft_floor", 0 },       { "ceil", "weft_ceil", 0 },
    { "trunc", "weft_trunc", 0 },       { "round", "weft_round", 0 },
    { "rint", "weft_rint", 0 },         { "nearbyint", "weft_rint", 0 },
    { "copysign", "weft_copysign", 0 }, { "fma", "weft_fma", 0 },
    { "fmin", "weft_lane_min", 0 },     { "fmax", "weft_lane_max", 0 },
    { "exp", "weft_try_exp", 0.04 },    { "log", "weft_try_log", 0.06 },
    { "sin", "weft_try_sin", 0.13 },    { "cos", "weft_try_cos", 0.13 },
};

static const struct form *form_of(const struct gang *gang, const struct expr *call)
{
    const char *name = call->function->name;
    if (g_str_has_prefix(name, "__builtin_"))
        name += strlen("__builtin_");
    for (int i = 0; i < call->count; i++)
        if (call->operands[i]->type != call->type)
            return NULL;
    /* Foreign code may bring a maths library of its own. Attempts round to nearest. */
    bool may_attempt = gang->target->vector_bytes == 64 && gang->lanes >= 8 &&
                       !gang->nest->plan->program->has_foreign_code &&
                       !program_habits()->sets_rounding;
    for (size_t i = 0; call->type->kind == TYPE_FLOAT && i < G_N_ELEMENTS(FORMS); i++) {
        const char *stem = FORMS[i].function;
        if (g_str_has_prefix(name, stem) && (may_attempt || !FORMS[i].misses) &&
            strcmp(name + strlen(stem), call->type->size == 4 ? "f" : "") == 0)
            return &FORMS[i];
    }
    return NULL;
}

struct expr *gang_spill(struct gang *gang, const char *name, struct expr *vector)
{
    struct var *array = var_new(name, type_array(vector->type->element, gang->lanes));
    array->align = (int)MIN(vector->type->size, 64);
    gang_emit(gang, stmt_declare(gang->loc, array));
    gang_emit(gang,
              stmt_evaluate(gang->loc, NULL, vector_store(expr_address(expr_var(array)), vector)));
    return expr_var(array);
}

void gang_each_lane(struct gang *gang, struct var *lane, struct expr *mask, double share,
                    struct stmt *body)
{
    if (!mask) {
        gang_emit(gang, stmt_for(gang->loc, lane, expr_int(type_int(), 0),
                                 expr_int(type_int(), gang->lanes), 1, body));
        return;
    }
    struct expr *left =
        gang_let(gang, "left", PRIMITIVE(type_integer(8, false), "weft_mask_bits", mask));
    struct stmt *loop = stmt_while(gang->loc, left, stmt_declare(gang->loc, lane));
    block_append(loop->body, stmt_assign(gang->loc, expr_var(lane),
                                         PRIMITIVE(type_int(), "weft_lowest_bit", left)));
    block_append(loop->body, body);
    block_append(
        loop->body,
        stmt_assign(gang->loc, left, expr_binary(OP_AND, left, expr_binary_int(OP_SUB, left, 1))));
    gang_expect(gang, loop, share * gang->lanes);
    gang_emit(gang, loop);
}

/* Replaces the lanes of `mask` in `result`. It works in arrays: no vector register survives a call.
 */
static struct expr *call_by_lanes(struct gang *gang, struct expr *call, struct expr **arguments,
                                  struct expr *result, struct expr *mask, double share)
{
    struct var *lane = var_new("lane", type_int());
    for (int i = 0; i < call->count; i++) {
        if (!nest_varies(gang->nest, call->operands[i]))
            arguments[i] = call->operands[i];
        else
            arguments[i] =
                expr_cast(call->operands[i]->type,
                          expr_index(gang_spill(gang, "arguments", arguments[i]), expr_var(lane)));
    }
    struct expr *results = gang_spill(gang, "results", result);
    struct stmt *one =
        stmt_assign(gang->loc, expr_index(results, expr_var(lane)), expr_rebuild(call, arguments));
    gang_each_lane(gang, lane, mask, share, one);
    return gang_let(gang, "called", vector_load(result->type, expr_address(results)));
}

static struct expr *attempt(struct gang *gang, struct expr *call, const struct form *form,
                            struct expr *argument)
{
    gang_note(gang, "vector maths functions");
    argument = gang_hold(gang, argument);
    struct expr *result =
        gang_let(gang, "tried", PRIMITIVE(argument->type, form->primitive, argument));
    struct type *bits = vector_mask_type(result->type);
    struct expr *missed =
        expr_binary(OP_EQ, vector_bitcast(bits, result), vector_splat_int(bits, -1));
    return call_by_lanes(gang, call, &argument, result, mask_and(missed, gang->mask), form->misses);
}

/* clang makes a product of pow(x, 2), in the reference build too. */
static bool is_square(struct expr *call)
{
    if (!library_is_one_of(call->function, "pow powf"))
        return false;
    struct expr *power =
        call->operands[1]->kind == EXPR_CAST ? call->operands[1]->operands[0] : call->operands[1];
    return expr_is_int(power, 2) ||
           (power->kind == EXPR_FLOAT && g_ascii_strtod(power->text, NULL) == 2);
}

struct expr *gang_call(struct gang *gang, struct expr *call)
{
    if (is_square(call)) {
        struct expr *x = gang_hold(gang, gang_value(gang, call->operands[0]));
        return expr_binary(OP_MUL, x, x);
    }
    if (library_is_one_of(call->function, "popcount popcountl popcountll") &&
        gang->target->has_vector_masks) {
        struct expr *x = gang_value(gang, call->operands[0]);
        return expr_cast(gang_type(gang, call->type), PRIMITIVE(x->type, "weft_count_ones", x));
    }
    const struct form *form = form_of(gang, call);
    struct type *type = gang_type(gang, call->type);
    g_autofree struct expr **arguments = g_new0(struct expr *, call->count);
    for (int i = 0; i < call->count; i++)
        if (form || nest_varies(gang->nest, call->operands[i]))
            arguments[i] = gang_value(gang, call->operands[i]);
    if (!form) {
        gang_note(gang, "library calls lane by lane");
        return call_by_lanes(gang, call, arguments, vector_zero(type), gang->mask, 0.6);
    }
    if (form->misses)
        return attempt(gang, call, form, arguments[0]);
    /* clang keeps these scalar, to set errno. */
    if (strcmp(form->function, "sqrt") == 0)
        gang_note(gang, "vector square roots");
    return expr_primitive(type, form->primitive, call->count, arguments);
}
