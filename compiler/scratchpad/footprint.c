/* What one access touches while a tile runs. */
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/window.h"

#include <math.h>

enum { GUESSED_VALUE = 256, MAX_LOOKUP_ENTRIES = 256 };

double tile_estimate(const struct tile *tile, const struct poly *value, int count)
{
    double middle =
        likely_value(tile->loop->lower, 0) + floor(tile->trips / 2) * (double)tile->loop->step;
    struct expr *first = expr_int(tile->first->type, (int64_t)middle);
    double sum = 0;
    for (int i = 0; i < value->count; i++) {
        double product = (double)value->terms[i].coefficient;
        for (int k = 0; k < value->terms[i].degree; k++) {
            struct expr *atom = expr_substitute(value->terms[i].atoms[k], tile->first, first);
            atom = expr_substitute(atom, tile->count, expr_int(tile->count->type, count));
            product *= likely_value(atom, GUESSED_VALUE);
        }
        sum += product;
    }
    return sum;
}

bool tile_is_constant(const struct tile *tile, const struct poly *value, int count, int64_t *result)
{
    struct expr *sized = expr_substitute(poly_to_expr(value, type_int64()), tile->count,
                                         expr_int(tile->count->type, count));
    return poly_is_constant(poly_from_expr(sized, NULL), result);
}

bool tile_moves(const struct tile *tile, const struct poly *value)
{
    return poly_mentions(value, tile->first) || poly_mentions(value, tile->count);
}

static struct lookup *lookup_by(struct stmt *loop, struct expr *atom, int64_t scale)
{
    if (loop->kind != STMT_FOR || loop->step != 1 || loop->lower->kind != EXPR_INT ||
        loop->upper->kind != EXPR_INT || !expr_mentions(atom, loop->var))
        return NULL;
    int64_t count = loop->upper->value - loop->lower->value;
    if (count <= 0 || count > MAX_LOOKUP_ENTRIES)
        return NULL;
    struct lookup lookup = { loop, atom, scale, arena_alloc(count * sizeof(int64_t)), (int)count };
    for (int i = 0; i < count; i++) {
        struct expr *counter = expr_int(loop->var->type, loop->lower->value + i);
        struct expr *entry = constant_entries_folded(expr_substitute(atom, loop->var, counter));
        if (entry->kind != EXPR_INT ||
            __builtin_mul_overflow(entry->value, scale, &lookup.offsets[i]) ||
            lookup.offsets[i] != (int32_t)lookup.offsets[i])
            return NULL;
    }
    return arena_copy(&lookup, sizeof lookup);
}

static void find_lookup(struct footprint *footprint)
{
    const struct poly *offset = footprint->offset;
    for (int i = 0; i < offset->count; i++) {
        const struct term *term = &offset->terms[i];
        if (term->degree != 1 || !expr_is_lvalue(term->atoms[0]) ||
            expr_is_register(term->atoms[0]))
            continue;
        struct poly *rest = poly_sub(offset, poly_of_term(term));
        for (const struct scope *scope = footprint->access->scope; scope; scope = scope->outer) {
            footprint->lookup = lookup_by(scope->stmt, term->atoms[0], term->coefficient);
            if (footprint->lookup && rest && !poly_mentions(rest, scope->stmt->var)) {
                footprint->offset = rest;
                return;
            }
        }
        footprint->lookup = NULL;
    }
}

static struct dimension *dimension_of(const struct tile *tile, struct stmt *loop)
{
    struct dimension dimension = { loop, poly_from_expr(loop->lower, NULL), NULL };
    if (loop->var == tile->loop->var) {
        dimension.count = poly_atom(expr_var(tile->count));
    } else {
        struct poly *span = poly_sub(poly_from_expr(loop->upper, NULL), dimension.lower);
        if (!span || poly_any_atom(span, expr_varies_in, tile->region))
            return NULL;
        int64_t length;
        if (loop->step == 1)
            dimension.count = span;
        else if (poly_is_constant(span, &length) && length > 0)
            dimension.count = poly_constant((length - 1) / loop->step + 1);
    }
    return dimension.count ? arena_copy(&dimension, sizeof dimension) : NULL;
}

static void find_dimensions(const struct tile *tile, struct footprint *footprint)
{
    GPtrArray *dimensions = g_ptr_array_new();
    struct poly *rest = footprint->offset, *stride;
    bool is_regular = footprint->access->certain;
    for (const struct scope *scope = footprint->access->scope; scope; scope = scope->outer) {
        struct stmt *loop = scope->stmt;
        struct dimension *dimension = loop->kind == STMT_FOR ? dimension_of(tile, loop) : NULL;
        if (!dimension) {
            is_regular = false;
            continue;
        }
        if (!rest || !poly_split(rest, expr_var(loop->var), &stride, &rest) || !stride || !rest ||
            poly_any_atom(stride, expr_varies_in, tile->region))
            return;
        rest = poly_add(rest, poly_mul(stride, dimension->lower));
        g_ptr_array_add(dimensions, dimension);
    }
    if (!rest || poly_any_atom(rest, expr_varies_in, tile->region))
        return;
    footprint->dimensions = dimensions;
    footprint->is_regular = is_regular;
    if (is_regular && (footprint->access->is_write || !footprint->access->address.object))
        FOR_EACH(struct dimension, dimension, dimensions)
            g_ptr_array_add(footprint->conditions, poly_plus(dimension->count, -1));
}

static double executions(const struct tile *tile, const struct scope *scope)
{
    double product = 1;
    for (; scope; scope = scope->outer)
        if (stmt_is_loop(scope->stmt) && scope->stmt->var != tile->loop->var)
            product *= stager_trips(tile->stager, scope->stmt);
    return product;
}

static int64_t constant_pitch(const struct poly *pitch)
{
    int64_t bytes;
    return pitch && poly_is_constant(pitch, &bytes) ? bytes : 0;
}

int64_t nearest_row(int64_t offset, const struct poly *pitch)
{
    int64_t bytes = constant_pitch(pitch);
    return bytes ? llround((double)offset / (double)bytes) : 0;
}

static struct bounds widen(struct bounds bounds, struct range range)
{
    return (struct bounds){ poly_plus(bounds.low, range.low), poly_plus(bounds.high, range.high) };
}

static void widen_by_lookup(const struct lookup *lookup, const struct poly *pitch, struct box *box)
{
    struct range rows = { INT64_MAX, INT64_MIN }, columns = rows;
    for (int i = 0; i < lookup->count; i++) {
        int64_t row = nearest_row(lookup->offsets[i], pitch);
        int64_t column = lookup->offsets[i] - row * constant_pitch(pitch);
        rows = range_union(rows, (struct range){ row, row });
        columns = range_union(columns, (struct range){ column, column });
    }
    box->rows = widen(box->rows, rows);
    box->columns = widen(box->columns, columns);
}

bool footprint_split(const struct tile *tile, const struct footprint *footprint,
                     const struct poly *pitch, int64_t anchor, struct member *member,
                     struct box *box)
{
    const struct poly *offset = footprint->offset;
    if (footprint->is_anywhere) {
        *member = (struct member){ footprint, poly_constant(0), footprint->offset };
        *box = (struct box){ { member->row, member->row }, footprint->bytes };
        return !pitch;
    }
    int64_t anchor_row = nearest_row(anchor, pitch);
    struct poly *row =
        poly_constant(anchor_row + nearest_row(poly_constant_part(offset) - anchor, pitch));
    for (int i = 0; pitch && i < offset->count; i++) {
        struct poly *rows = poly_divide(poly_of_term(&offset->terms[i]), pitch);
        if (rows && offset->terms[i].degree > 0)
            row = poly_add(row, rows);
    }
    *member = (struct member){ footprint, row,
                               pitch ? poly_sub(offset, poly_mul(row, pitch)) : footprint->offset };
    if (!member->row || !member->column)
        return false;
    const struct scope *scope = footprint->access->scope;
    box->rows = region_bounds(tile->region, scope, member->row, footprint->conditions);
    box->columns = widen(region_bounds(tile->region, scope, member->column, footprint->conditions),
                         (struct range){ 0, footprint->size - 1 });
    if (footprint->lookup)
        widen_by_lookup(footprint->lookup, pitch, box);
    return bounds_extent(box->rows) && bounds_extent(box->columns);
}

static bool is_vaguer_than_object(const struct tile *tile, const struct access *access,
                                  struct bounds bytes)
{
    const struct var *object = access->address.object;
    int64_t extent;
    if (!object || object->type->size <= 0)
        return false;
    return !bounds_extent(bytes) || (tile_is_constant(tile, bounds_extent(bytes), 1, &extent) &&
                                     extent > object->type->size);
}

/* A region lists an access through a pointer once for each thing that it may be derived from. */
static bool has_one_base(const struct tile *tile, const struct access *access)
{
    FOR_EACH(struct access, other, tile->region->accesses)
        if (other->lvalue == access->lvalue && other->address.base != access->address.base)
            return false;
    return true;
}

/* All that is known is which variable it is in. */
static struct footprint *anywhere(const struct tile *tile, const struct access *access,
                                  int64_t size)
{
    struct address own = address_of_lvalue(access->lvalue, NULL);
    struct expr *shift = expr_binary(OP_SUB, main_address(own.base, poly_constant(0)),
                                     main_address(access->address.base, poly_constant(0)));
    struct footprint footprint = {
        .access = access,
        .size = size,
        .offset =
            own.base == access->address.base ? own.offset : poly_add(own.offset, poly_atom(shift)),
        .bytes = { poly_constant(0), poly_constant(access->address.object->type->size - 1) },
        .is_anywhere = true,
        .conditions = g_ptr_array_new(),
        .executions = executions(tile, access->scope),
    };
    return footprint.offset ? arena_copy(&footprint, sizeof footprint) : NULL;
}

static struct bounds bytes_of(const struct tile *tile, struct footprint *footprint)
{
    if (!footprint->offset)
        return (struct bounds){ NULL, NULL };
    if (!footprint->access->is_write)
        find_lookup(footprint);
    struct access plain = *footprint->access;
    plain.address.offset = footprint->offset;
    struct box box = { .columns = region_footprint(tile->region, &plain, footprint->conditions) };
    if (footprint->lookup)
        widen_by_lookup(footprint->lookup, NULL, &box);
    return box.columns;
}

/* As the sign of x - width / 2 is. Such a window would be refused for tile after tile. */
static bool fails_for_much_of_loop(const struct tile *tile, const GPtrArray *conditions)
{
    enum { TOLERATED_PART = 4, KNOWN_LIMIT = 1 << 26 };
    FOR_EACH(struct poly, condition, conditions) {
        struct range range = poly_range(condition);
        if (poly_mentions(condition, tile->first) && range.low > -KNOWN_LIMIT &&
            range.low < MIN(-1, -(range.high / TOLERATED_PART)))
            return true;
    }
    return false;
}

struct footprint *footprint_find(const struct tile *tile, const struct access *access)
{
    struct footprint *footprint = NEW(struct footprint);
    footprint->access = access;
    footprint->offset = access->address.offset;
    if (!poly_is_constant(access->size, &footprint->size) ||
        !region_is_invariant(tile->region, access->address.base) || !has_one_base(tile, access))
        return NULL;
    footprint->conditions = g_ptr_array_new();
    footprint->bytes = bytes_of(tile, footprint);
    if (fails_for_much_of_loop(tile, footprint->conditions))
        footprint->bytes = (struct bounds){ NULL, NULL };
    /* Then the bytes are those of a record's whole member array. */
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    footprint->is_anywhere =
        bounds_extent(footprint->bytes) && !footprint->lookup &&
        !bounds_extent(region_bounds(tile->region, access->scope, footprint->offset, hopes));
    if (is_vaguer_than_object(tile, access, footprint->bytes))
        return anywhere(tile, access, footprint->size);
    if (!bounds_extent(footprint->bytes))
        return NULL;
    if (!footprint->is_anywhere)
        find_dimensions(tile, footprint);
    footprint->executions = executions(tile, access->scope);
    return footprint;
}
