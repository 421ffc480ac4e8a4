#include "compiler/analysis/arrays.h"

#include "compiler/analysis/pointsto.h"

struct access array_row_load(const struct access *access)
{
    struct access load = *access;
    load.lvalue = access->address.base;
    load.is_write = false;
    load.assumptions = g_ptr_array_new();
    load.address = address_of_lvalue(load.lvalue, load.assumptions);
    load.size = poly_constant(load.lvalue->type->size);
    return load;
}

/* Whether only a store through another base could change an entry. The entry's load is an access
 * too, so such a store is found, or guarded against, like any other overlap. */
static bool changes_by_overlap_only(const struct region *region, struct expr *entry,
                                    struct expr *table)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && (access->address.base == table || access->stmt->kind == STMT_CALL ||
                                 type_holds_pointer(access->lvalue->type)))
            return false;
    return region->calls->len == 0 && !expr_reads_memory(expr_address(entry));
}

/* The table that a base is loaded from, or NULL. */
static struct expr *table_of(const struct region *region, struct expr *base)
{
    if (!expr_is_lvalue(base) || expr_is_register(base))
        return NULL;
    struct expr *table = address_of_lvalue(base, NULL).base;
    bool is_kept = region_keeps(region, base) || changes_by_overlap_only(region, base, table);
    return is_kept && region_is_invariant(region, table) ? table : NULL;
}

/* For cube[i][j]: the cube, if all its planes and rows are blocks of their own. */
static struct expr *deep_table_of(const struct region *region, struct expr *base)
{
    if (base->kind != EXPR_INDEX || !region_keeps(region, base))
        return NULL;
    struct expr *plane = address_of_lvalue(base, NULL).base;
    return plane->kind == EXPR_INDEX && is_sole_pointer(base) && is_sole_pointer(plane)
               ? table_of(region, plane)
               : NULL;
}

GPtrArray *arrays_of(const struct region *region)
{
    GPtrArray *arrays = g_ptr_array_new();
    FOR_EACH(struct access, access, region->accesses) {
        if (access->is_own)
            continue;
        struct expr *table = table_of(region, access->address.base);
        bool is_deep = !table && (table = deep_table_of(region, access->address.base));
        struct expr *base = table ? table : access->address.base;
        const struct field *field =
            table && access->address.base->kind == EXPR_MEMBER ? access->address.base->field : NULL;
        struct array *found = NULL;
        FOR_EACH(struct array, array, arrays)
            if (array->base == base && array->is_table == (table != NULL) &&
                array->field == field && array->is_deep == is_deep)
                found = array;
        if (!found) {
            found = NEW(struct array);
            *found = (struct array){ base,    table != NULL, field,
                                     is_deep, table != NULL, .accesses = g_ptr_array_new() };
            g_ptr_array_add(arrays, found);
        }
        found->is_written |= access->is_write;
        found->has_own_rows = found->has_own_rows && is_sole_pointer(access->address.base) &&
                              region_keeps(region, access->address.base);
        g_ptr_array_add(found->accesses, access);
    }
    return arrays;
}

static bool is_assigned(struct expr *expr, void *region)
{
    return expr->kind == EXPR_VAR &&
           g_hash_table_contains(((struct region *)region)->assigned, expr->var);
}

static bool can_join(const struct region *region, const struct access *access)
{
    return access->address.offset && poly_is_constant(access->size, NULL) &&
           !access->assumptions->len && !expr_any(access->lvalue, is_assigned, (void *)region) &&
           access->stmt->kind != STMT_CALL;
}

static bool join(struct access *known, const struct access *access)
{
    enum { MAX_DISTANCE = 256 };
    int64_t distance;
    if (known->scope != access->scope || known->address.base != access->address.base ||
        !poly_is_constant(poly_sub(access->address.offset, known->address.offset), &distance) ||
        ABS(distance) > MAX_DISTANCE)
        return false;
    int64_t end = MAX(poly_constant_part(known->size), distance + poly_constant_part(access->size));
    if (distance < 0) {
        known->lvalue = access->lvalue;
        known->address = access->address;
    }
    known->size = poly_constant(end - MIN(distance, 0));
    known->is_write |= access->is_write;
    return true;
}

GPtrArray *accesses_joined(const struct region *region, const GPtrArray *accesses)
{
    GPtrArray *joined = g_ptr_array_new();
    FOR_EACH(struct access, access, accesses) {
        bool is_joined = false, is_plain = can_join(region, access);
        FOR_EACH(struct access, known, joined)
            is_joined = is_joined || (is_plain && can_join(region, known) && join(known, access));
        if (!is_joined)
            g_ptr_array_add(joined, arena_copy(access, sizeof *access));
    }
    return joined;
}

static const struct access *first_access(const struct array *array)
{
    return array->accesses->pdata[0];
}

static const struct object_set *storage_of(const struct array *array)
{
    return pointsto_targets(first_access(array)->address.base);
}

bool arrays_may_overlap(const struct array *a, const struct array *b)
{
    struct var *x = first_access(a)->address.object, *y = first_access(b)->address.object;
    if (x && y)
        return x == y;
    struct var *named = x ? x : y;
    if (named && ((named->storage == STORAGE_LOCAL && !named->address_taken) ||
                  (named->is_const && named->storage != STORAGE_LOCAL)))
        return false;
    return pointsto_overlap(storage_of(a), storage_of(b));
}

struct bounds array_footprint(const struct region *region, const struct array *array,
                              GPtrArray *needs)
{
    struct bounds all = { NULL, NULL };
    FOR_EACH(struct access, access, array->accesses) {
        struct bounds bytes = region_footprint(region, access, needs);
        all = access_at ? bounds_union(all, bytes) : bytes;
    }
    return all;
}

static void measure(const struct region *region, struct array *array)
{
    if (array->is_measured)
        return;
    array->is_measured = true;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    array->bytes = array_footprint(region, array, needs);
    FOR_EACH(struct access, access, array->accesses) {
        if (array->is_table) {
            struct access load = array_row_load(access);
            struct bounds rows = region_footprint(region, &load, needs);
            array->rows = access_at ? bounds_union(array->rows, rows) : rows;
            g_ptr_array_unref(load.assumptions);
        }
    }
    struct var *object = first_access(array)->address.object;
    if (object && object->type->size > 0 && !array->is_table &&
        !(array->bytes.low && array->bytes.high)) {
        array->bytes = (struct bounds){ poly_constant(0), poly_constant(object->type->size - 1) };
        g_ptr_array_set_size(needs, 0);
    }
    bool is_bounded = array->bytes.low && array->bytes.high &&
                      region_is_invariant(region, array->base) &&
                      (!array->is_table || (array->rows.low && array->rows.high));
    array->measure_holds = is_bounded ? condition_all_nonnegative(needs) : NULL;
}

struct expr *address_plus(struct expr *base, const struct poly *offset)
{
    struct expr *address = expr_cast(type_integer((int)base->type->size, false), base);
    return expr_binary(OP_ADD, expr_cast(type_int64(), address),
                       poly_to_expr(offset, type_int64()));
}

/* A pointer that is always to the start of an object: another such pointer is equal or apart. */
static bool starts_its_object(const struct region *region, const struct array *array)
{
    const struct object_set *storage = pointsto_targets(array->base);
    return storage && !storage->inside && region_is_invariant(region, array->base);
}

struct expr *arrays_apart(const struct region *region, struct array *a, struct array *b)
{
    bool has_table = a->is_table || b->is_table;
    if (has_table && !(a->has_own_rows && b->has_own_rows && a->is_deep == b->is_deep))
        return NULL;
    if (has_table && !pointsto_overlap(pointsto_targets(a->base), pointsto_targets(b->base)))
        return expr_int(type_int(), 1);
    if (starts_its_object(region, a) && starts_its_object(region, b)) {
        struct expr *differ = expr_binary(OP_NE, a->base, expr_cast(a->base->type, b->base));
        if (!expr_is_int(differ, 0) && !(has_table && a->base == b->base))
            return differ;
    }
    if (has_table)
        return NULL;
    measure(region, a);
    measure(region, b);
    if (!a->measure_holds || !b->measure_holds)
        return NULL;
    struct expr *a_first = expr_binary(OP_LT, address_plus(a->base, a->bytes.high),
                                       address_plus(b->base, b->bytes.low));
    struct expr *b_first = expr_binary(OP_LT, address_plus(b->base, b->bytes.high),
                                       address_plus(a->base, a->bytes.low));
    return condition_and(condition_and(a->measure_holds, b->measure_holds),
                         condition_or(a_first, b_first));
}

/* The distance between the entries that the region reads from a table, or 0 if that is not plain.
 */
static int64_t entry_stride(const struct array *array)
{
    struct poly *first = NULL;
    int64_t stride = 0;
    FOR_EACH(struct access, access, array->accesses) {
        struct poly *offset = address_of_lvalue(access->address.base, NULL).offset;
        struct expr *entry = access->address.base;
        while (entry->kind == EXPR_MEMBER)
            entry = entry->operands[0];
        first = first ? first : offset;
        stride = stride ? stride : entry->type->size;
        if (stride <= 0 || !poly_divide(poly_sub(offset, first), poly_constant(stride)) ||
            !poly_divide(poly_plus(offset, -poly_constant_part(offset)), poly_constant(stride)))
            return 0;
    }
    return stride;
}

bool array_add_spans(struct guard *guard, GPtrArray *check, const struct region *region,
                     struct array *array)
{
    enum { OWNERS_FOR_EACH_ARRAY = 40 }; /* as a power of two */
    if (array->check == check)
        return true;
    if (array->is_deep)
        return false;
    measure(region, array);
    if (!guard_require(guard, array->measure_holds))
        return false;
    struct spans *spans = NEW(struct spans);
    struct expr *start = array->base;
    spans->owner = expr_int(type_int64(), (int64_t)(check->len + 1) << OWNERS_FOR_EACH_ARRAY);
    spans->is_write = array->is_written;
    if (array->is_table) {
        struct type *row = first_access(array)->address.base->type;
        spans->counter = var_new("entry", type_int64());
        spans->lower = poly_to_expr(array->rows.low, type_int64());
        spans->upper = poly_to_expr(array->rows.high, type_int64());
        if (!(spans->step = entry_stride(array)))
            return false;
        spans->owner = expr_binary(OP_ADD, spans->owner, expr_var(spans->counter));
        spans->table =
            expr_advance_bytes(expr_cast(type_pointer(type_void()), array->base), spans->lower);
        spans->table_bytes = expr_binary(OP_SUB, spans->upper, spans->lower);
        start = expr_deref(expr_advance_bytes(expr_cast(type_pointer(row), array->base),
                                              expr_var(spans->counter)));
    }
    spans->first = address_plus(start, array->bytes.low);
    spans->last = address_plus(start, array->bytes.high);
    g_ptr_array_add(check, spans);
    array->check = check;
    return true;
}

bool guard_require_apart(struct guard *guard, const struct region *region)
{
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    GPtrArray *check = g_ptr_array_new();
    bool holds = true;
    for (guint i = 0; holds && i < arrays->len; i++)
        for (guint j = i; holds && j < arrays->len; j++) {
            struct array *a = arrays->pdata[i], *b = arrays->pdata[j];
            if ((!a->is_written && !b->is_written) || !arrays_may_overlap(a, b))
                continue;
            if (a == b)
                holds = a->is_table ? a->has_own_rows || array_add_spans(guard, check, region, a)
                                    : region_is_invariant(region, a->base);
            else
                holds = guard_require(guard, arrays_apart(region, a, b)) ||
                        ((a->is_table || b->is_table) && array_add_spans(guard, check, region, a) &&
                         array_add_spans(guard, check, region, b));
        }
    if (check->len)
        g_ptr_array_add(guard->checks, check);
    else
        g_ptr_array_unref(check);
    return holds;
}
