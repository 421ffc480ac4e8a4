/* Pointers into a body's own arrays, such as two rows that swap roles. Lanes are interleaved in
 * those arrays, so a pointer means nothing there: the arrays join one pool, and each pointer
 * becomes a subscript of it. */
#include "compiler/lanes/nest.h"

struct pool {
    GHashTable *declared;
    GPtrArray *members; /* of struct var: the arrays, and the pointers that lead into them */
    struct var *array;
    GHashTable *places; /* member -> the expression that stands for it */
    bool changed, failed;
};

static void join(struct pool *pool, struct var *var)
{
    if (!g_ptr_array_find(pool->members, var, NULL)) {
        g_ptr_array_add(pool->members, var);
        pool->changed = true;
    }
}

static bool assigns_pointer(const struct stmt *stmt)
{
    return stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
           stmt->target->type->kind == TYPE_POINTER;
}

static bool find_members(struct stmt *stmt, void *data)
{
    struct pool *pool = data;
    if (!assigns_pointer(stmt))
        return false;
    struct address source = address_of_pointer(stmt->value, NULL);
    bool is_own_array = source.object && g_hash_table_contains(pool->declared, source.object);
    if (is_own_array)
        join(pool, source.object);
    if (is_own_array ||
        (expr_is_register(source.base) && g_ptr_array_find(pool->members, source.base->var, NULL)))
        join(pool, stmt->target->var);
    return false;
}

static struct expr *replace_member(struct expr *expr, void *places)
{
    return expr->kind == EXPR_VAR ? g_hash_table_lookup(places, expr->var) : NULL;
}

/* The subscript variable in `(T *)&pool[subscript]`. */
static struct expr *subscript_of(struct expr *place)
{
    while (place->kind != EXPR_INDEX)
        place = place->operands[0];
    return place->operands[1];
}

static bool rewrite(struct stmt *stmt, void *data)
{
    struct pool *pool = data;
    struct expr *declared = stmt->var ? g_hash_table_lookup(pool->places, stmt->var) : NULL;
    struct expr *assigned =
        assigns_pointer(stmt) ? g_hash_table_lookup(pool->places, stmt->target->var) : NULL;
    pool->failed |= declared && stmt->value;
    if (declared && var_is_register(stmt->var))
        stmt->var = subscript_of(declared)->var;
    else if (declared)
        *stmt = *stmt_block(stmt->loc);
    stmt_map_own(stmt, replace_member, pool->places);
    if (assigned) {
        struct address source = address_of_pointer(stmt->value, NULL);
        struct poly *index =
            poly_divide(source.offset, poly_constant(pool->array->type->element->size));
        pool->failed |= source.object != pool->array || !index;
        stmt->target = subscript_of(assigned);
        stmt->value = index ? poly_to_expr(index, stmt->target->type) : stmt->target;
    }
    return false;
}

bool prepare_pointers(struct stmt *body)
{
    g_autoptr(GHashTable) declared = stmt_declared_vars(body);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    struct pool pool = { declared, members, NULL, places, .changed = true };
    while (pool.changed) {
        pool.changed = false;
        stmt_any(body, find_members, &pool);
    }
    if (members->len == 0)
        return true;
    struct type *element = type_innermost(((struct var *)members->pdata[0])->type);
    int64_t bytes = 0;
    FOR_EACH(struct var, member, members) {
        if (!g_hash_table_contains(declared, member) || element->size <= 0 ||
            (!var_is_register(member) &&
             (type_innermost(member->type) != element || member->type->size <= 0)))
            return false;
        bytes += var_is_register(member) ? 0 : member->type->size;
    }
    pool.array = var_new("pool", type_array(element, bytes / element->size));
    bytes = 0;
    FOR_EACH(struct var, member, members) {
        bool is_pointer = var_is_register(member);
        struct expr *subscript = is_pointer ? expr_var(var_new(member->name, type_index()))
                                            : expr_int(type_index(), bytes / element->size);
        struct expr *pointer = expr_advance(expr_var(pool.array), subscript);
        g_hash_table_insert(places, member,
                            is_pointer
                                ? expr_cast(member->type, pointer)
                                : expr_deref(expr_cast(type_pointer(member->type), pointer)));
        bytes += is_pointer ? 0 : member->type->size;
    }
    stmt_any(body, rewrite, &pool);
    block_insert(body, 0, stmt_declare(body->loc, pool.array));
    return !pool.failed;
}
