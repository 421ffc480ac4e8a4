#include "compiler/analysis/compartments.h"

#include "compiler/analysis/iterations.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/summary.h"

struct search {
    struct compartments result;
    struct region *region;
    GPtrArray *checked;   /* of struct array */
    GPtrArray *apart;     /* of struct access: reads that are checked to miss all that is written */
    GHashTable *confined; /* the other accesses with checks */
    struct guard *guard;
};

/* The bytes [start, start + length) after an array's base, in one iteration. */
struct compartment {
    struct poly *start, *length;
};

/* A guess, for the checks are exact: the counter's factor, and whole multiples of that. */
static struct compartment compartment_of(const struct region *region, const struct access *access)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    struct expr *counter = expr_var(region->tree->var);
    struct poly *offset = address_of_lvalue(region_expand(region, access->lvalue), ignored).offset;
    struct poly *stride, *rest;
    if (!offset || !poly_split(offset, counter, &stride, &rest) || stride->count != 1 ||
        poly_any_atom(stride, expr_varies_in, (void *)region))
        return (struct compartment){ NULL, NULL };
    struct poly *start = poly_mul(stride, poly_atom(counter));
    for (int i = 0; i < rest->count; i++) {
        struct poly *term = poly_of_term(&rest->terms[i]);
        if (!poly_any_atom(term, expr_varies_in, (void *)region) && poly_divide(term, stride))
            start = poly_add(start, term);
    }
    if (stride->terms[0].coefficient < 0)
        stride = poly_scale(stride, -1);
    return (struct compartment){ start, poly_scale(stride, region->tree->step) };
}

/* For a[i][j] in an array of arrays, the a[i]; else NULL. */
static struct expr *row_around(const struct expr *part)
{
    struct expr *row = part->kind == EXPR_INDEX ? part->operands[0] : NULL;
    return row && row->kind == EXPR_INDEX && row->type->kind == TYPE_ARRAY ? row : NULL;
}

/* As in  state[step % 2][neighbour[i]][k]: a row or plane that all iterations read, beside one that
 * they write. */
static struct compartment common_row_of(const struct region *region, const struct access *read)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    struct expr *part = expr_without_fields(region_expand(region, read->lvalue));
    while ((part = row_around(part))) {
        struct poly *start = address_of_lvalue(part, ignored).offset;
        if (start && part->type->size > 0 && !poly_any_atom(start, expr_varies_in, (void *)region))
            return (struct compartment){ start, poly_constant(part->type->size) };
    }
    return (struct compartment){ NULL, NULL };
}

static bool is_assigned_register(struct expr *expr, void *data)
{
    const struct region *region = data;
    return expr->kind == EXPR_VAR && g_hash_table_contains(region->assigned, expr->var);
}

static bool comes_from_data(const struct region *region, const struct access *access)
{
    struct expr *address = expr_address(region_expand(region, access->lvalue));
    return expr_reads_memory(address) || expr_any(address, is_assigned_register, (void *)region);
}

static bool stays_inside(const struct region *region, const struct access *access,
                         struct compartment own)
{
    struct bounds bytes = region_footprint_within(region, access, outermost_scope(access), NULL);
    return poly_range(poly_sub(bytes.low, own.start)).low >= 0 &&
           poly_range(poly_sub(poly_add(own.start, own.length), bytes.high)).low > 0;
}

static struct expr *clamped_element(struct expr *element, struct expr *base, struct poly *start,
                                    struct expr *place, struct poly *places)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    struct address address = address_of_lvalue(element, ignored);
    struct poly *offset = address.base == base ? poly_sub(address.offset, start) : NULL;
    place = offset ? poly_to_expr(offset, type_index()) : expr_cast(type_index(), place);
    struct expr *last = poly_to_expr(poly_plus(places, -1), type_index());
    place = expr_binary(OP_MIN, expr_binary_int(OP_MAX, place, 0), last);
    struct expr *bytes =
        expr_advance(expr_cast(type_pointer(type_byte()), base), poly_to_expr(start, type_index()));
    return expr_deref(expr_cast(type_pointer(element->type), expr_advance(bytes, place)));
}

/* The fields of one element share a check, and so do the elements of a row that no subscript
 * leaves. */
static struct expr *checked_part(struct expr *lvalue, struct compartment own)
{
    struct expr *part = expr_without_fields(lvalue);
    for (struct expr *row; (row = row_around(part)); part = row) {
        struct range subscript = range_of_expr(part->operands[1]);
        if (subscript.low < 0 || subscript.high >= row->type->count ||
            poly_range(own.length).low < row->type->size)
            break;
    }
    return part;
}

/* One lvalue may need several, as when its pointer is chosen between arrays. */
static void add_check(struct search *search, struct expr *lvalue, struct expr *strays)
{
    struct expr *known = g_hash_table_lookup(search->result.strays, lvalue);
    g_hash_table_insert(search->result.strays, lvalue, condition_or(known, strays));
}

/* Notes the check, and has the access cover the whole compartment and no more. */
static bool confine(struct search *search, struct access *access, struct compartment own)
{
    struct expr *element = checked_part(access->lvalue, own);
    struct poly *places = poly_plus(own.length, 1 - element->type->size);
    if (access->stmt->kind == STMT_CALL || element->type->size <= 0 ||
        !guard_require(search->guard, condition_nonnegative(poly_plus(places, -1))))
        return false;
    struct expr *start = expr_cast(type_address(), address_plus(access->address.base, own.start));
    struct expr *place =
        expr_binary(OP_SUB, expr_cast(type_address(), expr_address(element)), start);
    struct expr *strays =
        expr_binary(OP_GE, place, expr_cast(type_address(), poly_to_expr(places, type_int64())));
    add_check(search, element, strays);
    g_hash_table_insert(search->result.clamped, element,
                        clamped_element(element, access->address.base, own.start, place, places));
    g_hash_table_add(search->confined, access);
    access->address.offset = own.start;
    access->size = own.length;
    access->certain = access->in_full = false;
    g_ptr_array_set_size(access->assumptions, 0);
    return true;
}

static bool is_fair_part(const struct poly *part, const struct poly *whole)
{
    int64_t excess;
    return !poly_equal(part, whole) &&
           !(poly_is_constant(poly_sub(whole, poly_scale(part, 2)), &excess) && excess > 0);
}

static bool confine_array(struct search *search, struct array *array)
{
    const struct region *region = search->region;
    if (array->is_table || !region_is_invariant(region, array->base))
        return true;
    FOR_EACH(struct access, access, array->accesses) {
        if (!access->address.offset || !comes_from_data(region, access))
            continue;
        struct compartment own = compartment_of(region, access);
        /* Scratch that is not known to be filled whole: the part that is. */
        struct poly *filled = own.start ? NULL : array_filled_prefix(region, array, access_at);
        if (filled && is_fair_part(filled, array_whole_bytes(array)))
            own = (struct compartment){ poly_constant(0), filled };
        if (!own.start && !access->is_write)
            own = common_row_of(region, access);
        if (!own.start || !own.length || stays_inside(region, access, own))
            continue;
        if (!confine(search, access, own))
            return false;
        if (!g_ptr_array_find(search->checked, array, NULL))
            g_ptr_array_add(search->checked, array);
    }
    return true;
}

/* The condition for an element to meet the bytes that the loop may touch in an array; or NULL. */
static struct expr *meets(struct search *search, struct expr *element, const struct array *array)
{
    struct bounds bytes = { NULL, NULL };
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    if (element->kind == EXPR_MEMBER && element->field->width_bits)
        element = expr_without_fields(element);
    if (!array->is_table && region_is_invariant(search->region, array->base))
        bytes = array_footprint(search->region, array, needs);
    struct poly *places = poly_plus(bounds_extent(bytes), element->type->size - 1);
    if (!places || element->type->size <= 0 ||
        !guard_require(search->guard, condition_and(condition_all_nonnegative(needs),
                                                    condition_nonnegative(places))))
        return NULL;
    struct expr *start = address_plus(array->base, poly_plus(bytes.low, 1 - element->type->size));
    struct expr *place = expr_binary(OP_SUB, expr_cast(type_address(), expr_address(element)),
                                     expr_cast(type_address(), start));
    return expr_binary(OP_LT, place, expr_cast(type_address(), poly_to_expr(places, type_int64())));
}

/* As for x[column[k]], where x and the result are parts of one block: no test on entry can show
 * that such reads miss what the loop writes. Once they have checks, the dependence test may ignore
 * them. */
static bool keep_reads_apart(struct search *search, struct array *read, const GPtrArray *arrays)
{
    struct region *region = search->region;
    bool is_doubtful = false;
    FOR_EACH(struct array, written, arrays)
        is_doubtful |= written->is_written && arrays_may_overlap(read, written) &&
                       !arrays_apart(region, read, written);
    if (!is_doubtful || read->is_table || !region_is_invariant(region, read->base))
        return true;
    FOR_EACH(struct access, access, read->accesses) {
        if (!comes_from_data(region, access))
            continue;
        FOR_EACH(struct array, written, arrays) {
            if (!written->is_written || !arrays_may_overlap(read, written))
                continue;
            struct expr *does_meet = meets(search, access->lvalue, written);
            if (!does_meet || access->stmt->kind == STMT_CALL)
                return false;
            add_check(search, access->lvalue, does_meet);
        }
        g_ptr_array_add(search->apart, access);
    }
    return true;
}

static bool is_read(const struct array *array)
{
    FOR_EACH(struct access, access, array->accesses)
        if (!access->is_write)
            return true;
    return false;
}

/* Whether `part` is in `value` only as an operand of arithmetic that cannot trap. */
static bool only_feeds(struct expr *value, struct expr *part)
{
    if (value == part || !expr_any(value, expr_is, part))
        return true;
    bool feeds = value->kind == EXPR_CAST ||
                 (value->kind == EXPR_BINARY && value->op < OP_FLOOR_DIV && value->op != OP_MOD &&
                  (value->op != OP_DIV || value->type->kind == TYPE_FLOAT));
    for (int i = 0; i < value->count; i++)
        feeds = feeds && only_feeds(value->operands[i], part);
    return feeds;
}

static bool only_accumulates(const struct array *array)
{
    FOR_EACH(struct access, access, array->accesses)
        if (!access->is_write &&
            (access->stmt->kind != STMT_ASSIGN || access->stmt->target != access->lvalue ||
             !only_feeds(access->stmt->value, access->lvalue)))
            return false;
    return true;
}

/* As in best[i][place]: C itself does not let the subscript leave its compartment. */
static bool is_in_declared_row(const struct region *region, const struct access *access)
{
    g_autoptr(GPtrArray) ignored = g_ptr_array_new();
    struct expr *row = row_around(expr_without_fields(region_expand(region, access->lvalue)));
    return row && poly_equal(access->size, poly_constant(row->type->size)) &&
           poly_equal(access->address.offset, address_of_lvalue(row, ignored).offset);
}

static bool may_rightly_stray(const struct search *search, const struct array *array)
{
    FOR_EACH(struct access, access, array->accesses)
        if (access->is_write && !is_in_declared_row(search->region, access) &&
            g_hash_table_contains(search->confined, access))
            return true;
    return false;
}

/* A store that should have strayed into a compartment is missed by that one's iteration, which must
 * therefore decide nothing by what it finds there. */
static bool is_harmless(const struct search *search, const struct array *array,
                        const GPtrArray *arrays)
{
    FOR_EACH(struct array, other, arrays)
        if (other != array && arrays_may_overlap(array, other))
            return false;
    return !may_rightly_stray(search, array) || only_accumulates(array) ||
           guard_require(search->guard, array_is_filled_first(search->region, array));
}

static bool is_scratch(const struct independence *independence, const struct array *array)
{
    FOR_EACH(struct private_object, object, independence->private_objects)
        if (object->base == array->base && object->op == OP_NONE)
            return true;
    return false;
}

/* The bytes that the loop may write, if all of them are sure to exist. */
static bool note_changed(struct search *search, const struct array *array)
{
    const struct region *region = search->region;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds bytes = array_footprint(region, array, needs);
    struct poly *last = poly_plus(array_whole_bytes(array), -1);
    struct expr *exist = condition_and(condition_nonnegative(bytes.low),
                                       condition_nonnegative(poly_sub(last, bytes.high)));
    if (array->is_table || !region_is_invariant(region, array->base))
        return false;
    if (!bytes.low || !bytes.high ||
        !guard_require(search->guard,
                       condition_and(condition_all_nonnegative(needs),
                                     condition_or(array_fills(region, array, bytes), exist))))
        bytes = (struct bounds){ poly_constant(0), last };
    if (!bytes.high)
        return false;
    struct extent extent = { expr_advance_bytes(expr_cast(type_pointer(type_void()), array->base),
                                                poly_to_expr(bytes.low, type_index())),
                             poly_to_expr(bounds_extent(bytes), type_index()) };
    g_ptr_array_add(search->result.changed, arena_copy(&extent, sizeof extent));
    return true;
}

static bool may_be_read(const struct array *array, const GPtrArray *arrays)
{
    FOR_EACH(struct array, other, arrays)
        if (is_read(other) && (other == array || arrays_may_overlap(array, other)))
            return true;
    return false;
}

struct compartments *compartments_find(struct stmt *loop, bool checks_reads)
{
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    g_autoptr(GPtrArray) apart = g_ptr_array_new();
    g_autoptr(GHashTable) confined = g_hash_table_new(NULL, NULL);
    struct search search = { { NULL, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                               g_ptr_array_new() },
                             region,
                             checked,
                             apart,
                             confined,
                             guard_new() };
    FOR_EACH(struct stmt, call, region->calls)
        if (call->kind != STMT_CALL || region_shared_objects(region, summary_of_call(call).writes))
            return NULL;
    FOR_EACH(struct array, array, arrays)
        if (array->is_written && !confine_array(&search, array))
            return NULL;
    FOR_EACH(struct array, array, checked)
        if (!is_harmless(&search, array, arrays))
            return NULL;
    /* The test must not work the offsets out again. */
    FOR_EACH(struct array, array, checked)
        FOR_EACH(struct access, access, array->accesses)
            if (g_hash_table_contains(confined, access))
                access->lvalue = region_expand(region, access->lvalue);
    FOR_EACH(struct array, array, arrays)
        if (!array->is_written && checks_reads && !keep_reads_apart(&search, array, arrays))
            return NULL;
    FOR_EACH(struct access, access, apart)
        g_ptr_array_remove(region->accesses, access);
    struct independence *independence =
        checked->len || apart->len ? dependence_test_region(region) : NULL;
    if (!independence || !independence->holds)
        return NULL;
    /* A check would compare with the piece's copy, and miss a read of the array itself. */
    FOR_EACH(struct private_object, object, independence->private_objects)
        FOR_EACH(struct access, access, apart)
            if (pointsto_overlap(pointsto_targets(object->base),
                                 pointsto_targets(access->address.base)))
                return NULL;
    /* What is only written gets the same values again. */
    FOR_EACH(struct array, array, arrays)
        if (array->is_written && may_be_read(array, arrays) && !is_scratch(independence, array) &&
            !note_changed(&search, array))
            return NULL;
    guard_extend(independence->guard, search.guard);
    search.result.independence = independence;
    return arena_copy(&search.result, sizeof search.result);
}
