/* Arithmetic on polynomials. */
#include "compiler/analysis/polynomial.h"

#include <string.h>

/* A polynomial being summed up. */
struct sum {
    int count;
    bool failed;
    struct term terms[POLY_MAX_TERMS];
};

static int compare_products(const struct term *a, const struct term *b)
{
    if (a->degree != b->degree)
        return a->degree - b->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i]->id - b->atoms[i]->id;
    return 0;
}

static void sum_add(struct sum *sum, const struct term *term, int64_t factor)
{
    int64_t coefficient;
    sum->failed |= __builtin_mul_overflow(term->coefficient, factor, &coefficient);
    int at = 0;
    while (at < sum->count && compare_products(&sum->terms[at], term) < 0)
        at++;
    struct term *slot = &sum->terms[at];
    if (at < sum->count && compare_products(slot, term) == 0) {
        sum->failed |= __builtin_add_overflow(slot->coefficient, coefficient, &slot->coefficient);
        if (slot->coefficient == 0)
            memmove(slot, slot + 1, (--sum->count - at) * sizeof *slot);
    } else if (sum->count == POLY_MAX_TERMS) {
        sum->failed = true;
    } else if (coefficient != 0) {
        memmove(slot + 1, slot, (sum->count++ - at) * sizeof *slot);
        *slot = *term;
        slot->coefficient = coefficient;
    }
}

static void sum_start(struct sum *sum)
{
    sum->count = 0;
    sum->failed = false;
}

static guint poly_hash(gconstpointer data)
{
    const struct poly *poly = data;
    uint64_t hash = 0;
    for (int i = 0; i < poly->count; i++) {
        hash = (hash + (uint64_t)poly->terms[i].coefficient) * 0x9e3779b97f4a7c15U;
        for (int k = 0; k < poly->terms[i].degree; k++)
            hash = hash * 1000003 + poly->terms[i].atoms[k]->id;
    }
    return (guint)(hash ^ hash >> 32);
}

static gboolean poly_same(gconstpointer a, gconstpointer b)
{
    return poly_equal(a, b);
}

/* The analyses work out the same few polynomials over and over, so each is stored once. */
static struct poly *sum_finish(const struct sum *sum)
{
    static GHashTable *stored;
    if (sum->failed)
        return NULL;
    if (!stored)
        stored = g_hash_table_new(poly_hash, poly_same);
    size_t bytes = sizeof(struct poly) + sum->count * sizeof(struct term);
    struct poly *shape = g_alloca(bytes);
    shape->count = sum->count;
    memcpy(shape->terms, sum->terms, sum->count * sizeof(struct term));
    struct poly *poly = g_hash_table_lookup(stored, shape);
    if (!poly)
        g_hash_table_add(stored, poly = arena_copy(shape, bytes));
    return poly;
}

struct poly *poly_of_term(const struct term *term)
{
    struct sum sum;
    sum_start(&sum);
    sum_add(&sum, term, 1);
    return sum_finish(&sum);
}

struct poly *poly_constant(int64_t value)
{
    return poly_of_term(&(struct term){ .coefficient = value });
}

struct poly *poly_atom(struct expr *atom)
{
    return poly_of_term(&(struct term){ 1, 1, { atom } });
}

static struct poly *combine(const struct poly *a, int64_t a_factor, const struct poly *b,
                            int64_t b_factor)
{
    if (!a || !b)
        return NULL;
    struct sum sum;
    sum_start(&sum);
    for (int i = 0; i < a->count; i++)
        sum_add(&sum, &a->terms[i], a_factor);
    for (int i = 0; i < b->count; i++)
        sum_add(&sum, &b->terms[i], b_factor);
    return sum_finish(&sum);
}

struct poly *poly_add(const struct poly *a, const struct poly *b)
{
    return combine(a, 1, b, 1);
}

struct poly *poly_sub(const struct poly *a, const struct poly *b)
{
    return combine(a, 1, b, -1);
}

struct poly *poly_scale(const struct poly *a, int64_t factor)
{
    return combine(a, factor, &(struct poly){ 0 }, 0);
}

struct poly *poly_plus(const struct poly *a, int64_t constant)
{
    return poly_add(a, poly_constant(constant));
}

static bool term_multiply(struct term *term, struct expr *atom)
{
    if (term->degree == POLY_MAX_DEGREE)
        return false;
    int at = term->degree++;
    for (; at > 0 && term->atoms[at - 1]->id > atom->id; at--)
        term->atoms[at] = term->atoms[at - 1];
    term->atoms[at] = atom;
    return true;
}

static bool term_divide(struct term *term, const struct expr *atom)
{
    for (int i = 0; i < term->degree; i++)
        if (term->atoms[i] == atom) {
            memmove(&term->atoms[i], &term->atoms[i + 1], (--term->degree - i) * sizeof atom);
            return true;
        }
    return false;
}

struct poly *poly_mul(const struct poly *a, const struct poly *b)
{
    if (!a || !b)
        return NULL;
    struct sum sum;
    sum_start(&sum);
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++) {
            struct term product = a->terms[i];
            for (int k = 0; k < b->terms[j].degree; k++)
                sum.failed |= !term_multiply(&product, b->terms[j].atoms[k]);
            sum_add(&sum, &product, b->terms[j].coefficient);
        }
    return sum_finish(&sum);
}

struct poly *poly_divide(const struct poly *a, const struct poly *divisor)
{
    if (!a || !divisor || divisor->count != 1)
        return NULL;
    const struct term *by = &divisor->terms[0];
    struct sum sum;
    sum_start(&sum);
    for (int i = 0; i < a->count; i++) {
        struct term quotient = a->terms[i];
        if (quotient.coefficient == INT64_MIN || quotient.coefficient % by->coefficient)
            return NULL;
        quotient.coefficient /= by->coefficient;
        for (int k = 0; k < by->degree; k++)
            sum.failed |= !term_divide(&quotient, by->atoms[k]);
        sum_add(&sum, &quotient, 1);
    }
    return sum_finish(&sum);
}

struct poly *poly_substitute(const struct poly *a, struct expr *atom, const struct poly *value)
{
    struct poly *result = a ? poly_constant(0) : NULL;
    for (int i = 0; result && i < a->count; i++) {
        struct term rest = a->terms[i];
        int power = 0;
        while (term_divide(&rest, atom))
            power++;
        struct poly *product = poly_of_term(&rest);
        while (power--)
            product = poly_mul(product, value);
        result = poly_add(result, product);
    }
    return result;
}

bool poly_equal(const struct poly *a, const struct poly *b)
{
    if (!a || !b || a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->terms[i].coefficient != b->terms[i].coefficient ||
            compare_products(&a->terms[i], &b->terms[i]))
            return false;
    return true;
}

int64_t poly_constant_part(const struct poly *a)
{
    return a && a->count > 0 && a->terms[0].degree == 0 ? a->terms[0].coefficient : 0;
}

bool poly_is_constant(const struct poly *a, int64_t *value)
{
    if (!a || (a->count > 0 && a->terms[a->count - 1].degree > 0))
        return false;
    if (value)
        *value = poly_constant_part(a);
    return true;
}

bool poly_split(const struct poly *a, struct expr *atom, struct poly **coefficient,
                struct poly **rest)
{
    if (!a)
        return false;
    struct sum with, without;
    sum_start(&with);
    sum_start(&without);
    for (int i = 0; i < a->count; i++) {
        struct term term = a->terms[i];
        bool has_atom = term_divide(&term, atom);
        if (has_atom && term_divide(&term, atom))
            return false;
        sum_add(has_atom ? &with : &without, &term, 1);
    }
    *coefficient = sum_finish(&with);
    *rest = sum_finish(&without);
    return true;
}

bool poly_any_atom(const struct poly *a, expr_test *test, void *data)
{
    for (int i = 0; a && i < a->count; i++)
        for (int k = 0; k < a->terms[i].degree; k++)
            if (test(a->terms[i].atoms[k], data))
                return true;
    return false;
}

static bool atom_mentions(struct expr *atom, void *var)
{
    return expr_mentions(atom, var);
}

bool poly_mentions(const struct poly *a, const struct var *var)
{
    return poly_any_atom(a, atom_mentions, (void *)var);
}

struct range poly_range(const struct poly *a)
{
    struct range total = { a ? 0 : INT64_MIN, a ? 0 : INT64_MAX };
    for (int i = 0; a && i < a->count; i++) {
        struct range product = { a->terms[i].coefficient, a->terms[i].coefficient };
        for (int k = 0; k < a->terms[i].degree; k++)
            product = range_mul(product, range_of_expr(a->terms[i].atoms[k]));
        total = range_add(total, product);
    }
    return total;
}

static bool divides(const struct term *part, struct term whole)
{
    for (int k = 0; k < part->degree; k++)
        if (!term_divide(&whole, part->atoms[k]))
            return false;
    return true;
}

double poly_likely_value(const struct poly *a, double guess)
{
    double sum = 0;
    for (int i = 0; i < a->count; i++) {
        double product = (double)a->terms[i].coefficient;
        for (int k = 0; k < a->terms[i].degree; k++)
            product *= likely_value(a->terms[i].atoms[k], guess);
        sum += product;
    }
    return sum;
}

bool poly_is_plausible(const struct poly *a)
{
    enum { SMALLEST_WORTHWHILE_SIZE = 8 };
    if (!a || poly_range(a).high < 0)
        return false;
    /* A term that no negative one outgrows can make the sum as large as need be. */
    for (int i = 0; i < a->count; i++) {
        bool is_free = a->terms[i].coefficient > 0 && a->terms[i].degree > 0;
        for (int j = 0; is_free && j < a->count; j++)
            is_free = a->terms[j].coefficient > 0 || !divides(&a->terms[i], a->terms[j]);
        if (is_free)
            return true;
    }
    return poly_likely_value(a, SMALLEST_WORTHWHILE_SIZE) >= 0;
}

int64_t poly_common_factor(const struct poly *a, int64_t factor)
{
    for (int i = 0; i < a->count; i++)
        for (int64_t other = ABS(a->terms[i].coefficient); other && a->terms[i].degree;) {
            int64_t remainder = factor % other;
            factor = other;
            other = remainder;
        }
    return factor;
}
