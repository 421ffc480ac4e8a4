/* Whether two accesses through one base can meet in different iterations.
 *
 * An iteration is known by its keys: the counter, or its quotient and remainder. Two accesses that
 * meet must have equal keys if each key moves the address by more than all else can. Failing that,
 * the same may hold within a row, once the terms that step by whole rows are set aside. */
#include "compiler/analysis/iterations.h"

enum { MAX_UNROLLED_TRIPS = 12 };

const struct scope *outermost_scope(const struct access *access)
{
    const struct scope *scope = access->scope;
    while (scope && scope->outer)
        scope = scope->outer;
    return scope;
}

struct pair {
    const struct region *region;
    const struct scope *loop;
    struct access sides[2];
};

struct key {
    struct expr *atom;
    int64_t step;
};

/* A condition that only a loop of very few iterations meets would hide a better answer. */
static struct expr *useful_if_nonnegative(const struct pair *pair, const struct poly *value)
{
    enum { FEWEST_TRIPS = 4 };
    const struct stmt *loop = pair->loop->stmt;
    struct poly *span = poly_sub(poly_modular(loop->upper), poly_modular(loop->lower));
    int64_t room;
    if (!value || !value->count || !span || poly_is_constant(span, NULL))
        return condition_nonnegative(value);
    int64_t each =
        -value->terms[value->count - 1].coefficient / span->terms[span->count - 1].coefficient;
    return each > 0 && poly_is_constant(poly_add(value, poly_scale(span, each)), &room) &&
                   room / each < FEWEST_TRIPS
               ? NULL
               : condition_nonnegative(value);
}

/* That `width` bytes hold every offset that either side has, apart from `shift` times the key. */
static struct expr *fits_window(const struct pair *pair, const struct bounds within[2],
                                const struct poly *shift, const struct poly *width,
                                GPtrArray *needs)
{
    struct poly *low[2], *high[2];
    for (int i = 0; i < 2; i++) {
        low[i] = region_bounds(pair->region, pair->loop, poly_sub(within[i].low, shift), needs).low;
        high[i] =
            region_bounds(pair->region, pair->loop, poly_sub(within[i].high, shift), needs).high;
    }
    struct expr *holds = expr_int(type_int(), 1);
    for (int i = 0; i < 2; i++)
        holds = condition_and(
            holds, useful_if_nonnegative(
                       pair, poly_plus(poly_sub(poly_add(low[1 - i], width), high[i]), -1)));
    return holds;
}

static struct poly *magnitude(const struct poly *stride)
{
    return poly_scale(stride, stride->terms[stride->count - 1].coefficient < 0 ? -1 : 1);
}

static void find_within(const struct pair *pair, struct bounds within[2], GPtrArray *needs)
{
    for (int i = 0; i < 2; i++)
        within[i] = region_footprint_within(pair->region, &pair->sides[i], pair->loop, needs);
}

static struct expr *key_outruns_the_rest(const struct pair *pair, struct key key)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        g_autoptr(GPtrArray) needs = g_ptr_array_new();
        struct bounds within[2];
        find_within(pair, within, needs);
        struct poly *stride, *rest;
        if (!poly_split(attempt ? within[0].high : within[0].low, key.atom, &stride, &rest) ||
            !stride->count || poly_any_atom(stride, expr_varies_in, (void *)pair->region))
            continue;
        struct poly *width = poly_scale(magnitude(stride), key.step);
        struct expr *holds =
            fits_window(pair, within, poly_mul(stride, poly_atom(key.atom)), width, needs);
        /* The stride must have the sign that it seems to have. */
        g_ptr_array_add(needs, width);
        if ((holds = condition_and(condition_all_nonnegative(needs), holds)))
            return holds;
    }
    return NULL;
}

static struct poly *within_row(const struct poly *offset, const struct poly *row)
{
    struct poly *rest = poly_constant(0);
    int64_t bytes;
    for (int i = 0; i < offset->count; i++) {
        struct term term = offset->terms[i];
        if (term.degree == 0 && poly_is_constant(row, &bytes)) {
            term.coefficient %= bytes;
            term.coefficient -= 2 * ABS(term.coefficient) > bytes + bytes / 2
                                    ? (term.coefficient > 0 ? bytes : -bytes)
                                    : 0;
        }
        if (!poly_divide(poly_of_term(&term), row))
            rest = poly_add(rest, poly_of_term(&term));
    }
    return rest;
}

static struct expr *key_decides_within_row(const struct pair *pair, struct key key,
                                           struct poly *row)
{
    struct pair inner = *pair;
    for (int i = 0; i < 2; i++)
        inner.sides[i].address.offset = within_row(pair->sides[i].address.offset, row);
    struct expr *holds = key_outruns_the_rest(&inner, key);
    if (!holds)
        return NULL;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds within[2];
    find_within(&inner, within, needs);
    holds = condition_and(holds, fits_window(&inner, within, poly_constant(0), row, needs));
    return condition_and(condition_all_nonnegative(needs), holds);
}

/* What a term moves by, when its variant atoms move by one. */
static struct poly *stride_of(const struct region *region, const struct term *term)
{
    struct poly *stride = poly_constant(ABS(term->coefficient));
    bool moves = false;
    for (int k = 0; k < term->degree; k++) {
        if (region_is_invariant(region, term->atoms[k]))
            stride = poly_mul(stride, poly_atom(term->atoms[k]));
        else
            moves = true;
    }
    return moves ? stride : NULL;
}

static struct expr *key_decides(const struct pair *pair, struct key key)
{
    struct expr *holds = key_outruns_the_rest(pair, key);
    const struct poly *offset = pair->sides[0].address.offset;
    for (int i = 0; i < offset->count && !(holds && expr_is_int(holds, 1)); i++) {
        struct poly *row = stride_of(pair->region, &offset->terms[i]);
        if (row && !poly_equal(poly_of_term(&offset->terms[i]), poly_mul(row, poly_atom(key.atom))))
            holds = condition_or(holds, key_decides_within_row(pair, key, row));
    }
    return holds;
}

struct key_search {
    const struct pair *pair;
    struct expr *holds;
};

/* Tries `atom` as the quotient of a value that differs from iteration to iteration. */
static bool try_quotient(struct expr *atom, void *data)
{
    struct key_search *search = data;
    const struct pair *pair = search->pair;
    if ((atom->op != OP_DIV && atom->op != OP_SHR) ||
        !region_is_invariant(pair->region, atom->operands[1]))
        return false;
    struct expr *whole = atom->operands[0], *by = atom->operands[1];
    struct poly *factor, *rest;
    if (!poly_split(poly_from_expr(whole, NULL), expr_var(pair->loop->stmt->var), &factor, &rest) ||
        !factor->count || !poly_is_constant(factor, NULL) ||
        poly_any_atom(rest, expr_varies_in, (void *)pair->region) ||
        (atom->op == OP_SHR && (by->kind != EXPR_INT || by->value > 30)))
        return false;
    struct expr *remainder = atom->op == OP_DIV
                                 ? expr_binary(OP_MOD, whole, by)
                                 : expr_binary_int(OP_AND, whole, (1 << by->value) - 1);
    search->holds = key_decides(pair, (struct key){ atom, 1 });
    if (search->holds)
        search->holds =
            condition_and(search->holds, key_decides(pair, (struct key){ remainder, 1 }));
    return search->holds;
}

/* Tries `atom` as a rotation, (i + c) % n, which differs between any n iterations in a row. */
static bool try_rotation(struct expr *atom, void *data)
{
    struct key_search *search = data;
    const struct pair *pair = search->pair;
    const struct stmt *loop = pair->loop->stmt;
    struct poly *factor, *rest,
        *whole = atom->op == OP_MOD ? poly_from_expr(atom->operands[0], NULL) : NULL;
    if (!poly_split(whole, expr_var(loop->var), &factor, &rest) ||
        !poly_equal(factor, poly_constant(1)) ||
        poly_any_atom(rest, expr_varies_in, (void *)pair->region) ||
        !region_is_invariant(pair->region, atom->operands[1]))
        return false;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds values = region_bounds(pair->region, pair->loop, whole, needs);
    g_ptr_array_add(needs, poly_plus(poly_sub(poly_modular(atom->operands[1]),
                                              poly_sub(values.high, values.low)),
                                     -1));
    search->holds =
        condition_and(condition_all_nonnegative(needs), key_decides(pair, (struct key){ atom, 1 }));
    return search->holds;
}

/* As for different fields of the elements of one array. */
static bool are_interleaved(const struct pair *pair)
{
    const struct access *a = &pair->sides[0], *b = &pair->sides[1];
    int64_t a_size, b_size;
    if (!a->address.offset || !b->address.offset || a->assumptions->len || b->assumptions->len ||
        !poly_is_constant(a->size, &a_size) || !poly_is_constant(b->size, &b_size))
        return false;
    int64_t period =
        poly_common_factor(b->address.offset, poly_common_factor(a->address.offset, 0));
    int64_t distance =
        poly_constant_part(b->address.offset) - poly_constant_part(a->address.offset);
    int64_t phase = period ? (distance % period + period) % period : 0;
    return period && phase >= a_size && phase + b_size <= period;
}

/* Whether each step of `atom` moves the offset by a multiple of `bytes`. */
static bool moves_by_multiples(const struct poly *offset, const struct expr *atom, int64_t bytes)
{
    for (int i = 0; i < offset->count; i++)
        for (int k = 0; k < offset->terms[i].degree; k++)
            if (offset->terms[i].atoms[k] == atom && offset->terms[i].coefficient % bytes)
                return false;
    return true;
}

/* An offset with small coefficients that is the same modulo `period`: a number, or n + 1 elements.
 */
static struct poly *reduced(const struct poly *offset, const struct poly *period)
{
    int64_t bytes = poly_constant_part(period);
    if (period->count == 2 && period->terms[1].degree == 1 && bytes &&
        ABS(period->terms[1].coefficient) == ABS(bytes) &&
        moves_by_multiples(offset, period->terms[1].atoms[0], bytes))
        return poly_substitute(offset, period->terms[1].atoms[0],
                               poly_constant(-bytes / period->terms[1].coefficient));
    struct poly *small = poly_is_constant(period, NULL) && bytes ? poly_constant(0) : NULL;
    for (int i = 0; small && i < offset->count; i++) {
        struct term term = offset->terms[i];
        term.coefficient = (term.coefficient % bytes + bytes + bytes / 2) % bytes - bytes / 2;
        small = term.coefficient ? poly_add(small, poly_of_term(&term)) : small;
    }
    return small;
}

/* A loop along a diagonal of a table writes there, and reads the diagonals below it. */
static struct expr *are_on_other_diagonals(const struct pair *pair)
{
    struct poly *period = NULL, *rest;
    const struct access *writer = &pair->sides[!pair->sides[0].is_write];
    if (!poly_split(writer->address.offset, expr_var(pair->loop->stmt->var), &period, &rest) ||
        !period->count || poly_any_atom(period, expr_varies_in, (void *)pair->region))
        return NULL;
    period = magnitude(period);
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds bytes[2];
    for (int i = 0; i < 2; i++) {
        struct access side = pair->sides[i];
        side.address.offset = reduced(side.address.offset, period);
        bytes[i] = region_footprint(pair->region, &side, needs);
    }
    struct expr *holds = NULL;
    for (int i = 0; i < 2; i++) {
        struct poly *gap = poly_plus(poly_sub(bytes[i].low, bytes[1 - i].high), -1);
        struct poly *room =
            poly_plus(poly_sub(poly_add(bytes[1 - i].low, period), bytes[i].high), -1);
        if (poly_range(gap).low >= 0)
            holds = condition_nonnegative(room);
    }
    return condition_and(condition_all_nonnegative(needs), holds);
}

static struct expr *never_meet(const struct pair *pair)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds a = region_footprint(pair->region, &pair->sides[0], needs);
    struct bounds b = region_footprint(pair->region, &pair->sides[1], needs);
    struct expr *either =
        condition_or(useful_if_nonnegative(pair, poly_plus(poly_sub(b.low, a.high), -1)),
                     useful_if_nonnegative(pair, poly_plus(poly_sub(a.low, b.high), -1)));
    return condition_and(condition_all_nonnegative(needs), either);
}

static struct expr *test_pair(const struct pair *pair, bool is_one_access)
{
    struct expr *holds = NULL;
    if (are_interleaved(pair))
        return expr_int(type_int(), 1);
    if (pair->sides[0].address.offset && pair->sides[1].address.offset) {
        const struct stmt *loop = pair->loop->stmt;
        holds = key_decides(pair, (struct key){ expr_var(loop->var), loop->step });
        struct key_search search = { pair, NULL };
        if (!holds && (poly_any_atom(pair->sides[0].address.offset, try_quotient, &search) ||
                       poly_any_atom(pair->sides[0].address.offset, try_rotation, &search)))
            holds = search.holds;
        if (!is_one_access && !(holds && expr_is_int(holds, 1)))
            holds = condition_or(are_on_other_diagonals(pair), holds);
    }
    return is_one_access || (holds && expr_is_int(holds, 1))
               ? holds
               : condition_or(holds, never_meet(pair));
}

static struct access rewritten(const struct access *access, struct expr *lvalue)
{
    struct access copy = *access;
    if (lvalue == access->lvalue || !access->address.offset ||
        (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits))
        return copy;
    copy.lvalue = lvalue;
    copy.assumptions = g_ptr_array_new();
    copy.address = address_of_lvalue(lvalue, copy.assumptions);
    return copy.address.base == access->address.base || expr_is_lvalue(copy.address.base) ? copy
                                                                                          : *access;
}

static bool hides_counter(struct expr *atom, void *counter)
{
    return atom->kind != EXPR_VAR && expr_mentions(atom, counter);
}

/* A short inner loop whose counter picks among offsets, as in table[c] or c < 4 ? luma : chroma. */
static const struct stmt *choosing_loop(const struct access *access)
{
    for (const struct scope *scope = access->scope; scope->outer; scope = scope->outer) {
        const struct stmt *loop = scope->stmt;
        if (loop->kind == STMT_FOR && loop->lower->kind == EXPR_INT &&
            loop->upper->kind == EXPR_INT &&
            ABS(loop->upper->value - loop->lower->value) <= MAX_UNROLLED_TRIPS * loop->step &&
            poly_any_atom(access->address.offset, hides_counter, loop->var))
            return loop;
    }
    return NULL;
}

static struct expr *test_each_choice(const struct pair *pair, int side)
{
    if (side == 2)
        return test_pair(pair, false);
    const struct stmt *loop = choosing_loop(&pair->sides[side]);
    if (!loop)
        return test_each_choice(pair, side + 1);
    struct expr *holds = expr_int(type_int(), 1);
    for (int64_t value = loop->lower->value; holds && value < loop->upper->value;
         value += loop->step) {
        struct pair chosen = *pair;
        struct expr *lvalue =
            expr_substitute(pair->sides[side].lvalue, loop->var, expr_int(loop->var->type, value));
        chosen.sides[side] = rewritten(&pair->sides[side], constant_entries_folded(lvalue));
        holds = condition_and(holds, test_each_choice(&chosen, side + 1));
    }
    return holds;
}

static struct pair pair_of(const struct region *region, const struct access *a,
                           const struct access *b)
{
    return (struct pair){ region,
                          outermost_scope(a),
                          { rewritten(a, region_expand(region, a->lvalue)),
                            rewritten(b, region_expand(region, b->lvalue)) } };
}

struct expr *iterations_near(const struct region *region, const struct access *a,
                             const struct access *b, int distance)
{
    struct pair pair = pair_of(region, a, b);
    if (!pair.sides[0].address.offset || !pair.sides[1].address.offset)
        return NULL;
    const struct stmt *loop = pair.loop->stmt;
    struct key key = { expr_var(loop->var), loop->step * (distance + 1) };
    return condition_or(key_outruns_the_rest(&pair, key), never_meet(&pair));
}

struct expr *iterations_apart(const struct region *region, const struct access *a,
                              const struct access *b)
{
    /* The loop's bounds are read before it starts. */
    if (!a->scope || !b->scope)
        return expr_int(type_int(), 1);
    struct pair pair = pair_of(region, a, b);
    struct expr *holds = test_pair(&pair, a->lvalue == b->lvalue && a->scope == b->scope);
    if (!holds && (choosing_loop(&pair.sides[0]) || choosing_loop(&pair.sides[1])))
        holds = test_each_choice(&pair, 0);
    if (holds)
        return holds;
    /* A record's own count bounds its array more tightly, but says nothing of the next record. */
    struct access wide[] = { *a, *b };
    bool is_wider = access_widen_to_field(&wide[0]);
    is_wider |= access_widen_to_field(&wide[1]);
    return is_wider ? iterations_apart(region, &wide[0], &wide[1]) : NULL;
}

struct expr *diagonals_apart(const struct region *region, const struct access *a,
                             const struct access *b)
{
    if (!a->scope || !b->scope)
        return NULL;
    struct access a_row = array_row_load(a), b_row = array_row_load(b);
    struct pair rows = pair_of(region, &a_row, &b_row), pair = pair_of(region, a, b);
    struct expr *counter = expr_var(pair.loop->stmt->var);
    struct poly *by_row, *by_column, *rest;
    int64_t down, across;
    if (!poly_split(rows.sides[!a->is_write].address.offset, counter, &by_row, &rest) ||
        !poly_split(pair.sides[!a->is_write].address.offset, counter, &by_column, &rest) ||
        !poly_is_constant(by_row, &down) || !poly_is_constant(by_column, &across) || !down ||
        !across)
        return NULL;
    /* Each side becomes the number of its diagonal, which the writer's counter drops out of. */
    for (int i = 0; i < 2; i++) {
        struct access *side = &pair.sides[i];
        side->address.offset =
            poly_sub(poly_scale(side->address.offset, ABS(down)),
                     poly_scale(rows.sides[i].address.offset, down > 0 ? across : -across));
        side->size = poly_scale(side->size, ABS(down));
        side->assumptions = g_ptr_array_copy(side->assumptions, NULL, NULL);
        g_ptr_array_extend(side->assumptions, rows.sides[i].assumptions, NULL, NULL);
    }
    return never_meet(&pair);
}
