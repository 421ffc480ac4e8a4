/* Gives an iteration's temporary memory a fixed size, so that each lane can have its own. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/readers.h"
#include "compiler/lanes/nest.h"
#include "compiler/lanes/versions.h"
#include "compiler/normalize/normalize.h"

static bool is_allocation(const struct stmt *stmt)
{
    return stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION && stmt->target &&
           expr_is_register(stmt->target) &&
           library_is_one_of(stmt->value->function, "malloc calloc");
}

static bool note_temporary(struct stmt *stmt, void *temporaries)
{
    if (is_allocation(stmt) || (stmt->kind == STMT_DECLARE && stmt->value))
        g_ptr_array_add(temporaries, stmt);
    return false;
}

static struct expr *bytes_of(const struct stmt *temporary)
{
    struct type *size = type_integer(8, false);
    if (temporary->kind == STMT_DECLARE)
        return expr_binary_int(OP_MUL, expr_cast(size, temporary->value),
                               temporary->var->type->element->size);
    /* Each factor is limited, so that the product cannot wrap around. */
    struct expr *bytes = expr_int(size, 1);
    FOR_EACH(struct expr, factor, temporary->arguments)
        bytes =
            expr_binary(OP_MUL, bytes, expr_binary_int(OP_MIN, expr_cast(size, factor), INT32_MAX));
    return bytes;
}

/* The type of what a block holds, going by the first access to it. */
static struct type *element_of(const struct region *region, const struct stmt *temporary)
{
    if (temporary->kind == STMT_DECLARE)
        return temporary->var->type->element;
    FOR_EACH(struct access, access, region->accesses)
        if (access->stmt->kind != STMT_CALL && access->address.base == temporary->target)
            return type_is_scalar(access->lvalue->type) ? access->lvalue->type : NULL;
    return NULL;
}

/* Whether a pointer to a block of the iteration's may be kept beyond it. */
static bool keeps_pointer(struct stmt *stmt, void *data)
{
    const struct region *region = data;
    if (stmt->kind == STMT_CALL)
        return !stmt->is_last_resort && !is_allocation(stmt) && !call_is_free(stmt) &&
               !library_byte_count(stmt);
    return stmt->kind == STMT_ASSIGN && type_holds_pointer(stmt->target->type) &&
           !(expr_is_register(stmt->target) &&
             g_hash_table_contains(region->declared, stmt->target->var));
}

static bool frees_other_memory(const struct region *region)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->stmt->kind == STMT_CALL && call_is_free(access->stmt) && !access->is_own)
            return true;
    return false;
}

static bool drop_free(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind == STMT_CALL && call_is_free(stmt))
        *stmt = *stmt_block(stmt->loc);
    return false;
}

/* The array is declared for the whole iteration, since a block may outlive its pointer's scope. */
static void fix_block(struct stmt *body, struct stmt *call, struct var *array)
{
    struct expr *pointer = call->target;
    struct stmt *code = stmt_block(call->loc);
    pointsto_stand_in(array, pointer);
    block_insert(body, 0, stmt_declare(call->loc, array));
    block_append(code, stmt_assign(call->loc, pointer, expr_address(expr_var(array))));
    if (library_is_one_of(call->value->function, "calloc")) {
        struct type *element = array->type->element;
        struct expr *at = expr_var(var_new("at", type_index()));
        struct expr *count = expr_binary_int(
            OP_DIV, expr_binary_int(OP_ADD, bytes_of(call), element->size - 1), element->size);
        block_append(code, stmt_for(call->loc, at->var, expr_int(at->type, 0),
                                    expr_cast(at->type, count), 1,
                                    stmt_assign(call->loc, expr_index(expr_var(array), at),
                                                expr_int(type_int(), 0))));
    }
    *call = *code;
}

static bool holds_allocation(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return is_allocation(stmt);
}

static bool allocates_again(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) && stmt_any(stmt, holds_allocation, NULL);
}

static bool is_original(struct stmt *stmt, void *data)
{
    struct stmt **loop = data;
    bool is_found = stmt->kind == STMT_FOR && stmt->var == (*loop)->var;
    *loop = is_found ? stmt : *loop;
    return is_found;
}

/* Where the guard holds, `copy` runs in the loop's place, and then `rest` unless that is NULL. */
static bool make_version(struct stmt *loop, struct guard *guard, struct stmt *copy,
                         struct stmt *rest, struct version *version)
{
    struct stmt *fast = stmt_block(loop->loc);
    block_append(fast, copy);
    normalize_again(fast);
    if (!stmt_any(fast, is_original, &copy))
        return false;
    if (rest)
        block_append(fast, rest);
    *version = (struct version){ guard_wrap(guard, fast, stmt_clone(loop)), copy, NULL,
                                 .feature = "temporary arrays in lanes" };
    return true;
}

bool version_with_fixed_arrays(struct stmt *loop, struct version *version)
{
    g_autoptr(GPtrArray) temporaries = g_ptr_array_new();
    stmt_any(loop->body, note_temporary, temporaries);
    if (!temporaries->len || stmt_any(loop->body, allocates_again, NULL))
        return false;
    struct stmt *copy = loop_with_copied_body(loop);
    copy->origin = loop->origin;
    g_ptr_array_set_size(temporaries, 0);
    stmt_any(copy->body, note_temporary, temporaries);
    g_autoptr(Region) region = region_new(copy);
    if (stmt_any(copy->body, keeps_pointer, region) || frees_other_memory(region))
        return false;

    struct guard *guard = guard_new();
    int64_t room = MAX_PRIVATE_BYTES / temporaries->len;
    g_autoptr(GPtrArray) arrays = g_ptr_array_new();
    FOR_EACH(struct stmt, temporary, temporaries) {
        struct type *element = element_of(region, temporary);
        struct expr *bytes = region_expand(region, bytes_of(temporary));
        if (!element || element->size <= 0 || element->size > room ||
            !region_is_invariant(region, bytes) ||
            !guard_require(guard, expr_binary_int(OP_LE, bytes, room - room % element->size)))
            return false;
        int64_t count = bytes->kind == EXPR_INT ? bytes->value / element->size + 1 : room;
        struct var *array = var_new(temporary->var ? temporary->var->name : "block",
                                    type_array(element, MIN(count, room / element->size)));
        array->address_taken = true;
        g_ptr_array_add(arrays, array);
    }
    FOR_EACH(struct stmt, temporary, temporaries) {
        struct var *array = arrays->pdata[temporary_at], *given = temporary->var;
        if (temporary->kind == STMT_CALL) {
            fix_block(copy->body, temporary, array);
            continue;
        }
        pointsto_stand_in(array, expr_address(expr_var(given)));
        *temporary = *stmt_declare(temporary->loc, array);
        stmt_substitute(copy->body, given, expr_var(array));
    }
    stmt_any(copy->body, drop_free, NULL);
    return make_version(loop, guard, copy, NULL, version);
}

/* The type of all accesses through a pointer, if that is one scalar type. */
static struct type *sole_element(const struct region *region, const struct expr *base)
{
    struct type *element = NULL;
    FOR_EACH(struct access, access, region->accesses) {
        if (access->address.base != base || access->stmt->kind == STMT_CALL)
            continue;
        if (!type_is_scalar(access->lvalue->type) || (element && element != access->lvalue->type))
            return NULL;
        element = access->lvalue->type;
    }
    return element;
}

static bool fix_scratch(struct stmt *body, const struct region *region,
                        const struct private_object *object, struct guard *guard)
{
    struct type *element = sole_element(region, object->base);
    struct poly *room = poly_plus(poly_scale(object->bytes.high, -1), MAX_PRIVATE_BYTES - 1);
    if (object->op != OP_NONE || object->is_dead || !element ||
        !guard_require(guard, condition_and(condition_nonnegative(object->bytes.low),
                                            condition_nonnegative(room))))
        return false;
    int64_t last = MAX_PRIVATE_BYTES - 1;
    poly_is_constant(object->bytes.high, &last);
    struct var *array =
        var_new(object->base->var->name, type_array(element, last / element->size + 1));
    array->address_taken = true;
    pointsto_stand_in(array, object->base);
    stmt_substitute(body, object->base->var,
                    expr_cast(object->base->type, expr_address(expr_var(array))));
    block_insert(body, 0, stmt_declare(body->loc, array));
    return true;
}

bool version_with_fixed_scratch(struct stmt *loop, struct version *version)
{
    enum { MOST_ARRAYS = 4 };
    const struct independence *independence = dependence_test(loop);
    if (!independence->holds || independence->private_objects->len > MOST_ARRAYS ||
        loop->step != 1 || independence->guard->checks->len)
        return false;
    struct stmt *copy = loop_with_copied_body(loop);
    copy->origin = loop->origin;
    g_autoptr(Region) region = region_new(loop);
    struct guard *guard = guard_new();
    guard_extend(guard, independence->guard);
    bool is_changed = false;
    FOR_EACH(struct private_object, object, independence->private_objects) {
        if (!object->var && !fix_scratch(copy->body, region, object, guard))
            return false;
        is_changed |= !object->var;
    }
    if (!is_changed || !guard_require(guard, expr_binary(OP_LT, loop->lower, loop->upper)))
        return false;
    struct stmt *last = stmt_clone(loop);
    last->lower = copy->upper = expr_binary_int(OP_SUB, loop->upper, 1);
    return make_version(loop, guard, copy, last, version);
}
