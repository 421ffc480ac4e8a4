/* Arrays that iterations share by name only: scratch, and histograms. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/pointsto.h"

static bool always_assigns(struct stmt *stmt, struct expr *lvalue)
{
    if (stmt->kind == STMT_IF)
        return always_assigns(stmt->body, lvalue) && always_assigns(stmt->otherwise, lvalue);
    for (guint i = 0; stmt->kind == STMT_BLOCK && i < stmt->children->len; i++)
        if (always_assigns(block_at(stmt, i), lvalue))
            return true;
    return stmt->kind == STMT_ASSIGN && stmt->target == lvalue;
}

/* The loop in whose every iteration some side of the branches makes this store; or NULL. */
static const struct scope *sure_scope(const struct access *write)
{
    const struct scope *scope = write->scope;
    while (scope && scope->stmt->kind == STMT_IF)
        scope = scope->outer;
    if (!scope || scope == write->scope || stmt_contains_kind(scope->stmt, STMT_LEAVE) ||
        stmt_contains_kind(scope->stmt, STMT_RETURN))
        return NULL;
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer)
        if (outer->stmt->kind != STMT_FOR || stmt_jumps_out(outer->stmt->body) ||
            stmt_may_skip(outer->stmt->body, scope->stmt))
            return NULL;
    return scope->stmt->kind == STMT_FOR && always_assigns(scope->stmt->body, write->lvalue) ? scope
                                                                                             : NULL;
}

/* A store to a bit-field, or by a call, counts as one to more bytes than it is sure to set. */
static bool sets_all_its_bytes(const struct access *access)
{
    return access->is_write && access->stmt->kind == STMT_ASSIGN && access->address.offset &&
           !(access->lvalue->kind == EXPR_MEMBER && access->lvalue->field->width_bits);
}

/* The accesses, with a certain write after the last side of branches that all make it. */
static GPtrArray *with_joined_writes(const GPtrArray *accesses)
{
    GPtrArray *joined = g_ptr_array_new();
    FOR_EACH(struct access, access, accesses) {
        g_ptr_array_add(joined, access);
        bool is_last = !access->certain && sets_all_its_bytes(access);
        for (guint later = access_at + 1; is_last && later < accesses->len; later++) {
            const struct access *other = accesses->pdata[later];
            is_last = !other->is_write || other->lvalue != access->lvalue;
        }
        struct access sure = *access;
        sure.certain = true;
        if (is_last && (sure.scope = sure_scope(access)))
            g_ptr_array_add(joined, arena_copy(&sure, sizeof sure));
    }
    return joined;
}

static bool is_histogram(const struct array *array, struct private_object *object)
{
    FOR_EACH(struct access, access, array->accesses) {
        struct stmt *stmt = access->stmt;
        if (stmt->kind != STMT_ASSIGN || stmt->target != access->lvalue ||
            !access->address.offset ||
            (access->lvalue->kind == EXPR_MEMBER && access->lvalue->field->width_bits) ||
            reduction_operator(stmt->target, stmt->value) != OP_ADD ||
            (object->element && object->element != stmt->target->type) ||
            !poly_divide(poly_sub(access->address.offset, object->bytes.low), access->size))
            return false;
        object->element = stmt->target->type;
    }
    object->op = OP_ADD;
    return true;
}

struct leak_search {
    const struct region *region;
    const struct object_set *storage;
    struct expr *base;
};

/* Without its casts, if it is a pointer that may lead into the array; else NULL. */
static struct expr *pointer_into(const struct leak_search *search, struct expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->type->kind != TYPE_BOOL)
        expr = expr->operands[0];
    return expr->type->kind == TYPE_POINTER &&
                   pointsto_overlap(pointsto_targets(expr), search->storage)
               ? expr
               : NULL;
}

static bool is_other_name(struct expr *expr, void *data)
{
    const struct leak_search *search = data;
    return expr != search->base && expr_is_lvalue(expr) && pointer_into(search, expr) &&
           !(expr->kind == EXPR_VAR && g_hash_table_contains(search->region->declared, expr->var));
}

static struct expr *root_of(const struct region *region, struct expr *pointer)
{
    return address_of_pointer(region_expand(region, pointer), NULL).base;
}

/* Whether the value could tell a copy of the array from the array itself. */
static bool shows_address(const struct leak_search *search, struct expr *expr)
{
    if (expr->op == OP_SUB || op_is_comparison(expr->op)) {
        struct expr *a = pointer_into(search, expr->operands[0]);
        struct expr *b = pointer_into(search, expr->operands[1]);
        if (a && b)
            return shows_address(search, a) || shows_address(search, b) ||
                   (root_of(search->region, a) != root_of(search->region, b) &&
                    stmt_any_expr(search->region->tree, is_other_name, (void *)search));
    }
    if (expr->kind == EXPR_CAST && expr->type->kind == TYPE_INT && pointer_into(search, expr))
        return true;
    for (int i = 0; i < expr->count; i++)
        if (shows_address(search, expr->operands[i]))
            return true;
    return false;
}

static bool depends_on_address(struct stmt *stmt, void *search)
{
    struct expr *parts[] = { stmt->target, stmt->value, stmt->lower, stmt->upper };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && shows_address(search, parts[i]))
            return true;
    for (guint i = 0; stmt->arguments && i < stmt->arguments->len; i++)
        if (shows_address(search, stmt->arguments->pdata[i]))
            return true;
    return false;
}

/* Whether a pointer into the array may outlive an iteration, or reach it by another way. */
static bool lets_pointer_out(struct stmt *stmt, void *data)
{
    const struct leak_search *search = data;
    if (stmt->kind != STMT_ASSIGN || !type_holds_pointer(stmt->target->type) ||
        (expr_is_register(stmt->target) &&
         g_hash_table_contains(search->region->declared, stmt->target->var)))
        return false;
    return pointsto_overlap(pointsto_targets(stmt->value), search->storage);
}

static struct bounds all_bytes(const struct region *region, const struct array *array,
                               GPtrArray *needs)
{
    struct bounds all = array_footprint(region, array, needs);
    struct poly *last = poly_plus(array_whole_bytes(array), -1);
    int64_t low, excess;
    if (!last)
        return all;
    if (!all.low || (poly_is_constant(all.low, &low) && low < 0))
        all.low = poly_constant(0);
    if (!all.high || (poly_is_constant(poly_sub(all.high, last), &excess) && excess > 0))
        all.high = last;
    return all;
}

/* By an iteration's first write, so that it does not matter where its others go. */
static bool is_all_filled_first(const struct region *region, const struct array *array,
                                struct bounds whole)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct guard *guard = guard_new();
    struct array filled = *array;
    g_autoptr(GPtrArray) accesses = filled.accesses = g_ptr_array_new();
    FOR_EACH(struct access, access, array->accesses)
        if (access_at == 0 || !access->is_write)
            g_ptr_array_add(accesses, access);
    return guard_require(guard, array_is_scratch(region, &filled, whole, needs)) &&
           guard_is_empty(guard);
}

struct private_object *privatize(struct guard *guard, const struct region *region,
                                 const struct array *array)
{
    struct var *var = ((struct access *)array->accesses->pdata[0])->address.object;
    struct leak_search leaks = { region, pointsto_targets(array->base), array->base };
    if (array->is_table || !region_is_invariant(region, array->base) ||
        (!var && array->base->kind != EXPR_VAR) ||
        stmt_any(region->tree, lets_pointer_out, &leaks) ||
        stmt_any(region->tree, depends_on_address, &leaks))
        return NULL;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct private_object object = { var, array->base, .bytes = all_bytes(region, array, needs) };
    bool is_bounded = object.bytes.low && object.bytes.high;
    /* A histogram's bins are all added back, so each must exist. */
    bool is_whole = var && var->type->size > 0;
    struct private_object bins = object;
    if (is_whole)
        bins.bytes = (struct bounds){ poly_constant(0), poly_constant(var->type->size - 1) };
    if (is_bounded && is_histogram(array, &bins) &&
        (is_whole || guard_require(guard, condition_all_nonnegative(needs))))
        return arena_copy(&bins, sizeof bins);
    struct array sure = *array;
    g_autoptr(GPtrArray) joined = sure.accesses = with_joined_writes(array->accesses);
    if (is_bounded && guard_require(guard, array_is_scratch(region, &sure, object.bytes, needs)))
        return arena_copy(&object, sizeof object);
    object.is_dead = true;
    if (is_workspace(guard, region, array, &object.bytes))
        return arena_copy(&object, sizeof object);
    object = (struct private_object){ var, array->base, .bytes = bins.bytes };
    return is_whole && is_all_filled_first(region, &sure, object.bytes)
               ? arena_copy(&object, sizeof object)
               : NULL;
}
