/* Complex arithmetic, on records of two parts and in the steps that clang takes. A real operand has
 * no imaginary part, which is not the same as a zero. */
#include "compiler/front/lower.h"
#include "compiler/ir/names.h"

struct parts {
    struct expr *real, *imaginary; /* the second may be NULL */
};

struct expr *complex_part(struct expr *value, bool is_imaginary)
{
    return expr_member(value, &value->type->fields[is_imaginary]);
}

static struct type *element_of(struct type *type)
{
    return type->is_complex ? type->fields[0].type : type;
}

static struct parts parts_of(struct lowering *l, struct type *element, struct expr *value)
{
    if (!value->type->is_complex)
        return (struct parts){ lower_convert(l, element, value), NULL };
    return (struct parts){ expr_cast(element, complex_part(value, false)),
                           expr_cast(element, complex_part(value, true)) };
}

static struct expr *or_zero(struct parts parts)
{
    return parts.imaginary ? parts.imaginary : expr_cast(parts.real->type, expr_int(type_int(), 0));
}

struct expr *complex_of(struct lowering *l, struct expr *real, struct expr *imaginary)
{
    struct type *type = types_complex(real->type);
    if (!l->function || !type)
        lower_fail(l);
    struct expr *value = lower_temporary(l, "number", type);
    lower_store(l, complex_part(value, false), real);
    lower_store(l, complex_part(value, true), imaginary);
    return value;
}

static struct expr *differ(struct parts a, struct parts b)
{
    return expr_binary(OP_LOGICAL_OR, expr_binary(OP_NE, a.real, b.real),
                       expr_binary(OP_NE, or_zero(a), or_zero(b)));
}

struct expr *complex_convert(struct lowering *l, struct type *type, struct expr *value)
{
    if (type->kind == TYPE_BOOL) {
        struct parts parts = parts_of(l, element_of(value->type), value);
        return expr_cast(type,
                         differ(parts, parts_of(l, parts.real->type, expr_int(type_int(), 0))));
    }
    if (!type->is_complex)
        return lower_convert(l, type, complex_part(value, false));
    struct parts parts = parts_of(l, element_of(type), value);
    return complex_of(l, parts.real, or_zero(parts));
}

struct expr *complex_negate(struct lowering *l, struct expr *value, bool is_conjugate)
{
    struct expr *real = complex_part(value, false);
    return complex_of(l, is_conjugate ? real : expr_unary(OP_NEGATE, real),
                      expr_unary(OP_NEGATE, complex_part(value, true)));
}

static GPtrArray *all_parts(struct parts a, struct parts b)
{
    GPtrArray *arguments = g_ptr_array_new();
    struct expr *parts[] = { a.real, or_zero(a), b.real, b.imaginary };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_ptr_array_add(arguments, parts[i]);
    return arguments;
}

static struct expr *times(struct expr *a, struct expr *b)
{
    return expr_binary(OP_MUL, a, b);
}

/* Where both parts come out as NaN, C's library looks for an infinity. */
static struct expr *multiply(struct lowering *l, struct parts a, struct parts b)
{
    if (!a.imaginary || !b.imaginary)
        return complex_of(l, times(a.real, b.real),
                          a.imaginary ? times(a.imaginary, b.real) : times(a.real, b.imaginary));
    struct expr *product =
        complex_of(l, expr_binary(OP_SUB, times(a.real, b.real), times(a.imaginary, b.imaginary)),
                   expr_binary(OP_ADD, times(a.real, b.imaginary), times(a.imaginary, b.real)));
    struct expr *is_lost = expr_int(type_int(), 1);
    struct stmt *recovery = stmt_block(l->at.loc), *outer = lower_switch_to(l, recovery);
    for (int i = 0; i < 2; i++) {
        struct expr *part = complex_part(product, i);
        is_lost = expr_binary(OP_LOGICAL_AND, is_lost, expr_binary(OP_NE, part, part));
        lower_store(
            l, part,
            lower_builtin_call(l, i ? "__builtin_weft_product_im" : "__builtin_weft_product_re",
                               part->type, all_parts(a, b), true));
    }
    lower_switch_to(l, outer);
    lower_emit(l, stmt_if(l->at.loc, is_lost, recovery, NULL));
    return product;
}

static struct expr *divide(struct lowering *l, struct parts a, struct parts b)
{
    if (!b.imaginary)
        return complex_of(l, expr_binary(OP_DIV, a.real, b.real),
                          expr_binary(OP_DIV, a.imaginary, b.real));
    return lower_builtin_call(l, b.real->type->size == 4 ? "__divsc3" : "__divdc3",
                              types_complex(b.real->type), all_parts(a, b), true);
}

struct expr *complex_arithmetic(struct lowering *l, enum op op, struct expr *left,
                                struct expr *right)
{
    struct type *first = element_of(left->type), *second = element_of(right->type);
    struct type *element = first->size > second->size ? first : second;
    if (first->kind != TYPE_FLOAT || second->kind != TYPE_FLOAT || !types_complex(element))
        lower_fail(l);
    struct parts a = parts_of(l, element, left), b = parts_of(l, element, right);
    if (op == OP_EQ || op == OP_NE)
        return op == OP_NE ? differ(a, b) : expr_unary(OP_NOT, differ(a, b));
    if (op == OP_MUL || op == OP_DIV)
        return op == OP_MUL ? multiply(l, a, b) : divide(l, a, b);
    struct expr *imaginary = !b.imaginary   ? a.imaginary
                             : a.imaginary  ? expr_binary(op, a.imaginary, b.imaginary)
                             : op == OP_SUB ? expr_unary(OP_NEGATE, b.imaginary)
                                            : b.imaginary;
    return complex_of(l, expr_binary(op, a.real, b.real), imaginary);
}

struct expr *complex_call(struct lowering *l, const char *name, const GPtrArray *arguments)
{
    struct expr *first = arguments->len ? arguments->pdata[0] : NULL;
    if (g_str_equal(name, "complex") && arguments->len == 2)
        return complex_of(l, first, arguments->pdata[1]);
    if (arguments->len != 1 || !first->type->is_complex)
        return NULL;
    if (names_include("conj conjf", name))
        return complex_negate(l, first, true);
    bool is_imaginary = names_include("cimag cimagf", name);
    return is_imaginary || names_include("creal crealf", name) ? complex_part(first, is_imaginary)
                                                               : NULL;
}
