/* Bounds a polynomial by replacing its variant atoms, one by one, with their own bounds. Counters
 * go last and innermost first, since the bounds of one may hold those around it. */
#include "compiler/analysis/region.h"

enum { MAX_STEPS = 400 };

struct bounding {
    const struct region *region;
    const struct scope *scope, *kept;
    GPtrArray *assumptions;
    int *steps_left;
    const struct stmt *stmt; /* where the value is computed, if that is known */
    int settings_followed;
};

static const struct scope *scope_of_counter(const struct scope *scope, const struct expr *atom)
{
    for (; scope && atom->kind == EXPR_VAR; scope = scope->outer)
        if (scope->stmt->kind == STMT_FOR && scope->stmt->var == atom->var)
            return scope;
    return NULL;
}

static bool varies_within(struct expr *expr, void *data)
{
    const struct bounding *state = data;
    return expr->kind == EXPR_VAR && !scope_of_counter(state->kept, expr) &&
           (g_hash_table_contains(state->region->declared, expr->var) ||
            g_hash_table_contains(state->region->assigned, expr->var));
}

bool region_is_fixed_within(const struct region *region, const struct scope *kept,
                            struct expr *expr)
{
    if (!kept)
        return region_is_invariant(region, expr);
    return !expr_any(expr, varies_within, &(struct bounding){ .region = region, .kept = kept }) &&
           region_keeps(region, expr);
}

static struct poly *bound(const struct bounding *state, const struct poly *value, bool high);

static struct bounding throughout(const struct bounding *state)
{
    struct bounding whole = *state;
    whole.kept = NULL;
    return whole;
}

/* Proves, or else assumes, that a polynomial is never negative here. */
static bool assume(const struct bounding *state, const struct poly *value)
{
    if (poly_range(value).low >= 0)
        return true;
    struct bounding whole = throughout(state);
    struct poly *least = bound(&whole, value, false);
    if (poly_range(least).low >= 0)
        return true;
    if (!least || !state->assumptions || !poly_is_plausible(least))
        return false;
    g_ptr_array_add(state->assumptions, least);
    return true;
}

static struct poly *convert(const struct bounding *state, struct expr *expr)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct poly *poly = poly_from_expr(expr, needs);
    FOR_EACH(struct poly, need, needs)
        if (!assume(state, need))
            return expr->type->size == 8 && !expr->type->is_signed ? NULL
                                                                   : poly_from_expr(expr, NULL);
    return poly;
}

static struct poly *bound_expr(const struct bounding *state, struct expr *expr, bool high)
{
    return bound(state, convert(state, expr), high);
}

/* What a condition says of an atom, if that is `current` moved by a constant, or there is none. */
static struct poly *tighten(const struct bounding *state, struct expr *condition, bool holds,
                            struct expr *atom, struct poly *current, bool high)
{
    if (condition->op == OP_NOT)
        return tighten(state, condition->operands[0], !holds, atom, current, high);
    if (condition->op == (holds ? OP_LOGICAL_AND : OP_LOGICAL_OR)) {
        current = tighten(state, condition->operands[0], holds, atom, current, high);
        return tighten(state, condition->operands[1], holds, atom, current, high);
    }
    if (!op_is_comparison(condition->op) || condition->operands[0]->type->kind != TYPE_INT ||
        (condition->operands[0]->type->size == 8 && !condition->operands[0]->type->is_signed))
        return current;
    enum op op = holds ? condition->op : op_negated(condition->op);
    struct poly *factor, *rest;
    int64_t sign, gain;
    struct poly *difference = poly_sub(poly_from_expr(condition->operands[0], NULL),
                                       poly_from_expr(condition->operands[1], NULL));
    if (!poly_split(difference, atom, &factor, &rest) || !poly_is_constant(factor, &sign) ||
        ABS(sign) != 1 ||
        !region_is_fixed_within(state->region, NULL, poly_to_expr(rest, type_int64())))
        return current;
    /* atom op limit */
    op = sign > 0 ? op : op_mirrored(op);
    struct poly *limit = poly_scale(rest, -sign);
    if (op == OP_NE)
        return poly_equal(limit, current) ? poly_plus(current, high ? -1 : 1) : current;
    if (op != OP_EQ && high != (op == OP_LT || op == OP_LE))
        return current;
    limit = poly_plus(limit, op == OP_LT ? -1 : op == OP_GT);
    bool is_tighter =
        poly_is_constant(poly_sub(limit, current), &gain) && (high ? gain < 0 : gain > 0);
    return !current || is_tighter ? limit : current;
}

static struct poly *tighten_by_branches(const struct bounding *state, struct expr *atom,
                                        struct poly *current, bool high)
{
    for (const struct scope *scope = state->scope; scope; scope = scope->outer)
        if (scope->stmt->kind == STMT_IF)
            current = tighten(state, scope->stmt->value, !scope->in_else, atom, current, high);
    return current;
}

struct change_search {
    struct expr *var, *copy;
    const struct stmt *until;
    bool is_intact;
};

static bool reaches_use(struct stmt *stmt, void *data)
{
    struct change_search *search = data;
    search->is_intact = search->copy ? stmt->target == search->copy : stmt == search->until;
    return search->is_intact || stmt->target == search->var ||
           (stmt_is_loop(stmt) && stmt_assigns(stmt, search->var->var));
}

/* As for `n` in  if (n < room) out[n++] = x;  where the variable, or the one that it is a copy of,
 * has not changed since the test. */
static struct poly *tested_bound(const struct bounding *state, struct expr *atom, bool high)
{
    struct expr *source = g_hash_table_lookup(state->region->definitions, atom->var);
    bool is_copy = source && expr_is_register(source);
    struct poly *found = NULL;
    for (const struct scope *scope = state->scope; scope && !found; scope = scope->outer) {
        struct change_search search = { is_copy ? source : atom, is_copy ? atom : NULL, state->stmt,
                                        false };
        if (scope->stmt->kind != STMT_IF)
            continue;
        stmt_any(scope->in_else ? scope->stmt->otherwise : scope->stmt->body, reaches_use, &search);
        if (search.is_intact)
            found = tighten(state, scope->stmt->value, !scope->in_else, search.var, NULL, high);
    }
    return found;
}

static struct poly *counter_bound(const struct bounding *state, const struct scope *scope,
                                  bool high)
{
    const struct stmt *loop = scope->stmt;
    struct bounding outside = *state;
    outside.scope = scope->outer;
    struct poly *lower = convert(&outside, loop->lower);
    if (!high)
        return lower;
    struct poly *last = poly_plus(convert(&outside, loop->upper), -1);
    struct expr *span = poly_to_expr(poly_sub(last, lower), type_int64());
    if (loop->step == 1 || !span || !region_is_invariant(state->region, span))
        return last;
    struct poly *steps = poly_from_expr(expr_binary_int(OP_FLOOR_DIV, span, loop->step), NULL);
    return poly_add(lower, poly_scale(steps, loop->step));
}

static struct poly *extreme_of(const struct poly *a, const struct poly *b, bool high)
{
    struct range difference = poly_range(poly_sub(a, b));
    if (!a || !b)
        return NULL;
    if (difference.low >= 0 || difference.high <= 0)
        return (struct poly *)((difference.low >= 0) == high ? a : b);
    return poly_atom(expr_binary(high ? OP_MAX : OP_MIN, poly_to_expr(a, type_int64()),
                                 poly_to_expr(b, type_int64())));
}

static bool follows_leader(const struct bounding *state, const struct poly *value)
{
    return value && state->region->leader && poly_mentions(value, state->region->leader);
}

/* In  v < low ? low : ...  the side `low` is above v, whose lower bound will do for it. */
static struct poly *side_bound(const struct bounding *state, struct expr *atom, int side, bool high)
{
    struct expr *value = atom->operands[atom->count - 2 + side], *test = atom->operands[0];
    struct poly *own = bound_expr(state, value, high);
    if (!state->region->leader || follows_leader(state, own) || atom->kind != EXPR_SELECT ||
        test->op < OP_LT || test->op > OP_GE || test->operands[0]->type->kind != TYPE_INT)
        return own;
    enum op op = side ? op_negated(test->op) : test->op;
    bool is_first_lower = op == OP_LT || op == OP_LE;
    struct expr *lower = test->operands[!is_first_lower], *upper = test->operands[is_first_lower];
    /* As in  v >= n ? n - 1 : v. */
    struct poly *margin =
        poly_sub(poly_from_expr(value, NULL), poly_from_expr(high ? lower : upper, NULL));
    struct poly *other = poly_is_constant(margin, NULL)
                             ? poly_add(bound_expr(state, high ? upper : lower, high), margin)
                             : NULL;
    return follows_leader(state, other) ? other : own;
}

/* As for max(i, 0), where the loop starts i at 1. */
static bool never_falls_to_constant(const struct bounding *state, struct expr *atom)
{
    if (atom->op != OP_MAX || atom->operands[1]->kind != EXPR_INT || !atom->type->is_signed)
        return false;
    struct bounding sure = throughout(state);
    sure.assumptions = NULL;
    return poly_range(bound_expr(&sure, atom->operands[0], false)).low >= atom->operands[1]->value;
}

static struct poly *choice_bound(const struct bounding *state, struct expr *atom, bool high)
{
    struct expr *a = atom->operands[atom->count - 2], *b = atom->operands[atom->count - 1];
    if (high && never_falls_to_constant(state, atom))
        return convert(state, a);
    if (atom->op == (high ? OP_MIN : OP_MAX)) {
        /* Either will do. The one that moves with the loops is the tighter for one iteration. */
        bool prefers_b = region_is_invariant(state->region, state->kept ? a : b);
        struct poly *first = bound_expr(state, prefers_b ? b : a, high);
        if (first && (!state->region->leader || follows_leader(state, first)))
            return first;
        struct poly *second = bound_expr(state, prefers_b ? a : b, high);
        return !first || follows_leader(state, second) ? second : first;
    }
    return extreme_of(side_bound(state, atom, 0, high), side_bound(state, atom, 1, high), high);
}

static struct poly *quotient_bound(const struct bounding *state, struct expr *atom, bool high)
{
    struct expr *dividend = atom->operands[0], *by = atom->operands[1];
    if (!region_is_invariant(state->region, by) || (atom->op == OP_SHR && by->kind != EXPR_INT))
        return NULL;
    struct poly *divisor = convert(state, by);
    if (atom->op != OP_SHR && !assume(state, poly_plus(divisor, -1)))
        return NULL;
    if (atom->op == OP_MOD) {
        bool is_positive =
            high || !atom->type->is_signed || assume(state, convert(state, dividend));
        return high          ? poly_plus(divisor, -1)
               : is_positive ? poly_constant(0)
                             : poly_plus(poly_scale(divisor, -1), 1);
    }
    struct expr *extreme = poly_to_expr(bound_expr(state, dividend, high), type_int64());
    if (!extreme || (dividend->type->size == 8 && !dividend->type->is_signed &&
                     !assume(state, convert(state, dividend))))
        return NULL;
    by = poly_to_expr(divisor, type_int64());
    return poly_from_expr(
        expr_binary(atom->op, extreme, atom->op == OP_SHR ? by : expr_binary_int(OP_MAX, by, 1)),
        NULL);
}

/* A loop around a computed place, as over a splat's pixels, is confined by its tests alone. */
static struct poly *tested_counter_bound(const struct bounding *state, const struct scope *loop,
                                         struct expr *atom, bool high)
{
    struct poly *own = counter_bound(state, loop, high);
    struct poly *tested = tighten_by_branches(state, atom, NULL, high);
    int steps_left = MAX_STEPS / 8;
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    struct bounding trial = *state;
    trial.assumptions = state->assumptions ? unused : NULL;
    trial.steps_left = &steps_left;
    bool is_boundless = tested && !bound(&trial, own, high) && steps_left >= 0;
    return is_boundless ? tested : tighten_by_branches(state, atom, own, high);
}

static struct poly *symbolic_bound(const struct bounding *state, struct expr *atom, bool high)
{
    const struct scope *loop = scope_of_counter(state->scope, atom);
    if (loop)
        return tested_counter_bound(state, loop, atom, high);
    struct expr *expanded = region_expand(state->region, atom);
    /* Only a test can bound what was rounded from floating point. */
    bool is_rounded = expanded->kind == EXPR_CAST &&
                      expanded->operands[0]->type->kind == TYPE_FLOAT &&
                      !region_is_fixed_within(state->region, state->kept, expanded);
    if (expanded != atom && !is_rounded)
        return convert(state, expanded);
    if (expr_is_register(atom))
        return tested_bound(state, atom, high);
    if (atom->kind == EXPR_SELECT || atom->op == OP_MIN || atom->op == OP_MAX)
        return choice_bound(state, atom, high);
    if (atom->op == OP_DIV || atom->op == OP_FLOOR_DIV || atom->op == OP_MOD || atom->op == OP_SHR)
        return quotient_bound(state, atom, high);
    if (atom->op == OP_AND && region_is_invariant(state->region, atom->operands[1])) {
        struct poly *mask = convert(state, atom->operands[1]);
        return !assume(state, mask) ? NULL : high ? mask : poly_constant(0);
    }
    return NULL;
}

/* The extreme of all that a variable of the tree's own is given, as for the place of a minimum. */
static struct poly *assigned_bound(const struct bounding *state, struct expr *atom, bool high)
{
    enum { MAX_FOLLOWED = 2 };
    if (state->settings_followed == MAX_FOLLOWED ||
        !g_hash_table_contains(state->region->declared, atom->var))
        return NULL;
    struct poly *extreme = NULL;
    FOR_EACH(struct access, setting, state->region->settings)
        if (setting->lvalue == atom &&
            (setting->stmt->kind != STMT_ASSIGN || expr_mentions(setting->stmt->value, atom->var)))
            return NULL;
    FOR_EACH(struct access, setting, state->region->settings) {
        if (setting->lvalue != atom)
            continue;
        struct bounding there = throughout(state);
        there.scope = setting->scope;
        there.stmt = setting->stmt;
        there.settings_followed++;
        struct poly *own = bound_expr(&there, setting->stmt->value, high);
        if (!(extreme = extreme ? extreme_of(extreme, own, high) : own))
            return NULL;
    }
    return extreme;
}

static bool always_leaves(const struct stmt *block)
{
    const struct stmt *last = block->children->len ? block_last(block) : NULL;
    return last && last->kind == STMT_LEAVE && !stmt_jumps_to((struct stmt *)block, block);
}

/* Follows the way from `tree` to the statement, past tests such as  if (place < 0) break. */
static struct poly *tighten_on_the_way(const struct bounding *state, struct stmt *tree,
                                       struct expr *atom, struct poly *loose, bool high)
{
    struct poly *current = loose;
    while (tree && tree != state->stmt) {
        struct stmt *next = NULL;
        FOR_EACH_STMT(child, tree) {
            if (next || stmt_contains(child, state->stmt))
                next = next ? next : child;
            else if (stmt_assigns(child, atom->var))
                current = loose;
            else if (tree->kind == STMT_BLOCK && child->kind == STMT_IF &&
                     always_leaves(child->body))
                current = tighten(state, child->value, false, atom, current, high);
        }
        if (next && tree->kind == STMT_IF)
            current = tighten(state, tree->value, next == tree->body, atom, current, high);
        if (next && stmt_is_loop(next) && stmt_assigns(next, atom->var))
            current = loose;
        tree = next;
    }
    return tree ? current : loose;
}

/* A range knows no relations: to it, j = i - k may be negative although k stops at i. */
static struct poly *range_bound(const struct bounding *state, struct expr *atom, int64_t limit,
                                bool high)
{
    int steps_left = MAX_STEPS / 8;
    struct bounding sure = *state;
    sure.assumptions = NULL;
    sure.steps_left = &steps_left;
    if (!high && limit < 0)
        limit = MAX(limit, poly_range(assigned_bound(&sure, atom, false)).low);
    return poly_constant(limit);
}

static struct poly *atom_bound(const struct bounding *state, struct expr *atom, bool high)
{
    enum { USEFUL_LIMIT = 1 << 26 };
    struct poly *symbolic = symbolic_bound(state, atom, high);
    if (symbolic && scope_of_counter(state->scope, atom))
        return symbolic;
    struct range range = range_of_expr(atom);
    int64_t limit = high ? range.high : range.low;
    bool is_useful = limit > -USEFUL_LIMIT && limit < USEFUL_LIMIT;
    if (!symbolic && expr_is_register(atom)) {
        struct poly *loose =
            is_useful ? range_bound(state, atom, limit, high) : assigned_bound(state, atom, high);
        return loose && state->stmt
                   ? tighten_on_the_way(state, state->region->tree, atom, loose, high)
                   : loose;
    }
    if (!is_useful)
        return symbolic;
    /* A definition is worth more than a range only if it can itself be bounded. */
    return symbolic && bound(state, symbolic, high) ? symbolic : poly_constant(limit);
}

static int depth_of(const struct scope *scope)
{
    return scope ? 1 + depth_of(scope->outer) : 0;
}

static struct expr *next_atom(const struct bounding *state, const struct poly *value)
{
    struct expr *best = NULL;
    int best_depth = 0;
    for (int i = 0; i < value->count; i++)
        for (int k = 0; k < value->terms[i].degree; k++) {
            struct expr *atom = value->terms[i].atoms[k];
            int depth = depth_of(scope_of_counter(state->scope, atom));
            if (region_is_fixed_within(state->region, state->kept, atom))
                continue;
            if (depth == 0)
                return atom;
            best = depth > best_depth ? atom : best;
            best_depth = MAX(depth, best_depth);
        }
    return best;
}

static struct poly *bound(const struct bounding *state, const struct poly *value, bool high)
{
    for (struct expr *atom; value && (atom = next_atom(state, value));) {
        struct poly *factor, *rest;
        if (--*state->steps_left < 0 || !poly_split(value, atom, &factor, &rest))
            return NULL;
        bool rises = factor->terms[factor->count - 1].coefficient > 0;
        if (poly_range(factor).high <= 0)
            rises = false;
        else if (poly_range(factor).low >= 0)
            rises = true;
        else if (!assume(state, poly_scale(factor, rises ? 1 : -1)))
            return NULL;
        value = poly_add(poly_mul(factor, atom_bound(state, atom, high == rises)), rest);
    }
    return (struct poly *)value;
}

struct bounds region_bounds_within(const struct region *region, const struct scope *scope,
                                   const struct scope *kept, const struct poly *value,
                                   GPtrArray *assumptions)
{
    int steps_left = MAX_STEPS;
    struct bounding state = { region, scope, kept, assumptions, &steps_left, NULL, 0 };
    struct poly *low = bound(&state, value, false);
    return (struct bounds){ low, bound(&state, value, true) };
}

struct bounds region_bounds(const struct region *region, const struct scope *scope,
                            const struct poly *value, GPtrArray *assumptions)
{
    return region_bounds_within(region, scope, NULL, value, assumptions);
}

struct poly *bounds_extent(struct bounds bounds)
{
    return poly_plus(poly_sub(bounds.high, bounds.low), 1);
}

static struct bounds subscripted_footprint(const struct region *region, const struct access *access,
                                           const struct scope *kept, GPtrArray *assumptions)
{
    int steps_left = MAX_STEPS;
    struct bounding state = {
        region, access->scope, kept, assumptions, &steps_left, access->stmt, 0
    };
    FOR_EACH(struct poly, need, access->assumptions)
        if (!assume(&state, need))
            return (struct bounds){ NULL, NULL };
    struct poly *last = poly_plus(poly_add(access->address.offset, access->size), -1);
    struct poly *low = bound(&state, access->address.offset, false);
    return (struct bounds){ low, bound(&state, last, true) };
}

bool field_is_open_ended(const struct expr *member)
{
    for (; member->kind == EXPR_MEMBER; member = member->operands[0]) {
        const struct type *record = member->operands[0]->type;
        if (!record->is_union && member->field != &record->fields[record->count - 1])
            return false;
    }
    return member->kind == EXPR_INDEX && expr_is_int(member->operands[1], 0);
}

/* The array in a record that an lvalue's last subscripts stay in, or NULL. */
static struct expr *enclosing_field(struct expr *lvalue)
{
    bool is_subscripted = false;
    for (;; lvalue = lvalue->operands[0]) {
        if (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind == TYPE_ARRAY)
            is_subscripted = true;
        else if (lvalue->kind != EXPR_MEMBER || lvalue->operands[0]->type->is_union)
            return NULL;
        else if (is_subscripted)
            return lvalue->type->count > 1 && !field_is_open_ended(lvalue) ? lvalue : NULL;
    }
}

bool access_widen_to_field(struct access *access)
{
    struct expr *field = enclosing_field(access->lvalue);
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    /* Callers may ask about other offsets than the lvalue's own. */
    if (!field || access->stmt->kind == STMT_CALL ||
        !poly_equal(access->size, poly_constant(access->lvalue->type->size)) ||
        !poly_equal(access->address.offset, address_of_lvalue(access->lvalue, ignored).offset))
        return false;
    access->lvalue = field;
    access->assumptions = g_ptr_array_new();
    access->address = address_of_lvalue(field, access->assumptions);
    access->size = poly_constant(field->type->size);
    return true;
}

struct bounds region_footprint_within(const struct region *region, const struct access *access,
                                      const struct scope *kept, GPtrArray *assumptions)
{
    guint known = assumptions ? assumptions->len : 0;
    struct bounds bytes = subscripted_footprint(region, access, kept, assumptions);
    struct access whole = *access;
    if (!enclosing_field(access->lvalue) ||
        (bytes.low && bytes.high && !expr_reads_memory(expr_address(access->lvalue))) ||
        !access_widen_to_field(&whole))
        return bytes;
    g_autoptr(GPtrArray) field_assumptions = g_ptr_array_new();
    struct bounds wider =
        region_footprint_within(region, &whole, kept, assumptions ? field_assumptions : NULL);
    struct poly *saved = poly_sub(poly_sub(bytes.high, bytes.low), poly_sub(wider.high, wider.low));
    if (!wider.low || !wider.high || (bytes.low && bytes.high && poly_range(saved).low <= 0))
        return bytes;
    if (assumptions) {
        g_ptr_array_set_size(assumptions, (gint)known);
        g_ptr_array_extend(assumptions, field_assumptions, NULL, NULL);
    }
    return wider;
}

struct bounds region_footprint(const struct region *region, const struct access *access,
                               GPtrArray *assumptions)
{
    return region_footprint_within(region, access, NULL, assumptions);
}

struct bounds bounds_union(struct bounds a, struct bounds b)
{
    return (struct bounds){ extreme_of(a.low, b.low, false), extreme_of(a.high, b.high, true) };
}

/* As  x & 15  and a hash do, whatever they are computed from. */
static bool takes_all_its_values(struct expr *expr)
{
    struct range range = range_of_expr(expr), any = range_of_type(expr->type);
    return expr->op == OP_AND
               ? range.high >= 0 && expr_is_int(expr->operands[1], range.high)
               : !expr->type->is_signed && range.low == any.low && range.high == any.high;
}

/* Whether the bounds of an expression may rest on signed arithmetic that overflows. */
static bool may_overflow(const struct region *region, const struct scope *scope, struct expr *expr,
                         GHashTable *followed)
{
    if (expr->type->kind == TYPE_INT && takes_all_its_values(expr))
        return false;
    if (expr_is_register(expr) && g_hash_table_add(followed, expr->var))
        FOR_EACH(struct access, setting, region->settings)
            if (setting->lvalue == expr &&
                may_overflow(region, setting->scope, setting->stmt->value, followed))
                return true;
    for (int i = 0; i < expr->count; i++)
        if (may_overflow(region, scope, expr->operands[i], followed))
            return true;
    if (expr->type->kind != TYPE_INT || !expr->type->is_signed ||
        (expr->op != OP_ADD && expr->op != OP_SUB && expr->op != OP_MUL && expr->op != OP_SHL &&
         expr->op != OP_NEGATE))
        return false;
    struct bounds value = region_bounds(region, scope, poly_from_expr(expr, NULL), NULL);
    return poly_range(value.low).low <= type_min(expr->type) ||
           poly_range(value.high).high >= type_max(expr->type);
}

struct bounds region_footprint_unreached(const struct region *region, const struct access *access)
{
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);
    return may_overflow(region, access->scope, access->lvalue, followed)
               ? (struct bounds){ NULL, NULL }
               : subscripted_footprint(region, access, NULL, NULL);
}
